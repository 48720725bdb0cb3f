"""A LIMIT that cuts through rows which rank the same."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, is_correlated, named, spelt_out
from leadline.checks.effects import same_rows
from leadline.checks.inspection import Finding, Inspection
from leadline.core.tables import distinct_names
from leadline.core.wording import counted
from leadline.query import ResolvedQuery
from leadline.query.trees import aggregates, quoted

_MOST_TIED = 200


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for select in query.selects():
        limit, order = select.args.get("limit"), select.args.get("order")
        size = limit and (limit.args.get("count") or limit.expression)
        if not (limit and order and size and size.is_int and (kept := int(size.name))):
            continue
        options = limit.args.get("limit_options")
        if select.args.get("offset") or (
            options and any(map(options.args.get, ("with_ties", "percent")))
        ):
            continue
        is_short = select is query.tree and inspection.result.row_count < kept
        keys = [spelt_out(query, key.this) for key in order.expressions]
        if is_short or _is_settled(query, select) or is_correlated(query, select, select):
            continue
        if any(key.find(exp.Rand) or isinstance(key, exp.Var) for key in keys):
            continue
        edge = select.select(*(key.as_(f"key_{n}") for n, key in enumerate(keys)))
        edge.set("with_", None)
        rows = inspection.measure(edge.offset(kept - 1).limit(_MOST_TIED), select)
        tied = [row for row in rows if row[-len(keys) :] == rows[0][-len(keys) :]]
        if len(tied) > 1 and not all(same_rows([row], [tied[0]]) for row in tied):
            cut = f"{'at least ' * (len(tied) == _MOST_TIED)}{counted(len(tied) - 1, 'more row')}"
            yield Finding(
                "The LIMIT cuts through a tie, so chance decides which rows are kept.",
                tuple(origin for key in order.expressions for origin in query.origins(key)),
                f"The last place is shared by {cut}.",
                "Keeping the whole tie",
                _with_ties(query, select, kept),
            )


def _is_settled(query: ResolvedQuery, select: exp.Select) -> bool:
    """Whether the order covers all that tells two rows of the result apart."""
    ranked = [query.trace(key.this) for key in select.args["order"].expressions]
    if select.args.get("group") or aggregates(select):
        distinct = [query.trace(key) for key in query.group_keys(select)]
        if all(each in ranked for each in distinct):
            return True
    elif len(relations := query.relations(select)) == 1 and (table := relations[0].table):
        key = [(table, table.column(name)) for name in table.primary_key]
        if key and all(each in ranked for each in key):
            return True
    return all(query.trace(item) in ranked for item in select.expressions)


def _with_ties(query: ResolvedQuery, select: exp.Select, kept: int) -> ResolvedQuery | None:
    order, outputs = select.args["order"].copy(), query.outputs(select)
    user = select.parent and select.parent.parent
    takes_rows = isinstance(user, exp.With | exp.From | exp.Join | exp.In | exp.EQ | exp.Union)
    if outputs is None or (user and not takes_rows):
        return None
    inner = select.copy()
    for part in ("order", "limit", "with_", "expressions"):
        inner.set(part, None)
    names = distinct_names(each.name or each.value().sql(query.dialect) for each in outputs)
    inner.select(
        *(v.value().as_(quoted(n)) for n, v in zip(names, outputs, strict=True)), copy=False
    )
    is_layered = select.args.get("distinct") or any(
        key.find(exp.Window) for key in select.expressions
    )
    for n, (key, twin) in enumerate(
        zip(select.args["order"].expressions, order.expressions, strict=True), 1
    ):
        value = spelt_out(query, key.this)
        if is_layered:
            inner.select(value.as_(f"key_{n}"), copy=False)
        twin.set("this", exp.column(f"key_{n}") if is_layered else value)
    if is_layered:
        inner = exp.select("*").from_(inner.subquery("keyed"))
    inner.select(exp.Window(this=exp.Rank(), order=order, over="OVER").as_("tie_rank"), copy=False)
    place = exp.column("tie_rank")
    outer = exp.select(*map(named, names)).from_(inner.subquery("ranked")).where(place <= kept)
    draft = QueryDraft(query)
    twin = draft[select]
    for part in list(twin.args):
        twin.set(part, twin.args[part] if part == "with_" else None)
    for part, value in outer.order_by(place).args.items():
        twin.set(part, value)
    if isinstance(user, exp.EQ) and select.parent is user.right:
        draft.replace(user, draft[user].left.isin(query=twin))
    return draft.query
