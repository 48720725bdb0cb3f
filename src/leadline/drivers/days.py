"""Reads the day of a row, whether its time is a date, a text or a number."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from sqlglot import exp

from leadline.checks.building import count, not_null
from leadline.checks.periods import day_of
from leadline.checks.readings import TextShape, digits_as_nines, read_dates
from leadline.core.errors import BadInput
from leadline.dialects import Dialect

Fetch = Callable[[exp.Select], list[tuple[Any, ...]]]

_EPOCH = date(1970, 1, 1)
_DAY_S = 86_400


@dataclass(frozen=True, slots=True)
class TimeColumn:
    value: exp.Expr
    day: exp.Expr
    """The same for all the rows of a day."""
    bound: Callable[[date], exp.Expr]
    """Spell the start of a day as something that `value` can be compared with."""
    read: Callable[[Any], date | None] = day_of
    """Read a value of `day`."""

    def within(self, start: date, end: date) -> exp.Expr:
        return exp.and_(self.value >= self.bound(start), self.value < self.bound(end))


def time_column(time: exp.Expr, rows: exp.Select, dialect: Dialect, fetch: Fetch) -> TimeColumn:
    """`rows` is the table, as a query that selects nothing yet."""
    rows = rows.where(not_null(time))
    if not (found := fetch(rows.select(time.copy()).limit(1))):
        raise BadInput(f"No row has a value in {time.name}.", remedy="Name another with --time.")
    first = found[0][0]
    if isinstance(first, int):
        return _numbered(time, first)
    if isinstance(first, date) and dialect.enforces_types:
        is_typed = dialect.from_sqlite and dialect.from_sqlite.needs_typed_moments
        return TimeColumn(time, exp.cast(time, "DATE"), _date if is_typed else _text)
    if not isinstance(first, str | date):
        raise _undated(time)
    is_odd = exp.and_(exp.not_(time.like("____-__-__%")), time.neq(""))
    if fetch(rows.select("1").where(is_odd).limit(1)):
        texts = rows.select(digits_as_nines(time).as_("shape"), time.as_("example"))
        shapes = exp.select("shape", count(), "MAX(example)").from_(texts.subquery("texts"))
        seen = [TextShape(str(a), n, str(b)) for a, n, b in fetch(shapes.group_by("shape"))]
        if reading := read_dates(time, seen):
            if reading.cleaned is None:
                raise _undated(time)
            time = reading.cleaned
        elif any("9" in s.pattern and not day_of(s.example) for s in seen):
            raise _undated(time)
    start = exp.Substring(this=time.copy(), start=exp.convert(1), length=exp.convert(10))
    return TimeColumn(time, start, _text)


def _numbered(time: exp.Expr, example: int) -> TimeColumn:
    """Read 20250131, or the seconds or milliseconds since 1970."""
    if 19_000_101 <= example <= 21_000_101:
        return TimeColumn(
            time,
            time,
            lambda day: exp.convert(int(f"{day:%Y%m%d}")),
            lambda n: day_of(f"{n // 10_000}-{n // 100 % 100:02}-{n % 100:02}"),
        )
    if not 10**8 < example < 10**13:
        raise _undated(time)
    length = _DAY_S * (1_000 if example > 10**11 else 1)
    return TimeColumn(
        time,
        time - time % length,
        lambda day: exp.convert((day - _EPOCH).days * length),
        lambda n: _EPOCH + timedelta(int(n) // length),
    )


def _text(day: date) -> exp.Expr:
    return exp.convert(day.isoformat())


def _date(day: date) -> exp.Expr:
    return exp.cast(_text(day), "DATE")


def _undated(time: exp.Expr) -> BadInput:
    return BadInput(
        f"The values of {time.name or 'the time'} cannot all be read as days, or not in one way.",
        remedy="Give --time a column of dates, or a SQL expression that converts this one.",
    )
