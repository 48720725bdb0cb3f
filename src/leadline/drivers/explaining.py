"""Explains a change from start to end, and makes the result a step of the question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from leadline.core.actions import RunSql
from leadline.core.drivers import Driver
from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.values import jsonable
from leadline.core.wording import listed
from leadline.dialects import dialect_named
from leadline.drivers import wording
from leadline.drivers.checking import corrected, findings_of
from leadline.drivers.contributions import Contribution, of_ratio, of_sum, ratios
from leadline.drivers.days import time_column
from leadline.drivers.dimensions import STEP, dimensions_of
from leadline.drivers.periods import Periods, comparable, read_periods
from leadline.drivers.reader import GroupReader
from leadline.drivers.search import Mover, SegmentSearch
from leadline.drivers.statistics import Floats, Total
from leadline.drivers.subject import Subject, WhyQuery, subject_of
from leadline.drivers.timing import noise_of, step_between, stretch
from leadline.gateway.gateway import Gateway

_FIGURES = ("before", "after", "change", "volume", "mix", "rate")
_ORDINARY = 2.5
"""In standard errors of the difference between the periods' days."""
_LEAST_DAYS = 8
_MOST_CORRECTIONS = 4


@dataclass(frozen=True, slots=True)
class Explanation:
    sentence: str
    rows: Rows
    """A row for each driver, and one for everything else. Their changes add up to the whole."""


def finding(sentence: str) -> Note:
    """Give an explanation's sentence to a model, which must pay for it."""
    gist = "The policy withholds what was found."
    return Note("drivers", sentence, holds_values=True, gist=gist)


def explain(gateway: Gateway, query: WhyQuery) -> Explanation:
    """Raises LeadlineError for what cannot be computed, or may not be."""
    asked = read_periods(query.period, query.against, date.today())
    subject = subject_of(gateway, query)
    reader, daily = _tested(gateway, subject, asked)
    subject = reader.subject
    counts = {day: totals[Total.ROWS] for day, totals in daily.items()}
    dimensions = dimensions_of(gateway, subject, query.by)
    search = SegmentSearch(reader, dimensions, sum(counts.values()))
    movers = list(search.movers())
    rest = "everything else" if movers else "everything"
    checked = _step(gateway, reader.by_segment([m.segment for m in movers], rest), subject)
    periods, is_ratio = reader.periods, reader.values.denominator is not None
    (whole,) = _shares([], search.whole, is_ratio)
    shares = _shares(movers, search.whole, is_ratio)
    if movers:
        found = " ".join(wording.movers_text(movers, shares, is_ratio=is_ratio))
    else:
        found = _no_cause(daily, periods, len(search.dimensions), is_ratio)
    grows = not (is_ratio or reader.values.counts_distinct)
    notes = [
        *subject.notes,
        *wording.period_notes(asked, periods, counts, whole if grows else None),
    ]
    if search.left_out:
        text = f"Not searched, unless --by names them: {listed(d.title for d in search.left_out)}."
        notes.append(Note("unsearched", text))
    table = _table([*(str(each.segment) for each in movers), rest], shares)
    rows = gateway.add_step(table.to_batches(), checked.code, notes=notes, inputs=[checked])
    searched = listed(each.title for each in search.dimensions) or "nothing"
    rows = replace(
        rows,
        reading=f"the change in {query.measure}, after a search by {searched}. It shows where "
        "the figure moved, which need not be what made it move",
        drivers=tuple(map(_driver, movers, shares)),
    )
    sentence = f"{wording.headline(query.measure, periods, whole)} {found}"
    return Explanation(sentence, gateway.workspace.update(rows))


def _tested(
    gateway: Gateway, subject: Subject, asked: Periods
) -> tuple[GroupReader, dict[date, Floats]]:
    """Open the subject once the checks prove nothing against it. Their doubts become its notes."""
    for _ in range(_MOST_CORRECTIONS + 1):
        reader, daily = _opened(gateway, subject, asked)
        totals = _step(gateway, reader.by_period(), subject)
        findings = findings_of(gateway, totals)
        if not (errors := [note for note in findings if note.weight == "error"]):
            notes = (*subject.notes, *(note.inherited() for note in findings))
            return replace(reader, subject=replace(subject, notes=notes)), daily
        subject = corrected(subject, totals.code, errors[0])
    raise BadInput("The measure has too many faults.", remedy="See them with `leadline sql`.")


