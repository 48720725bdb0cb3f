"""The names that a part of a query can see."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from leadline.core.tables import Table


@dataclass(frozen=True, slots=True)
class Narrowed:
    """What is left of a nested column that holds denied fields."""

    type: exp.DataType
    denied: frozenset[str]
    """Their dotted paths."""


@dataclass(frozen=True, slots=True)
class Clearance:
    """The terms on which a role may read one table."""

    table: Table
    hidden: frozenset[str] = frozenset()
    """The names of its denied columns."""
    filters: tuple[str, ...] = ()
    definition: Binding | None = None
    """For a view over filtered rows, the query that must run in its place."""
    reaches_hidden: bool = False
    """Whether it is a view over a table with denied columns."""
    narrowed: Mapping[str, Narrowed] = field(default_factory=dict)

    @property
    def withholds(self) -> bool:
        return bool(self.hidden or self.narrowed)

    @property
    def permitted(self) -> list[str]:
        return [name for name in self.table.column_names if name not in self.hidden]

    @property
    def filtered(self) -> bool:
        return bool(self.filters or self.definition)


@dataclass(slots=True)
class Use:
    """One place where a statement reads a real table or a result."""

    node: exp.Table
    clearance: Clearance
    whole: bool = False
    """Whether it is read through a star, or otherwise without naming the columns."""
    row_ids: set[str] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    hidden: bool = False


@dataclass(frozen=True, slots=True)
class Shape:
    """The columns that a query or a table yields."""

    fields: tuple[Field, ...] = ()
    open: bool = False
    """Whether there may be others, which only the engine can name."""

    def find(self, name: str, *, exact: bool = False) -> Field | None:
        """Find a field by its exact name, or else ignoring case."""
        if exact:
            return next((item for item in self.fields if item.name == name), None)
        folded = name.casefold()
        alike = [item for item in self.fields if item.name.casefold() == folded]
        return next((item for item in alike if item.name == name), next(iter(alike), None))

    def unmasked(self) -> Shape:
        return Shape(tuple(Field(item.name) for item in self.fields), self.open)

    @property
    def hidden(self) -> list[Field]:
        return [item for item in self.fields if item.hidden]


UNKNOWN = Shape(open=True)


@dataclass(slots=True)
class BoundRelation:
    """One item of a FROM clause."""

    name: str
    shape: Shape
    use: Use | None = None
    paths: tuple[tuple[str, ...], ...] = ()
    """The longer names of a table without an alias."""
    merged: set[str] = field(default_factory=set)
    """Its columns that USING or NATURAL folds into an earlier relation's."""
    in_star: bool = True

    @property
    def names(self) -> list[str]:
        return [self.name, *(path[-1] for path in self.paths if path)]

    def answers_to(self, qualifier: Sequence[str]) -> bool:
        return any(ends_with(path, qualifier) for path in ((self.name,), *self.paths))


@dataclass(slots=True)
class CommonTable:
    """One entry of a WITH clause, and the places that read it."""

    node: exp.CTE
    shape: Shape = UNKNOWN
    readers: list[exp.Table] = field(default_factory=list)


@dataclass(slots=True)
class Scope:
    parent: Scope | None = None
    relations: list[BoundRelation] = field(default_factory=list)
    ctes: dict[str, CommonTable] = field(default_factory=dict)
    """By `Dialect.name_key`."""
    aliases: Shape = Shape()
    """The select list's names, and a lambda's parameters."""

    def outward(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def all_relations(self) -> Iterator[BoundRelation]:
        return (relation for scope in self.outward() for relation in scope.relations)

    def knows(self, name: str) -> bool:
        """Say whether an alias, a relation or a known column has this name."""
        return any(level.aliases.find(name) for level in self.outward()) or any(
            each.answers_to([name]) or each.shape.find(name) for each in self.all_relations()
        )

    def unmasked(self) -> Scope:
        """Return this level with nothing marked as hidden."""
        relations = [replace(each, shape=each.shape.unmasked()) for each in self.relations]
        return replace(self, relations=relations, aliases=self.aliases.unmasked())

    def permitted_names(self) -> list[str]:
        return permitted_names(relation.shape for relation in self.all_relations())


@dataclass(frozen=True, slots=True)
class Binding:
    """A statement whose names have been resolved."""

    tree: exp.Expr
    shape: Shape
    uses: tuple[Use, ...]
    ctes: tuple[CommonTable, ...]
    mistake: Exception | None
    """The first name that did not resolve. It waits, so that a forbidden one is reported first."""


def permitted_names(shapes: Iterable[Shape]) -> list[str]:
    return [item.name for shape in shapes for item in shape.fields if item.name and not item.hidden]


def ends_with(path: Sequence[str], end: Sequence[str]) -> bool:
    return [part.casefold() for part in path[-len(end) :]] == [part.casefold() for part in end]
