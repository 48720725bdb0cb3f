"""The guard's cost beside sqlglot's own parse and qualify, and its fidelity to gold queries.

python benchmarks/guard.py DATA [--queries N] [--train]

DATA holds the folders `spider` and `bird` in their official layouts.
"""

import argparse
import json
import sqlite3
import statistics
import time
from collections import Counter, defaultdict
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from leadline.core.errors import Refused
from leadline.core.policy import Access, Policy
from leadline.core.tables import Column, Table, table_id
from leadline.guard import Guard

CATALOG_SIZES = (0, 1_000, 50_000)
POLICIES = {
    "one denied table": Access(("payroll",)),
    "all hide a column": Access(("payroll",), ("*.secret",)),
    "all filtered too": Access(("payroll",), ("*.secret",), {"*": "secret = 'north'"}),
}


class Lookup:
    """A database's own tables, among any number of others."""

    def __init__(self, tables, others):
        self._own, self._others = defaultdict(list), others
        for table in tables:
            self._own[table.name.casefold()].append(table)

    def named(self, name):
        return self._own.get(name.casefold()) or self._others.get(name.casefold(), [])

    def similar(self, name):
        return []


def connect(path):
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    connection.text_factory = bytes
    return closing(connection)


@cache
def tables_of(path):
    with connect(path) as connection:
        listed = connection.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' ORDER BY t.name, c.cid"
        ).fetchall()
    columns = defaultdict(list)
    for table, column in listed:
        columns[table.decode()].append(Column(column.decode()))
    return [
        Table(table_id("db", name), tuple(its), "db", ("main", name))
        for name, its in columns.items()
    ]


@cache
def fillers(count):
    columns = tuple(Column(f"column_{n}") for n in range(12))
    names = (f"filler_{n}" for n in range(count))
    return {name: [Table(f"db.{name}", columns, "db", ("main", name))] for name in names}


@cache
def guard_for(path, others=0, policy=None):
    tables, access = tables_of(path), POLICIES.get(policy, Access())
    if access.deny_columns:
        extra = (Column("secret"),)
        tables = [Table(t.id, t.columns + extra, t.source, t.native) for t in tables]
    return Guard(Lookup(tables, fillers(others)), {"db": "sqlite"}, Policy(access))


@cache
def schema_for(path):
    described = {t.name: dict.fromkeys(t.column_names, "text") for t in tables_of(path)}
    return MappingSchema(described, dialect="sqlite")


def baseline(path, sql):
    qualify(sqlglot.parse_one(sql, "sqlite"), schema=schema_for(path), dialect="sqlite")


def guarded(others, policy, path, sql):
    guard_for(path, others, policy).check(sql)


def gold(folder, file, databases, key):
    records = json.loads((folder / file).read_text(encoding="utf-8"))
    return [(folder / databases / r["db_id"] / f"{r['db_id']}.sqlite", r[key]) for r in records]


def report_speed(queries):
    contenders = {"sqlglot parse and qualify": baseline}
    for others in CATALOG_SIZES:
        contenders[f"guard, {others:,} more tables"] = partial(guarded, others, None)
    for policy in POLICIES:
        contenders[f"guard, {policy}"] = partial(guarded, CATALOG_SIZES[-1], policy)
    spent = defaultdict(list)
    for path, sql in queries:
        try:
            for run in contenders.values():
                run(path, sql)
        except SqlglotError:
            continue  # qualify rejects double-quoted strings.
        for name, run in contenders.items():
            started = time.process_time()
            run(path, sql)
            spent[name].append(time.process_time() - started)
    base = statistics.median(spent["sqlglot parse and qualify"])
    for name, times in spent.items():
        median = statistics.median(times)
        print(f"{name:32} p50 {median * 1000:.2f} ms CPU  x{median / base:.2f}  n={len(times)}")


@cache
def outcome(path, sql):
    with connect(path) as connection:

        def run(text):
            cursor = connection.execute(text)
            return [column[0] for column in cursor.description], cursor.fetchall()

        try:
            names, rows = run(sql)
        except sqlite3.Error:
            return "faulty gold"
        try:
            guarded_names, guarded_rows = run(guard_for(path).check(sql).sql)
        except (Refused, sqlite3.Error) as error:
            print(f"  {sql}\n    {error}")
            return "refused or failed"
    if guarded_rows != rows:
        print(f"  {sql}\n    other rows")
        return "other rows"
    return "same" if guarded_names == names else "other names"


def report_fidelity(name, queries):
    counts = Counter(outcome(path, sql) for path, sql in queries)
    total = len(queries) - counts["faulty gold"]
    print(f"{name}: {counts['same']} of {total} give SQLite's names and rows. {dict(counts)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=300, help="how many to time")
    parser.add_argument("--train", action="store_true", help="check Spider train too")
    options = parser.parse_args()
    suites = {
        "Spider dev": gold(options.data / "spider", "dev.json", "database", "query"),
        "BIRD dev": gold(options.data / "bird", "dev.json", "dev_databases", "SQL"),
    }
    mixed = [query for queries in suites.values() for query in queries]
    report_speed(mixed[:: max(1, len(mixed) // options.queries)])
    if options.train:
        suites["Spider train"] = gold(
            options.data / "spider", "train_spider.json", "database", "query"
        )
    for name, queries in suites.items():
        report_fidelity(name, queries)


if __name__ == "__main__":
    main()
