"""Trino's catalogs, each in a few bulk queries."""

import datetime
import json
import math
from dataclasses import dataclass

from leadline.sources.ddl import literal, quoted_path
from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import ListedTable, Listing

CATALOGS = """
SELECT catalog_name FROM system.metadata.catalogs
WHERE connector_name NOT IN ('system', 'jmx') ORDER BY 1
"""
_TABLES = """
SELECT table_schema, table_name, table_type FROM {info}.tables WHERE table_schema {schemas}
"""
_COLUMNS = """
SELECT table_schema, table_name, column_name, data_type, comment FROM {info}.columns
WHERE table_schema {schemas} ORDER BY ordinal_position
"""
_COMMENTS = """
SELECT schema_name, table_name, comment FROM system.metadata.table_comments
WHERE catalog_name = {catalog} AND schema_name {schemas} AND comment IS NOT NULL
"""
_VIEWS = """
SELECT table_schema, table_name, view_definition FROM {info}.views WHERE table_schema {schemas}
UNION ALL
SELECT schema_name, name, definition FROM system.metadata.materialized_views
WHERE catalog_name = {catalog} AND schema_name {schemas}
"""
_NAMES = """
SELECT count(*), checksum(ROW(table_schema, table_name, table_type)) FROM {info}.tables
WHERE table_schema {schemas}
"""
_DETAILS = """
SELECT 1, checksum(ROW(table_schema, table_name, ordinal_position, column_name, data_type, comment))
FROM {info}.columns WHERE table_schema {schemas}
UNION ALL
SELECT 2, checksum(ROW(table_schema, table_name, view_definition))
FROM {info}.views WHERE table_schema {schemas}
UNION ALL
SELECT 3, checksum(ROW(schema_name, table_name, comment)) FROM system.metadata.table_comments
WHERE catalog_name = {catalog} AND schema_name {schemas}
ORDER BY 1
"""
# A connector may have to ask its metastore about each table in turn.
_FEW_TABLES = 200


@dataclass(frozen=True, slots=True)
class CatalogScope:
    """One catalog, or one schema of it."""

    catalog: str
    schema: str = ""

    def read(self, reader: MetadataReader, template: str) -> list[list[str]]:
        schemas = f"= {literal(self.schema)}" if self.schema else "<> 'information_schema'"
        info = quoted_path((self.catalog, "information_schema"))
        return reader.rows(
            template.format(info=info, catalog=literal(self.catalog), schemas=schemas)
        )


def read_marks(reader: MetadataReader, scope: CatalogScope) -> object:
    """Return something that changes with the catalog.

    Trino keeps no version of it, so a large one is judged by its tables' names, and is taken to
    have changed once a day.
    """
    [(count, checksum)] = scope.read(reader, _NAMES)
    is_small = int(count) <= _FEW_TABLES
    return checksum, scope.read(reader, _DETAILS) if is_small else datetime.date.today()


def read_into(listing: Listing, reader: MetadataReader, scope: CatalogScope) -> None:
    # Everything is read first, so that a catalog that fails half-way leaves nothing behind.
    tables, columns, comments, views = (
        scope.read(reader, template) for template in (_TABLES, _COLUMNS, _COMMENTS, _VIEWS)
    )
    for schema, name, kind in tables:
        listing.entries[scope.catalog, schema, name] = ListedTable(is_view=kind.endswith("VIEW"))
    for schema, name, column, kind, comment in columns:
        listing.add_column((scope.catalog, schema, name), column, kind, comment)
    for schema, name, comment in comments:
        listing.entries[scope.catalog, schema, name].description = comment
    for schema, name, sql in views:
        entry = listing.entries[scope.catalog, schema, name]
        entry.is_view, entry.view_sql = True, (sql or "").strip()


def read_sizes(listing: Listing, reader: MetadataReader, scope: CatalogScope) -> None:
    """Fill in a small catalog's row estimates from one plan that reads all of its tables."""
    natives = [
        native
        for native, entry in listing.entries.items()
        if native[0] == scope.catalog and entry.columns and not entry.is_view
    ]
    if not 0 < len(natives) <= _FEW_TABLES:
        return
    everything = " UNION ALL ".join(f"SELECT 1 FROM {quoted_path(native)}" for native in natives)
    [(explained,)] = reader.rows(f"EXPLAIN (TYPE IO, FORMAT JSON) {everything}")
    for scan in json.loads(explained)["inputTableColumnInfos"]:
        names, count = scan["table"]["schemaTable"], float(scan["estimate"]["outputRowCount"])
        if math.isfinite(count):
            entry = listing.entries[scope.catalog, names["schema"], names["table"]]
            entry.row_estimate = int(count)
