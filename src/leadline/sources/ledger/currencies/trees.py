"""The parts of calls, choices and products, and calls that take the same rows as another."""

from sqlglot import exp

from leadline.query import trees

CALL_WRAPPERS = (exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup, exp.Filter, exp.Window)
_UNTYPED_AGGREGATES = frozenset({"favg", "fsum", "kahan_sum", "mean", "sumkahan"})


def branches(choice: exp.Expr) -> list[exp.Expr]:
    """List the values among which a CASE, IF, COALESCE, GREATEST or LEAST chooses."""
    if isinstance(choice, exp.Case | exp.If):
        return trees.branches(choice)
    return [branch for branch in (choice.this, *choice.expressions) if branch]


def is_in_longer_product(product: exp.Binary) -> bool:
    whole: exp.Expr = product
    while isinstance(whole.parent, exp.Paren):
        whole = whole.parent
    neighbours = (whole.parent, product.left.unnest(), product.right.unnest())
    return any(isinstance(node, exp.Mul | exp.Div) for node in neighbours)


def whole_call(call: exp.Expr) -> exp.Expr:
    """Return a call together with its FILTER and OVER clauses."""
    while isinstance(call.parent, CALL_WRAPPERS) and call.arg_key == "this":
        call = call.parent
    return call


def bare_call(whole: exp.Expr) -> exp.Expr:
    while isinstance(whole, CALL_WRAPPERS):
        whole = whole.this
    return whole


def is_aggregate(call: exp.Expr) -> bool:
    named = isinstance(call, exp.Anonymous) and call.name.lower() in _UNTYPED_AGGREGATES
    return named or isinstance(call, exp.AggFunc)


def aggregated(call: exp.Expr) -> exp.Expr | None:
    """Return the expression whose values an aggregate takes."""
    if not is_aggregate(call):
        return None
    argument: exp.Expr | None = call.expressions[0] if type(call) is exp.Anonymous else call.this
    if isinstance(call.parent, exp.WithinGroup):
        argument = call.parent.expression.expressions[0].this
    while isinstance(argument, exp.Order | exp.Distinct):
        argument = argument.this or argument.expressions[0]
    return argument


def recalled(whole: exp.Expr, call: exp.Expr) -> exp.Expr:
    """Give another call the FILTER and OVER clauses of `whole`."""
    if not isinstance(whole, CALL_WRAPPERS):
        return call
    inner = recalled(whole.this, call)
    if not isinstance(whole, exp.Filter | exp.Window):
        return inner
    copy = whole.copy()
    copy.set("this", inner)
    return copy


def picking(whole: exp.Expr, value: exp.Expr) -> exp.Expr:
    """Make a call such as LAG or ARG_MAX pick `value` from the row that it picks."""
    call = bare_call(whole).copy()
    call.set("default", None)
    if argument := aggregated(call):
        argument.replace(value.copy())
    return recalled(whole, call)


def is_read_per_group(column: exp.Column) -> bool:
    """Whether a column is read after GROUP BY, where its neighbours in the row are out of reach."""
    select = column.parent_select
    if not select or not select.args.get("group"):
        return False
    node: exp.Expr = column
    while node.parent and node.parent is not select:
        node = node.parent
        grouping = is_aggregate(bare_call(node)) and not isinstance(whole_call(node), exp.Window)
        if grouping:
            return False
    return node.arg_key in {"expressions", "having", "qualify", "order"}


def is_grouped(select: exp.Select) -> bool:
    return bool(select.args.get("group") or trees.aggregates(select))