def _opened(
    gateway: Gateway, subject: Subject, asked: Periods
) -> tuple[GroupReader, dict[date, Floats]]:
    """Give a reader of the days that can be compared, and the totals of each."""
    dialect = dialect_named(subject.dialect)
    fetch = partial(_measure, gateway, subject.dialect)
    time = time_column(subject.time, subject.source(), dialect, fetch)
    reader = GroupReader(gateway, subject, time, asked)
    daily = {day: totals[0] for day, totals in reader.daily(asked).items()}
    for span in asked:
        held = [totals for day, totals in daily.items() if day in span]
        if not held or ratios(np.sum([held], axis=1)) == [None]:
            raise BadInput(
                f"{subject.table.name} has nothing to measure in {span}.",
                remedy="Check the periods, the time column and any filter.",
            )
    counts = {day: totals[Total.ROWS] for day, totals in daily.items()}
    periods = comparable(asked, counts, reader.has_rows)
    kept = {day: daily[day] for day in sorted(daily) if any(day in span for span in periods)}
    return replace(reader, periods=periods), kept


def _measure(gateway: Gateway, dialect: str, query: exp.Select) -> list[tuple[Any, ...]]:
    return gateway.measure(query.sql(dialect), dialect, kind=STEP, summary="Read the time column")


def _step(gateway: Gateway, sql: str, subject: Subject) -> Rows:
    """Run the query behind the figures as any other, so that its source vets and annotates it."""
    rows = gateway.perform(RunSql(sql, subject.dialect))
    if isinstance(rows, Failure):
        raise rows.error
    assert isinstance(rows, Rows)
    if len(rows.units) > 1 or rows.code != gateway.check(sql, subject.dialect).display_sql:
        raise BadInput(
            f"The rows of {subject.table.name} cannot be added up as they are.",
            remedy="If they are in several currencies, keep one with --where, or convert them.",
        )
    # Reading it back would quote the segments, which are stored values.
    return gateway.workspace.update(replace(rows, reading="the measure by segment and period"))


def _shares(movers: Sequence[Mover], whole: Floats, is_ratio: bool) -> list[Contribution]:
    shares, rest = [], whole
    for part in (each.totals for each in movers):
        shares.append(of_ratio(part, rest) if is_ratio else of_sum(part, whole))
        rest = rest - part
    return [*shares, of_ratio(rest, rest) if is_ratio else of_sum(rest, whole)]


def _no_cause(daily: dict[date, Floats], periods: Periods, dimensions: int, is_ratio: bool) -> str:
    totals = np.array(list(daily.values()))
    levels = ratios(totals) if is_ratio else totals[:, Total.NUMERATOR].tolist()
    known = {day: level for day, level in zip(daily, levels, strict=True) if level is not None}
    days, values = list(known), np.array(list(known.values()))
    step = step_between(values, [day in periods[1] for day in days])
    timing = wording.when(*stretch(days, values, periods[1]))
    is_ordinary = len(days) >= _LEAST_DAYS and step <= _ORDINARY * noise_of(values)
    return wording.no_cause(dimensions, is_ordinary=is_ordinary, timing=timing)


def _tidy(value: float) -> float:
    """Drop the noise that adding floats leaves in the last digits."""
    return float(f"{round(value, 13):.13g}") + 0.0


def _table(labels: Sequence[str], shares: Sequence[Contribution]) -> pa.Table:
    columns = {"segment": pa.array(labels)}
    for name in _FIGURES:
        values = (getattr(share, name) for share in shares)
        columns[name] = pa.array([v if v is None else _tidy(v) for v in values], pa.float64())
    return pa.table(columns)


def _driver(mover: Mover, share: Contribution) -> Driver:
    return Driver(
        {dimension.title: jsonable(value) for dimension, value in mover.segment.values},
        change=_tidy(share.change),
        volume=_tidy(share.volume),
        mix=_tidy(share.mix),
        rate=_tidy(share.rate),
        began=mover.began.isoformat() if mover.began else None,
        ended=mover.ended.isoformat() if mover.ended else None,
    )
