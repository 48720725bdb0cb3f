"""Descriptions of tables: catalog entries and results alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from leadline.core.kinds import ColumnKind, kind_of_type


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str = ""
    """As its engine spells it."""
    description: str = ""

    @property
    def kind(self) -> ColumnKind:
        return kind_of_type(self.type)


@dataclass(frozen=True, slots=True)
class ForeignKey:
    """`columns` of the owning table point at `references` of the table whose id is `table`."""

    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]
    inferred: bool = False
    learned: bool = False
    """Whether it is inferred from past queries, rather than from names."""


@dataclass(frozen=True, slots=True)
class Table:
    """A table, view or result, described without its rows."""

    id: str
    """A dotted path of one to three parts, none of which holds a dot. See `table_id`."""
    columns: tuple[Column, ...]
    source: str = ""
    """The name of the source that holds it."""
    native: tuple[str, ...] = ()
    """The path by which its own engine knows it, such as `("main", "order.items")`."""
    description: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    upstream: tuple[str, ...] = ()
    """Ids of the tables that it is built from."""
    is_view: bool = False
    view_sql: str = ""
    """A view's defining SELECT, in its source's dialect. Empty where the engine withholds it.

    For a stored table, what it is computed from: see `guard/derivation.py`."""
    row_estimate: int | None = None
    updated: str = ""
    """When its data last changed, as an ISO timestamp, where the source knows."""
    partition_columns: tuple[str, ...] = ()
    """The columns on which a filter lets the engine skip whole partitions."""

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self.id.split("."))

    @property
    def name(self) -> str:
        return self.id.rpartition(".")[2]

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def key_columns(self) -> frozenset[str]:
        return frozenset(self.primary_key).union(*(key.columns for key in self.foreign_keys))

    def column(self, name: str) -> Column | None:
        """Find a column by its exact name, or else ignoring case."""
        alike = [column for column in self.columns if column.name.casefold() == name.casefold()]
        return next((column for column in alike if column.name == name), next(iter(alike), None))


def table_id(*parts: str) -> str:
    """Join the parts of a path. A dot inside a part becomes an underscore."""
    return ".".join(part.replace(".", "_") for part in parts)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the names that repeat, ignoring case: `a, A` becomes `a, A_2`."""
    wanted = list(names)
    reserved = {name.casefold() for name in wanted}
    taken: set[str] = set()
    distinct = []
    for name in wanted:
        unique, number = name, 1
        while unique.casefold() in taken or (number > 1 and unique.casefold() in reserved):
            number += 1
            unique = f"{name}_{number}"
        taken.add(unique.casefold())
        distinct.append(unique)
    return distinct


class TableLookup(Protocol):
    """Finds tables by name without loading a whole catalog. It knows nothing of the policy."""

    def named(self, name: str) -> Sequence[Table]:
        """Return the tables whose id or native path ends in this part, ignoring case."""

    def similar(self, name: str) -> Sequence[Table]:
        """Return a few tables with names like this one, the nearest first."""


@runtime_checkable
class PrefixLookup(Protocol):
    """A lookup that can also list the tables that a wildcard such as `events_*` covers."""

    def starting(self, prefix: str) -> Sequence[Table]:
        """Return the tables whose name starts so, ignoring case."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A table that a search found, and why it ranks where it does."""

    table: Table
    score: float
    reasons: tuple[str, ...] = ()
