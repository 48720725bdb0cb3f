"""Builds, walks and edits sqlglot trees."""

from collections.abc import Sequence

from sqlglot import exp

_PLAIN = frozenset({type(None), bool, str})


def quoted(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def table_at(path: Sequence[str]) -> exp.Table:
    parts = map(quoted, reversed(path))
    return exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))


def select_all(source: exp.Expr) -> exp.Select:
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=source))


def search_table(test: exp.In, name: exp.Column) -> None:
    """Spell out `x IN name` as a search of the table that it means."""
    table = exp.Table(**dict(zip(("this", "db", "catalog"), name.parts[::-1], strict=False)))
    test.set("field", None)
    test.set("expressions", None)
    test.set("query", exp.Subquery(this=select_all(table)))


def nodes_of(tree: exp.Expr) -> list[exp.Expr]:
    """List what sqlglot's `walk` yields, in a fraction of its time."""
    nodes = [tree]
    for node in nodes:
        for value in node.args.values():
            if type(value) in _PLAIN:
                continue
            if isinstance(value, list):
                nodes += [item for item in value if isinstance(item, exp.Expr)]
            elif isinstance(value, exp.Expr):
                nodes.append(value)
    return nodes


def swap(old: exp.Expr, new: exp.Expr) -> None:
    """Replace a node. sqlglot's `replace` renumbers its siblings, which is slow in a long list."""
    if old.parent is None or old.arg_key is None or old.index is None:
        old.replace(new)
        return
    old.parent.args[old.arg_key][old.index] = new
    new.parent, new.arg_key, new.index = old.parent, old.arg_key, old.index
