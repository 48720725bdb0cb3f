"""Runs a query of metrics through the gateway, like any other."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.core.actions import RunSql
from leadline.core.errors import BadInput, InvalidQuery
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.wording import listed
from leadline.gateway.gateway import Gateway
from leadline.knowledge.metrics.metrics import Metric, Metrics
from leadline.knowledge.metrics.queries import MetricQuery, plain_filter

METRIC = "metric"
"""The kind of the step, and of the notes that name the definitions."""


def run_metrics(gateway: Gateway, metrics: Metrics, query: MetricQuery) -> Rows | Failure:
    try:
        chosen, sql = metrics.compile(query)
    except (BadInput, InvalidQuery) as error:
        gateway.trail.add(METRIC, f"Not compiled: {error.problem}")
        return Failure(error, f"{query} {error}")
    gateway.trail.add(METRIC, f"Compiled {query}", metrics=[each.name for each in chosen])
    outcome = gateway.perform(RunSql(sql))
    if not isinstance(outcome, Rows):
        assert isinstance(outcome, Failure)
        return outcome
    notes = [Note(METRIC, f"The team's definition: {each}", tables=each.tables) for each in chosen]
    return gateway.workspace.annotate(replace(outcome, reading=_reading(chosen, query)), notes)


def _reading(chosen: Sequence[Metric], query: MetricQuery) -> str:
    names = listed(each.name for each in chosen)
    parts = [f"the team's metric{'s' * (len(chosen) > 1)} {names}"]
    if query.by:
        parts.append(f"for each {listed(each.replace('__', ' ') for each in query.by)}")
    parts += (f"where {plain_filter(each)}" for each in query.where)
    for each in query.order:
        parts.append(f"sorted by {each.lstrip('-')}{' (highest first)' * each.startswith('-')}")
    if query.limit is not None:
        parts.append(f"only the first {query.limit}")
    return ", ".join(parts)
