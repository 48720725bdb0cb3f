"""What a model cannot guess about the tables that it is shown, measured before it writes."""

import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any

import sqlglot
from sqlglot import exp

from leadline.checks.building import count, named
from leadline.checks.names import is_key, may_hold_dates, own_key
from leadline.checks.text_facts import text_facts
from leadline.core.briefing import ShownTable
from leadline.core.errors import BadInput, QueryFailed, QueryTimedOut, Refused
from leadline.core.notes import Note
from leadline.core.source import WORKBENCH
from leadline.core.tables import Column, ForeignKey, Table
from leadline.core.values import as_text
from leadline.core.wording import listed
from leadline.gateway import probes
from leadline.gateway.gateway import Gateway
from leadline.gateway.linking import SchemaLinker
from leadline.query import Origin

_SECONDS = 4.0
"""For all the facts of one prompt. One query may take half of what is left."""
_COUNTED_ROWS = 20_000_000
"""Of a larger table only the range of its dates is read, which an index or a partition knows."""
_MOST_KEYS = 8
_MOST_PAIRS = 2
_MOST_JOINS = 12
_UNMEASURED = (BadInput, QueryFailed, QueryTimedOut, Refused)
_MATCHES = """
    SELECT SUM(a.n), SUM(CASE WHEN b.n IS NULL THEN a.n ELSE 0 END), COUNT(b.n), SUM(b.n),
        MAX(CASE WHEN b.n IS NOT NULL THEN a.n END), MAX(b.n)"""


@dataclass(frozen=True, slots=True)
class _Counts:
    rows: int
    filled: dict[str, int]
    distinct: dict[str, int]


def with_facts(
    gateway: Gateway, linker: SchemaLinker, tables: Sequence[ShownTable]
) -> tuple[ShownTable, ...]:
    """Add each table's facts, as far as the cell budget releases them."""
    profiler, cells = Profiler(gateway, linker), gateway.cells
    stored = {shown.table.id: shown for shown in tables if shown.table.source != WORKBENCH}
    facts = {
        id: profiler.of_table(shown.table, [each.column for each in shown.columns])
        for id, shown in stored.items()
    }
    joins = [(near, key) for near in stored.values() for key in near.table.foreign_keys]
    for near, key in islice((each for each in joins if each[1].table in stored), _MOST_JOINS):
        facts[near.table.id] += profiler.of_join(near.table, key, stored[key.table].table)
    reserve = cells.left // 2
    return tuple(
        replace(shown, facts=cells.notes(facts.get(shown.table.id, ()), keep=reserve))
        for shown in tables
    )


