"""NOT IN against a list that holds a NULL, which no row can pass."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, not_null
from leadline.checks.inspection import Finding, Inspection
from leadline.query.trees import aggregates, arms

_GIST = "NOT IN is never true once its list holds a NULL, and this list does."


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for listed in _excluded(query.tree):
        nulls = [item for item in listed.expressions if isinstance(item, exp.Null)]
        suspects = [
            (arm, outputs[0])
            for arm in arms(listed)
            if len(outputs := query.outputs(arm) or []) == 1 and _may_give_null(inspection, arm)
        ]
        if not suspects and len(nulls) in (0, len(listed.expressions)):
            continue
        draft = QueryDraft(query)
        for null in nulls:
            draft[null].pop()
        for arm, output in suspects:
            keep = draft[arm].having if aggregates(arm) else draft[arm].where
            keep(not_null(output.value()), copy=False)
        about = tuple(each for arm, _ in suspects for each in query.origins(arm.expressions[0]))
        yield Finding(_GIST, about, "", "Leaving out the NULLs", draft.query, "error", certain=True)


def _excluded(tree: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the subquery of each NOT IN or `<> ALL`, or the test itself if it lists values."""
    for node in tree.find_all(exp.In, exp.All):
        if isinstance(node, exp.In) and _is_negated(node):
            yield node.args.get("query") or node
        elif isinstance(node, exp.All) and isinstance(node.parent, exp.NEQ):
            yield node.this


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
