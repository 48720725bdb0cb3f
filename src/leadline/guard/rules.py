"""Matches the policy's entries against tables and columns."""

import re
from collections.abc import Iterator

from sqlglot import exp

from leadline.core.policy import Access
from leadline.core.tables import Table

_TEXT_COPY = re.compile(r"_(text|bracketed)(_\d+)?$")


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


class ColumnReading:
    """One way to cut an entry into a table and a column, or a path to a field inside one."""

    def __init__(self, table: str, column: str) -> None:
        self.owner = TablePattern(table)
        self._column = column.casefold()
        self._regex = re.compile(_regex(column, "."), re.DOTALL)
        self._at_any_depth = has_wildcard(table)

    def names(self, path: str) -> bool:
        """`*.ssn` also covers `profile.ssn`, as `customers.ssn` does not."""
        path = path.casefold()
        if self._regex.fullmatch(path):
            return True
        return self._at_any_depth and "." in path and self.names(path.partition(".")[2])

    def enters(self, path: str) -> bool:
        return self._column.startswith(f"{path.casefold()}.")


class ColumnPattern:
    """`table.column`. A column's name may hold dots, so any dot may be the one between them."""

    def __init__(self, entry: str) -> None:
        self.entry = entry
        self.readings = [
            ColumnReading(entry[:dot], entry[dot + 1 :])
            for dot, character in enumerate(entry)
            if character == "."
        ]

    def readings_for(self, table: Table) -> list[ColumnReading]:
        return [reading for reading in self.readings if reading.owner.matches(table)]

    def columns(self, table: Table) -> Iterator[str]:
        for reading in self.readings_for(table):
            yield from filter(reading.names, table.column_names)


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
        # A file's columns `x_text` and `x_bracketed` are made from the cells of `x`.
        return denied.union(n for n in table.column_names if _TEXT_COPY.sub("", n) in denied)

    def filters_of(self, table: Table) -> tuple[str, ...]:
        return tuple(text for pattern, text in self.filters if pattern.matches(table))
