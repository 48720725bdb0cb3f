"""What an engine calls an entry of a select list that has no alias."""

from sqlglot import exp

from leadline.dialects import Naming, ascii_lower


def is_named_by_text(node: exp.Expr, naming: Naming) -> bool:
    if naming is Naming.TREE:
        return node.find(exp.Table) is not None
    if naming is Naming.TEXT_IF_COMPUTED:
        return not isinstance(node, exp.Column | exp.Literal)
    return naming is Naming.TEXT


def derived_name(node: exp.Expr) -> str:
    """Name an expression as PostgreSQL does: after its function or its column."""
    while isinstance(node, exp.Cast | exp.Window | exp.Filter | exp.WithinGroup | exp.Paren):
        node = node.this
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
        inner = next(iter(node.this.expressions), node.this)
        return inner.alias or derived_name(inner)
    if isinstance(node, exp.Column | exp.Dot):
        return node.name
    return ascii_lower(node.name) if isinstance(node, exp.Anonymous) else node.key


def may_spread(node: exp.Expr) -> bool:
    """Say whether one entry of a select list may yield several columns."""
    return any(
        isinstance(part, exp.Columns | exp.Aliases)
        or (isinstance(part, exp.Anonymous) and ascii_lower(part.name) == "unnest")
        or (isinstance(part, exp.Star) and not isinstance(part.parent, exp.Count | exp.Select))
        for part in node.walk()
    )
