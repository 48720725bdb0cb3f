"""What a model cannot guess about the tables that it is shown, measured before it writes."""

import math
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any, TypeVar

import sqlglot
from sqlglot import exp

from leadline.checks.building import count, named, not_null
from leadline.checks.names import MONEY, has_word, is_key, may_hold_dates, own_key
from leadline.checks.text_facts import text_facts
from leadline.core.briefing import ShownJoin, ShownTable
from leadline.core.errors import QueryTimedOut
from leadline.core.notes import Note
from leadline.core.source import WORKBENCH
from leadline.core.tables import Column, ForeignKey, Table
from leadline.core.values import as_text
from leadline.core.wording import listed
from leadline.gateway import probes
from leadline.gateway.gateway import Gateway
from leadline.gateway.linking import UNREAD, SchemaLinker
from leadline.gateway.overlap import CONTAINED, KeySample
from leadline.gateway.samples import SAMPLE_ROWS, ColumnSample
from leadline.query import Origin

_ALWAYS_NULL = "always NULL"
_SECONDS = 4.0
"""For all the facts of one prompt. One query may take half of what is left."""
_COUNTED_ROWS = 20_000_000
"""Of a larger table only the range of its dates is read, which an index or a partition knows."""
_MOST_KEYS = 8
_MOST_PAIRS = 2
_MOST_JOINS = 12
_MOST_OVERLAPS = 6
_FIRST_KEYS = 1_000
_MEASURES = (
    f"{MONEY}|quantity|qty|unit|count|age|score|rating|rank|percent|pct|day|week|hour|minute"
)
_MATCHES = """
    SELECT SUM(a.n), SUM(CASE WHEN b.n IS NULL THEN a.n ELSE 0 END), COUNT(b.n), SUM(b.n),
        MAX(CASE WHEN b.n IS NOT NULL THEN a.n END), MAX(b.n),
        SUM(CASE WHEN a.k0 IS NULL THEN a.n ELSE 0 END)"""
_Fact = TypeVar("_Fact")


@dataclass(frozen=True, slots=True)
class _Counts:
    rows: int
    filled: dict[str, int]
    distinct: dict[str, int]


@dataclass(frozen=True, slots=True)
class _Match:
    """What the data says of a join."""

    share: float
    """Of the rows that have a key, those that find their counterpart."""
    text: str


_NO_MATCH = _Match(0, "no row matches")


def with_facts(
    gateway: Gateway, linker: SchemaLinker, tables: Sequence[ShownTable]
) -> tuple[ShownTable, ...]:
    """Add each table's facts, as far as the cell budget releases them."""
    profiler, cells = Profiler(gateway, linker), gateway.cells
    measured = {s.table: [c.column for c in s.columns] for s in filter(_is_measured, tables)}
    found = gateway.together(lambda table: profiler.of_table(table, measured[table]), measured)
    facts = {table.id: own for table, own in zip(measured, found, strict=True)}
    reserve = cells.left // 2
    return profiler.with_joins(
        [replace(s, facts=cells.notes(facts.get(s.table.id, ()), keep=reserve)) for s in tables]
    )


