"""Searches single dimensions and pairs for the segment that moved least like the rest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations, pairwise

import numpy as np

from leadline.drivers import statistics
from leadline.drivers.contributions import excess, ratios
from leadline.drivers.cubes import Cube, blocks
from leadline.drivers.dimensions import Dimension, Segment
from leadline.drivers.periods import DAY, Span
from leadline.drivers.reader import SAMPLED_ROWS, GroupReader
from leadline.drivers.statistics import Floats, Signal, Total
from leadline.drivers.timing import stretch

_SURPRISING = -math.log(0.01)
_MOST_DRIVERS, _MOST_TRIED = 4, 3
_MOST_DIMENSIONS = 40
_FEW_ROWS, _BLOCK_CELLS = 150_000, 4_000
"""Few rows are grouped by every dimension at once. More are grouped by several small blocks."""
_DRILLED, _FEW_VALUES = 2, 50
_UNMISTAKABLE = 30
_LEAST_OVERLAP = 0.1
_LEAST_SHARE_OF_CHANGE, _LEAST_SHARE_OF_LEVEL = 0.1, 0.005
_EARLIER_PERIODS, _LONGEST_HISTORY = 6, 560
_STEADY = 0.4
"""Days that vary less than this share of chance are not samples, but totals kept for each day."""
_APART, _LIKEWISE = 3, 2
"""In standard errors."""


@dataclass(frozen=True, slots=True)
class Suspect:
    segment: Segment
    signal: Signal
    totals: Floats
    deviate: float
    tests: float
    """How many segments were as likely to come up."""

    def surprise(self, variance: float = 1) -> float:
        return statistics.surprise(self.deviate / math.sqrt(variance), self.tests)


@dataclass(frozen=True, slots=True)
class Mover:
    """A segment that passed every test. Its totals leave out the rows of earlier ones."""

    segment: Segment
    totals: Floats
    began: date | None
    ended: date | None


class SegmentSearch:
    def __init__(self, reader: GroupReader, candidates: Sequence[Dimension], rows: float) -> None:
        self._reader = reader
        self._is_ratio = reader.values.denominator is not None
        sizes = reader.sample(candidates)
        is_whole, most = rows <= SAMPLED_ROWS, min(rows, SAMPLED_ROWS) / 2
        usable = [d for d, size in sizes.items() if is_whole < size <= min(d.most_values, most)]
        self.left_out = sorted(usable, key=sizes.__getitem__)[_MOST_DIMENSIONS:]
        sizes = {each: max(sizes[each], 2) for each in usable if each not in self.left_out}
        groups = [list(sizes)] if rows <= _FEW_ROWS or not sizes else blocks(sizes, _BLOCK_CELLS)
        self._sizes = sizes
        self._cubes = [reader.cube(group, None, ()) for group in groups]
        self.whole = self._cubes[0].whole()
        self.dimensions = [each for each in sizes if self._spans_both_periods(each)]
        self._found: list[Segment] = []
        self._restless: list[Segment] = []
        """Those that always move as much, which holds for their parts too."""
        self._parts: dict[Segment, list[Cube]] = {}

    def movers(self) -> Iterator[Mover]:
        """Yield the strongest, and then search again among the other rows."""
        while len(self._found) < _MOST_DRIVERS:
            suspects = self._suspects()[:_MOST_TRIED]
            tried = [s for s in suspects if s.surprise() > _SURPRISING]
            tried = tried or ([] if self._found else suspects[:1])
            tried = [each for suspect in tried for each in (*self._wider(suspect), suspect)]
            if not (mover := next(filter(None, map(self._confirmed, tried)), None)):
                return
            yield mover
            self._cubes, self._parts = self._without(mover.segment), {}
            self._found.append(mover.segment)

    def _spans_both_periods(self, dimension: Dimension) -> bool:
        """A column such as the month merely tells the periods apart."""
        rows = self._cut(self._cubes, [dimension])[:, :, Total.ROWS]
        return bool((rows / rows.sum(axis=0)).min(axis=1).sum() >= _LEAST_OVERLAP)

    def _suspects(self) -> list[Suspect]:
        whole = self._cubes[0].whole()
        singles = self._ranked(
            [s for d in self.dimensions for s in self._best(self._cubes, [d], whole)]
        )
        pairs = [
            suspect
            for pair in combinations(self.dimensions, 2)
            if any(cube.codes.keys() >= set(pair) for cube in self._cubes)
            for suspect in self._best(self._cubes, pair, whole)
        ]
        across = self._across_blocks(singles, whole) if len(self._cubes) > 1 else ()
        return self._ranked([*singles, *pairs, *across])

    def _across_blocks(self, singles: Sequence[Suspect], whole: Floats) -> Iterator[Suspect]:
        """Seek the pairs that lie in two blocks, but only inside the most suspect segments."""
        for single in (each for each in singles[:_DRILLED] if each.surprise() > 0):
            (near,) = single.segment.dimensions
            # If the cause is a pair, its other half is suspect too. Grouping by that as well
            # spares a query of each block when the pair's rows are taken out.
            halves = (
                each.segment.dimensions[0] for each in singles[:_DRILLED] if each is not single
            )
            also = [each for each in halves if each != near and self._sizes[each] <= _FEW_VALUES]
            inside = self._inside(single.segment, also)
            for other in (each for each in self.dimensions if each != near):
                yield from self._best(inside, [other], whole, single.segment)
            if single.surprise() > _UNMISTAKABLE:
                return

    def _ranked(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        ranked = sorted(suspects, key=lambda each: -each.surprise())
        best: dict[frozenset[object], Suspect] = {}
        for suspect in ranked:
            best.setdefault(frozenset(suspect.segment.values), suspect)
        return list(best.values())

    def _best(
        self,
        cubes: Sequence[Cube],
        dimensions: Sequence[Dimension],
        whole: Floats,
        inside: Segment | None = None,
    ) -> Iterator[Suspect]:
        """Yield the segment of one cut that strays most, for each signal, if it matters."""
        codes, totals = _holder(cubes, dimensions).cut(dimensions)
        outer, signals = inside.values if inside else (), self._reader.signals
        cuts = math.comb(len(self.dimensions), len(dimensions) + len(outer))
        for signal in signals if len(codes) else ():
            found = statistics.deviates(signal, totals, whole)
            # Of two that mirror each other, it is the one that changed which stands out.
            at = int(np.argmax(np.abs(found) * (1 + 1e-6 * self._own_change(signal, totals))))
            if found[at] and self._matters(signal, totals[at], whole):
                own = self._reader.labels.segment(dimensions, codes[at])
                segments = int(np.count_nonzero(found)) * (len(codes) if inside else 1)
                tests = 2 * cuts * len(signals) * segments
                yield Suspect(Segment(outer + own.values), signal, totals[at], found[at], tests)

    def _wider(self, pair: Suspect) -> Iterator[Suspect]:
        """Yield each half of a pair whose other rows moved likewise, if less plainly."""
        whole, signal = self._cubes[0].whole(), pair.signal
        for value in pair.segment.values if len(pair.segment.values) > 1 else ():
            half = Segment((value,))
            cube = _holder(self._cubes, half.dimensions)
            cells = self._reader.labels.cells_of(cube, half)
            assert cells is not None
            totals = cube.only(cells).whole()
            others, outside = totals - pair.totals, whole - totals
            found = float(statistics.deviates(signal, others, others + outside))
            own, theirs = (statistics.effect(signal, t, outside) for t in (pair.totals, others))
            if found * pair.deviate > 0 and abs(found) > _LIKEWISE and abs(theirs) > abs(own) / 2:
                deviate = float(statistics.deviates(signal, totals, whole))
                tests = 2 * len(self._reader.signals) * len(self.dimensions) * self._sizes[value[0]]
                yield Suspect(half, signal, totals, deviate, tests)

    def _own_change(self, signal: Signal, totals: Floats) -> Floats:
        days = [len(span) for span in self._reader.periods]
        per = days if signal is Signal.ROWS else np.maximum(totals[..., Total.ROWS], 1)
        level = totals[..., signal.value] / per
        return np.asarray(np.abs(np.diff(level)[:, 0]) / (np.abs(level).sum(axis=-1) + 1e-12))

    def _matters(self, signal: Signal, part: Floats, whole: Floats) -> bool:
        """With enough rows any trifle is significant, and a ratio ignores a shift among equals."""
        if self._is_ratio:
            before, after = (each or 0 for each in ratios(self.whole))
            if signal is not Signal.RATE and statistics.level_deviate(part, whole) < _APART:
                return False
        else:
            before, after = self.whole[:, Total.NUMERATOR]
            before *= len(self._reader.periods[1]) / len(self._reader.periods[0])
        least = max(
            _LEAST_SHARE_OF_CHANGE * abs(after - before), _LEAST_SHARE_OF_LEVEL * abs(before)
        )
        return bool(abs(excess(part, whole, is_ratio=self._is_ratio)) > least)

    def _confirmed(self, suspect: Suspect) -> Mover | None:
        """Hold a suspect against how days, earlier periods and other segments usually vary."""
        if any(set(each.values) <= set(suspect.segment.values) for each in self._restless):
            return None
        periods, signal, earlier = self._reader.periods, suspect.signal, self._earlier()
        daily = self._reader.daily([*earlier, *periods], suspect.segment, self._found)
        days = sorted(day for day in daily if any(day in span for span in periods))
        totals = np.array([daily[day] for day in days])
        gaps, variances = statistics.daily_gaps(signal, totals[:, 1], totals.sum(axis=1))
        variance = statistics.dispersion(gaps, variances)
        is_steady = signal is not Signal.ROWS and not np.isnan(gaps).any()
        variance = max(variance, min(1, max(variance / _STEADY, 0.05)) if is_steady else 1)
        if suspect.surprise(variance) <= _SURPRISING:
            return None
        variance *= max(
            statistics.spread(_past_deviates(signal, daily, earlier) / math.sqrt(variance), 3),
            statistics.spread(self._other_deviates(suspect) / math.sqrt(variance), 8),
        )
        if suspect.surprise(variance) <= _SURPRISING:
            self._restless.append(suspect.segment)
            return None
        return Mover(suspect.segment, suspect.totals, *stretch(days, gaps, periods[1]))

    def _earlier(self) -> list[Span]:
        first = min(self._reader.periods, key=lambda span: span.start)
        count = min(_EARLIER_PERIODS, _LONGEST_HISTORY // len(first))
        starts = [first.start - DAY * len(first) * n for n in range(count, -1, -1)]
        return [Span(*each) for each in pairwise(starts)]

    def _other_deviates(self, suspect: Suspect) -> Floats:
        rest = self._without(suspect.segment)
        cuts = (self._cut(rest, [each]) for each in self.dimensions)
        whole = rest[0].whole()
        return np.concatenate([statistics.deviates(suspect.signal, cut, whole) for cut in cuts])

    def _inside(self, segment: Segment, also: Sequence[Dimension] = ()) -> list[Cube]:
        """Give a segment's part of each cube, from cells that are at hand where that can be."""
        if segment not in self._parts:
            self._parts[segment] = [self._part(at, segment, also) for at in range(len(self._cubes))]
        return self._parts[segment]

    def _part(self, block: int, segment: Segment, also: Sequence[Dimension]) -> Cube:
        wanted = set(segment.values)
        wider = [(set(s.values), cubes[block]) for s, cubes in self._parts.items()]
        for fixed, cube in [(set(), self._cubes[block]), *wider]:
            cells = self._reader.labels.cells_of(cube, Segment(tuple(wanted - fixed)))
            if fixed < wanted and cells is not None:
                return cube.only(cells)
        dimensions = list(dict.fromkeys([*self._cubes[block].codes, *also]))
        return self._reader.cube(dimensions, segment, self._found)

    def _without(self, segment: Segment) -> list[Cube]:
        parts = zip(self._cubes, self._inside(segment), strict=True)
        return [cube.minus(part) for cube, part in parts]

    def _cut(self, cubes: Sequence[Cube], dimensions: Sequence[Dimension]) -> Floats:
        return _holder(cubes, dimensions).cut(dimensions)[1]


def _holder(cubes: Sequence[Cube], dimensions: Sequence[Dimension]) -> Cube:
    return next(cube for cube in cubes if cube.codes.keys() >= set(dimensions))


def _past_deviates(signal: Signal, daily: dict[date, Floats], spans: Sequence[Span]) -> Floats:
    nothing = np.zeros((2, len(Total)))
    totals = [sum((daily.get(day, nothing) for day in span.days()), nothing) for span in spans]
    pairs = (np.array(pair) for pair in pairwise(totals))
    return np.array([statistics.deviates(signal, each[:, 1], each.sum(axis=1)) for each in pairs])
