"""Runs a query of metrics through the gateway, like any other."""

from leadline.core.actions import RunSql
from leadline.core.errors import BadInput, InvalidQuery
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.gateway.gateway import Gateway
from leadline.knowledge.metrics.metrics import Metrics
from leadline.knowledge.metrics.queries import MetricQuery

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
    return gateway.workspace.annotate(outcome, notes)
