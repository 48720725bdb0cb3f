"""Tables as both servers describe them: within the role's policy, and without any cell."""

from collections.abc import Iterable
from itertools import islice

from pydantic import BaseModel, Field

from leadline.core.tables import Table
from leadline.gateway.runtime import Runtime
from leadline.knowledge.metrics import Metric, Metrics

MOST_METRICS = 30
_NAMED_COLUMNS = 30


class TableSummary(BaseModel):
    id: str = Field(description="The table's dotted path. Quote each part to use it in SQL.")
    description: str
    row_estimate: int | None
    column_count: int
    columns: list[str] = Field(description=f"The first {_NAMED_COLUMNS} column names.")
    remarks: list[str] = Field(description="Warnings, such as that it is empty or deprecated.")


class ColumnDetail(BaseModel):
    name: str
    type: str
    description: str


class Join(BaseModel):
    columns: list[str]
    table: str
    references: list[str]
    inferred: bool = Field(description="Guessed from names, rather than declared.")


class MetricSummary(BaseModel):
    name: str
    description: str
    formula: str
    tables: list[str]
    dimensions: list[str] = Field(
        description=f"The nearest {_NAMED_COLUMNS} to group or filter by."
    )


class TableDetail(BaseModel):
    id: str
    source: str
    dialect: str = Field(description="The SQL dialect in which to query it.")
    description: str
    is_view: bool
    row_estimate: int | None
    columns: list[ColumnDetail]
    primary_key: list[str]
    joins: list[Join]
    incoming_joins: list[Join] = Field(description="From tables whose keys point at this one.")
    upstream: list[str] = Field(description="Tables that it is built from.")
    downstream: list[str] = Field(description="Tables that are built from it.")
    metrics: list[MetricSummary] = Field(description=f"The team's first {MOST_METRICS} on it.")
    remarks: list[str]


def summarise(table: Table, runtime: Runtime) -> TableSummary:
    return TableSummary(
        id=table.id,
        description=table.description,
        row_estimate=table.row_estimate,
        column_count=len(table.columns),
        columns=list(table.column_names[:_NAMED_COLUMNS]),
        remarks=list(runtime.catalog.remarks(table, runtime.guard.visible)),
    )


def summarise_metrics(metrics: Iterable[Metric]) -> list[MetricSummary]:
    return [
        MetricSummary(
            name=metric.name,
            description=metric.description,
            formula=metric.formula,
            tables=list(metric.tables),
            dimensions=[each.name for each in metric.dimensions[:_NAMED_COLUMNS]],
        )
        for metric in metrics
    ]


def describe(table: Table, runtime: Runtime) -> TableDetail:
    """Describe a table that the guard has already cut down to what the role may see."""
    catalog, guard = runtime.catalog, runtime.guard
    is_stored = table.source in runtime.sources
    readers = filter(None, map(catalog.get, catalog.downstream(table.id)))
    return TableDetail(
        id=table.id,
        source=table.source,
        dialect=runtime.dialect_of(table.source),
        description=table.description,
        is_view=table.is_view,
        row_estimate=table.row_estimate,
        columns=[ColumnDetail.model_validate(each, from_attributes=True) for each in table.columns],
        primary_key=list(table.primary_key),
        joins=[Join.model_validate(key, from_attributes=True) for key in table.foreign_keys],
        incoming_joins=_incoming(table, runtime),
        upstream=list(table.upstream),
        metrics=summarise_metrics(islice(Metrics(runtime).of_table(table), MOST_METRICS)),
        downstream=[reader.id for reader in readers if guard.visible(reader)],
        remarks=list(catalog.remarks(table, guard.visible)) if is_stored else [],
    )


def _incoming(table: Table, runtime: Runtime) -> list[Join]:
    """Turn each key round, so that `columns` are this table's, as in its own joins."""
    others = filter(None, map(runtime.guard.visible, runtime.catalog.referring(table.id)))
    return [
        Join(
            columns=list(key.references),
            table=other.id,
            references=list(key.columns),
            inferred=key.inferred,
        )
        for other in others
        for key in other.foreign_keys
        if key.table == table.id != other.id
    ]
