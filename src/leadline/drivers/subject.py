"""What is to be explained: a measure of some rows of a table, and the column that dates them."""

from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.core.wording import listed
from leadline.gateway import probes
from leadline.gateway.gateway import Gateway
from leadline.knowledge.metrics import Metrics
from leadline.knowledge.rules import ruling
from leadline.knowledge.team import TeamKnowledge
from leadline.query import ResolvedQuery
from leadline.query.trees import own, quoted


@dataclass(frozen=True, slots=True)
class WhyQuery:
    table: str
    measure: str
    """A SQL aggregate, a column to add up, or the name of a metric."""
    period: str
    against: str = ""
    time: str = ""
    where: str = ""
    by: tuple[str, ...] = ()

    def __str__(self) -> str:
        against = f" against {self.against}" * bool(self.against)
        return f"Why {self.measure} of {self.table} changed in {self.period}{against}"


@dataclass(frozen=True, slots=True)
class Subject:
    """The columns of its expressions are qualified with the table's name."""

    table: Table
    relation: exp.Expr
    """The table, or a query of its rows, under the table's name."""
    dialect: str
    measure: exp.Expr
    time: exp.Expr
    where: exp.Expr | None
    notes: tuple[Note, ...]

    def source(self) -> exp.Select:
        return exp.Select().from_(self.relation.copy())

    def rows(self) -> exp.Select:
        return self.source().where(self.where.copy()) if self.where else self.source()


def subject_of(gateway: Gateway, query: WhyQuery) -> Subject:
    """Raises BadInput or Refused for what cannot be computed, or may not be."""
    table = gateway.table(query.table)
    dialect, text, time = gateway.runtime.dialect_of(table.source), query.measure, query.time
    metrics = Metrics(gateway.runtime)
    if any(each.name == text.strip().lower() for each in metrics):
        metric = metrics.aggregate(text.strip())
        if metric.table.id != table.id:
            raise BadInput(f"The metric {text} reads {metric.table.id}.", remedy="Name that table.")
        text, time = metric.sql, time or metric.time
    measure = _expression(text, table, dialect)
    if not measure.find(exp.AggFunc):
        measure = exp.Sum(this=measure)
    dated = _expression(time or _only_time(table), table, dialect)
    rows = exp.Select().from_(probes.reference(table))
    if query.where.strip():
        rows = rows.where(probes.condition(query.where, dialect))
    gateway.check(rows.select(dated.copy()).sql(dialect), dialect)
    whole = rows.select(measure.copy())
    resolved = gateway.resolve(gateway.check(whole.sql(dialect), dialect))
    is_stored = table.source != WORKBENCH
    ruled = ruling(TeamKnowledge(gateway, ""), resolved) if resolved and is_stored else None
    if ruled and (filtered := ResolvedQuery.parse(ruled.sql, dialect, ())):
        whole = filtered.selects()[0]
    where = whole.args.get("where")
    return Subject(
        table,
        probes.reference(table).as_(quoted(table.name)),
        dialect,
        _qualified(measure, table),
        _qualified(dated, table),
        _qualified(where.this, table) if where else None,
        ruled.notes if ruled else (),
    )


def _expression(text: str, table: Table, dialect: str) -> exp.Expr:
    if column := table.column(text.strip()):
        return exp.column(quoted(column.name))
    try:
        parsed = sqlglot.parse(text, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        parsed = []
    node = parsed[0].unalias() if len(parsed) == 1 and parsed[0] else None
    if not isinstance(node, exp.Condition | exp.Filter) or node.find(exp.Select, exp.Window):
        raise BadInput(
            f"{text[:200]!r} is not an expression over the columns of {table.name}.",
            remedy="Write a measure as SUM(total), and a time as the name of a column.",
        )
    return node


def _only_time(table: Table) -> str:
    dates = [column.name for column in table.columns if column.kind.has_date]
    if len(dates) != 1:
        choice = f": {listed(dates, 'or')}" if dates else ""
        raise BadInput(
            f"It is not clear which column dates the rows of {table.name}.",
            remedy=f"Name it with --time{choice}.",
        )
    return dates[0]


def _qualified(node: exp.Expr, table: Table) -> exp.Expr:
    node = node.copy()
    for column in own(node, exp.Column):
        if table.column(column.name):
            column.set("table", quoted(table.name))
            column.set("db", None)
            column.set("catalog", None)
    return node