class Profiler:
    """Measures within one time budget. A fact that it could not measure is left unsaid."""

    def __init__(self, gateway: Gateway, linker: SchemaLinker, seconds: float = _SECONDS) -> None:
        self._gateway, self._linker = gateway, linker
        self._seconds, self._ends = seconds, time.monotonic() + seconds

    def of_table(self, table: Table, columns: Sequence[Column]) -> list[Note]:
        columns = [column for column in columns if not column.kind.is_bulky]
        facts = self._cached(table, tuple(columns), self._measured(table, columns))
        # Samples are stored values, which a budget of no cells leaves unread.
        for column in columns if self._gateway.cells.left else ():
            values = self._linker.stored_values(table, column.name)
            facts += self._cached(table, column, text_facts(Origin(table, column), values))
        return facts

    def of_join(self, near: Table, key: ForeignKey, far: Table) -> list[Note]:
        if (match := self._match(near, key, far)) is None:
            return []
        kind = "join" if match.share else "no_match"
        return [Note(kind, match.text, tables=(near.id, far.id), columns=key.columns)]

    def refutes(self, near: Table, key: ForeignKey, far: Table) -> bool:
        """Whether a key is only a guess, and no row bears it out."""
        match = self._match(near, key, far) if key.inferred else None
        return match is not None and not match.share

    def with_joins(
        self, tables: Sequence[ShownTable], *, declared: bool = True
    ) -> tuple[ShownTable, ...]:
        """Test the joins among tables, guesses first, and add those that their values suggest."""
        stored = {shown.table.id: shown for shown in filter(_is_measured, tables)}
        joins = {id: {join.key: join for join in shown.joins} for id, shown in stored.items()}

        def matched(id: str, key: ForeignKey) -> _Match | None:
            near, far = stored[id], stored[key.table]
            ends = ((near, key.columns), (far, key.references))
            if key.inferred and any(self._is_always_null(*end) for end in ends):
                return _NO_MATCH
            return self._match(near.table, key, far.table)

        waiting = [
            (id, join)
            for id, shown in stored.items()
            for join in shown.joins
            if join.key.table in stored and not join.measured and (declared or join.basis)
        ]
        guessed = [each for each in waiting if each[1].basis]
        tested = guessed + [each for each in waiting if not each[1].basis][:_MOST_JOINS]
        matches = self._gateway.together(lambda each: matched(each[0], each[1].key), tested)
        for (id, join), match in zip(tested, matches, strict=True):
            if match and join.basis and not match.share:
                del joins[id][join.key]
            elif match:
                joins[id][join.key] = replace(join, measured=match.text)
        unexplained = (
            (id, key)
            for id, key in self._overlapping(list(stored.values()))
            if not any(key.table == k.table or key.columns == k.columns for k in joins[id])
            and not any(id == k.table for k in joins[key.table])
        )
        for id, key in islice(unexplained, _MOST_OVERLAPS):
            if (match := matched(id, key)) and match.share >= CONTAINED:
                joins[id][key] = ShownJoin(key, "guessed from values", match.text)
        return tuple(
            replace(shown, joins=tuple(joins[shown.table.id].values()))
            if _is_measured(shown)
            else shown
            for shown in tables
        )

    def _is_always_null(self, shown: ShownTable, names: Sequence[str]) -> bool:
        """Tell from what has been read already, so that it holds when no time or bytes are left."""
        if any(fact.text == _ALWAYS_NULL and fact.columns[0] in names for fact in shown.facts):
            return True
        columns = [each.column for each in shown.columns if each.column.name in names]
        samples = self._linker.samples(shown.table, columns) if self._gateway.cells.left else {}
        return any(sample.is_all_null for sample in samples.values())

    def _overlapping(self, tables: Sequence[ShownTable]) -> list[tuple[str, ForeignKey]]:
        """Propose keys from the samples that were read for example values, so at no query."""
        if len(tables) < 2 or not self._gateway.cells.left:
            return []
        columns = {s.table: tuple(each.column for each in s.columns) for s in tables}
        samples = {table: self._linker.samples(table, each) for table, each in columns.items()}
        what = tuple((t.id, self._gateway.version(t.source), each) for t, each in columns.items())
        cache = self._gateway.runtime.cache
        if (found := cache.get(("overlaps", what))) is None:
            cache.put(("overlaps", what), found := list(_overlaps(samples)))
        return list(found)

    def _match(self, near: Table, key: ForeignKey, far: Table) -> _Match | None:
        rows = [table.row_estimate or math.inf for table in (near, far)]
        # Tables of two sources are fetched whole to be joined.
        if not key.references or (near.source != far.source and max(rows) > SAMPLE_ROWS):
            return None
        if not (_is_huge(near) or _is_huge(far)):
            measuring = self._matches(near, key, far)
        elif key.inferred and not self._gateway.is_metered(near):
            measuring = self._first_matches(near, key, far)
        else:
            return None
        what = (key, self._gateway.version(far.source))
        return next(iter(self._cached(near, what, measuring)), None)

    def _cached(self, table: Table, what: Hashable, measuring: Iterator[_Fact]) -> list[_Fact]:
        """`measuring` is read only if nothing is cached. What it gives before a failure is kept."""
        cache, key = self._gateway.runtime.cache, (table.id, self._gateway.version(table.source))
        # What timed out is not tried again, unless with another budget.
        done, unfinished = (("facts", key, what, seconds) for seconds in (None, self._seconds))
        if (facts := cache.get(done)) is None and (facts := cache.get(unfinished)) is None:
            if time.monotonic() >= self._ends:
                return []
            facts = []
            try:
                facts.extend(measuring)
            except UNREAD as error:
                done = unfinished if isinstance(error, QueryTimedOut) else done
            cache.put(done, facts)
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

    def _matches(self, near: Table, key: ForeignKey, far: Table) -> Iterator[_Match]:
        def tally(table: Table, names: Sequence[str], alias: str) -> exp.Subquery:
            keys = [named(name).as_(f"k{at}") for at, name in enumerate(names)]
            rows = exp.select(*keys, count().as_("n")).from_(probes.reference(table))
            return rows.group_by(*map(named, names)).subquery(alias)

        same = " AND ".join(f"a.k{at} = b.k{at}" for at in range(len(key.columns)))
        far_rows = exp.select(count()).from_(probes.reference(far)).subquery()
        query = sqlglot.parse_one(_MATCHES, into=exp.Select).select(far_rows)
        query = query.from_(tally(near, key.columns, "a"))
        query = query.join(tally(far, key.references, "b"), on=same, join_type="left")
        rows, lost, keys, reached, most_near, most_far, unset, every = (
            int(figure or 0) for figure in self._row(query, near)
        )
        # An empty table says nothing against a join.
        if rows and not keys and (every or unset == rows):
            yield _NO_MATCH
        elif keys:
            said = [f"{'many' if most_near > 1 else 'one'} to {'many' if most_far > 1 else 'one'}"]
            if most_near > 1:
                said.append(f"{(rows - lost) / keys:.1f} {near.name} rows per key")
            if most_far > 1:
                said.append(f"{reached / keys:.1f} {far.name} rows per key")
            for table, part, whole in ((near, lost, rows), (far, every - reached, every)):
                said += [f"{_share(part, whole)} of {table.name} unmatched"] * (part > 0)
            yield _Match((rows - lost) / (rows - unset), ", ".join(said))

    def _first_matches(self, near: Table, key: ForeignKey, far: Table) -> Iterator[_Match]:
        """Look up the first keys of a table that is too large to count, or that refers to one."""
        own = [named(name) for name in key.columns]
        first = exp.select(*(each.as_(f"k{at}") for at, each in enumerate(own)))
        first = first.from_(probes.reference(near)).where(*map(not_null, own)).limit(_FIRST_KEYS)
        theirs = [exp.column(name, "b", quoted=True) for name in key.references]
        same = exp.and_(*(each.eq(exp.column(f"k{at}", "a")) for at, each in enumerate(theirs)))
        query = exp.select(count(), exp.Count(this=theirs[0])).from_(first.subquery("a"))
        alias = exp.to_identifier("b", quoted=True)
        query = query.join(probes.reference(far), on=same, join_type="left", join_alias=alias)
        rows, found = self._row(query, near)
        if found:
            yield _Match(found / rows, "its first keys match" + " in part" * (found < rows))
        elif near.row_estimate and (far.row_estimate != 0 or not rows):
            yield _NO_MATCH


