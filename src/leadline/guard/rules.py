"""Matches the policy's entries against tables and columns."""

import re
from collections.abc import Iterator

from sqlglot import exp

from leadline.core.policy import Access
from leadline.core.tables import Table

_TEXT_COPY = re.compile(r"_text(_\d+)?$")


def has_wildcard(entry: str) -> bool:
    return "*" in entry or "?" in entry


def _regex(entry: str, any_character: str) -> str:
    escaped = re.escape(entry.casefold())
    return escaped.replace(r"\*", f"{any_character}*").replace(r"\?", any_character)


class TablePattern:
    """Matches an end of a table's id or native path. A final `.*` covers everything below."""

    def __init__(self, entry: str) -> None:
        self.entry = entry
        below = ".*" if entry.endswith(".*") else ""
        self._regex = re.compile(rf"(?:^|\.){_regex(entry, '[^.]')}{below}\Z", re.DOTALL)

    def matches_path(self, path: str) -> bool:
        return self._regex.search(path.casefold()) is not None

    def matches(self, table: Table) -> bool:
        return self.matches_path(table.id) or self.matches_path(".".join(table.native))


class ColumnPattern:
    """`table.column`. A column's name may hold dots, so any dot may be the one between them."""

    def __init__(self, entry: str) -> None:
        self.entry = entry
        self.readings = [
            (TablePattern(entry[:dot]), re.compile(_regex(entry[dot + 1 :], "."), re.DOTALL))
            for dot, character in enumerate(entry)
            if character == "."
        ]

    def columns(self, table: Table) -> Iterator[str]:
        for owner, column in self.readings:
            if owner.matches(table):
                yield from (n for n in table.column_names if column.fullmatch(n.casefold()))


class Rules:
    """What the policy says of a table in itself, apart from what a view reaches."""

    def __init__(self, access: Access) -> None:
        self.tables = [TablePattern(entry) for entry in access.deny_tables]
        self.columns = [ColumnPattern(entry) for entry in access.deny_columns]
        self.filters = [(TablePattern(entry), text) for entry, text in access.row_filters.items()]
        self.functions = frozenset(name.lower() for name in access.allow_functions)
        self.compiled_filters: dict[tuple[str, Table], exp.Expr] = {}
        self.restrictive = access.restricts

    def denies(self, table: Table) -> bool:
        return any(pattern.matches(table) for pattern in self.tables)

    def hidden_columns(
        self, table: Table, inherited: frozenset[str] = frozenset()
    ) -> frozenset[str]:
        denied = inherited.union(
            name for pattern in self.columns for name in pattern.columns(table)
        )
        if not denied:
            return denied
        # A file's column `x_text` keeps the cells of `x` as they were written.
        return denied.union(n for n in table.column_names if _TEXT_COPY.sub("", n) in denied)

    def filters_of(self, table: Table) -> tuple[str, ...]:
        return tuple(text for pattern, text in self.filters if pattern.matches(table))
