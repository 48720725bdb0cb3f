"""A table as the index stores it."""

import hashlib
import json
from dataclasses import dataclass
from operator import attrgetter

from leadline.core.tables import Column, ForeignKey, Table

_NAME, _TYPE, _DESCRIPTION = map(attrgetter, ("name", "type", "description"))


@dataclass(frozen=True, slots=True)
class IndexedTable:
    """A table, with links that name their targets by path. They are resolved when it is read."""

    table: Table
    reads: tuple[str, ...] = ()
    """Dotted paths of the tables that it is built from."""
    references: tuple[ForeignKey, ...] = ()
    """Foreign keys whose `table` is a dotted path."""
    exposures: int = 0
    """How many dashboards and applications are known to read it."""

    def digest(self) -> int:
        """Return a number that changes with any of the content. A refresh takes it of all."""
        columns = self.table.columns
        return number(
            "\x00".join(
                [
                    repr(self._facts()),
                    *map(_NAME, columns),
                    *map(_TYPE, columns),
                    *map(_DESCRIPTION, columns),
                ]
            )
        )

    def encode(self) -> bytes:
        columns = [list(map(part, self.table.columns)) for part in (_NAME, _TYPE, _DESCRIPTION)]
        return json.dumps([columns, *self._facts()]).encode()

    @classmethod
    def decode(cls, stored: bytes) -> "IndexedTable":
        columns, plain, paths, keys, references, exposures = json.loads(stored)
        table_id, source, description, is_view, view_sql, row_estimate, updated = plain
        native, primary_key, upstream, partition_columns, reads = map(tuple, paths)
        table = Table(
            id=table_id,
            columns=tuple(map(Column, *columns)),
            source=source,
            native=native,
            description=description,
            primary_key=primary_key,
            foreign_keys=_keys(keys),
            upstream=upstream,
            is_view=is_view,
            view_sql=view_sql,
            row_estimate=row_estimate,
            updated=updated,
            partition_columns=partition_columns,
        )
        return cls(table, reads, _keys(references), exposures)

    def _facts(self) -> tuple[object, ...]:
        table = self.table
        return (
            _PLAIN_FIELDS(table),
            (table.native, table.primary_key, table.upstream, table.partition_columns, self.reads),
            list(map(_KEY_FIELDS, table.foreign_keys)),
            list(map(_KEY_FIELDS, self.references)),
            self.exposures,
        )


_PLAIN_FIELDS = attrgetter(
    "id", "source", "description", "is_view", "view_sql", "row_estimate", "updated"
)
_KEY_FIELDS = attrgetter("columns", "table", "references", "inferred")


def _keys(stored: list[tuple[list[str], str, list[str], bool]]) -> tuple[ForeignKey, ...]:
    return tuple(
        ForeignKey(tuple(columns), table, tuple(references), inferred)
        for columns, table, references, inferred in stored
    )


def number(text: str) -> int:
    """Hash text to 63 bits, the same in every process."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8]) >> 1