def _overlaps(
    samples: Mapping[Table, Mapping[Column, ColumnSample]],
) -> Iterator[tuple[str, ForeignKey]]:
    """Yield the keys that values suggest: to the smallest table first, from unique ones last."""
    columns = [(t, c, sample) for t, own in samples.items() for c, sample in own.items()]
    targets = [(t, c, KeySample(sample)) for t, c, sample in columns if sample.is_unique]
    targets.sort(key=lambda each: len(each[2].values))
    for near, column, sample in sorted(columns, key=lambda each: each[2].is_unique):
        may_be_measure = has_word(column.name, _MEASURES)
        for far, referred, keys in targets:
            # Copies of one table share their values, but are not joined by them.
            is_other = near.column_names != far.column_names
            if is_other and keys.is_referred_to(sample, may_be_measure=may_be_measure):
                yield near.id, ForeignKey((column.name,), far.id, (referred.name,), inferred=True)


def _is_measured(shown: ShownTable) -> bool:
    return shown.table.source != WORKBENCH and not shown.is_outline


def _of_nulls(table: Table, counts: _Counts) -> Iterator[Note]:
    for name, filled in counts.filled.items():
        if filled < counts.rows:
            share = f"NULL in {_share(counts.rows - filled, counts.rows)} of rows"
            yield Note("nulls", share if filled else _ALWAYS_NULL, "info", (table.id,), (name,))


def _share(part: int, whole: int) -> str:
    percent = round(100 * part / whole)
    return "under 1%" if percent < 1 else "over 99%" if percent > 99 else f"{percent}%"


def _is_huge(table: Table) -> bool:
    return (table.row_estimate or 0) > _COUNTED_ROWS
