"""NOT IN against a list that holds a NULL, which no row can pass."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import Draft, not_null, spelt_out
from leadline.checks.inspection import Finding, Inspection
from leadline.query.trees import aggregates, arms

_GIST = "NOT IN is never true once its list holds a NULL, and this list does."


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for node in query.tree.find_all(exp.In, exp.All):
        if isinstance(node, exp.All):
            listed = node.this if isinstance(node.parent, exp.NEQ) else None
        else:
            listed = (node.args.get("query") or node) if _is_negated(node) else None
        if listed is None:
            continue
        draft = Draft(query)
        nulls = [item for item in listed.expressions if isinstance(item, exp.Null)]
        for null in nulls if len(nulls) < len(listed.expressions) else ():
            draft[null].pop()
        selects = [arm for arm in arms(listed) if len(arm.expressions) == 1 and not arm.is_star]
        suspects = [arm for arm in selects if _may_give_null(inspection, arm)]
        for arm in suspects:
            value = arm.expressions[0].unalias()
            keep = draft[arm].having if aggregates(value) else draft[arm].where
            keep(not_null(spelt_out(query, value)), copy=False)
        if nulls or suspects:
            about = tuple(o for arm in suspects for o in query.origins(arm.expressions[0]))
            yield Finding(_GIST, about, "", "Leaving out the NULLs", draft.query, "error", True)


def _is_negated(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    return isinstance(node.parent, exp.Not)


def _may_give_null(inspection: Inspection, select: exp.Select) -> bool:
    query, value = inspection.query, select.expressions[0].unalias()
    if any(test.this == value for test in select.find_all(exp.Is)) or value.find(exp.Window):
        return False
    origin = query.origin(value)
    is_padded = any(join.side for join in query.tree.find_all(exp.Join))
    return origin is None or is_padded or inspection.has_nulls(origin)
