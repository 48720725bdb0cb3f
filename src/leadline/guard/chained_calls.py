"""DuckDB reads `x.f(y)` as `f(x, y)`, unless `x` is a schema. The guard leaves it no choice."""

from sqlglot import exp

from leadline.guard.scope import Scope

_COLUMN_PARTS = ("this", "table", "db", "catalog")


def is_dotted_name(node: exp.Expr) -> bool:
    return all(isinstance(part, exp.Identifier | exp.Dot) for part in node.walk())


def unchain(node: exp.Dot, scope: Scope) -> bool:
    """Rewrite a chained call as a plain one. Return False if what precedes it may be a schema."""
    subject, call = node.this, node.expression
    if not isinstance(call, exp.Anonymous):
        return False
    if is_dotted_name(subject) and not _in_scope(_names(subject)[0].name, scope):
        return False
    node.replace(call)
    call.set("expressions", [subject, *call.expressions])
    # The parser took every column before the dot for part of a schema's name.
    for part in list(subject.walk(prune=_holds_no_value)):
        if is_dotted_name(part) and _stands_for_a_value(part):
            names = _names(part)[::-1]
            if len(names) <= len(_COLUMN_PARTS):
                part.replace(exp.Column(**dict(zip(_COLUMN_PARTS, names, strict=False))))
    return True


def _names(node: exp.Expr) -> list[exp.Identifier]:
    return [name.copy() for name in node.find_all(exp.Identifier, bfs=False)]


def _in_scope(name: str, scope: Scope) -> bool:
    return scope.knows(name) or any(relation.shape.open for relation in scope.all_relations())


def _holds_no_value(node: exp.Expr) -> bool:
    labels = exp.Column | exp.Table | exp.TableAlias | exp.DataType
    return isinstance(node, labels) or is_dotted_name(node)


def _stands_for_a_value(node: exp.Expr) -> bool:
    parent = node.parent
    if isinstance(parent, exp.Dot):
        return False
    if isinstance(parent, exp.Anonymous | exp.PropertyEQ):
        return node.arg_key != "this"
    if isinstance(parent, exp.Lambda):
        return node.arg_key == "this"
    return node.arg_key not in ("alias", "using")
