"""SQLite's date functions, in each engine's own words."""

import re

from sqlglot import exp

from leadline.dialects import DatePhrases
from leadline.query.trees import SQLITE_DATE_FUNCTIONS, template

_SHIFT = re.compile(r"([+-]?\d{1,6}) (second|minute|hour|day|month|year)s?")
_START = re.compile(r"start of (day|month|year)")
_WEEKDAY = re.compile(r"weekday ([0-6])")
_JULIAN_DAY_OF_EPOCH = 2440587.5
_FLOORS = {"day": "%Y-%m-%d", "month": "%Y-%m-01", "year": "%Y-01-01"}


def carry_dates(tree: exp.Expr, dialect: str, phrases: DatePhrases) -> None:
    for call in reversed(list(tree.find_all(exp.Func))):
        if (parts := _read(call)) and (carried := _carry(*parts, dialect, phrases)):
            call.replace(carried)


def _read(call: exp.Expr) -> tuple[str, str, list[exp.Expr]] | None:
    """Return a date function's name, its format, and its moment followed by any modifiers."""
    if isinstance(call, exp.TimeToStr):
        moment = call.this.this if isinstance(call.this, exp.TsOrDsToTimestamp) else call.this
        return "strftime", call.text("format"), [moment]
    if isinstance(call, exp.Date | exp.Datetime):
        return call.key, "", list(call.iter_expressions())
    if (
        not isinstance(call, exp.Anonymous)
        or (name := call.name.lower()) not in SQLITE_DATE_FUNCTIONS
    ):
        return None
    if name == "strftime" and call.expressions:
        return name, call.expressions[0].name, call.expressions[1:]
    return name, "", call.expressions


def _carry(
    name: str, pattern: str, arguments: list[exp.Expr], dialect: str, phrases: DatePhrases
) -> exp.Expr | None:
    given, *modifiers = arguments or [exp.Literal.string("now")]
    is_now = given.is_string and given.name.lower() == "now"
    zoneless = phrases.zoneless
    moment: exp.Expr | None = exp.cast(exp.CurrentTimestamp() if is_now else given, zoneless)
    if modifiers and modifiers[0].name.lower() == "unixepoch":
        epoch = exp.cast(exp.Literal.string("1970-01-01 00:00:00"), zoneless)
        seconds = exp.cast(exp.Floor(this=given), "BIGINT")
        moment = template(phrases.shift.format(unit="second"), dialect, t=epoch, n=seconds)
        modifiers = modifiers[1:]
    for modifier in modifiers:
        moment = moment and _modified(moment, modifier.name.lower().strip(), dialect, phrases)
    if moment is None:
        return None
    if name == "date":
        return exp.cast(moment, "DATE")
    if name == "julianday":
        return template(
            f"({phrases.seconds} / 86400.0 + {_JULIAN_DAY_OF_EPOCH})", dialect, t=moment
        )
    if name == "unixepoch" or pattern in ("%s", "%w"):
        number = template(
            phrases.weekday if pattern == "%w" else phrases.seconds, dialect, t=moment
        )
        whole = exp.cast(number, "BIGINT")
        return exp.cast(whole, "VARCHAR") if pattern else whole
    return exp.TimeToStr(this=moment, format=exp.Literal.string(pattern)) if pattern else moment


def _modified(
    moment: exp.Expr, modifier: str, dialect: str, phrases: DatePhrases
) -> exp.Expr | None:
    if shift := _SHIFT.fullmatch(modifier):
        count = exp.paren(exp.Literal.number(int(shift[1])))
        return template(phrases.shift.format(unit=shift[2]), dialect, t=moment, n=count)
    if start := _START.fullmatch(modifier):
        sql = phrases.start.format(unit=start[1], floor=_FLOORS[start[1]])
        return template(sql, dialect, t=moment)
    if weekday := _WEEKDAY.fullmatch(modifier):
        ahead = template(f"((7 + {weekday[1]} - {phrases.weekday}) % 7)", dialect, t=moment)
        return template(phrases.shift.format(unit="day"), dialect, t=moment, n=ahead)
    return moment if modifier in ("localtime", "utc") else None
