"""A SQLite database's tables, views and keys."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from leadline.core.tables import Column, ForeignKey, Table
from leadline.sources import ddl

_COUNTED_ROWS = 20_000
_SMALLEST_ROW_BYTES = 8
_HIDDEN_IN_VIRTUAL_TABLE = 1
_KEY_RANK = itemgetter(3)
# Most columns of a large schema repeat, and a frozen dataclass is slow to make.
_column = lru_cache(1 << 14)(Column)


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
        counted = kind == "table" and name not in virtual
        rows = _rows(connection, name, analysed.get(name)) if counted else None
        try:
            tables[name] = _table(connection, ids[name,], source, (name, kind, sql), rows)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_ERROR:
                raise
            notices.append(f"Skipped the {kind} {name}, which SQLite cannot read: {error}.")
    by_name = {name.lower(): table for name, table in tables.items()} | tables
    for name, _, sql in entries:
        if name in tables and "REFERENCES" in sql.upper():
            keys = tuple(_foreign_keys(connection, tables[name], by_name))
            tables[name] = replace(tables[name], foreign_keys=keys)
    return list(tables.values()), notices


def _table(
    connection: sqlite3.Connection,
    id: str,
    source: str,
    entry: tuple[str, str, str],
    row_estimate: int | None,
) -> Table:
    name, kind, sql = entry
    native, is_view = ("main", name), kind == "view"
    rows = connection.execute(
        "SELECT cid, name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != ?",
        (name, _HIDDEN_IN_VIRTUAL_TABLE),
    ).fetchall()
    comments = {} if is_view else ddl.comments(sql)
    names = [row[1] for row in rows]
    return Table(
        id,
        tuple(_column(column, type, comments.get(n, "")) for n, column, type, _ in rows),
        source,
        native,
        description=comments.get(-1, ""),
        primary_key=tuple(row[1] for row in sorted(filter(_KEY_RANK, rows), key=_KEY_RANK)),
        is_view=is_view,
        view_sql=ddl.view_body(sql) if is_view else ddl.generated_from(sql, native, names),
        row_estimate=row_estimate,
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
