"""Edits to sqlglot trees."""

from sqlglot import exp


def swap(old: exp.Expr, new: exp.Expr) -> None:
    """Replace a node. sqlglot's `replace` renumbers its siblings, which is slow in a long list."""
    if old.parent is None or old.arg_key is None or old.index is None:
        old.replace(new)
        return
    old.parent.args[old.arg_key][old.index] = new
    new.parent, new.arg_key, new.index = old.parent, old.arg_key, old.index
