"""The two periods, cut to the days for which both have data."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from leadline.core.errors import BadInput
from leadline.core.periods import read_period

DAY = timedelta(1)
_BUSY_DAY = 10
"""With fewer rows than this on a usual day, one without any is no sign of a gap."""


@dataclass(frozen=True, slots=True)
class Span:
    """The days from `start` up to, but without, `end`."""

    start: date
    end: date

    def __len__(self) -> int:
        return max((self.end - self.start).days, 0)

    def __contains__(self, day: date) -> bool:
        return self.start <= day < self.end

    def __str__(self) -> str:
        first, last = self.start, self.end - DAY
        if first.day == self.end.day == 1:
            months = f"{first:%B}" + f" {first.year}" * (first.year != last.year)
            return f"{last:%B %Y}" if len(self) <= 31 else f"{months} to {last:%B %Y}"
        if first == last:
            return spelt(last)
        is_same_month = first.replace(day=1) == last.replace(day=1)
        return f"{first.day if is_same_month else spelt(first)} to {spelt(last)}"

    def days(self) -> list[date]:
        return [self.start + DAY * n for n in range(len(self))]

    def previous(self) -> "Span":
        """As many whole months before it, or else as many days."""
        if not self.start.day == self.end.day == 1:
            return Span(self.start - DAY * len(self), self.start)
        first, end = (day.year * 12 + day.month - 1 for day in (self.start, self.end))
        year, month = divmod(2 * first - end, 12)
        return Span(date(year, month + 1, 1), self.start)


Periods = tuple[Span, Span]
"""The one compared against, and then the one in question."""


def spelt(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def read_periods(period: str, against: str, today: date) -> Periods:
    after = _span(period, today)
    before = _span(against, today) if against.strip() else after.previous()
    if max(before.start, after.start) < min(before.end, after.end):
        raise BadInput(f"The periods {after} and {before} overlap.", remedy="Name two that do not.")
    return before, after


def _span(text: str, today: date) -> Span:
    phrase = re.sub(r"(?i)^(\d{4})(q\d)$", r"\1-\2", text.strip())
    ends = re.split(r"\s*\.\.\s*| to ", phrase)
    found = read_period(phrase, today) or read_period(f"from {' to '.join(ends)}", today)
    if not (found and found.start and found.end and date(1000, 1, 1) < found.start < found.end):
        raise BadInput(
            f"{text[:80]!r} is not a period with a start and an end.",
            remedy="Write it as 2025-04, 2025-Q2, 2025-04-01..2025-04-15 or `last month`.",
        )
    return Span(found.start, found.end)


def comparable(
    periods: Periods, rows: Mapping[date, float], has_rows: Callable[[date, date], bool]
) -> Periods:
    """Where the data starts or stops within a period, keep the same days of both.

    `rows` counts those of each day of the periods; `has_rows` looks between two other days.
    """
    held = [sorted(filter(span.__contains__, rows)) for span in periods]
    gaps = [(b - a).days for days in held for a, b in pairwise(days)]
    if not gaps:
        return periods
    usual, head, tail = median(rows.values()), 0, max(map(len, periods))
    for span, days in zip(periods, held, strict=True):
        # In sparse data, a few empty days at either end mean nothing.
        slack = max(gaps) if usual >= _BUSY_DAY else 2 * max(gaps)
        if (days[0] - span.start).days >= slack and not has_rows(date(1000, 1, 1), span.start):
            head = max(head, (days[0] - span.start).days)
        if (span.end - days[-1]).days > slack and not has_rows(span.end, date(9000, 1, 1)):
            is_partial = len(days) > 1 and rows[days[-1]] < usual / 2
            tail = min(tail, (days[-1] - span.start).days + (not is_partial))
    before, after = (
        replace(span, start=span.start + DAY * head, end=min(span.end, span.start + DAY * tail))
        for span in periods
    )
    is_left = all(any(day in span for day in rows) for span in (before, after))
    return (before, after) if is_left else periods


def empty_days(periods: Periods, rows: Mapping[date, float]) -> Collection[date]:
    """List the days without a row, where such a weekday usually has many."""
    days = [day for span in periods for day in span.days()]
    usual = {
        weekday: median(rows.get(day, 0) for day in days if day.weekday() == weekday)
        for weekday in {day.weekday() for day in days}
    }
    return sorted(day for day in days if day not in rows and usual[day.weekday()] >= _BUSY_DAY)
