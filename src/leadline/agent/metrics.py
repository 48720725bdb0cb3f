"""Answers by the team's metrics: those that a model picks, or that a question plainly names."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict

from sqlglot import exp

from leadline.agent.attempts import Attempt, Solution
from leadline.agent.inquiry import Conclusion, Inquiry
from leadline.agent.replies import fenced_code, json_objects
from leadline.agent.review import vouched_for
from leadline.core.errors import InvalidQuery
from leadline.core.notes import Note
from leadline.core.observations import Failure
from leadline.knowledge.metrics import METRIC, MetricQuery, Metrics, plain_query, run_metrics

_ROW_COUNT = re.compile(r"(?:COUNT|SUM)\(1\) of \S+")
"""Such a metric is often named like its table, and its definition tells nothing new."""


def metric_attempt(inquiry: Inquiry, reply: str) -> Attempt | None:
    """Run the metrics that a reply picks. Return nothing if it picks none, or ends in SQL."""
    picked = [each for each in json_objects(reply) if each.keys() & {"metrics", "metric"}]
    if not picked or not inquiry.metrics.groups or _ends_in_sql(reply):
        return None
    try:
        return _attempt(inquiry, MetricQuery.from_json(picked[-1]))
    except InvalidQuery as error:
        code = json.dumps(picked[-1], ensure_ascii=False)
        return Attempt(code, Failure(error, f"{code} {error}"))


def plainly_named(inquiry: Inquiry) -> Solution | None:
    """For a model that cannot pick a metric, answer a question that needs no picking."""
    if inquiry.writer.takes_instructions or inquiry.hint or not inquiry.metrics.can_compile:
        return None
    gateway = inquiry.gateway
    asked = inquiry.question if inquiry.correction else gateway.trail.standalone_question
    query = plain_query(asked, Metrics(gateway.runtime))
    return Solution(_attempt(inquiry, query)) if query else None


def unused_metrics(inquiry: Inquiry, conclusion: Conclusion) -> Iterator[Note]:
    """Tell of a metric that the question names, if a figure came about in another way."""
    rows = conclusion.rows
    if not inquiry.metrics.groups or any(
        note.kind in (METRIC, "verified") for note in conclusion.notes
    ):
        return
    if rows and rows.query and not rows.query.tree.find(exp.AggFunc):
        return
    for metric in Metrics(inquiry.gateway.runtime).named_in(inquiry.question)[:2]:
        if _ROW_COUNT.fullmatch(metric.formula):
            continue
        unlike = "This answer was not compiled from it, so it may differ from" if rows else "See"
        text = f"The team has a definition: {metric} {unlike} `leadline metric {metric.name}`."
        yield Note("unused_metric", text, "warning" if rows else "info", metric.tables)


def _attempt(inquiry: Inquiry, query: MetricQuery) -> Attempt:
    gateway = inquiry.gateway
    code = json.dumps({k: v for k, v in asdict(query).items() if v}, ensure_ascii=False)
    outcome = run_metrics(gateway, Metrics(gateway.runtime), query)
    if isinstance(outcome, Failure):
        return Attempt(code, outcome)
    return Attempt(code, vouched_for(inquiry.team, outcome))


def _ends_in_sql(reply: str) -> bool:
    code = fenced_code(reply, "sql")
    return code is not None and "{" not in code[:20] and '"metric' not in reply.rpartition(code)[2]
