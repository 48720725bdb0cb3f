"""Applies the policy's denied columns to the fields inside a column."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

from leadline.core.kinds import ColumnKind, kind_of_type
from leadline.core.tables import Column, Table
from leadline.dialects import Dialect
from leadline.dialects.structs import NARROWED
from leadline.guard.columns import denied_column
from leadline.guard.rules import ColumnPattern, Rules
from leadline.guard.scope import Binding, Narrowed


@dataclass(frozen=True, slots=True)
class _Part:
    path: str
    """Dotted, from the column's name on. An array adds nothing to it."""
    removed_with: str
    """The path of the least that can be taken out to be rid of it."""
    opaque: bool = False
    """Whether it may hold fields that no type declares, as JSON does."""


def narrowed_columns(table: Table, rules: Rules, engine: Dialect) -> dict[str, Narrowed | None]:
    """Say what is left of each column that holds a denied field. None means nothing."""
    narrowed = {}
    for column in table.columns if rules.columns else ():
        if column.kind is ColumnKind.NESTED:
            denied = {
                p for each in rules.columns for p in denied_paths(each, table, column, engine)
            }
            if denied:
                narrowed[column.name] = _narrowed(column, denied, engine)
    return narrowed


def denied_paths(
    pattern: ColumnPattern, table: Table, column: Column, engine: Dialect
) -> Iterator[str]:
    if column.kind is ColumnKind.NESTED and (readings := pattern.readings_for(table)):
        for part in _parts(column.name, column.type, engine.name):
            if any(r.names(part.path) or (part.opaque and r.enters(part.path)) for r in readings):
                yield part.removed_with


def refuse_denied_fields(binding: Binding) -> None:
    """Refuse a query that plainly names one. Any other finds it gone when it runs."""
    clearances = [use.clearance for use in binding.uses]
    narrowed = [each for found in clearances for each in found.narrowed.values()]
    if not narrowed:
        return
    paths = [path.casefold().split(".") for each in narrowed for path in each.denied]
    permitted = {name for found in clearances for name in found.permitted}
    permitted.update(field.name for each in narrowed for field in each.type.find_all(exp.ColumnDef))
    permitted.update(alias.alias for alias in binding.tree.find_all(exp.Alias))
    ends = {tuple(path[-2:]) for path in paths}
    leaves = {path[-1] for path in paths} - {name.casefold() for name in permitted}
    for node in binding.tree.find_all(exp.Column, exp.Dot):
        names = [part.name for part in node.parts] if isinstance(node, exp.Column) else [node.name]
        folded = tuple(name.casefold() for name in names)
        if folded[-2:] in ends or leaves.intersection(folded):
            raise denied_column(".".join(names), node)


@lru_cache(maxsize=1024)
def _parsed(declared: str, dialect: str) -> exp.DataType | None:
    try:
        return exp.DataType.build(declared, dialect=dialect)
    except (SqlglotError, ValueError, RecursionError):
        return None


@lru_cache(maxsize=1024)
def _parts(name: str, declared: str, dialect: str) -> tuple[_Part, ...]:
    if kind := _parsed(declared, dialect):
        return tuple(_parts_of(kind, name, ""))
    words = re.findall(r"\w+", declared)
    return (_Part(name, name, opaque=True), *(_Part(f"{name}.{word}", name) for word in words))


def _parts_of(kind: exp.DataType, path: str, sealed: str) -> Iterator[_Part]:
    """`sealed` is the path of an enclosing value that cannot be rebuilt, such as a map."""
    if kind.is_type(exp.DType.ARRAY) and kind.expressions:
        yield from _parts_of(kind.expressions[0], path, sealed)
        return
    is_struct = _is_struct(kind)
    opaque = not is_struct and kind_of_type(kind.this.name) is ColumnKind.NESTED
    yield _Part(path, sealed or path, opaque)
    sealed = sealed or ("" if is_struct else path)
    for inner in kind.expressions:
        if isinstance(inner, exp.ColumnDef) and inner.kind:
            yield from _parts_of(inner.kind, f"{path}.{inner.name}", sealed)
        elif isinstance(inner, exp.DataType):
            yield from _parts_of(inner, path, sealed)


def _is_struct(kind: exp.DataType) -> bool:
    named = [isinstance(field, exp.ColumnDef) and field.kind for field in kind.expressions]
    return kind.is_type(exp.DType.STRUCT) and bool(named) and all(named)


def _narrowed(column: Column, denied: Set[str], engine: Dialect) -> Narrowed | None:
    kind = _parsed(column.type, engine.name)
    if not (kind and engine.syntax.narrow):
        return None
    kind = kind.copy()
    return Narrowed(kind, frozenset(denied)) if _prune(kind, column.name, denied) else None


def _prune(kind: exp.DataType, path: str, denied: Set[str]) -> bool:
    """Take the denied fields out of a type, and say whether anything is left."""
    if path in denied:
        return False
    if not any(each.startswith(f"{path}.") for each in denied):
        return True
    kind.meta[NARROWED] = True
    if kind.is_type(exp.DType.ARRAY):
        return _prune(kind.expressions[0], path, denied)
    fields = kind.expressions if _is_struct(kind) else []
    kind.set("expressions", [f for f in fields if _prune(f.kind, f"{path}.{f.name}", denied)])
    return bool(kind.expressions)
