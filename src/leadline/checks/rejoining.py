"""Writes the joins of a SELECT anew, however they were spelt: with ON, USING or commas."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.joins import adds_no_rows, conditions, readers, shared_columns
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import lies_in, own


@dataclass(frozen=True, slots=True, eq=False)
class _Condition:
    test: exp.Expr
    reads: frozenset[Relation]
    outer: Relation | None
    """The outer join that it belongs to."""


def rejoined(
    query: ResolvedQuery,
    select: exp.Select,
    *,
    optional: Sequence[Relation] = (),
    without: Sequence[Relation] = (),
) -> ResolvedQuery | None:
    """Leave out some relations, and make others LEFT JOINs. None where that is not safe."""
    relations, moved = query.relations(select), (*optional, *without)
    sides = {relation: relation.join.side if relation.join else "" for relation in relations}
    first, *others = [*(relation for relation in relations if relation not in moved), *optional]
    is_odd = select.args.get("laterals") or any(map(adds_no_rows, relations))
    if is_odd or sides[first] or not {"", "LEFT"}.issuperset(sides.values()):
        return None
    draft = QueryDraft(query)
    for column in own(select, exp.Column):
        kept = [owner for owner in query.owners(column) if owner not in moved]
        if kept and len(query.owners(column)) > 1 and query.meaning(column) is column:
            draft[column].set("table", kept[0].qualifier())
    waiting = [each for each in _conditions(query, select, draft) if each.reads.isdisjoint(without)]
    twin, placed = draft[select], {first}
    twin.set("from_", exp.From(this=draft[first.node]))
    twin.set("joins", [])
    for relation in others:
        placed.add(relation)
        if sides[relation]:
            due = [each for each in waiting if each.outer == relation]
        else:
            due = [each for each in waiting if not each.outer and placed >= each.reads > {relation}]
        waiting = [each for each in waiting if each not in due]
        on = exp.and_(*(each.test for each in due)) if due else exp.true()
        side = "LEFT" if relation in optional else sides[relation] or None
        twin.append("joins", exp.Join(this=draft[relation.node], on=on, side=side))
    twin.set("where", None)
    twin.where(*(each.test for each in waiting), copy=False)
    return draft.query


def _conditions(query: ResolvedQuery, select: exp.Select, draft: QueryDraft) -> list[_Condition]:
    outer = [r for r in query.relations(select) if r.join and r.join.side]
    found = []
    for test in conditions(select):
        within = next((r for r in outer if r.join and lies_in(test, r.join)), None)
        if test != exp.true():
            found.append(_Condition(draft[test], readers(query, test, select), within))
    for joined, name, earlier in shared_columns(query, select):
        equal = earlier.column(name).eq(joined.column(name))
        within = joined if joined in outer else None
        found.append(_Condition(equal, frozenset([joined, earlier]), within))
    return found
