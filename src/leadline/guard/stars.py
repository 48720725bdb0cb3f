"""Works out which columns `*` and DuckDB's COLUMNS() cover."""

from sqlglot import exp

from leadline.guard.columns import ColumnResolver, covers_denied, denied_column
from leadline.guard.scope import BoundRelation, Field, Scope, Shape


def is_star(node: exp.Expr) -> bool:
    return isinstance(node.this if isinstance(node, exp.Column) else node, exp.Star)


def expand_star(node: exp.Expr, scope: Scope, columns: ColumnResolver) -> Shape:
    """Return what a star yields. Denied columns stay in it, marked, though no row holds them."""
    qualified = isinstance(node, exp.Column)
    relations = _covered(node, scope, columns)
    for relation in relations:
        if relation.use:
            relation.use.whole = True
    star = node.this if qualified else node
    dropped = _excluded(star, scope, relations, columns)
    shape = Shape(
        tuple(
            item
            for relation in relations
            for item in relation.shape.fields
            if (qualified or item.name.casefold() not in relation.merged)
            and (id(relation), item.name) not in dropped
        ),
        open=not relations or any(relation.shape.open for relation in relations),
    )
    for change in star.args.get("replace") or ():
        _require_permitted(shape, change.alias, change)
    renamed = {}
    for change in star.args.get("rename") or ():
        _require_permitted(shape, change.this.name, change)
        renamed[change.this.name.casefold()] = Field(columns.declared(change.args["alias"]))
    fields = tuple(renamed.get(item.name.casefold(), item) for item in shape.fields)
    return Shape(fields, open=shape.open or bool(star.args.get("ilike")))


def check_pattern(node: exp.Columns, scope: Scope, columns: ColumnResolver) -> None:
    """Refuse a COLUMNS() that asks for denied columns in particular."""
    for relation in scope.relations:
        columns.read_whole(relation, node)
    shape = Shape(tuple(item for relation in scope.relations for item in relation.shape.fields))
    if isinstance(node.this, exp.Array):
        for name in node.this.expressions:
            _require_permitted(shape, name.name, name)
    elif shape.hidden and node.this.is_string:
        matched = _matching(shape, node.this.name)
        if matched and all(item.hidden for item in matched):
            raise covers_denied("The pattern", node)


def _matching(shape: Shape, pattern: str) -> list[Field]:
    # Arrow has DuckDB's regex engine, which no pattern can stall.
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        found = pc.match_substring_regex([item.name for item in shape.fields], pattern)
    except pa.ArrowInvalid:
        return []
    return [item for item, hit in zip(shape.fields, found.to_pylist(), strict=True) if hit]


def _covered(node: exp.Expr, scope: Scope, columns: ColumnResolver) -> list[BoundRelation]:
    if not isinstance(node, exp.Column) or not node.table:
        return [relation for relation in scope.relations if relation.in_star]
    qualifier = node.parts[:-1]
    relations = columns.relations_named(qualifier, scope)[:1]
    if relations:
        columns.requalify(node, relations[0], len(qualifier))
    elif columns.engine.scoping.nested_values:
        keys = ("this", "table", "db")
        struct = exp.Column(**dict(zip(keys, (p.copy() for p in qualifier[::-1]), strict=False)))
        columns.resolve(struct, scope)
    else:
        columns.note(columns.unknown_qualifier(node, scope))
    return relations


def _excluded(
    star: exp.Expr, scope: Scope, relations: list[BoundRelation], columns: ColumnResolver
) -> set[tuple[int, str]]:
    dropped = set()
    for entry in list(star.args.get("except_") or ()):
        qualifier = entry.parts[:-1] if isinstance(entry, exp.Column) else []
        owners = columns.relations_named(qualifier, scope) if qualifier else relations
        found = [(owner, item) for owner in owners if (item := owner.shape.find(entry.name))]
        dropped |= {(id(owner), item.name) for owner, item in found}
        if found and all(item.hidden for _, item in found) and not columns.in_view:
            entry.pop()  # The engine will not have it to leave out.
    return dropped


def _require_permitted(shape: Shape, name: str, node: exp.Expr) -> None:
    found = shape.find(name)
    if found and found.hidden:
        raise denied_column(name, node)
