"""Turns a query of metrics into SQL: resolves its names, and gives MetricFlow what it needs."""

from collections.abc import Iterator, Mapping, Sequence

from leadline.catalog.semantic.definitions import GRAINS, SemanticModel, Spec
from leadline.core.tables import Table
from leadline.dialects import WORKBENCH_DIALECT, dialect_named
from leadline.knowledge.metrics import time_spine
from leadline.knowledge.metrics.compiling import Excerpt, compiled
from leadline.knowledge.metrics.conditions import read_condition
from leadline.knowledge.metrics.queries import ChosenDimension, MetricQuery, mistake
from leadline.knowledge.metrics.scope import MetricScope


def dialect_of(tables: Sequence[Table], dialects: Mapping[str, str]) -> str:
    sources = {table.source for table in tables}
    return dialects[sources.pop()] if len(sources) == 1 else WORKBENCH_DIALECT


def sql_of(scope: MetricScope, query: MetricQuery, dialects: Mapping[str, str]) -> str:
    """`dialects` is by the name of the source."""
    grains = [each.spec.get("time_granularity") or "day" for each in scope.metrics]
    groups = [scope.names.choose(each, max(grains, key=GRAINS.index)) for each in query.by]
    _check_time(scope, groups)
    written_in = dialect_of(scope.tables(), dialects)
    conditions = [read_condition(each, scope.names, written_in) for each in query.where]
    chosen = [*groups, *(choice for each in conditions for choice in each.choices)]
    reads = [read for each in chosen for read in each.dimension.reads]
    needed = scope.project.closure(
        [*(each.name for each in scope.metrics), *(n for each in conditions for n in each.metrics)]
    )
    measured = [each.model for metric in needed for each in scope.project.measures(metric)]
    models = dict.fromkeys([*measured, *(model for model, _ in (*scope.reads, *reads))])
    tables = {model: table for model in models if (table := scope.binding.table(model))}
    dialect = dialect_of(list(tables.values()), dialects)
    spelt = {model: dialect_named(dialect).quote(*table.path) for model, table in tables.items()}
    sources = {table.source for table in tables.values()}
    by = tuple(dict.fromkeys(each.name for each in groups))
    return compiled(
        Excerpt(needed, spelt, list(_time_spines(scope, spelt, sources, dialect)), dialect),
        MetricQuery(
            metrics=tuple(each.name for each in scope.metrics),
            by=by,
            where=tuple(each.template for each in conditions),
            order=_order(scope, query.order, groups),
            limit=query.limit,
        ),
    )


def _check_time(scope: MetricScope, groups: Sequence[ChosenDimension]) -> None:
    """Say in a line what MetricFlow says in a page."""
    if any(each.grain for each in groups):
        return
    for metric in scope.needed:
        inner = {**metric.parameters, **(metric.parameters.get("cumulative_type_params") or {})}
        moving = inner.get("window") or inner.get("grain_to_date")
        if moving or any(each.offset for each in metric.operands):
            raise mistake(
                f"{metric.name} has a value only at a time.",
                "Group it by metric_time, as in metric_time__month.",
            )


def _order(
    scope: MetricScope, order: Sequence[str], groups: Sequence[ChosenDimension]
) -> tuple[str, ...]:
    """The groups break ties, so that the rows always come in one order."""
    metrics = {each.name.lower(): each.name for each in scope.metrics}
    keys: dict[str, str] = {}
    for written in order:
        bare = written.strip().lstrip("-")
        if (name := metrics.get(bare.lower())) is None:
            choice = scope.names.choose(bare)
            alike = [each for each in groups if each.dimension == choice.dimension]
            if not alike:
                raise mistake(f"The rows cannot be ordered by {bare}.", "Group by it too.")
            name = (choice if choice in alike else alike[0]).name
        keys[name] = f"-{name}" if written.strip().startswith("-") else name
    return (*keys.values(), *dict.fromkeys(each.name for each in groups if each.name not in keys))


def _time_spines(
    scope: MetricScope, spelt: Mapping[SemanticModel, str], sources: set[str], dialect: str
) -> Iterator[tuple[Spec, str]]:
    grains = set()
    for spine in scope.project.time_spines:
        table, grain = (
            scope.binding.at(spine.relation),
            spine.spec["primary_column"]["time_granularity"],
        )
        if table and table.source in sources and grain not in grains:
            grains.add(grain)
            yield spine.spec, time_spine.declared(spine.spec, table, dialect)
    if grains.isdisjoint(GRAINS[: GRAINS.index("week")]):
        times = [(spelt[m.model], m.time.expr if m.time else "NULL") for m in scope.measures]
        column = {"name": time_spine.COLUMN, "time_granularity": "day"}
        yield {"primary_column": column}, time_spine.days_of(list(dict.fromkeys(times)), dialect)
