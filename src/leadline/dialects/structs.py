"""Rebuilds a nested value with only the fields of a narrower type."""

from collections.abc import Callable

from sqlglot import exp

EachElement = Callable[[exp.Expr, exp.Identifier, exp.Expr], exp.Expr]
"""Given an array, a name for its element and an expression of that name, make the new array."""

NARROWED = "narrowed"
"""The key that marks a type which has lost a field, itself or further in."""


def by_cast(value: exp.Expr, kind: exp.DataType) -> exp.Expr:
    """For an engine whose casts match fields by name."""
    return exp.Cast(this=value, to=kind)


def by_field(
    each_element: EachElement, value: exp.Expr, kind: exp.DataType, depth: int = 1
) -> exp.Expr:
    if not kind.meta.get(NARROWED):
        return value
    if kind.is_type(exp.DType.ARRAY):
        name = exp.to_identifier(f"_element_{depth}", quoted=True)
        element = by_field(each_element, exp.column(name), kind.expressions[0], depth + 1)
        return each_element(value, name, element)
    fields = []
    for field in kind.expressions:
        name = exp.to_identifier(field.name, quoted=True)
        part = exp.Dot(this=value.copy(), expression=name.copy())
        fields.append(exp.Alias(this=by_field(each_element, part, field.kind, depth), alias=name))
    struct = exp.Anonymous(this="STRUCT", expressions=fields)
    return exp.case().when(exp.Is(this=value, expression=exp.Null(), negate=True), struct)
