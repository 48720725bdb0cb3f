"""A DuckDB file as a source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, SourceUnavailable
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Column, ForeignKey, Table
from leadline.sources import ddl
from leadline.sources.duckdb_engine import DuckDBEngine
from leadline.sources.stamps import stamp

_OWN = "WHERE database_name = current_database()"
_RELATIONS = f"""
    SELECT schema_name, table_name, comment, estimated_size, NULL FROM duckdb_tables() {_OWN}
    UNION ALL
    SELECT schema_name, view_name, comment, NULL, sql FROM duckdb_views() {_OWN} AND NOT internal
    ORDER BY 1, 2
"""
_COLUMNS = f"""
    SELECT schema_name, table_name, column_name, data_type, comment
    FROM duckdb_columns() {_OWN} AND NOT internal ORDER BY column_index
"""
_KEYS = f"""
    SELECT schema_name, table_name, constraint_column_names,
           referenced_table, referenced_column_names
    FROM duckdb_constraints() {_OWN} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
    ORDER BY constraint_index
"""

_Native = tuple[str, ...]


class DuckDBSource(Source):
    dialect = "duckdb"

    def __init__(self, path: Path, *, name: str) -> None:
        self.name = name
        self._path = path.resolve()
        self.location = str(self._path)
        self._engine = DuckDBEngine(self._path, hold=False)
        self._notices: Sequence[str] = ()
        try:
            with self._engine.connection():
                pass
        except SourceUnavailable as error:
            raise BadInput(error.problem, remedy=error.remedy) from error

    def fingerprint(self) -> str:
        return stamp(self._path, self._path.with_name(f"{self._path.name}.wal"))

    def tables(self) -> Iterator[Table]:
        try:
            with self._engine.connection() as connection:
                tables, self._notices = _describe(connection, self.name)
        except duckdb.Error as error:
            raise SourceUnavailable(
                f"Cannot list the tables of {self.location}: {error}",
                remedy="Check the disk, or restore the file from a copy.",
            ) from error
        return iter(tables)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        return self._engine.run(query.sql, deadline)

    def notices(self) -> Sequence[str]:
        return self._notices

    def close(self) -> None:
        self._engine.close()


def _describe(connection: duckdb.DuckDBPyConnection, source: str) -> tuple[list[Table], list[str]]:
    [(catalog,)] = connection.execute("SELECT current_database()").fetchall()
    relations = connection.execute(_RELATIONS).fetchall()
    ids = ddl.unique_ids(source, [row[:2] for row in relations])
    columns: dict[_Native, list[Column]] = defaultdict(list)
    for schema, name, column, kind, comment in connection.execute(_COLUMNS).fetchall():
        columns[schema, name].append(Column(column, kind or "", comment or ""))
    primary, foreign = _keys(connection, ids)
    tables, notices = [], []
    for schema, name, comment, rows, view in relations:
        key = (schema, name)
        # In sales.duckdb, DuckDB finds `sales.orders` ambiguous if there is a schema `sales`.
        native = (catalog, *key) if schema.lower() in (catalog.lower(), "system", "temp") else key
        try:
            found = _view_columns(connection, native, columns[key]) if view else columns[key]
        except duckdb.Error as error:
            reason = str(error).partition("\n")[0]
            notices.append(f"Skipped the view {schema}.{name}, which cannot run here: {reason}")
            continue
        tables.append(
            Table(
                ids[key],
                tuple(found),
                source,
                native,
                description=comment or "",
                primary_key=primary.get(key, ()),
                foreign_keys=tuple(foreign[key]),
                is_view=bool(view),
                view_sql=ddl.view_body(view or ""),
                row_estimate=rows,
            )
        )
    return tables, notices


def _keys(
    connection: duckdb.DuckDBPyConnection, ids: dict[_Native, str]
) -> tuple[dict[_Native, tuple[str, ...]], dict[_Native, list[ForeignKey]]]:
    folded = {(schema, name.lower()): table for (schema, name), table in ids.items()}
    primary: dict[_Native, tuple[str, ...]] = {}
    foreign: dict[_Native, list[ForeignKey]] = defaultdict(list)
    for schema, name, columns, target, references in connection.execute(_KEYS).fetchall():
        if target is None:
            primary[schema, name] = tuple(columns)
        elif table := folded.get((schema, target.lower())):  # Keys cannot cross schemas.
            foreign[schema, name].append(ForeignKey(tuple(columns), table, tuple(references)))
    return primary, foreign


def _view_columns(
    connection: duckdb.DuckDBPyConnection, native: _Native, stored: list[Column]
) -> list[Column]:
    """Bind the view afresh: its stored columns outlive changes to the tables beneath it."""
    path = ".".join('"{}"'.format(part.replace('"', '""')) for part in native)
    comments = {column.name: column.description for column in stored}
    described = connection.execute(f"DESCRIBE SELECT * FROM {path}").fetchall()
    return [Column(name, kind, comments.get(name, "")) for name, kind, *_ in described]
