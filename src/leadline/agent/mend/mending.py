"""Applies each kind of correction in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.agent.mend.columns import is_lost, place_columns
from leadline.agent.mend.literals import MayHold, Values, snap_literals
from leadline.agent.mend.names import correct_tables, quote_awkward_names, quote_keywords
from leadline.core.tables import Table
from leadline.query import ResolvedQuery


@dataclass(frozen=True, slots=True)
class Mended:
    sql: str
    corrections: tuple[str, ...] = ()
    """One sentence for each change. They may quote stored values."""


def mend(
    sql: str,
    *,
    dialect: str,
    tables: Sequence[Table],
    values: Values,
    may_hold: MayHold = lambda table, column, text: False,
) -> Mended:
    """Correct what can only have meant one thing, and return any other SQL as it came."""
    query = ResolvedQuery.parse(sql, dialect, tables)
    corrections: list[str] = []
    if faults := _faults(query):
        requoted, notes = quote_awkward_names(sql, tables, dialect)
        if notes and _faults(retried := ResolvedQuery.parse(requoted, dialect, tables)) < faults:
            query, corrections = retried, notes
    if query is None:
        return Mended(sql)
    corrections += quote_keywords(query)
    corrections += correct_tables(query)
    corrections += place_columns(query)
    corrections += snap_literals(query, values, may_hold)
    if not corrections:
        return Mended(sql)
    return Mended(query.sql(), tuple(dict.fromkeys(corrections)))


def _faults(query: ResolvedQuery | None) -> float:
    if query is None:
        return float("inf")
    unknown = [
        t for t in query.tree.find_all(exp.Table) if query.is_stored(t) and not query.table_of(t)
    ]
    return len(unknown) + sum(is_lost(column, query) for column in query.tree.find_all(exp.Column))