class Profiler:
    """Measures within one time budget. A fact that it could not measure is left unsaid."""

    def __init__(self, gateway: Gateway, linker: SchemaLinker) -> None:
        self._gateway, self._linker = gateway, linker
        self._ends = time.monotonic() + _SECONDS

    def of_table(self, table: Table, columns: Sequence[Column]) -> list[Note]:
        columns = [column for column in columns if not column.kind.is_bulky]
        facts = self._cached(table, tuple(columns), self._measured(table, columns))
        # Samples are stored values, which a budget of no cells leaves unread.
        for column in columns if self._gateway.cells.left else ():
            values = self._linker.stored_values(table, column.name)
            facts += self._cached(table, column, text_facts(Origin(table, column), values))
        return facts

    def of_join(self, near: Table, key: ForeignKey, far: Table) -> list[Note]:
        if near.source != far.source or _is_huge(near) or _is_huge(far) or not key.references:
            return []
        return self._cached(near, key, self._matches(near, key, far))

    def _cached(self, table: Table, what: Hashable, measuring: Iterator[Note]) -> list[Note]:
        """`measuring` is read only if nothing is cached. What it gives before a failure is kept."""
        cache, key = self._gateway.runtime.cache, (table.id, self._gateway.version(table.source))
        if (facts := cache.get(("facts", key, what))) is None:
            if time.monotonic() >= self._ends:
                return []
            facts = []
            with suppress(*_UNMEASURED):
                facts.extend(measuring)
            cache.put(("facts", key, what), facts)
        return list(facts)

    def _row(self, query: exp.Select, table: Table) -> tuple[Any, ...]:
        seconds = max(self._ends - time.monotonic(), 0) / 2
        summary = f"Profiled {table.id}"
        return self._gateway.measure(query, kind="profile", summary=summary, timeout_s=seconds)[0]

    def _measured(self, table: Table, columns: Sequence[Column]) -> Iterator[Note]:
        dated = [column.name for column in columns if self._holds_dates(table, column)]
        names = [] if _is_huge(table) else [column.name for column in columns]
        keys = [name for name in names if is_key(name) or name in table.key_columns][:_MOST_KEYS]
        figures = [
            *(end(this=named(name)) for name in dated for end in (exp.Min, exp.Max)),
            *(exp.Count(this=named(name)) for name in names),
            *(exp.Count(this=exp.Distinct(expressions=[named(name)])) for name in keys),
            *[count()] * bool(names),
        ]
        if not figures:
            return
        row = iter(self._row(exp.select(*figures).from_(probes.reference(table)), table))
        for name in dated:
            first, last = next(row), next(row)
            if first is not None:
                text = f"from {as_text(first)} to {as_text(last)}"
                yield Note("date_range", text, "info", (table.id,), (name,), True, gist="dates")
        if names:
            filled, distinct = ({name: next(row) for name in each} for each in (names, keys))
            counts = _Counts(next(row), filled, distinct)
            yield from _of_nulls(table, counts)
            yield from self._of_grain(table, counts, dated)

    def _holds_dates(self, table: Table, column: Column) -> bool:
        may_sample = may_hold_dates(column) and self._gateway.cells.left > 0
        return column.kind.has_date or (may_sample and self._linker.holds_dates(table, column))

    def _of_grain(self, table: Table, counts: _Counts, dated: Sequence[str]) -> Iterator[Note]:
        if counts.rows < 2:
            yield from [Note("empty", "has no rows", tables=(table.id,))] * (counts.rows == 0)
            return
        unique = [name for name, n in counts.distinct.items() if n == counts.rows]
        # A declared key is not always enforced, so it is measured like any other.
        own = [column.name] if (column := own_key(table)) else []
        claimed = {*own, *table.primary_key[:1] * (len(table.primary_key) == 1)}
        referring = {name for key in table.foreign_keys for name in key.columns}
        for name, distinct in counts.distinct.items():
            is_expected = name in claimed or not (unique or table.primary_key or name in referring)
            if is_expected and distinct < counts.filled[name]:
                text = f"repeats: {distinct} different values in {counts.filled[name]} rows"
                yield Note("repeats", text, tables=(table.id,), columns=(name,))
        if table.primary_key:
            return
        pairs = combinations([*counts.distinct, *dated[:1]], 2)
        grains = ([name] for name in unique) if unique else islice(pairs, _MOST_PAIRS)
        for grain in grains:
            different = exp.select(*map(named, grain)).distinct().from_(probes.reference(table))
            counting = exp.select(count()).from_(different.subquery("different"))
            if unique or self._row(counting, table)[0] == counts.rows:
                yield Note("grain", f"one row per {listed(grain)}", tables=(table.id,))
                return

    def _matches(self, near: Table, key: ForeignKey, far: Table) -> Iterator[Note]:
        def tally(table: Table, names: Sequence[str], alias: str) -> exp.Subquery:
            keys = [named(name).as_(f"k{at}") for at, name in enumerate(names)]
            rows = exp.select(*keys, count().as_("n")).from_(probes.reference(table))
            return rows.group_by(*map(named, names)).subquery(alias)

        same = " AND ".join(f"a.k{at} = b.k{at}" for at in range(len(key.columns)))
        far_rows = exp.select(count()).from_(probes.reference(far)).subquery()
        query = sqlglot.parse_one(_MATCHES, into=exp.Select).select(far_rows)
        query = query.from_(tally(near, key.columns, "a"))
        query = query.join(tally(far, key.references, "b"), on=same, join_type="left")
        rows, lost, keys, reached, most_near, most_far, every = (
            int(figure or 0) for figure in self._row(query, near)
        )
        both = (near.id, far.id)
        if rows and every and not keys:
            yield Note("no_match", "no row matches", tables=both, columns=key.columns)
        elif keys:
            said = [f"{'many' if most_near > 1 else 'one'} to {'many' if most_far > 1 else 'one'}"]
            if most_near > 1:
                said.append(f"{(rows - lost) / keys:.1f} {near.name} rows per key")
            if most_far > 1:
                said.append(f"{reached / keys:.1f} {far.name} rows per key")
            for table, part, whole in ((near, lost, rows), (far, every - reached, every)):
                said += [f"{_share(part, whole)} of {table.name} unmatched"] * (part > 0)
            yield Note("join", ", ".join(said), tables=both, columns=key.columns)


def _of_nulls(table: Table, counts: _Counts) -> Iterator[Note]:
    for name, filled in counts.filled.items():
        if filled < counts.rows:
            share = f"NULL in {_share(counts.rows - filled, counts.rows)} of rows"
            yield Note("nulls", share if filled else "always NULL", "info", (table.id,), (name,))


def _share(part: int, whole: int) -> str:
    percent = round(100 * part / whole)
    return "under 1%" if percent < 1 else "over 99%" if percent > 99 else f"{percent}%"


def _is_huge(table: Table) -> bool:
    return (table.row_estimate or 0) > _COUNTED_ROWS
