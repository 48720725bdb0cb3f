"""Small SQLite and DuckDB files, and a way to query a source without the guard."""

import sqlite3
from contextlib import closing

import duckdb
import pyarrow as pa
from sqlglot import exp

from leadline.core.deadline import Deadline
from leadline.core.source import CheckedQuery
from leadline.core.values import rows_of


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def duckdb_file(path, script):
    with duckdb.connect(path) as connection:
        connection.execute(script)
    return path


def unchecked(sql):
    return CheckedQuery(sql, sql, "", exp.Select())


def stream(source, sql, deadline=None):
    return source.run(unchecked(sql), deadline or Deadline(120))


def rows(source, sql, deadline=None):
    return rows_of(pa.Table.from_batches(list(stream(source, sql, deadline))))


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def typed(values):
    """Make 1, 1.0 and True compare unequal."""
    return [(type(value), value) for value in values]
