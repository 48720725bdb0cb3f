"""Says what was found, and no more than the data shows."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from leadline.core.notes import Note
from leadline.core.wording import counted, listed
from leadline.drivers.contributions import Contribution
from leadline.drivers.periods import DAY, Periods, Span, empty_days, spelt
from leadline.drivers.search import Mover

_MOST_DAYS_LISTED = 5


def figure(value: float, sign: str = "") -> str:
    text = f"{value:{sign},.2f}" if abs(value) >= 10 else f"{value:{sign}.4g}"
    return text.removesuffix(".00")


def headline(measure: str, periods: Periods, whole: Contribution) -> str:
    before, after = whole.before or 0, whole.after or 0
    if figure(before) == figure(after):
        return f"{measure} was {figure(after)} in both {periods[0]} and {periods[1]}."
    share = f" ({abs(after / before - 1):.1%})" if before > 0 else ""
    return (
        f"{measure} {'rose' if after > before else 'fell'} by {figure(abs(after - before))}{share},"
        f" from {figure(before)} in {periods[0]} to {figure(after)} in {periods[1]}."
    )


def movers_text(
    movers: Sequence[Mover], shares: Sequence[Contribution], *, is_ratio: bool
) -> Iterator[str]:
    """The last of `shares` is that of all the other rows."""
    for at, (mover, share) in enumerate(zip(movers, shares, strict=False)):
        if abs(share.rate) > abs(share.mix):
            how = "their own rate" if is_ratio else "the amount per row"
        else:
            how = "their share of the whole" if is_ratio else "their number"
        lead = "Among the other rows, so do those" if at else "What stands out is the rows"
        yield (
            f"{lead} where {mover.segment}{when(mover.began, mover.ended)}: they contribute "
            f"{figure(share.change, '+')}, mostly through {how}."
        )
    yield f"Everything else contributes {figure(shares[-1].change, '+')}."


def no_cause(dimensions: int, *, is_ordinary: bool, timing: str) -> str:
    if not dimensions:
        return "No one cause was found: the table has no column to split it by."
    searched = f"no segment of {counted(dimensions, 'dimension')} moved clearly unlike the rest"
    if is_ordinary:
        return f"There is no one cause: {searched}, and the change is within ordinary variation."
    since = f" The level differs{timing}." if timing else ""
    return f"There is no one cause: {searched}.{since}"


def when(began: date | None, ended: date | None) -> str:
    if began is None:
        return ""
    return f" from {Span(began, ended + DAY)}" if ended else f" from {spelt(began)} on"


def period_notes(
    asked: Periods, periods: Periods, rows: Mapping[date, float], daily: Contribution | None
) -> Iterator[Note]:
    """`daily` is the whole change, if the measure grows with the number of days."""
    before, after = periods
    if periods != asked:
        gist = "The data covers only part of a period, so the same days of both are compared"
        text = f"{gist}: {after} and {before}."
        yield Note("partial_period", text, "warning", holds_values=True, gist=f"{gist}.")
    if missing := list(empty_days(periods, rows)):
        days = [*map(spelt, missing[:_MOST_DAYS_LISTED])]
        days += [counted(len(missing) - len(days), "more day")] * (len(missing) > len(days))
        gist = "Some days have no rows at all, so data may be missing"
        text = f"{gist}: {listed(days)}."
        yield Note("missing_days", text, "warning", holds_values=True, gist=f"{gist}.")
    if daily and len(before) != len(after) and len(rows) > len(periods):
        gist = f"The periods have {len(before)} and {len(after)} days."
        then, now = (daily.before or 0) / len(before), (daily.after or 0) / len(after)
        share = f" ({now / then - 1:+.1%})" if then > 0 else ""
        text = f"{gist} Per day it went from {figure(then)} to {figure(now)}{share}."
        yield Note("unequal_periods", text, holds_values=True, gist="The periods differ in length.")
