"""Whether real analysts' BigQuery and Snowflake queries pass the guard, and keep their meaning.

python benchmarks/cloud_sql.py DATA

DATA holds `queries.jsonl`, at any depth: a query a line, with its dialect and its tables. A query
counts if sqlglot's own parser, which the guard does not use, reads the same tree from what the
guard would run. Only spelling is set aside: quotes, case, and the names of tables and WITH entries.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from leadline.core.errors import Refused
from leadline.core.policy import Access, Policy
from leadline.core.tables import Column, Table, table_id
from leadline.guard import Guard

RESTRICTED = Access(deny_columns=("*.secret",), row_filters={"*": "secret = 'north'"})


class Lookup:
    def __init__(self, tables):
        self._tables = tables

    def named(self, name):
        return [table for table in self._tables if table.name.casefold() == name.casefold()]

    def starting(self, prefix):
        return [t for t in self._tables if t.name.casefold().startswith(prefix.casefold())]

    def similar(self, name):
        return []


def guard_for(case, access):
    secret = [Column("secret")] if access.restricts else []
    tables = {
        tuple(table["path"]): (*(Column(**column) for column in table["columns"]), *secret)
        for table in case["tables"]
    }
    listed = [Table(table_id(*path), columns, "db", path) for path, columns in tables.items()]
    return Guard(Lookup(listed), {"db": case["dialect"]}, Policy(access))


def read(sql, dialect):
    tree = normalize_identifiers(sqlglot.parse(sql, dialect)[0], dialect)
    for name in tree.find_all(exp.Identifier):
        name.set("quoted", False)
    for node in list(tree.find_all(exp.RawString)):
        node.replace(exp.Literal.string(node.name))
    return tree


def without_respelling(written, run):
    """Give what runs the written names of its tables, and take away the aliases that it gained."""
    entries = zip(
        run.find_all(exp.CTE, bfs=False), written.find_all(exp.CTE, bfs=False), strict=False
    )
    names = {}
    for entry, original in list(entries):
        names[entry.alias] = original.alias
        entry.args["alias"].this.set("this", original.alias)
    for tree in (written, run):
        for node in list(tree.find_all(exp.Alias)):
            if node.alias.casefold() not in {
                a.alias.casefold() for a in written.find_all(exp.Alias)
            }:
                node.replace(node.this)
    tables = zip(
        run.find_all(exp.Table, bfs=False), written.find_all(exp.Table, bfs=False), strict=False
    )
    aliases = {}
    for table, original in list(tables):
        if names.get(table.name, table.name).casefold() == original.name.casefold():
            if table.alias and not original.alias:
                aliases[table.alias] = original.name
                table.set("alias", None)
            for key in ("this", "db", "catalog"):
                original.set(key, table.args.get(key) and table.args[key].copy())
    for tree in (written, run):
        for column in tree.find_all(exp.Column):
            if column.table in aliases or column.table in aliases.values():
                column.set("table", exp.to_identifier(aliases.get(column.table, column.table)))
                column.args.update(db=None, catalog=None)
    return run


def outcome(case):
    sql, dialect = case["sql"], case["dialect"]
    try:
        checked = guard_for(case, Access()).check(sql)
    except Refused as error:
        print(f"  {case['id']}: {error}")
        return "refused"
    written = read(sql, dialect)
    run = without_respelling(written, read(checked.sql, dialect))
    if run != written:
        print(f"  {case['id']}: another tree")
        return "another tree"
    return "equal"


def passes_restricted(case):
    try:
        guard_for(case, RESTRICTED).check(case["sql"])
    except Refused as error:
        print(f"  {case['id']}, restricted: {error}")
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    file = next(parser.parse_args().data.rglob("queries.jsonl"))
    cases = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    started = time.process_time()
    for dialect in sorted({case["dialect"] for case in cases}):
        own = [case for case in cases if case["dialect"] == dialect]
        counts = Counter(map(outcome, own))
        restricted = sum(map(passes_restricted, own))
        print(
            f"{dialect}: {counts['equal']} of {len(own)} pass with an equal tree {dict(counts)}; "
            f"{restricted} pass when every table has a denied column and a row filter"
        )
    print(f"{time.process_time() - started:.1f} s CPU")


if __name__ == "__main__":
    main()
