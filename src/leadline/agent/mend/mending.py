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
    query: ResolvedQuery | None
    """The same, parsed. None for what is not one query, which is left for the guard to judge."""
    corrections: tuple[str, ...] = ()
    """One sentence for each change. They may quote stored values."""

    def after(self, corrections: Sequence[str]) -> "Mended":
        """Record changes that were made to the tree."""
        if not corrections or self.query is None:
            return self
        made = tuple(dict.fromkeys((*self.corrections, *corrections)))
        return Mended(self.query.sql(), self.query, made)


def mend(
    sql: str,
    *,
    dialect: str,
    tables: Sequence[Table],
    values: Values,
    may_hold: MayHold = lambda table, column, text: False,
) -> Mended:
    """Correct what can only have meant one thing, and return any other SQL as it came."""
    mended = Mended(sql, ResolvedQuery.parse(sql, dialect, tables))
    if faults := _faults(mended.query):
        requoted, notes = quote_awkward_names(sql, tables, dialect)
        if notes and _faults(retried := ResolvedQuery.parse(requoted, dialect, tables)) < faults:
            mended = Mended(requoted, retried).after(notes)
    return mended.after(correct(mended.query, values, may_hold)) if mended.query else mended


def correct(query: ResolvedQuery, values: Values, may_hold: MayHold) -> list[str]:
    """Edit a query's tree, and say what was changed."""
    return [
        *quote_keywords(query),
        *correct_tables(query),
        *place_columns(query),
        *snap_literals(query, values, may_hold),
    ]


def _faults(query: ResolvedQuery | None) -> float:
    if query is None:
        return float("inf")
    unknown = [
        t for t in query.tree.find_all(exp.Table) if query.is_stored(t) and not query.table_of(t)
    ]
    return len(unknown) + sum(is_lost(column, query) for column in query.tree.find_all(exp.Column))
