"""Reads INFORMATION_SCHEMA for many datasets at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import sqlglot

from leadline.core.errors import QueryFailed
from leadline.core.tables import Table
from leadline.dialects import dialect_named
from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import Listing, Native

_DATASETS_A_QUERY = 100

# Each reads one dataset, at `{at}`. Each row starts with the dataset's and the table's name.
_TABLES = "SELECT table_schema, table_name, table_type FROM {at}.INFORMATION_SCHEMA.TABLES"
_SIZES = "SELECT dataset_id, table_id, row_count, last_modified_time FROM {at}.__TABLES__"
_VIEWS = "SELECT table_schema, table_name, view_definition FROM {at}.INFORMATION_SCHEMA.VIEWS"
_DESCRIPTIONS = """SELECT table_schema, table_name, option_value
    FROM {at}.INFORMATION_SCHEMA.TABLE_OPTIONS WHERE option_name = 'description'"""
_COLUMNS = """SELECT table_schema, table_name, ordinal_position, column_name, data_type,
    is_hidden, is_partitioning_column FROM {at}.INFORMATION_SCHEMA.COLUMNS"""
_COMMENTS = """SELECT table_schema, table_name, column_name, field_path, description
    FROM {at}.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE description != ''"""
_KEYS = """SELECT table_schema, table_name, constraint_name, ordinal_position, column_name,
    position_in_unique_constraint FROM {at}.INFORMATION_SCHEMA.KEY_COLUMN_USAGE"""
_TARGETS = """SELECT DISTINCT table_schema, table_name, table_catalog, constraint_schema,
    constraint_name FROM {at}.INFORMATION_SCHEMA.CONSTRAINT_COLUMN_USAGE"""
_CHECKSUMS = " UNION ALL ".join(
    f"SELECT BIT_XOR(FARM_FINGERPRINT(TO_JSON_STRING(listed))) FROM ({query}) AS listed"
    for query in (_COLUMNS, _VIEWS, _DESCRIPTIONS, _COMMENTS, _KEYS)
)


@dataclass(frozen=True, slots=True)
class Datasets:
    """Datasets of one project and one location, which one query can therefore read."""

    project: str
    names: tuple[str, ...]

    def query(self, template: str) -> str:
        quote = dialect_named("bigquery").quote
        return " UNION ALL ".join(template.format(at=quote(self.project, n)) for n in self.names)


def grouped(project: str, locations: dict[str, str]) -> Iterator[Datasets]:
    for location in sorted(set(locations.values())):
        names = sorted(name for name, place in locations.items() if place == location)
        for start in range(0, len(names), _DATASETS_A_QUERY):
            yield Datasets(project, tuple(names[start : start + _DATASETS_A_QUERY]))


class BigQueryCatalog:
    def __init__(self, reader: MetadataReader, groups: Sequence[Datasets], *, whole: bool) -> None:
        """Unless it must be read `whole`, a dataset that cannot be read is left out."""
        self._reader, self._groups, self._whole = reader, list(groups), whole
        self.notices: list[str] = []

    def marks(self) -> object:
        """Sizes change with every load, so they are read again only the next day."""
        return sorted(map(repr, self._rows(_CHECKSUMS))), datetime.now(UTC).date()

    def tables(self, source: str) -> Iterator[Table]:
        listing = Listing()
        for native, kind in self._listed(_TABLES):
            listing.entries[native].is_view = kind.endswith("VIEW")
        self._describe(listing)
        hidden_partitions = self._add_columns(listing)
        self._add_keys(listing)
        return (
            replace(table, partition_columns=hidden_partitions[table.native])
            if table.native in hidden_partitions
            else table
            for table in listing.tables(source, lambda native: (source, *native[1:]))
        )

    def _describe(self, listing: Listing) -> None:
        for native, rows, changed_ms in self._listed(_SIZES):
            if (entry := listing.entries.get(native)) and not entry.is_view:
                entry.row_estimate = rows or None  # An external table reports none.
                entry.updated = datetime.fromtimestamp(changed_ms // 1000, UTC).isoformat()
        for native, sql in self._listed(_VIEWS):
            listing.entries[native].view_sql = sql or ""
        for native, literal in self._listed(_DESCRIPTIONS):
            listing.entries[native].description = sqlglot.tokenize(literal, "bigquery")[0].text

    def _add_columns(self, listing: Listing) -> dict[Native, tuple[str, ...]]:
        """Return the partition columns that a star leaves out, such as `_PARTITIONTIME`."""
        comments: dict[tuple[Native, str], list[str]] = {}
        for native, column, path, text in sorted(self._listed(_COMMENTS)):
            said = text if path == column else f"{path}: {text}"
            comments.setdefault((native, column), []).append(said)
        hidden_partitions: dict[Native, tuple[str, ...]] = {}
        columns = sorted(self._listed(_COLUMNS), key=lambda row: row[1] or 0)
        for native, _, name, kind, is_hidden, is_partition in columns:
            if is_hidden == "NO":
                listing.add_column(native, name, kind, "; ".join(comments.get((native, name), ())))
            if is_partition == "YES" and is_hidden == "NO":
                listing.entries[native].partition_columns.append(name)
            elif is_partition == "YES":
                hidden_partitions[native] = (name,)
        return hidden_partitions

    def _add_keys(self, listing: Listing) -> None:
        keys = sorted(self._listed(_KEYS), key=lambda row: row[:3])
        for native, _, _, column, position in keys:
            if position is None:
                listing.entries[native].primary_key.append(column)
        targets = {
            (owner, constraint): (project, dataset, table)
            for dataset, table, project, owner, constraint in self._rows(_TARGETS)
        }
        for native, constraint, _, column, position in keys:
            target = targets.get((native[1], constraint))
            if position and target and target in listing.entries:
                for reference in listing.entries[target].primary_key[position - 1 : position]:
                    listing.entries[native].link(constraint, column, target, reference)

    def _listed(self, template: str) -> list[Any]:
        """Give each row's table by its native path."""
        return [
            ((self._groups[0].project, dataset, table), *rest)
            for dataset, table, *rest in self._rows(template)
        ]

    def _rows(self, template: str) -> list[Any]:
        rows, waiting, self._groups = [], self._groups, []
        while waiting:
            group = waiting.pop()
            try:
                rows += self._reader.rows(group.query(template))
                self._groups.append(group)
            except QueryFailed as error:
                if self._whole:
                    raise
                if half := len(group.names) // 2:
                    parts = group.names[:half], group.names[half:]
                    waiting += [replace(group, names=names) for names in parts]
                else:
                    self.notices.append(f"Left out the dataset {group.names[0]}: {error.problem}")
        return rows
