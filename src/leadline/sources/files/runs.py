"""Shortens a large file to the rows that show its layout, so that one set of rules reads any size.

Its first and last rows are kept, and so is every row that may be a total, a heading or the start
of something new. Between them lie runs of like rows. The first row of a run stands for the rest,
which go wherever it goes.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leadline.sources.files import limits
from leadline.sources.files.cells import RULE, Cell, Kind, Row, filled_rows, squared
from leadline.sources.files.extract import Extract, extract_tables
from leadline.sources.files.headers import figure_columns
from leadline.sources.files.options import ReadOptions
from leadline.sources.files.outlines import LEVEL, MARKS
from leadline.sources.files.parallel import mapped
from leadline.sources.files.reading import Reading
from leadline.sources.files.spool import Batch, Numbers, Spool
from leadline.sources.files.totals import BULK_MENTION, BULK_WORD
from leadline.sources.files.vectors import BulkConverter, end_bytes, matches

Mask = NDArray[np.bool_]

_HEAD_CELLS = 20_000
_FEWEST_HEAD_ROWS = 100
_TAIL_ROWS = 40
_ROWS_PER_BATCH = 100
"""Shared among a batch's runs, as the rows that each shows before the one that stands for it."""
_ROWS_AFTER_A_GAP = 3
_LABEL_COLUMNS = 4
_USUAL = 5
_MOST_SEARCHES = 24
_MOST_FOUND = 20_000

# A row's shape is one integer: these flags, and then fields that start at the bits below.
_LONE, _MENTION, _MARKED, _RULED, _HEADER, _SURPLUS, _UNLABELLED = (1 << n for n in range(7))
_FLAGS = 0b1111111
_SIZE, _INDENT, _LEAD, _TABLES = 7, 19, 27, 40


@dataclass(frozen=True, slots=True)
class _Head:
    """What the first rows teach about the others."""

    size: int
    tables: Sequence[Extract]
    labels: Sequence[int]
    headers: Sequence[Row]
    spaced_out: bool
    usual: frozenset[int] = frozenset()
    """Shapes that stayed records, untouched: a first cell that is often empty means nothing."""


