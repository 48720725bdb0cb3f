"""SQLite lets a column stand bare beside an aggregate. Other engines must be told which row."""

from sqlglot import exp

from leadline.dialects import Phrases
from leadline.query import ResolvedQuery
from leadline.query.trees import aggregates, is_aggregate, own, template


def carry_grouping(query: ResolvedQuery, dialect: str, phrases: Phrases) -> None:
    for select in query.selects():
        if aggregates(select) or select.args.get("group"):
            _settle_bare_columns(select, query, dialect, phrases)


def _settle_bare_columns(
    select: exp.Select, query: ResolvedQuery, dialect: str, phrases: Phrases
) -> None:
    grouped = [_identity(key, query) for key in query.group_keys(select)]
    extremes = {node for node in aggregates(select) if isinstance(node, exp.Min | exp.Max)}
    extreme = extremes.pop().copy() if len(extremes) == 1 else None
    ours = [relation.node for relation in query.relations(select)]
    for column in own(select, exp.Column):
        trail = _up_to(column, select)
        owners = query.owners(column)
        is_bare = not any(
            is_aggregate(node) or isinstance(node, exp.Filter) or _identity(node, query) in grouped
            for node in trail
        )
        in_output = trail[-1].arg_key in ("expressions", "having", "order")
        if is_bare and in_output and owners and any(owners[0].node is node for node in ours):
            chosen = _from_one_row(column, extreme, dialect, phrases)
            column.replace(exp.alias_(chosen, column.this) if column.parent is select else chosen)


def _identity(node: exp.Expr, query: ResolvedQuery) -> object:
    """Let `shop.city` and `city` compare equal."""
    owners = query.owners(node) if isinstance(node, exp.Column) else []
    return (owners[0].name, node.name) if owners else node.unnest()


def _up_to(node: exp.Expr, select: exp.Select) -> list[exp.Expr]:
    trail = [node]
    while (parent := trail[-1].parent) is not None and parent is not select:
        trail.append(parent)
    return trail


def _from_one_row(
    column: exp.Column, extreme: exp.Expr | None, dialect: str, phrases: Phrases
) -> exp.Expr:
    """Beside a lone MIN or MAX, SQLite reads the row that holds it. Elsewhere any row will do."""
    if extreme is None:
        return template(phrases.any_value, dialect, value=column)
    end, order = ("MAX", "DESC") if isinstance(extreme, exp.Max) else ("MIN", "ASC")
    sql = phrases.beside_extreme.format(end=end, order=order)
    return template(sql, dialect, value=column, key=extreme.this)
