"""Finds the entries of a policy that would silently protect nothing.

A wildcard may match nothing, as `hr.*` does in most sources, unless it looks like a typo.
"""

from collections.abc import Callable, Iterable, Iterator, Set

from rapidfuzz.distance import OSA

from leadline.core.errors import BadInput, Refused
from leadline.core.tables import Table
from leadline.guard.clearances import Clearances
from leadline.guard.derivation import is_union
from leadline.guard.messages import nearest, try_one_of
from leadline.guard.nested import denied_paths
from leadline.guard.rewrite import row_filter
from leadline.guard.rules import ColumnPattern, TablePattern, has_wildcard
from leadline.guard.scope import Clearance

_SHORTEST_SLIP = 3


class Validation:
    def __init__(
        self,
        clearances: Clearances,
        may_be_absent: Iterable[str],
        every_table: Callable[[], Iterable[Table]] | None,
    ) -> None:
        self._clearances = clearances
        self._may_be_absent = frozenset(may_be_absent)
        self._every_table = every_table

    def run(self) -> None:
        rules = self._clearances.rules
        for pattern in rules.tables:
            self._require_table("deny_tables", pattern)
            for union, part in self._open_parts(pattern):
                raise _left_open("deny_tables", pattern.entry, union, part.table)
        for column in rules.columns:
            self._require_column(column)
            self._require_hidden_in_parts(column)
        for pattern, text in rules.filters:
            self._require_table("row_filters", pattern)
            for table in self._tables(pattern):
                self._require_fit(pattern.entry, text, table)
            for union, part in self._open_parts(pattern):
                if not part.filters:
                    raise _left_open("row_filters", pattern.entry, union, part.table)

    def _open_parts(self, pattern: TablePattern) -> Iterator[tuple[Table, Clearance]]:
        """Yield each matching union of like files, with each of its files that can be read."""
        for table in filter(is_union, self._tables(pattern)):
            parts = map(self._clearances.by_id, table.upstream)
            yield from ((table, part) for part in parts if part)

    def _require_hidden_in_parts(self, pattern: ColumnPattern) -> None:
        for reading in pattern.readings:
            for union, part in self._open_parts(reading.owner):
                engine = self._clearances.engine_of(union)
                shown = [c for c in part.table.columns if c.name not in part.hidden]
                whole = (c for c in shown if c.name not in part.narrowed)
                fields = (path for c in whole for path in denied_paths(pattern, union, c, engine))
                if any(reading.names(c.name) for c in shown) or any(fields):
                    raise _left_open("deny_columns", pattern.entry, union, part.table)

    def _tables(self, pattern: TablePattern) -> Iterator[Table]:
        parts = pattern.entry.split(".")
        if has_wildcard(parts[-1]):
            return filter(pattern.matches, self._every_table() if self._every_table else ())
        # A table's native name may hold dots.
        names = (".".join(parts[start:]) for start in range(len(parts)))
        found = (table for name in names for table in self._clearances.lookup.named(name))
        return filter(pattern.matches, found)

    def _can_list(self, pattern: TablePattern) -> bool:
        return bool(self._every_table) or not has_wildcard(pattern.entry.rpartition(".")[2])

    def _require_table(self, key: str, pattern: TablePattern) -> None:
        if self._can_list(pattern) and not any(self._tables(pattern)):
            self._report(key, pattern.entry, "table", self._tables_like(pattern.entry))

    def _require_column(self, pattern: ColumnPattern) -> None:
        if not pattern.readings:
            raise BadInput(
                f"The policy's deny_columns entry {pattern.entry!r} names no table.",
                remedy=f"Write TABLE.{pattern.entry}, or *.{pattern.entry} for every table.",
            )
        owners = [reading.owner for reading in pattern.readings]
        if not all(map(self._can_list, owners)):
            return
        known: dict[str, None] = {}
        for table in (table for owner in owners for table in self._tables(owner)):
            engine = self._clearances.engine_of(table)
            fields = (p for c in table.columns for p in denied_paths(pattern, table, c, engine))
            if any(pattern.columns(table)) or any(fields):
                return
            known.update(dict.fromkeys(table.column_names))
        owner, _, name = pattern.entry.rpartition(".")
        if known:
            self._report("deny_columns", pattern.entry, "column", nearest(name, known))
        else:
            self._report("deny_columns", pattern.entry, "table", self._tables_like(owner), owner)

    def _require_fit(self, entry: str, text: str, table: Table) -> None:
        try:
            row_filter(text, table, self._clearances)
        except Refused as error:
            raise BadInput(
                f"The policy's row filter for {entry!r} does not fit {table.id}. {error.problem}",
                remedy=f"{error.remedy} If it is meant for another table, use that table's id.",
            ) from error

    def _tables_like(self, entry: str) -> list[str]:
        name, lookup = entry.rpartition(".")[2], self._clearances.lookup
        return list(dict.fromkeys(t.id for t in (*lookup.named(name), *lookup.similar(name))))[:3]

    def _slips(self, entry: str, kind: str) -> list[str]:
        """Return the real names that the literal words of a wildcard entry all but spell."""
        tables = list(self._every_table() if self._every_table else ())
        *outer, last = entry.casefold().split(".")
        containers = {part for t in tables for part in (*t.path[:-1], *t.native[:-1])}
        names = {table.name for table in tables}
        if kind == "column":
            return _misspelt(last, {name for table in tables for name in table.column_names})
        # `orders.*` would cover a schema, so it is a slip where `orders` is a table.
        misplaced = [name for name in names - containers if outer[-1:] == [name.casefold()]]
        slips = [name for part in outer for name in _misspelt(part, containers)]
        return [*misplaced, *slips, *_misspelt(last, names)]

    def _report(self, key: str, entry: str, kind: str, near: list[str], part: str = "") -> None:
        """`part` is the part of the entry that matched nothing, if not all of it."""
        if entry in self._may_be_absent:
            return
        if has_wildcard(part or entry):
            near = self._slips(part or entry, kind)
            if not near:
                return
        raise BadInput(
            f"The policy's {key} entry {entry!r} matches no {kind}.",
            remedy=f"{try_one_of(near[:3])} If it is meant for a source that is not open, list it "
            "in access.may_be_absent too.".strip(),
        )


def _left_open(key: str, entry: str, union: Table, part: Table) -> BadInput:
    return BadInput(
        f"The policy's {key} entry {entry!r} covers {union.id} but not {part.id}, "
        "which holds the same data.",
        remedy="Name the tables of the single files instead, with a wildcard if one fits. "
        f"{union.id} follows them.",
    )


def _misspelt(part: str, names: Set[str]) -> list[str]:
    """Return the names that are one slip of the keyboard from a part, which none of them is."""
    word = part.strip("*")
    if len(word) < _SHORTEST_SLIP or word in map(str.casefold, names):
        return []

    def fragments(name: str) -> list[str]:
        words = name.split("_") if has_wildcard(part) else []
        return [name, *words, *(f"{each}_" for each in words), *(f"_{each}" for each in words)]

    return sorted(
        name
        for name in names
        if any(OSA.distance(word, each) == 1 for each in fragments(name.casefold()))
    )
