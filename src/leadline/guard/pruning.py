"""Moves conditions into a restricted table's subquery, where they still prune its partitions.

Under a row filter, only those move that cannot fail on a hidden row, and so give nothing away.
"""

import re
from datetime import datetime

from sqlglot import exp

from leadline.core.kinds import ColumnKind
from leadline.guard.scope import Use
from leadline.query.trees import conjuncts, own

_COMPARISONS = (exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Like)
_TO_DATE = {"date", "timestamp", "to_date", "todate"}
_DATE_CALLS = {
    *("current_date", "current_timestamp", "now", "today", "yesterday", "format_date"),
    *("date_add", "date_sub", "date_trunc", "dateadd", "timestamp_sub", "timestamp_trunc"),
}
_DATE_SYNTAX = (
    *(exp.CurrentDate, exp.CurrentTimestamp, exp.Interval, exp.Var, exp.DataType),
    *(exp.Add, exp.Sub, exp.Neg, exp.Paren),
)
_UNIT_OR_FORMAT = re.compile(r"(?i)hour|day|week|month|quarter|year|(%[ymd]-?)+")
# Within these bounds, no arithmetic leaves the calendar.
_SMALL_AMOUNT = re.compile(r"-?[0-3]?\d{1,2}( (?i:hour|day|week|month|year)s?)?")
_YEARS = range(1970, 2100)
_MOST_NODES = 12
_PLAIN_JOINS = ("", "INNER", "CROSS", "OUTER", "ARRAY")


def take_conditions(use: Use) -> list[exp.Expr]:
    """Remove from the query's WHERE, and return, the conditions that may run on the bare table."""
    select = _select_that_only_filters(use.node)
    if not select:
        return []
    conditions = conjuncts(select.args.get("where"))
    taken = [condition for condition in conditions if _may_move(condition, use, select)]
    if not taken:
        return []
    kept = [each for each in conditions if not any(each is other for other in taken)]
    select.set("where", exp.Where(this=exp.and_(*kept, copy=False)) if kept else None)
    for column in (column for condition in taken for column in condition.find_all(exp.Column)):
        column.set("table", None)
    use.row_ids &= {column.name.lower() for column in select.find_all(exp.Column)}
    return taken


def _select_that_only_filters(table: exp.Table) -> exp.Select | None:
    """Return the table's SELECT, if a row dropped early or late makes no difference to it."""
    holder = table.parent
    if not isinstance(holder, exp.From | exp.Join) or not isinstance(holder.parent, exp.Select):
        return None
    select = holder.parent
    joins = select.args.get("joins") or ()
    plain = all(
        join.side in ("", "LEFT") and join.kind in _PLAIN_JOINS and not join.method
        for join in joins
    )
    reshaped = table.alias_column_names or own(select, exp.Pivot, exp.TableSample, exp.Connect)
    return select if plain and not reshaped and not holder.args.get("side") else None


def _may_move(condition: exp.Expr, use: Use, select: exp.Select) -> bool:
    columns = list(condition.find_all(exp.Column))
    if not columns or condition.find(exp.Query, exp.Star, exp.PositionalColumn, exp.Dot):
        return False
    shadowed = {alias.alias.casefold() for alias in own(select, exp.Alias)}
    for column in columns:
        qualifier = column.table.casefold()
        if column.db or qualifier not in ("", use.node.alias_or_name.casefold()):
            return False
        if column.name.casefold() in shadowed and column.name.lower() not in use.row_ids:
            return False
    only_places = all(column.name.lower() in use.row_ids for column in columns)
    if not use.clearance.filtered:
        return only_places
    return len(columns) == 1 and _cannot_fail(condition, columns[0], use)


def _cannot_fail(condition: exp.Expr, column: exp.Column, use: Use) -> bool:
    """Say whether it compares a column with constants, in a way that converts no stored value."""
    if not isinstance(condition, _COMPARISONS):
        return False
    subject = condition.this
    others = [part for part in condition.iter_expressions() if part is not subject]
    on_date = subject is column or _is_date_of(subject, column)
    if column.name.lower() in use.row_ids:
        return on_date and all(other.is_string or _is_sure_date(other) for other in others)
    declared = use.clearance.table.column(column.name)
    if not declared or declared.name not in use.clearance.permitted:
        return False
    if declared.kind.has_date:
        return on_date and all(map(_is_sure_date, others))
    if subject is not column or isinstance(condition, exp.Like):
        return False
    if declared.kind is ColumnKind.INTEGER:
        return all(other.is_int for other in others)
    return declared.kind is ColumnKind.TEXT and all(other.is_string for other in others)


def _is_sure_date(value: exp.Expr) -> bool:
    """A constant that failed only once a row had passed the other tests would betray that row."""
    nodes = list(value.walk(prune=lambda node: isinstance(node, exp.DataType)))
    return len(nodes) <= _MOST_NODES and all(map(_is_sure_part, nodes))


def _is_sure_part(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _TO_DATE | _DATE_CALLS
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.TEMPORAL_TYPES) and not node.args.get("format")
    if not isinstance(node, exp.Literal):
        return isinstance(node, _DATE_SYNTAX)
    parent = node.parent
    if isinstance(parent, exp.Interval) or not node.is_string:
        is_part = isinstance(parent, exp.Anonymous) and parent.name.lower() in _TO_DATE
        return not is_part and _SMALL_AMOUNT.fullmatch(node.name) is not None
    in_call = isinstance(parent, exp.Anonymous) and parent.name.lower() in _DATE_CALLS
    if in_call and node.index == 0 and _UNIT_OR_FORMAT.fullmatch(node.name):
        return True
    try:
        return datetime.fromisoformat(node.name).year in _YEARS and node.name[4] == "-"
    except ValueError:
        return False


def _is_date_of(subject: exp.Expr, column: exp.Column) -> bool:
    if isinstance(subject, exp.Cast):
        return subject.this is column and subject.is_type("date")
    is_call = isinstance(subject, exp.Anonymous) and subject.name.lower() in _TO_DATE
    return is_call and subject.expressions == [column]
