"""A DuckDB database's schemas, tables, views, keys and comments."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import duckdb

from leadline.core.tables import Column, ForeignKey, Table
from leadline.sources import ddl

_OWN = "WHERE database_name = current_database()"
_SCHEMAS = f"SELECT oid, parent_schema_oid, schema_name FROM duckdb_schemas() {_OWN}"
_RELATIONS = f"""
    SELECT schema_oid, table_name, comment, estimated_size, sql, false FROM duckdb_tables() {_OWN}
    UNION ALL
    SELECT schema_oid, view_name, comment, NULL, sql, true FROM duckdb_views() {_OWN}
    AND NOT internal
"""
_COLUMNS = f"""
    SELECT schema_oid, table_name, column_name, data_type, comment
    FROM duckdb_columns() {_OWN} AND NOT internal ORDER BY column_index
"""
_KEYS = f"""
    SELECT schema_oid, table_name, constraint_column_names,
           referenced_table, referenced_column_names
    FROM duckdb_constraints() {_OWN} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
    ORDER BY constraint_index
"""
_MOST_PARTS = 3

_Key = tuple[int, str]
"""A schema's oid and a table's name. Schemas nest, so their names alone can repeat."""


def describe(source: str, connection: duckdb.DuckDBPyConnection) -> tuple[list[Table], list[str]]:
    """Return the tables and views, and a notice for each one that cannot be queried."""
    tables, notices = [], []
    for table in sorted(_with_keys(connection, _tables(connection, source)), key=lambda t: t.id):
        name = ".".join(table.native)
        if len(table.native) > _MOST_PARTS:
            notices.append(f"Skipped {name}, whose schemas are nested too deeply.")
            continue
        try:
            tables.append(_rebound(connection, table) if table.is_view else table)
        except duckdb.Error as error:
            reason = str(error).partition("\n")[0]
            notices.append(f"Skipped the view {name}, which cannot run here: {reason}")
    return tables, notices


def _tables(connection: duckdb.DuckDBPyConnection, source: str) -> dict[_Key, Table]:
    [(catalog,)] = connection.execute("SELECT current_database()").fetchall()
    schemas = _schema_paths(connection)
    relations = connection.execute(_RELATIONS).fetchall()
    ids = ddl.unique_ids(source, [(".".join(schemas[oid]), name) for oid, name, *_ in relations])
    columns: dict[_Key, list[Column]] = defaultdict(list)
    for oid, name, column, kind, comment in connection.execute(_COLUMNS).fetchall():
        columns[oid, name].append(Column(column, kind or "", comment or ""))
    tables = {}
    for oid, name, comment, rows, sql, is_view in relations:
        path = (*schemas[oid], name)
        # In sales.duckdb, DuckDB finds `sales.orders` ambiguous if there is a schema `sales`.
        ambiguous = path[0].lower() in (catalog.lower(), "system", "temp")
        native = (catalog, *path) if ambiguous else path
        names = [column.name for column in columns[oid, name]]
        tables[oid, name] = Table(
            ids[".".join(schemas[oid]), name],
            tuple(columns[oid, name]),
            source,
            native=native,
            description=comment or "",
            is_view=is_view,
            view_sql=ddl.view_body(sql) if is_view else ddl.generated_from(sql, native, names),
            row_estimate=rows,
        )
    return tables


def _schema_paths(connection: duckdb.DuckDBPyConnection) -> dict[int, tuple[str, ...]]:
    schemas = {oid: (parent, name) for oid, parent, name in connection.execute(_SCHEMAS).fetchall()}

    def path(oid: int) -> tuple[str, ...]:
        parent, name = schemas[oid]
        return (name,) if parent is None else (*path(parent), name)

    return {oid: path(oid) for oid in schemas}


def _with_keys(connection: duckdb.DuckDBPyConnection, tables: Mapping[_Key, Table]) -> list[Table]:
    ids = {(oid, name.lower()): table.id for (oid, name), table in tables.items()}
    keyed = dict(tables)
    for oid, name, columns, target, references in connection.execute(_KEYS).fetchall():
        table = keyed[oid, name]
        if target is None:
            keyed[oid, name] = replace(table, primary_key=tuple(columns))
        elif target_id := ids.get((oid, target.lower())):  # Keys cannot cross schemas.
            key = ForeignKey(tuple(columns), target_id, tuple(references))
            keyed[oid, name] = replace(table, foreign_keys=(*table.foreign_keys, key))
    return list(keyed.values())


def _rebound(connection: duckdb.DuckDBPyConnection, view: Table) -> Table:
    """Bind the view afresh: its stored columns outlive changes to the tables beneath it."""
    path = ddl.quoted_path(view.native)
    comments = {column.name: column.description for column in view.columns}
    described = connection.execute(f"DESCRIBE SELECT * FROM {path}").fetchall()
    columns = tuple(Column(name, kind, comments.get(name, "")) for name, kind, *_ in described)
    return replace(view, columns=columns)
