"""Recognises a query that asks only for some of a table's rows, whichever they are."""

from dataclasses import dataclass

from sqlglot import exp

from leadline.core.source import CheckedQuery
from leadline.core.tables import Table

_MOST_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class FirstRows:
    table: Table
    columns: tuple[str, ...]
    """As they are stored."""
    headings: tuple[str, ...]
    limit: int


def first_rows_of(query: CheckedQuery) -> FirstRows | None:
    """Read the tree that would run, in which whatever the policy adds makes it more than this."""
    select = query.tree
    if not isinstance(select, exp.Select) or _parts(select) != {"expressions", "from_", "limit"}:
        return None
    origin, limit = select.args["from_"].this, select.args["limit"]
    if not isinstance(origin, exp.Table) or _parts(origin) - {"this", "db", "catalog", "alias"}:
        return None
    if len(query.tables) != 1 or origin.alias_column_names or _parts(limit) != {"expression"}:
        return None
    table, count = query.tables[0], limit.expression
    if table.is_view or table.upstream or not (count.is_int and 0 < count.to_py() <= _MOST_ROWS):
        return None
    if [type(each) for each in select.expressions] == [exp.Star] and not _parts(select.selects[0]):
        return FirstRows(table, table.column_names, table.column_names, count.to_py())
    stored = [_stored(each.unalias(), origin, table) for each in select.expressions]
    if not all(stored):
        return None
    headings = tuple(each.alias_or_name for each in select.expressions)
    return FirstRows(table, tuple(stored), headings, count.to_py())


def _stored(value: exp.Expr, origin: exp.Table, table: Table) -> str:
    """Name the column that a value is. A struct's field or a whole row only looks like one."""
    if (
        not isinstance(value, exp.Column)
        or value.db
        or value.table not in ("", origin.alias_or_name)
    ):
        return ""
    is_row = not value.table and value.name.casefold() == origin.alias_or_name.casefold()
    return column.name if not is_row and (column := table.column(value.name)) else ""


def _parts(node: exp.Expr) -> set[str]:
    return {name for name, value in node.args.items() if value}
