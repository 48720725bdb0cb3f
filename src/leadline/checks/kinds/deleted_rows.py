"""A total that takes rows which are marked as deleted."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, is_null, named
from leadline.checks.counting import counted_tables
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import may_hold_dates, reads_as, title
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, Table
from leadline.query import Origin, Relation

_GONE = "(deleted?|deletion|del|removed|voided|void|discarded|purged|trashed)"
_MARK = (
    rf"((is|was|fivetran|sdc|ab_cdc|soft|date|record|row)_?)*{_GONE}"
    r"(_?(at|on|date|time|timestamp|ts|dt|utc|flag|ind|yn))*"
)
_STATUS = r"((record|row|account)_)?(status|state)"
_TRUE = {"1", "true", "t", "y", "yes"}
_MOST_VALUES = 50


def check(inspection: Inspection) -> Iterator[Finding]:
    for relation, table in counted_tables(inspection, _marks, distinct=True):
        yield from _marked(inspection, relation, table)


def _marks(table: Table) -> list[Column]:
    return [
        column
        for column in table.columns
        if reads_as(column.name, _MARK)
        or (column.kind is ColumnKind.TEXT and reads_as(column.name, _STATUS))
    ]


def _marked(inspection: Inspection, relation: Relation, table: Table) -> Iterator[Finding]:
    read = inspection.query.columns_read()
    marks = [Origin(table, column) for column in _marks(table)]
    # A query that reads a mark has taken deleted rows into account.
    if any(mark in read and reads_as(mark.column.name, _MARK) for mark in marks):
        return
    for mark in marks:
        if mark not in read and (
            live := _is_live(inspection, mark, relation.column(mark.column.name))
        ):
            yield Finding(
                f"Rows that {title(mark)} marks as deleted are counted.",
                (mark,),
                remedy="Leaving them out",
                suggestion=QueryDraft(inspection.query).restrict(relation, live),
            )


def _is_live(inspection: Inspection, mark: Origin, column: exp.Column) -> exp.Expr | None:
    """Write the test that a row is not deleted, if some are and some are not."""
    rows, own = inspection.rows_in(mark.table), named(mark.column.name)
    values = [row[0] for row in inspection.fact(rows.select(own).distinct().limit(_MOST_VALUES))]
    if reads_as(mark.column.name, _STATUS):
        gone = [value for value in values if str(value).strip().lower() in ("deleted", "removed")]
    else:
        gone = [value for value in values if str(value).strip().lower() in _TRUE]
    if gone:
        return exp.or_(is_null(column), exp.not_(column.isin(*gone)))
    if reads_as(mark.column.name, _STATUS) or not may_hold_dates(mark.column):
        return None
    if not any(str(value)[:4].isdigit() for value in values):
        return None
    is_unset = is_null(column)
    if "" in values:
        return exp.or_(is_unset, column.eq(""))
    return is_unset if inspection.has_nulls(mark) else None
