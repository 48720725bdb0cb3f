"""SQLite lets a column stand bare beside an aggregate. Other engines must be told which row."""

from sqlglot import exp

from leadline.agent.mend.scopes import Schema, own_columns, template

# DuckDB's ARG_MAX and MySQL's GROUP_CONCAT pass over a NULL, and so would read another row.
_BESIDE_EXTREME = {
    "duckdb": "ARG_{end}_NULL(:value, :key)",
    "postgres": "(ARRAY_AGG(:value ORDER BY :key {order} NULLS LAST))[1]",
    "mysql": (
        "NULLIF(SUBSTRING_INDEX(GROUP_CONCAT(COALESCE(:value, '\x1e') "
        "ORDER BY :key IS NULL, :key {order} SEPARATOR '\x1f'), '\x1f', 1), '\x1e')"
    ),
    "trino": "{end}_BY(:value, :key)",
}


def carry_grouping(tree: exp.Expr, schema: Schema, dialect: str) -> None:
    for select in list(tree.find_all(exp.Select)):
        aggregates = [
            node
            for node in select.find_all(exp.AggFunc)
            if node.parent_select is select and _is_aggregate(node)
        ]
        if aggregates or select.args.get("group"):
            _settle_bare_columns(select, aggregates, schema, dialect)


def _is_aggregate(node: exp.Expr) -> bool:
    takes_several = isinstance(node, exp.Min | exp.Max) and node.expressions
    is_windowed = isinstance(node.parent, exp.Window) and node.arg_key == "this"
    return isinstance(node, exp.AggFunc) and not takes_several and not is_windowed


def _settle_bare_columns(
    select: exp.Select, aggregates: list[exp.AggFunc], schema: Schema, dialect: str
) -> None:
    keys = _keys(select)
    grouped = [_identity(key, schema) for key in keys]
    extremes = {node for node in aggregates if isinstance(node, exp.Min | exp.Max)}
    extreme = extremes.pop().copy() if len(extremes) == 1 else None
    own = [relation.node for relation in schema.relations(select)]
    for column in own_columns(select):
        trail = _up_to(column, select)
        owners = schema.owners(column)
        is_bare = not any(
            _is_aggregate(node)
            or isinstance(node, exp.Filter)
            or _identity(node, schema) in grouped
            for node in trail
        )
        in_output = trail[-1].arg_key in ("expressions", "having", "order")
        if is_bare and in_output and owners and any(owners[0].node is node for node in own):
            chosen = _from_one_row(column, extreme, dialect)
            column.replace(exp.alias_(chosen, column.this) if column.parent is select else chosen)


def _keys(select: exp.Select) -> list[exp.Expr]:
    group, outputs = select.args.get("group"), select.expressions
    return [
        outputs[int(key.name) - 1].unalias()
        if key.is_int and 0 < int(key.name) <= len(outputs)
        else key
        for key in (group.expressions if group else ())
    ]


def _identity(node: exp.Expr, schema: Schema) -> object:
    """Let `shop.city` and `city` compare equal."""
    owners = schema.owners(node) if isinstance(node, exp.Column) else []
    return (owners[0].name, node.name) if owners else node.unnest()


def _up_to(node: exp.Expr, select: exp.Select) -> list[exp.Expr]:
    trail = [node]
    while (parent := trail[-1].parent) is not None and parent is not select:
        trail.append(parent)
    return trail


def _from_one_row(column: exp.Column, extreme: exp.Expr | None, dialect: str) -> exp.Expr:
    """Beside a lone MIN or MAX, SQLite reads the row that holds it. Elsewhere any row will do."""
    value = column.copy()
    if extreme is None:
        return exp.AnyValue(this=value) if dialect in ("duckdb", "trino") else exp.Min(this=value)
    end, order = ("MAX", "DESC") if isinstance(extreme, exp.Max) else ("MIN", "ASC")
    sql = _BESIDE_EXTREME[dialect].format(end=end, order=order)
    return template(sql, dialect, value=value, key=extreme.this)
