"""Reads the rows of DESCRIBE TABLE EXTENDED: a table's columns, and then titled sections."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from leadline.sources.servers.listing import Listing, Native

_NAME = re.compile(r"`((?:[^`]|``)+)`|(\w+)")
_KEY = re.compile(r"(?:PRIMARY|FOREIGN) KEY \((.*?)\)(?: REFERENCES (.*?) \((.*?)\))?")


def add_table(listing: Listing, native: Native, rows: Sequence[Any]) -> None:
    sections: dict[str, list[tuple[str, str]]] = defaultdict(list)
    entry, title = listing.entries[native], ""
    for name, value, comment in rows:
        if not value and (not name or name.startswith("# ")):
            title = name or "#"
        elif not title:
            listing.add_column(native, name, value, comment)
        elif name != "# col_name":
            sections[title].append((name, value))
    details = dict(sections["# Detailed Table Information"])
    entry.description = details.get("Comment", "")
    entry.is_view = "VIEW" in details.get("Type", "")
    if "View Text" in details:
        home = _names(details.get("View Catalog and Namespace", "")) or native[:2]
        entry.view_sql = _qualified(details["View Text"], home)
    if count := re.search(r"(\d+) rows", details.get("Statistics", "")):
        entry.row_estimate = int(count[1])
    entry.partition_columns = [
        *(name for name, _ in sections["# Partition Information"]),
        # A transform, as in `days(ts)` or `bucket(8, id)`, names its column last.
        *(_names(transform)[-1] for _, transform in sections["# Partitioning"]),
    ]
    for constraint, definition in sections["# Constraints"]:
        key = _KEY.match(definition)
        if key and key[2]:
            path = _names(key[2])
            target = (*native[: -len(path)], *path)
            for column, reference in zip(_names(key[1]), _names(key[3]), strict=False):
                entry.link(constraint, column, target, reference)
        elif key and definition.startswith("PRIMARY"):
            entry.primary_key = _names(key[1])


def _names(text: str) -> list[str]:
    return [quoted.replace("``", "`") or bare for quoted, bare in _NAME.findall(text)]


def _qualified(sql: str, home: Sequence[str]) -> str:
    """A view's tables are sought where its author was at the time, not where the view is."""
    try:
        tree = sqlglot.parse_one(sql, "spark")
        sources = [source for scope in traverse_scope(tree) for source in scope.sources.values()]
    except SqlglotError:
        return ""
    for table in sources:
        if isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier):
            for part, name in zip(("catalog", "db"), home, strict=False):
                table.set(part, table.args.get(part) or exp.to_identifier(name, quoted=True))
    return tree.sql("spark")
