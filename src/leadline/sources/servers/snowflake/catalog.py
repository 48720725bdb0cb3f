"""Reads a database's INFORMATION_SCHEMA and keys, in a few statements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import itemgetter
from typing import Any

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from leadline.core.errors import QueryFailed
from leadline.dialects import dialect_named
from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import Listing, Native

_TABLES = """SELECT table_schema, table_name, table_type, comment, row_count, last_altered,
    clustering_key FROM {at}.tables WHERE {chosen}"""
_VIEWS = "SELECT table_schema, table_name, view_definition, comment FROM {at}.views WHERE {chosen}"
_COLUMNS = """SELECT table_schema, table_name, column_name, data_type, numeric_precision,
    numeric_scale, comment FROM {at}.columns WHERE {chosen} ORDER BY ordinal_position"""
_STRUCTURED = """SELECT table_schema, table_name, column_name, dtd_identifier FROM {at}.columns
    WHERE {chosen} AND data_type IN ('OBJECT', 'ARRAY') AND dtd_identifier IS NOT NULL"""
_MEMBERS = """SELECT * FROM (
    SELECT object_schema AS table_schema, object_name, row_identifier, field_name, data_type,
        dtd_identifier, ordinal_position FROM {at}.fields
    UNION ALL SELECT object_schema, object_name, collection_type_identifier, NULL, data_type,
        dtd_identifier, 0 FROM {at}.element_types
) WHERE {chosen} ORDER BY ordinal_position"""
_CHECKSUM = """SELECT COUNT(*), SUM(HASH(table_schema, table_name, last_ddl, comment))
    FROM {at}.tables WHERE {chosen}"""
_NESTING = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}

_Members = Mapping[tuple[str, ...], Sequence[tuple[str | None, str, str]]]


@dataclass(frozen=True, slots=True)
class Database:
    """A database, or one schema of it, by their stored names."""

    name: str
    schema: str = ""

    def query(self, template: str) -> str:
        schema = exp.Literal.string(self.schema or "INFORMATION_SCHEMA").sql("snowflake")
        chosen = f"table_schema {'=' if self.schema else '<>'} {schema}"
        return template.format(at=f"{_quoted(self.name)}.information_schema", chosen=chosen)

    def show(self, what: str) -> str:
        if self.schema:
            return f"SHOW {what} IN SCHEMA {_quoted(self.name, self.schema)}"
        return f"SHOW {what} IN DATABASE {_quoted(self.name)}"


def read_marks(reader: MetadataReader, databases: Sequence[Database]) -> object:
    checksums = " UNION ALL ".join(database.query(_CHECKSUM) for database in databases)
    return sorted(map(repr, reader.rows(checksums))) if databases else []


def add_database(listing: Listing, reader: MetadataReader, database: Database) -> None:
    for schema, name, kind, comment, rows, changed, clustering in reader.rows(
        database.query(_TABLES)
    ):
        entry = listing.entries[database.name, schema, name]
        entry.is_view, entry.description = kind.endswith("VIEW"), comment or ""
        entry.row_estimate = None if rows is None else int(rows)
        entry.updated = "" if entry.is_view or not changed else changed.isoformat("T", "seconds")
        entry.partition_columns = _clustered_by(clustering or "")
    for schema, name, definition, comment in reader.rows(database.query(_VIEWS)):
        entry = listing.entries[database.name, schema, name]
        entry.is_view, entry.description = True, comment or ""
        entry.view_sql = _select_of(definition or "")
    try:
        _add_columns(listing, reader, database)
    except QueryFailed as error:
        if database.schema or "too much data" not in error.problem:
            raise
        for schema in sorted({path[1] for path in listing.entries if path[0] == database.name}):
            _add_columns(listing, reader, Database(database.name, schema))
    _add_keys(listing, reader, database)


def _add_columns(listing: Listing, reader: MetadataReader, database: Database) -> None:
    columns = reader.rows(database.query(_COLUMNS))
    is_nested = any(row[3] in ("OBJECT", "ARRAY") for row in columns)
    structured = _structured_types(reader, database) if is_nested else {}
    for schema, table, name, kind, precision, scale, comment in columns:
        spelt = f"NUMBER({precision},{scale})" if kind == "NUMBER" else kind
        spelt = structured.get((schema, table, name), spelt)
        listing.add_column((database.name, schema, table), name, spelt, comment)


def _structured_types(reader: MetadataReader, database: Database) -> dict[Native, str]:
    """Spell out the objects and arrays that declare their members, which a policy may deny."""
    members: dict[tuple[str, ...], list[tuple[str | None, str, str]]] = {}
    for schema, table, parent, name, kind, own, _ in reader.rows(database.query(_MEMBERS)):
        members.setdefault((schema, table, parent), []).append((name, kind, own))
    columns = reader.rows(database.query(_STRUCTURED)) if members else []
    return {
        (schema, table, column): spelt
        for schema, table, column, own in columns
        if (spelt := _spelt(members, schema, table, own))
    }


def _spelt(members: _Members, schema: str, table: str, identifier: str) -> str:
    if not (inner := members.get((schema, table, identifier))):
        return ""
    parts = [
        (f"{_quoted(name)} " if name else "") + (_spelt(members, schema, table, own) or kind)
        for name, kind, own in inner
    ]
    return f"{'OBJECT' if inner[0][0] else 'ARRAY'}({', '.join(parts)})"


def _add_keys(listing: Listing, reader: MetadataReader, database: Database) -> None:
    def shown(what: str) -> list[dict[str, Any]]:
        return sorted(reader.records(database.show(what)), key=itemgetter("key_sequence"))

    def path(key: Mapping[str, Any], side: str = "") -> Native:
        return tuple(key[f"{side}{part}_name"] for part in ("database", "schema", "table"))

    for key in shown("PRIMARY KEYS"):
        listing.entries[path(key)].primary_key.append(key["column_name"])
    for key in shown("IMPORTED KEYS"):
        entry = listing.entries[path(key, "fk_")]
        entry.link(key["fk_name"], key["fk_column_name"], path(key, "pk_"), key["pk_column_name"])


def _clustered_by(key: str) -> list[str]:
    """Name the columns in a key such as `LINEAR(to_date(seen_at), region)`."""
    try:
        columns = sqlglot.parse_one(key, "snowflake").find_all(exp.Column, bfs=False) if key else ()
    except SqlglotError:
        return []
    stored = dialect_named("snowflake").stored_name
    return list(dict.fromkeys(stored(each.name, quoted=each.this.quoted) for each in columns))


def _select_of(definition: str) -> str:
    """Cut `CREATE VIEW ... AS` from a definition. A secure view's is withheld."""
    try:
        tokens = sqlglot.tokenize(definition, "snowflake")
    except SqlglotError:
        return ""
    depths = accumulate(_NESTING.get(token.token_type, 0) for token in tokens)
    for token, depth in zip(tokens, depths, strict=True):
        if token.token_type == TokenType.ALIAS and not depth:
            return definition[token.end + 1 :].strip().rstrip(";")
    return ""


def _quoted(*path: str) -> str:
    return dialect_named("snowflake").quote(*path)
