"""A guard over real SQLite and DuckDB databases, without the rest of Leadline."""

import json
import re
import sqlite3
from difflib import get_close_matches
from pathlib import Path

import duckdb

from leadline.core.policy import Access, Policy
from leadline.core.tables import Column, Table, table_id
from leadline.guard import Guard

CASES = Path(__file__).parent.parent / "cases"
SCHEMA = (CASES / "guard-schema.sql").read_text()
DENIALS = {"deny_tables": ("salaries",), "deny_columns": ("customers.ssn",)}
LEAK = re.compile(r"SSN-|77700[1-9]")
SCHEMAS = {"postgres": ("public",), "mysql": ("shop",), "trino": ("shop", "public")}


class Lookup:
    def __init__(self, tables):
        self.tables = list(tables)
        self._by_name = {}
        for table in self.tables:
            for name in {table.name.casefold(), (table.native or table.path)[-1].casefold()}:
                self._by_name.setdefault(name, []).append(table)

    def named(self, name):
        return self._by_name.get(name.casefold(), [])

    def starting(self, prefix):
        return [t for t in self.tables if t.name.casefold().startswith(prefix.casefold())]

    def similar(self, name):
        near = get_close_matches(name.casefold(), self._by_name, cutoff=0.5)
        return [table for match in near for table in self._by_name[match]]


def table(id, columns, native=None, **details):
    source, *rest = id.split(".")
    columns = tuple(Column(name) for name in columns.split(","))
    return Table(id, columns, source, native or tuple(rest) or (source,), **details)


def guard_over(tables, dialects, **access):
    return Guard(Lookup(tables), dialects, Policy(Access(**access)))


def sqlite_tables(connection, source="shop"):
    listed = "SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view')"
    for name, kind, sql in connection.execute(listed).fetchall():
        columns = connection.execute("SELECT name, pk FROM pragma_table_info(?)", [name]).fetchall()
        yield Table(
            table_id(source, name),
            tuple(Column(column) for column, _ in columns),
            source,
            ("main", name),
            primary_key=tuple(column for column, key in columns if key),
            is_view=kind == "view",
            view_sql=_definition(sql) if kind == "view" else "",
        )


def duckdb_tables(connection, source="shop"):
    views = connection.execute("SELECT schema_name, view_name, sql FROM duckdb_views()").fetchall()
    definitions = {(schema, name): _definition(sql) for schema, name, sql in views}
    for schema, name, columns in connection.execute(
        "SELECT schema_name, table_name, list(column_name ORDER BY column_index) "
        "FROM duckdb_columns() WHERE NOT internal GROUP BY ALL"
    ).fetchall():
        yield Table(
            table_id(source, name) if schema == "main" else table_id(source, schema, name),
            tuple(map(Column, columns)),
            source,
            (schema, name),
            is_view=(schema, name) in definitions,
            view_sql=definitions.get((schema, name), ""),
        )


def _definition(create_view):
    return re.split(r"\sAS\s", create_view, maxsplit=1)[1]


class Database:
    """The case schema, and whatever `more` adds, in memory."""

    def __init__(self, dialect, more="", **access):
        self.dialect = dialect
        if dialect == "sqlite":
            self.connection = sqlite3.connect(":memory:")
            self.connection.executescript(SCHEMA + more)
            self.tables = list(sqlite_tables(self.connection))
        else:
            settings = {"enable_external_access": False, "threads": 1}
            self.connection = duckdb.connect(config=settings)
            self.connection.execute(SCHEMA + more)
            self.tables = list(duckdb_tables(self.connection))
        self.guard = self.guard_with(**access)

    def guard_with(self, **access):
        return guard_over(self.tables, {"shop": self.dialect}, **access)

    def table(self, name):
        return next(table for table in self.tables if table.name == name)

    def raw(self, sql):
        """Return the column names and the rows that the engine gives, unguarded."""
        cursor = self.connection.execute(sql)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def run(self, sql):
        return self.raw(self.guard.check(sql).sql)

    def rows(self, sql):
        return self.run(sql)[1]


def case_guard(dialect, **access):
    """A guard over the case schema as any engine would describe it."""
    schema = SCHEMAS.get(dialect, ("main",))
    prefix = "shop.public" if "public" in schema else "shop"
    tables = [
        table(f"{prefix}.{name}", columns, (*schema, name))
        for name, columns in {
            "customers": "id,name,email,ssn,region",
            "orders": "id,customer_id,total,status,created_at",
            "salaries": "employee_id,amount",
        }.items()
    ]
    return guard_over(tables, {"shop": dialect}, **access)


def shared_cases():
    return [json.loads(line) for line in (CASES / "guard.jsonl").read_text().splitlines()]


def listed_cases(name, *only):
    """Read (dialect, statement) pairs from a file whose headings name the dialects."""
    pairs, dialects = [], []
    for line in (CASES / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("-- dialects:"):
            dialects = [word for word in line.split()[2:] if not only or word in only]
        elif line and not line.startswith("--"):
            pairs += [(dialect, line) for dialect in dialects]
    return pairs
