"""Carries the last query's filters into a follow-up, since a small model sees neither."""

from dataclasses import dataclass

from sqlglot import exp

from leadline.agent.inquiry import Inquiry
from leadline.core.notes import Note
from leadline.core.wording import listed
from leadline.knowledge.conditions import conditions_of, restricted
from leadline.query import ResolvedQuery
from leadline.query.phrases import plain
from leadline.query.trees import conjuncts


@dataclass(frozen=True, slots=True)
class Carried:
    sql: str
    note: Note
    is_whole: bool
    """Whether it keeps to the rows that the follow-up speaks of."""


def carried(inquiry: Inquiry, query: ResolvedQuery, *, narrows: bool) -> Carried | None:
    """A follow-up that `narrows` keeps every filter. Any other replaces those on its columns."""
    rows = inquiry.earlier[-1].rows
    last = rows and rows.query and inquiry.gateway.resolve(rows.query)
    if not last:
        return None
    read, old = {table.id for table in query.tables_read()}, list(conditions_of(last))
    has = {each.test.sql().casefold() for each in conditions_of(query)}
    due = [each for each in old if narrows or not each.is_tested_by(query)]
    kept = [each for each in due if each.table.id in read and each.test.sql().casefold() not in has]
    columns = listed(sorted({plain(name) for each in kept for name in each.columns}))
    text = f"Read as “{inquiry.question}”" + f", with the last filter on {columns}" * bool(kept)
    # A join, a ranking or a test of groups also chose rows, and cannot be carried as a filter.
    is_plain = len(old) == len(conjuncts(last.tree.args.get("where"))) and not last.tree.find(
        exp.Limit, exp.Having, exp.SetOperation, exp.With
    )
    is_whole = all(each.table.id in read for each in due) and (is_plain or not narrows)
    return Carried(restricted(query, kept).sql(), Note("follow_up", f"{text}."), is_whole)
