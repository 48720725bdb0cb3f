"""The five probes, built as trees so that names and search text never become SQL."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from leadline.core.actions import Aggregate, Count, Distinct, Preview, Probe, TextSearch
from leadline.core.errors import InvalidQuery
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, Table
from leadline.dialects import dialect_named
from leadline.guard.trees import table_at

SCAN_ROWS = 2_000_000
"""A probe reads no more of a table than this."""
MOST_ROWS = 100
MOST_COLUMNS = 60
FUNCTIONS = ("sum", "avg", "min", "max", "count", "count_distinct", "range")


def column(name: str) -> exp.Column:
    return exp.column(name, quoted=True)


def reference(table: Table) -> exp.Table:
    return table_at(table.path)


def first_rows(table: Table, names: list[str], limit: int) -> exp.Select:
    return exp.select(*map(column, names)).from_(reference(table)).limit(limit)


def commonest(table: Table, name: str, limit: int) -> exp.Select:
    query = first_rows(table, [name], limit).group_by(column(name))
    return query.order_by(exp.Count(this=exp.Star()).desc())


def first_match(table: Table, name: str, text: str) -> exp.Select:
    """Find whether a column holds a text, reading back no cell."""
    query = exp.select(exp.alias_(exp.Literal.number(1), "one")).from_(reference(table))
    return query.where(column(name).eq(exp.Literal.string(text))).limit(1)


def size_check(table: Table) -> exp.Select:
    """Count a table's rows, stopping just past the most that a probe reads."""
    rows = exp.select(exp.alias_(exp.Literal.number(1), "one")).from_(reference(table))
    return exp.select(_count()).from_(rows.limit(SCAN_ROWS + 1).subquery("scanned"))


def reads_little(probe: Probe) -> bool:
    """Whether its own LIMIT stops it early, however large the table."""
    return isinstance(probe, Preview) and not probe.where.strip()


def build(probe: Probe, table: Table, dialect: str, *, bounded: bool) -> exp.Select:
    query = _shape(probe, table, dialect)
    if not isinstance(probe, TextSearch) and probe.where.strip():
        query = query.where(condition(probe.where, dialect))
    if not isinstance(probe, Count):
        query = query.limit(_limit(probe))
    if not bounded:
        return query.from_(reference(table))
    mentioned = {name.name.casefold() for name in query.find_all(exp.Column)}
    needed = [name for name in table.column_names if name.casefold() in mentioned]
    scanned = first_rows(table, needed or [table.columns[0].name], SCAN_ROWS)
    return query.from_(scanned.subquery(exp.to_identifier(table.name, quoted=True)))


def may_be_cut(probe: Probe, row_count: int) -> bool:
    """Whether a list that could pass for complete stops at the probe's limit."""
    if isinstance(probe, Count) or (isinstance(probe, Aggregate) and not probe.group_by):
        return False
    return not reads_little(probe) and row_count == _limit(probe)


def _limit(probe: Preview | Distinct | Aggregate | TextSearch) -> int:
    return max(1, min(probe.limit, MOST_ROWS))


def _shape(probe: Probe, table: Table, dialect: str) -> exp.Select:
    shown = table.column_names[:MOST_COLUMNS]
    match probe:
        case Preview():
            named = [name for name in probe.columns if name != "*"]
            return exp.select(*map(column, named or shown))
        case Count():
            return exp.select(_count())
        case Distinct():
            query = exp.select(column(probe.column), _count()).group_by(column(probe.column))
            return query.order_by(exp.Count(this=exp.Star()).desc(), column(probe.column))
        case Aggregate():
            groups = [column(name) for name in probe.group_by]
            query = exp.select(*groups, *_measures(probe))
            return query.group_by(*groups).order_by(*groups) if groups else query
        case TextSearch():
            searched = probe.columns or [each.name for each in text_columns(table)] or shown
            needle = exp.Literal.string(probe.text)
            found = [_contains(column(name), needle, dialect) for name in searched]
            names = dict.fromkeys((*shown, *probe.columns))
            return exp.select(*map(column, names)).where(exp.or_(*found))


def _count() -> exp.Expr:
    return exp.alias_(exp.Count(this=exp.Star()), "row_count")


def _measures(probe: Aggregate) -> list[exp.Expr]:
    function, values = probe.function.lower(), column(probe.column)
    if function not in FUNCTIONS:
        raise InvalidQuery(
            f"{probe.function!r} is not an aggregate.",
            rule="probe",
            remedy=f"Use one of: {', '.join(FUNCTIONS)}.",
        )
    if (function, probe.column) == ("count", "*"):
        return [_count()]
    if function == "count_distinct":
        return [exp.alias_(exp.Count(this=exp.Distinct(expressions=[values])), function)]
    names = ("min", "max") if function == "range" else (function,)
    return [exp.alias_(exp.func(name, values), name, quoted=True) for name in names]


def text_columns(table: Table) -> list[Column]:
    textual = (ColumnKind.TEXT, ColumnKind.UNKNOWN)
    return [each for each in table.columns if each.kind in textual][:MOST_COLUMNS]


def _contains(values: exp.Column, needle: exp.Literal, dialect: str) -> exp.Expr:
    haystack = exp.Lower(this=exp.cast(values, "text"))
    place = exp.StrPosition(this=haystack, substr=exp.Lower(this=needle.copy()))
    found: exp.Expr = place > 0
    if dialect_named(dialect).lowers_only_ascii and not needle.name.isascii():
        # The usual spellings of other letters are tried too.
        spellings = {needle.name.lower(), needle.name.upper(), needle.name.title()}
        for spelling in sorted(spellings):
            other = exp.Lower(this=exp.Literal.string(spelling))
            found = exp.or_(found, exp.StrPosition(this=haystack.copy(), substr=other) > 0)
    return found


def condition(text: str, dialect: str) -> exp.Expr:
    try:
        parsed = sqlglot.parse(text, read=dialect)
    except (SqlglotError, RecursionError):
        parsed = []
    if len(parsed) != 1 or not isinstance(parsed[0], exp.Condition):
        raise InvalidQuery(
            f"The filter {text[:200]!r} is not one SQL condition.",
            rule="syntax",
            remedy="Write it as it would stand after WHERE, as in status = 'paid'.",
        )
    return parsed[0]
