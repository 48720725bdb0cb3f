"""A SQLite database's tables, views and keys."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from leadline.core.tables import Column, ForeignKey, Table
from leadline.sources import ddl

_COUNTED_ROWS = 20_000
_SMALLEST_ROW_BYTES = 8
_HIDDEN_IN_VIRTUAL_TABLE = 1


def describe(source: str, connection: sqlite3.Connection) -> tuple[list[Table], list[str]]:
    """Return the tables and views, and a notice for each one that SQLite itself cannot read."""
    connection.execute("BEGIN")
    entries = connection.execute(
        "SELECT name, type, sql FROM sqlite_master"
        " WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"
    ).fetchall()
    virtual = {name for name, _, sql in entries if sql.upper().startswith("CREATE VIRTUAL")}
    internal = _shadow_tables(connection) if virtual else set()
    ids = ddl.unique_ids(source, [(name,) for name, _, _ in entries])
    analysed = _analysed_rows(connection)
    tables: dict[str, Table] = {}
    notices = []
    for name, kind, sql in entries:
        if name in internal:
            continue
        table = Table(ids[name,], (), source, ("main", name), is_view=kind == "view")
        try:
            table = _with_columns(connection, table, sql)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_ERROR:
                raise
            notices.append(f"Skipped the {kind} {name}, which SQLite cannot read: {error}.")
            continue
        if not table.is_view and name not in virtual:
            table = replace(table, row_estimate=_rows(connection, name, analysed.get(name)))
        tables[name] = table
    by_name = {name.lower(): table for name, table in tables.items()} | tables
    keyed = [
        replace(table, foreign_keys=tuple(_foreign_keys(connection, table, by_name)))
        for table in tables.values()
    ]
    return keyed, notices


def _with_columns(connection: sqlite3.Connection, table: Table, sql: str) -> Table:
    rows = connection.execute(
        "SELECT cid, name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != ?",
        (table.native[-1], _HIDDEN_IN_VIRTUAL_TABLE),
    ).fetchall()
    comments = {} if table.is_view else ddl.comments(sql)
    generated = ddl.generated_from(sql, table.native, [name for _, name, _, _ in rows])
    return replace(
        table,
        columns=tuple(Column(name, kind, comments.get(n, "")) for n, name, kind, _ in rows),
        primary_key=tuple(name for _, name, _, rank in sorted(rows, key=itemgetter(3)) if rank),
        description=comments.get(-1, ""),
        view_sql=ddl.view_body(sql) if table.is_view else generated,
    )


def _foreign_keys(
    connection: sqlite3.Connection, table: Table, by_name: Mapping[str, Table]
) -> Iterator[ForeignKey]:
    """Yield the declared keys that resolve. SQLite accepts references to nothing."""
    rows = connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq',
        (table.native[-1],),
    ).fetchall()
    for (_, name), group in groupby(rows, key=itemgetter(0, 1)):
        target = by_name.get(name) or by_name.get(name.lower())
        if target is None:
            continue
        _, _, columns, named = zip(*group, strict=True)
        wanted = target.primary_key if None in named else named
        references = tuple(column.name for column in map(target.column, wanted) if column)
        if len(references) == len(columns):
            yield ForeignKey(columns, target.id, references)


def _shadow_tables(connection: sqlite3.Connection) -> set[str]:
    """Name the tables in which full-text and spatial indexes keep their data."""
    listed = connection.execute("PRAGMA main.table_list")
    return {name for _, name, kind, *_ in listed if kind == "shadow"}


def _analysed_rows(connection: sqlite3.Connection) -> dict[str, int]:
    try:
        query = "SELECT tbl, max(CAST(stat AS INTEGER)) FROM sqlite_stat1 GROUP BY tbl"
        return dict(connection.execute(query))
    except sqlite3.OperationalError:
        return {}


def _rows(connection: sqlite3.Connection, name: str, analysed: int | None) -> int | None:
    """Count a small table. For a large one, trust ANALYZE, or else the spread of its rowids."""
    table = ddl.quoted(name)
    # A missing collation or WITHOUT ROWID leaves the size unknown.
    with suppress(sqlite3.OperationalError):
        counted: int = connection.execute(
            f"SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {_COUNTED_ROWS})"
        ).fetchone()[0]
        if counted < _COUNTED_ROWS:
            return counted
        if analysed and analysed >= counted:
            return analysed
        spread, file_bytes = connection.execute(
            f"SELECT (SELECT max(_rowid_) FROM {table}) - (SELECT min(_rowid_) FROM {table}) + 1,"
            " page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        return int(min(spread, file_bytes // _SMALLEST_ROW_BYTES))
    return None
