"""A metric as one aggregate over one table, for those that group it in ways of their own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from leadline.catalog.semantic.definitions import REFERENCE, Definition, SemanticMeasure
from leadline.core.errors import BadInput
from leadline.core.tables import Table
from leadline.knowledge.metrics.formulas import substituted
from leadline.knowledge.metrics.queries import arguments, referred
from leadline.knowledge.metrics.scope import MetricScope


@dataclass(frozen=True, slots=True)
class MetricAggregate:
    """`SELECT {sql} FROM {table}` gives the metric."""

    table: Table
    sql: str
    time: str
    """The expression by which the metric is dated, or nothing."""


def aggregate_of(scope: MetricScope) -> MetricAggregate:
    (metric,) = scope.metrics
    if len({model for model, _ in scope.reads}) > 1:
        raise _not_one_aggregate(metric, "it reads several tables")
    time = scope.measures[0].time
    return MetricAggregate(scope.tables()[0], _sql(scope, metric, ()), time.expr if time else "")


def _sql(scope: MetricScope, metric: Definition, filters: Sequence[str]) -> str:
    if metric.kind in ("cumulative", "conversion") or any(o.offset for o in metric.operands):
        raise _not_one_aggregate(metric, "it looks across periods")
    parts = []
    for operand in metric.operands:
        conditions = (*filters, *metric.filters, *operand.filters)
        if (measure := operand.measure) is None:
            parts.append(f"({_sql(scope, scope.project.metrics[operand.name], conditions)})")
            continue
        if measure.spec.get("non_additive_dimension"):
            raise _not_one_aggregate(metric, "it keeps only some rows of each period")
        tests = " AND ".join(f"({_over_columns(each, scope, measure)})" for each in conditions)
        value = measure.sql(f"CASE WHEN {tests} THEN {measure.expr} END" if tests else measure.expr)
        parts.append(value if operand.fill is None else f"COALESCE({value}, {operand.fill})")
    if metric.kind == "ratio":
        return f"1.0 * {parts[0]} / NULLIF({parts[1]}, 0)"
    return substituted(metric, parts) if metric.kind == "derived" else parts[0]


def _over_columns(template: str, scope: MetricScope, measure: SemanticMeasure) -> str:
    def column(reference: re.Match[str]) -> str:
        dimension = scope.graph.of_measure(measure).get(referred(reference))
        if dimension is None or dimension.element.grain or arguments(reference):
            raise _not_one_aggregate(scope.metrics[0], f"its filter names {reference['name']}")
        return f"({dimension.element.expr})"

    return REFERENCE.sub(column, template)


def _not_one_aggregate(metric: Definition, why: str) -> BadInput:
    return BadInput(
        f"{metric.name} is not one aggregate over one table: {why}.",
        remedy="Use one of the metrics that it is made of, or a SQL aggregate.",
    )
