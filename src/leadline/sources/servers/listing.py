"""Joins the rows of a few bulk catalog queries into tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeAlias

from leadline.core.tables import Column, ForeignKey, Table, table_id

Native: TypeAlias = tuple[str, ...]


@dataclass(slots=True)
class ListedTable:
    """What is known of one table so far."""

    description: str = ""
    is_view: bool = False
    view_sql: str = ""
    row_estimate: int | None = None
    updated: str = ""
    columns: list[Column] = field(default_factory=list)
    primary_key: list[str] = field(default_factory=list)
    partition_columns: list[str] = field(default_factory=list)
    links: dict[tuple[str, Native], list[tuple[str, str]]] = field(default_factory=dict)

    def link(self, constraint: str, column: str, target: Native, reference: str) -> None:
        """Add the next pair of columns of a foreign key."""
        self.links.setdefault((constraint, target), []).append((column, reference))


class Listing:
    """Tables by native path. One without columns, such as a broken view, is left out."""

    def __init__(self) -> None:
        self.entries: defaultdict[Native, ListedTable] = defaultdict(ListedTable)
        # Big catalogs repeat the same few columns, which can then share one object.
        self._column = cache(Column)

    def add_column(self, table: Native, name: str, kind: str, comment: str | None) -> None:
        if entry := self.entries.get(table):
            entry.columns.append(self._column(name, kind, comment or ""))

    def marks(self) -> object:
        """Return all that is listed, with row estimates cut down to their orders of magnitude."""
        return [
            (native, replace(entry, row_estimate=len(str(entry.row_estimate))))
            for native, entry in sorted(self.entries.items())
        ]

    def tables(self, source: str, path_of: Callable[[Native], Native]) -> Iterator[Table]:
        ids = self._ids(path_of)
        for native, identifier in ids.items():
            entry = self.entries[native]
            names = {column.name for column in entry.columns}
            yield Table(
                id=identifier,
                columns=tuple(entry.columns),
                source=source,
                native=native,
                description=entry.description,
                primary_key=tuple(entry.primary_key) if names >= {*entry.primary_key} else (),
                foreign_keys=tuple(
                    ForeignKey(
                        tuple(own for own, _ in pairs),
                        ids[target],
                        tuple(other for _, other in pairs),
                    )
                    for (_, target), pairs in entry.links.items()
                    if target in ids and all(own in names for own, _ in pairs)
                ),
                is_view=entry.is_view,
                view_sql=entry.view_sql,
                row_estimate=entry.row_estimate,
                updated=entry.updated,
                partition_columns=tuple(n for n in entry.partition_columns if n in names),
            )

    def _ids(self, path_of: Callable[[Native], Native]) -> dict[Native, str]:
        """Give each table an id. Where `a.b` and `a_b` would share one, `a_b` keeps it.

        Names that differ only by case are different tables on a server, and keep their spelling.
        """
        ids: dict[Native, str] = {}
        taken: set[str] = set()
        for native in sorted(self.entries, key=lambda path: ("." in "".join(path), path)):
            if self.entries[native].columns:
                identifier = table_id(*path_of(native))
                while identifier in taken:
                    identifier += "_"
                taken.add(identifier)
                ids[native] = identifier
        return ids
