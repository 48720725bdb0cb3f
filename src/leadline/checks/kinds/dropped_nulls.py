"""`<>`, NOT IN or NOT LIKE, which also drop the rows that have no value."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, count, is_null, rows_read, spelt_out
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import title
from leadline.core.wording import counted
from leadline.query.trees import aggregates

_NO_VALUE = {"", "0", "-1", "null", "none", "n/a", "na", "nan", "-", "unknown"}


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    handled = {o for test in query.tree.find_all(exp.Is) for o in query.origins(test.this)}
    for whole, test in _exclusions(query.tree):
        sides = list(test.iter_expressions())
        literals = [side for side in sides if not side.find(exp.Column, exp.Select)]
        values = [side for side in sides if side not in literals]
        # To leave out a placeholder is to ask for the rows that have a value.
        if len(values) != 1 or any(each.name.strip().lower() in _NO_VALUE for each in literals):
            continue
        value, select = values[0], whole.parent_select
        origin = query.origin(value.this if isinstance(value, exp.Lower | exp.Upper) else value)
        if not (origin and select and literals) or origin in handled or aggregates(value):
            continue
        if not inspection.has_nulls(origin):
            continue
        rows = rows_read(query, select, whole).where(is_null(spelt_out(query, value)))
        if dropped := inspection.measure(rows.select(count()), select)[0][0]:
            yield Finding(
                f"Excluding values of {title(origin)} also drops the rows that have none.",
                (origin,),
                f"It is NULL in {counted(dropped, 'row')}.",
                "Keeping them",
                QueryDraft(query).replace(whole, exp.or_(whole, is_null(value))),
            )


def _exclusions(tree: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Yield each negated test, with and without its NOT."""
    for node in tree.find_all(exp.NEQ, exp.Not, exp.Like, exp.ILike):
        if node.find_ancestor(exp.Not, exp.Escape) or not node.find_ancestor(
            exp.Where, exp.AggFunc
        ):
            continue
        if isinstance(node, exp.NEQ) or node.args.get("negate"):
            yield node, node
        elif isinstance(node, exp.Not):
            test = node.this.unnest()
            if isinstance(test, exp.EQ | exp.In | exp.Like | exp.ILike):
                yield node, test
