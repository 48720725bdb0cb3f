"""Reads the days that a query compares a column with, and the periods into which it cuts one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from sqlglot import exp

from leadline.query.trees import function_name

UNITS = ("day", "week", "month", "quarter", "year")
"""The finest first."""

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_FORMATS = {"day": "dejFDwauH", "week": "WUVv", "month": "mbBc", "year": "Yy"}
_PATTERNS = {"day": "D|HH", "week": "W", "month": "MM|MON", "quarter": "Q", "year": "YY"}
_WIDTHS = {4: "year", 7: "month", 10: "day"}
_CALLS = {exp.Day: "day", exp.Week: "week", exp.Month: "month", exp.Quarter: "quarter"}
_CONVERSIONS = (
    exp.Cast,
    exp.Date,
    exp.TsOrDsToDate,
    exp.TsOrDsToTimestamp,
    exp.TimeStrToTime,
    exp.Paren,
)
_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.EQ: exp.EQ,
}


@dataclass(frozen=True, slots=True)
class Bound:
    """`value sign day`, as in `paid_at <= '2026-01-31'`. A BETWEEN has two."""

    test: exp.Expr
    value: exp.Expr
    sign: type[exp.Expr]
    literal: exp.Expr
    day: date
    has_time: bool

    def on(self, day: date) -> exp.Expr:
        """Spell another day the way this one is."""
        return self.literal.transform(lambda n: exp.convert(str(day)) if n.is_string else n)


def bounds(part: exp.Expr) -> Iterator[Bound]:
    sides: list[tuple[exp.Expr, type[exp.Expr], exp.Expr]]
    for test in part.find_all(exp.Between, *_MIRRORED):
        if isinstance(test, exp.Between):
            sides = [
                (test.this, exp.GTE, test.args["low"]),
                (test.this, exp.LTE, test.args["high"]),
            ]
        else:
            sign = type(test)
            sides = [
                (test.this, sign, test.expression),
                (test.expression, _MIRRORED[sign], test.this),
            ]
        for value, sign, literal in sides:
            text = bare(literal)
            if text.is_string and (day := day_of(text.name)):
                yield Bound(test, value, sign, literal, day, bool(text.name[10:]))


def bare(value: exp.Expr) -> exp.Expr:
    """Take off what only turns a value into a date."""
    while isinstance(value, _CONVERSIONS) and not value.args.get("zone"):
        value = value.this
    return value


def day_of(value: object) -> date | None:
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", str(value)):
            return date.fromisoformat(str(value)[:10])
    return None


def unit_of(column: exp.Column) -> str | None:
    """Name the period to which the call around a column cuts it, as `YEAR(paid_at)` does."""
    call = column.parent
    while isinstance(call, _CONVERSIONS):
        call = call.parent
    if isinstance(call, exp.Year):
        return "year"
    if isinstance(call, exp.ToChar):
        return next(
            (u for u, each in _PATTERNS.items() if re.search(each, call.text("format").upper())),
            None,
        )
    if isinstance(call, exp.TimeToStr):
        # DuckDB takes the format on either side.
        letters = set(re.findall(r"%-?(\w)", call.text("format") + call.text("this")))
        return next((unit for unit, each in _FORMATS.items() if letters & set(each)), None)
    if (
        isinstance(call, exp.Substring)
        and call.text("start") == "1"
        and call.text("length").isdigit()
    ):
        return _WIDTHS.get(int(call.text("length")))
    if isinstance(call, exp.Left | exp.Like):
        text = call.expression.name
        return _WIDTHS.get(int(text) if call.expression.is_int else len(text.rstrip("-%")))
    if isinstance(call, exp.DateTrunc | exp.TimestampTrunc | exp.Extract):
        said = [call.text("unit") or call.name]
    elif call and function_name(call) in ("date", "datetime", "date_part", "datepart"):
        said = [each.name.removeprefix("start of ") for each in call.expressions if each.is_string]
    else:
        return next((unit for kind, unit in _CALLS.items() if isinstance(call, kind)), None)
    return next((each.lower() for each in said if each.lower() in UNITS), None)


def period(day: date, unit: str) -> tuple[date, date]:
    """Return the first day of a day's period, and that of the next. A week starts on Monday."""
    if unit == "week":
        start = day - timedelta(days=day.weekday())
        return start, start + timedelta(days=7)
    first = (day.year * 12 + day.month - 1) // _MONTHS[unit] * _MONTHS[unit]
    start, end = (date(n // 12, n % 12 + 1, 1) for n in (first, first + _MONTHS[unit]))
    return start, end