class LargeFile:
    def __init__(self, spool: Spool, label: str) -> None:
        self._spool = spool
        self._label = label
        self._searches = 0
        self._bounds: list[Numbers] = []
        self.sums = cache(self._sum_runs)

    def rows(self, options: ReadOptions) -> list[Row]:
        """Return the rows that show the layout, each with the run that it stands for."""
        head = self._read_head(options)
        last_groups = [self._start_of_last_group(position) for position in head.labels]
        rows: list[Row] = []
        previous = 0
        shaped = mapped(lambda batch: (batch, _shapes(batch, _filled(batch), head)), self._spool)
        for at, (batch, shapes) in enumerate(shaped):
            gaps = np.diff(batch.numbers, prepend=previous) > 1
            shown = _shown(batch, shapes, head, gaps, last_groups)
            shown[: head.size if at == 0 else 0] = True
            if at >= len(self._spool) - 2:
                shown[-_TAIL_ROWS:] = True
            rows += self._with_runs(at, batch, np.flatnonzero(shown), gaps)
            limits.check_layout(self._label, len(rows) * self._spool.width)
            previous = batch.numbers[-1]
        return squared(rows, self._label, self._spool.width)

    def search(self, cells: Mapping[int, Cell]) -> list[Row]:
        """Return the rows that have these cells. Only so many searches are worth their time."""
        self._searches += 1
        found: list[Row] = []
        for batch in self._spool if self._searches <= _MOST_SEARCHES else ():
            for position, cell in cells.items():
                batch = batch.take(np.flatnonzero(_equal(batch, position, cell)))
            if len(found) + len(batch) > _MOST_FOUND:
                return []
            found += batch.rows()
        return squared(found, self._label, self._spool.width)

    def _read_head(self, options: ReadOptions) -> _Head:
        given = options.get("header").rpartition("-")[2]
        size = max(_FEWEST_HEAD_ROWS, _HEAD_CELLS // self._spool.width)
        size += int(given) if given.isdigit() else 0
        batch = Batch(self._spool[0].table.slice(0, size))
        gaps = np.diff(batch.numbers, prepend=0) > 1
        written = {row.number: row for row in squared(batch.rows(), self._label, self._spool.width)}
        rows = [
            replace(row, cells=list(row.cells), after_gap=bool(gap))
            for row, gap in zip(written.values(), gaps, strict=True)
        ]
        rows = filled_rows(rows)
        tables = extract_tables(rows, options) if rows else []
        figures = figure_columns(rows[len(rows) // 2 :])
        worded = [position for position in range(self._spool.width) if position not in figures]
        head = _Head(
            size,
            tables,
            labels=sorted({0, *worded[:_LABEL_COLUMNS]}),
            headers=[written[n] for t in tables for n in t.header_rows if written[n].size > 1],
            spaced_out=gaps.mean() > 0.8,
        )
        untouched = [
            row.number
            for table in tables
            if table.headings and table.headings[-1].description != LEVEL
            for row in table.rows
            if row.cells[: len(table.columns)] == written[row.number].narrowed(table.columns).cells
        ]
        shapes = _shapes(batch, _filled(batch), head)
        is_record = np.isin(batch.numbers, untouched)
        # What lies above the records, such as a title, says nothing about them.
        touched = set(shapes[~is_record & (batch.numbers > min(untouched, default=0))].tolist())
        counts = Counter(shapes[is_record].tolist())
        usual = {shape for shape, count in counts.items() if count >= _USUAL} - touched
        return replace(head, usual=frozenset(usual))

    def _start_of_last_group(self, position: int) -> int:
        """Return the number of the last row whose label is not that of the file's last row."""
        label = self._spool[-1].column(position)[-1].as_py()
        for at in reversed(range(len(self._spool))):
            batch = self._spool[at]
            if len(others := batch.numbers[~_equal(batch, position, label)]):
                return int(others[-1])
        return 0

    def _with_runs(self, at: int, batch: Batch, places: Numbers, gaps: Mask) -> Iterator[Row]:
        self._bounds.append(places)
        stops = np.append(places[1:], len(batch))
        facts = gaps[places].tolist(), (stops - places).tolist(), batch.numbers[stops - 1].tolist()
        for nth, (row, gap, count, last) in enumerate(
            zip(batch.take(places).rows(), *facts, strict=True)
        ):
            row.after_gap = gap
            row.run = _Run(self, at, nth, count, last) if count > 1 else None
            yield row

    def _sum_runs(self, at: int, position: int, mark: str) -> NDArray[np.float64]:
        spelt = _converter(mark).convert(self._spool[at].column(position))
        return np.add.reduceat(np.asarray(spelt.cast(pa.float64()).fill_null(0)), self._bounds[at])


@dataclass(frozen=True, slots=True)
class _Run:
    file: LargeFile
    batch: int
    nth: int
    count: int
    last: int

    def total(self, position: int, mark: str) -> Decimal:
        return Decimal(f"{self.file.sums(self.batch, position, mark)[self.nth]:.15g}")

    def search(self, cells: Mapping[int, Cell]) -> list[Row]:
        return self.file.search(cells)


def without_empty_rows(batch: Batch) -> Batch:
    return batch.take(np.flatnonzero(_filled(batch).any(axis=0)))


@cache
def _converter(mark: str) -> BulkConverter:
    return BulkConverter(Reading(Kind.NUMBER, "DOUBLE", mark))


def _filled(batch: Batch) -> Mask:
    """Return a line for each column, which says of each row whether its cell holds anything."""
    lengths = (pc.binary_length(batch.column(at)) for at in range(max(batch.width, 1)))
    return np.array([np.asarray(length) > 0 for length in lengths])


def _equal(batch: Batch, position: int, cell: Cell) -> Mask:
    return np.asarray(pc.equal(batch.column(position), cell))


def _shown(
    batch: Batch, shapes: Numbers, head: _Head, gaps: Mask, last_groups: Sequence[int]
) -> Mask:
    filled = _filled(batch)
    usual = np.isin(shapes, list(head.usual))
    special = (shapes & _FLAGS > 0) & ~usual | np.isin(batch.numbers, last_groups)
    # The row above a lone cell may be the start of its text.
    special[:-1] |= ((shapes & _LONE > 0) & ~usual & ~filled[0])[1:]
    special[filled.argmax(axis=1)] = True  # No column may seem empty that is not.
    # Usual rows of one table are alike.
    shapes = np.where(usual, shapes >> _TABLES << _TABLES, shapes)
    gaps = gaps & (not head.spaced_out)
    starts = special | gaps | (np.diff(shapes, prepend=-1) != 0)
    starts[1:] |= special[:-1]
    places = np.arange(len(batch))
    start = np.maximum.accumulate(np.where(starts, places, 0))
    leading = np.maximum(_ROWS_PER_BATCH // starts.sum(), gaps[start] * _ROWS_AFTER_A_GAP)
    return np.asarray(places - start <= leading)


def _shapes(batch: Batch, filled: Mask, head: _Head) -> Numbers:
    sizes, leads = filled.sum(axis=0), filled.argmax(axis=0)
    first, last = end_bytes(batch.column(0))
    mention = np.zeros(len(batch), bool)
    for position in head.labels:
        mention |= matches(batch.column(position), BULK_MENTION, BULK_WORD)
    ruled = np.ones(len(batch), bool)
    for position in range(batch.width):
        if ruled.any():
            ruled &= np.isin(end_bytes(batch.column(position))[1], [0, *RULE.encode()])
    worded = [position for position in head.labels if 0 < position < batch.width] or [0]
    named = max((row.filled[-1] + 1 for row in head.headers), default=batch.width)
    marked = np.isin(first, [mark.encode()[0] for mark in MARKS])
    if (last == ord(".")).any():
        marked |= np.asarray(pc.match_substring_regex(batch.column(0), r"\. ?\. ?\. ?\.$"))
    shapes: Numbers = (
        (sizes == 1) * _LONE
        | mention * (_MENTION | sizes << _SIZE)
        | ~filled[worded].any(axis=0) * _UNLABELLED
        | marked * _MARKED
        | ruled * _RULED
        | filled[named:].any(axis=0) * _SURPLUS
        | np.minimum(batch.indents, 255) << _INDENT
        | leads << _LEAD
    )
    for header in head.headers:
        ends = (_equal(batch, at, header.cells[at]) for at in (header.filled[0], header.filled[-1]))
        shapes |= np.logical_and(*ends) * _HEADER
    beside = sorted({(table.columns[0], table.columns[-1]) for table in head.tables})
    for bit, (left, right) in enumerate(beside[:20], start=_TABLES):
        shapes |= filled[left : right + 1].any(axis=0) << bit
    return shapes
