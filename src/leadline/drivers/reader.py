"""The grouped queries of one investigation. All run on the source's engine, behind the guard."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sqlglot import exp

from leadline.checks.building import count, named
from leadline.core.errors import BadInput
from leadline.core.values import values_of
from leadline.drivers.cubes import Codes, Cube, Labels
from leadline.drivers.days import TimeColumn
from leadline.drivers.dimensions import STEP, Dimension, Segment
from leadline.drivers.measures import ONE, RowValues, row_values
from leadline.drivers.periods import Periods, Span
from leadline.drivers.statistics import Floats, Signal, Total
from leadline.drivers.subject import Subject
from leadline.gateway.gateway import Gateway

SAMPLED_ROWS = 20_000
_MOST_CELLS = 1_000_000


@dataclass
class GroupReader:
    gateway: Gateway
    subject: Subject
    time: TimeColumn
    periods: Periods
    labels: Labels = field(default_factory=Labels, init=False)
    _scales: dict[Signal, float] = field(default_factory=dict, init=False)
    """The usual size of what each signal scores. Set by `sample`."""

    @property
    def values(self) -> RowValues:
        return row_values(self.subject.measure, self._period())

    @property
    def signals(self) -> list[Signal]:
        return [Signal.ROWS, *self._scales]

    def sample(self, dimensions: Sequence[Dimension]) -> dict[Dimension, int]:
        """Count each dimension's values in some rows, and learn the usual size of the measure."""
        rows = self._rows([each.value for each in dimensions], dimensions, self.periods)
        table = self._fetch(rows.limit(SAMPLED_ROWS), "Sampled the dimensions")
        numerator, denominator = (_floats(each) for each in table.columns[-2:])
        both = (numerator != 0) & (denominator != 0)
        if np.ptp(numerator) or np.ptp(denominator) or self.values.numerator != ONE:
            rates = np.abs(numerator[both] / denominator[both])
            self._scales[Signal.RATE] = float(np.median(rates)) if both.any() else 1.0
        if np.ptp(denominator):
            self._scales[Signal.WEIGHT] = float(np.median(np.abs(denominator[denominator != 0])))
        sizes = (len(column.unique()) for column in table.columns)
        return dict(zip(dimensions, sizes, strict=False))

    def cube(
        self, block: Sequence[Dimension], inside: Segment | None, outside: Sequence[Segment]
    ) -> Cube:
        segments = [*filter(None, [inside]), *outside]
        read = [*block, *(each for segment in segments for each in segment.dimensions)]
        rows = self._rows([self._period(), *(each.value for each in block)], read, self.periods)
        tests = [*([inside.test()] if inside else []), *_beyond(outside)]
        summary = f"Grouped by {', '.join(each.title for each in block) or 'period'}"
        (period, *keys), totals = self._grouped(
            rows, tests, summary + " in a segment" * bool(inside)
        )
        codes = {each: self._codes(each, key) for each, key in zip(block, keys, strict=True)}
        return Cube(codes, _floats(period).astype(np.int64), totals)

    def daily(
        self, spans: Sequence[Span], segment: Segment | None = None, outside: Sequence[Segment] = ()
    ) -> dict[date, Floats]:
        """Give each day's totals: those of the other rows, and then those of the segment."""
        segments = [*filter(None, [segment]), *outside]
        keys = [self.time.day, *([_flag(segment.test())] if segment else [])]
        rows = self._rows(keys, [d for each in segments for d in each.dimensions], spans)
        summary = "Followed a segment day by day" if segment else "Added up each day"
        (days, *flags), totals = self._grouped(rows, _beyond(outside), summary)
        sides = flags[0].to_pylist() if flags else [0] * len(days)
        found: dict[date, Floats] = {}
        for value, side, each in zip(days.to_pylist(), sides, totals, strict=True):
            if day := self.time.read(value):
                found.setdefault(day, np.zeros((2, len(Total))))[int(side)] += each
        return found

    def has_rows(self, start: date, end: date) -> bool:
        rows = self.subject.source().select("1").where(self.time.within(start, end)).limit(1)
        return bool(self._fetch(rows, "Looked for where the data ends").num_rows)

    def by_segment(self, segments: Sequence[Segment], rest: str) -> str:
        """Write the query by which a person can check the figures."""
        label: exp.Expr = exp.convert(rest)
        if segments:
            ifs = [exp.If(this=each.test(), true=exp.convert(str(each))) for each in segments]
            label = exp.Case(ifs=ifs, default=label)
        rows = self._from([d for each in segments for d in each.dimensions], self.periods)
        rows = rows.select(label.as_("segment"), self._period_name())
        rows = rows.select(self.subject.measure.as_("measure")).group_by("1", "2")
        return rows.order_by("1", "2").sql(self.subject.dialect)

    def by_period(self) -> str:
        rows = self._from([], self.periods)
        rows = rows.select(self._period_name(), self.subject.measure.as_("measure"))
        return rows.group_by("1").sql(self.subject.dialect)

    def _period_name(self) -> exp.Expr:
        before, after = (exp.convert(str(span)) for span in self.periods)
        return exp.case().when(self._within(self.periods[1:]), after).else_(before).as_("period")

    def _period(self) -> exp.Expr:
        return _flag(self._within(self.periods[1:]))

    def _within(self, spans: Sequence[Span]) -> exp.Expr:
        """Spans that touch become one range, which an engine can use to skip partitions."""
        ranges: list[tuple[date, date]] = []
        for span in sorted(spans, key=lambda each: each.start):
            touches = ranges and ranges[-1][1] == span.start
            ranges.append((ranges.pop()[0] if touches else span.start, span.end))
        return exp.or_(*(self.time.within(*each) for each in ranges))

    def _from(self, dimensions: Sequence[Dimension], spans: Sequence[Span]) -> exp.Select:
        rows = self.subject.rows().where(self._within(spans))
        for join in {id(each.join): each.join for each in dimensions if each.join}.values():
            rows.append("joins", join.copy())
        return rows

    def _rows(
        self, keys: Sequence[exp.Expr], dimensions: Sequence[Dimension], spans: Sequence[Span]
    ) -> exp.Select:
        values = self.values
        return self._from(dimensions, spans).select(
            *(key.as_(f"k{at}", quoted=True) for at, key in enumerate(keys)),
            values.numerator.as_("n", quoted=True),
            (values.denominator or ONE).as_("d", quoted=True),
        )

    def _grouped(
        self, rows: exp.Select, tests: Sequence[exp.Expr], summary: str
    ) -> tuple[list[pa.ChunkedArray], Floats]:
        keys = [named(each.alias) for each in rows.expressions[:-2]]
        sums = self._sums()
        query = exp.select(*keys, *(each.as_(f"s{at}") for at, each in sums.items()))
        if tests and self.values.counts_distinct:  # A thing is shared among all of its rows.
            rows = rows.select(_flag(exp.and_(*tests)).as_("kept", quoted=True))
            query = query.where(named("kept").eq(1))
        elif tests:
            rows = rows.where(*tests)
        query = query.from_(rows.subquery("measured")).group_by(*keys).limit(_MOST_CELLS + 1)
        table = self._fetch(query, summary)
        if table.num_rows > _MOST_CELLS:
            raise BadInput("The dimensions have too many values.", remedy="Name some with --by.")
        totals = np.zeros((table.num_rows, len(Total)))
        for total, column in zip(sums, table.columns[len(keys) :], strict=True):
            totals[:, total] = _floats(column)
        if Total.DENOMINATOR not in sums:
            totals[:, Total.DENOMINATOR] = totals[:, Total.ROWS]
        return table.columns[: len(keys)], totals

    def _sums(self) -> dict[int, exp.Expr]:
        """A score is bounded, so that a few huge rows cannot pass for a pattern."""
        n, d = named("n"), named("d")
        is_ratio = self.values.denominator is not None
        sums: dict[int, exp.Expr] = {Total.ROWS: count(), Total.NUMERATOR: exp.Sum(this=n.copy())}
        if is_ratio:
            sums[Total.DENOMINATOR] = exp.Sum(this=d.copy())
        for signal, scale in self._scales.items():
            value = n if signal is Signal.RATE else d
            size: exp.Expr = exp.cast(exp.convert(float(f"{scale:.3g}")), "DOUBLE")
            is_relative = is_ratio and signal is Signal.RATE
            size = exp.Abs(this=value.copy()) + (
                exp.Abs(this=d.copy()) * size if is_relative else size
            )
            score = value / (
                exp.Nullif(this=size, expression=exp.convert(0)) if is_relative else size
            )
            sums[signal.value] = exp.Sum(this=score.copy())
            sums[signal.value + 1] = exp.Sum(this=score * score)
        return sums

    def _codes(self, dimension: Dimension, column: pa.ChunkedArray) -> Codes:
        plain = column.combine_chunks()
        if pa.types.is_dictionary(plain.type):
            plain = plain.dictionary_decode()
        if pa.types.is_null(plain.type):
            plain = plain.cast(pa.string())
        coded = plain.dictionary_encode(null_encoding="encode")
        values = values_of(coded.dictionary, pa.field("", plain.type))
        places: NDArray[np.int32] = coded.indices.to_numpy()
        return self.labels.encode(dimension, values)[places]

    def _fetch(self, query: exp.Select, summary: str) -> pa.Table:
        dialect = self.subject.dialect
        with self.gateway.scan(query.sql(dialect), dialect, kind=STEP, summary=summary) as batches:
            tables = [pa.Table.from_batches([each]) for each in batches]
        return pa.concat_tables(tables, promote_options="permissive")


def _flag(test: exp.Expr) -> exp.Expr:
    return exp.case().when(test, ONE).else_("0")


def _beyond(segments: Sequence[Segment]) -> list[exp.Expr]:
    """NOT would also drop the rows in which a dimension is NULL."""
    return [_flag(each.test()).eq(0) for each in segments]


def _floats(column: pa.ChunkedArray) -> Floats:
    found = np.asarray(column.cast(pa.float64(), safe=False).fill_null(0).to_numpy())
    if not np.isfinite(found).all():
        raise BadInput("The measure is NaN or infinite.", remedy="Leave such rows out by --where.")
    return found
