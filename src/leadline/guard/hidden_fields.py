"""Where a view may hand a denied column upwards, and so lose only that column."""

from sqlglot import exp

from leadline.guard.scope import Shape


def may_pass_hidden(select: exp.Select) -> bool:
    """Say whether a SELECT's values go only to whoever names them, and shape none of its rows."""
    holder = select.parent
    in_from = (
        isinstance(holder, exp.Subquery)
        and isinstance(holder.parent, exp.From | exp.Join)
        and holder.arg_key == "this"
        and not holder.args.get("order")
    )
    order = select.args.get("order")
    by_position = order and not all(key.this.find(exp.Column) for key in order.expressions)
    # SELECT AS VALUE would hand on a struct's fields under other names.
    telling = by_position or any(map(select.args.get, ("distinct", "group", "kind")))
    return (holder is None or isinstance(holder, exp.CTE) or in_from) and not telling


def is_read_by_alias(projection: exp.Expr, select: exp.Select) -> bool:
    """Say whether the rest of a SELECT mentions a name that one of its entries gives."""
    given = {alias.alias for alias in projection.find_all(exp.Alias)}
    own = set(map(id, projection.find_all(exp.Column)))
    others = (column for column in select.find_all(exp.Column) if id(column) not in own)
    return any(part.name in given for column in others for part in column.parts)


def is_traceable(select: exp.Select, shape: Shape) -> bool:
    """Say whether the engine will know a SELECT's hidden fields by the names that we do."""
    holder = select.parent
    if holder is None:
        return True
    names = {item.name.casefold() for item in shape.fields}
    if shape.open or "" in names or len(names) < len(shape.fields):
        return False
    if not isinstance(holder, exp.CTE) or holder.parent is None:
        return True
    # Some engines let an entry read a later one, where we have read a table of that name.
    earlier = holder.parent.expressions[: holder.index]
    read = (table for entry in earlier for table in entry.find_all(exp.Table) if not table.db)
    return holder.alias.casefold() not in {table.name.casefold() for table in read}
