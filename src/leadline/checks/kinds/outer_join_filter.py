"""A WHERE that drops the very rows which an outer join is there to keep."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, spelt_out
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import looks_up, readers, uses
from leadline.query import Relation
from leadline.query.trees import conjuncts, lies_in

_COPES_WITH_NULL = (exp.Is, exp.Coalesce, exp.Case, exp.If, exp.NullSafeEQ, exp.NullSafeNEQ)


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for select in query.selects():
        relations = query.relations(select)
        for at, joined in enumerate(relations):
            if joined.join and joined.join.side == "LEFT":
                yield from _undone(inspection, select, joined, joined.join)
            elif joined.join and joined.join.side == "RIGHT" and at == 1:
                yield from _undone(inspection, select, relations[0], joined.join)


def _undone(
    inspection: Inspection, select: exp.Select, optional: Relation, join: exp.Join
) -> Iterator[Finding]:
    query = inspection.query
    tests = [
        t for t in conjuncts(select.args.get("where")) if optional in readers(query, t, select)
    ]
    if not tests or any(test.find(*_COPES_WITH_NULL) for test in tests):
        return
    if any(readers(query, test, select) != {optional} for test in tests):
        return
    # A table that is looked up only to filter by it was meant to filter.
    is_shown = any(not any(lies_in(use, t) for t in tests) for use in uses(query, select, optional))
    others = [relation for relation in query.relations(select) if relation != optional]
    if not is_shown and any(looks_up(inspection, select, optional, other) for other in others):
        return
    draft = QueryDraft(query)
    condition = exp.and_(*(spelt_out(query, test) for test in tests))
    for test in tests:
        draft.drop(test)
    if join.args.get("on"):
        draft[join].on(condition, copy=False)
    else:
        draft.read_instead(optional, exp.select("*").where(condition))
    yield Finding(
        f"The WHERE tests {optional.title}, and so drops the rows that its outer join would keep.",
        tuple(origin for test in tests for origin in query.origins(test)),
        remedy="Making that test part of the join",
        suggestion=draft.query,
    )
