"""Reads spans of time in English, such as `last month` or `Q3 2024`."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from leadline.core.months import MONTH, month_number

_COUNT_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
COUNTS = _COUNT_WORDS.split("|")
_ORDINALS = {
    "first": 1,
    "1st": 1,
    "second": 2,
    "2nd": 2,
    "third": 3,
    "3rd": 3,
    "fourth": 4,
    "4th": 4,
}
_UNIT_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12}

LITERAL_DATE = re.compile(r"\b(?:19|20)\d\d\b")
_YEAR = r"(?:(?:19|20)\d\d|(?:last|this|next) year)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PART = rf"(?:q[1-4]|h[12]|(?:{'|'.join(_ORDINALS)}|last) (?:quarter|half))"
_UNIT = "(?:day|week|month|quarter|year)"
_IN_A_YEAR = rf"(?:{_DAY} (?:of )?{MONTH}|{MONTH} {_DAY}|{MONTH}|{_PART})"
_DATED = (
    rf"(?:\d{{4}}-\d\d(?:-\d\d)?|{_IN_A_YEAR},? (?:of |in )?{_YEAR}|{_YEAR}[ -]q[1-4]"
    rf"|(?:last|past|previous|next) (?:\d{{1,4}}|{_COUNT_WORDS}) {_UNIT}s?"
    rf"|(?:last|past|previous|this|current|next) {_UNIT}|(?:last|this) {MONTH}"
    rf"|(?:year|month|quarter)[ -]to[ -]date|ytd|today|yesterday|tomorrow)"
)
_POINT = rf"(?:{_DATED}|{_IN_A_YEAR}|{_YEAR})"
_RANGE = rf"(?:between|from) (?:the )?({_POINT}) (?:and|to|through|until) (?:the )?({_POINT})"
_ONWARDS = rf"from (?:the )?({_POINT}) (?:onwards?|forwards?|to date|(?:to|until) now)"
_BOUND = (
    "(since|starting from|from|after|before|prior to|until|through|up to|as of) "
    rf"(?:the )?({_POINT})"
)
_MENTION = re.compile(rf"\b(?:{_RANGE}|{_ONWARDS}|{_BOUND}|{_POINT})\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Period:
    """The days from `start` up to, but without, `end`. None leaves that side open."""

    start: date | None
    end: date | None


def mentioned_periods(question: str, today: date) -> list[str]:
    """Return the phrases that name a period, except bare years, which may be any number."""
    phrases = [match[0] for match in _MENTION.finditer(re.sub(r"^May (?:I|we)\b", "", question))]
    return [
        phrase
        for phrase in phrases
        if re.search(rf"\b(?:{_DATED}|{_IN_A_YEAR})\b", phrase, re.IGNORECASE)
        and phrase != "may"
        and read_period(phrase, today)
    ]


def read_period(phrase: str, today: date) -> Period | None:
    """Read a phrase such as `Q3 2024`, `last 30 days` or `since March`."""
    text = re.sub(r"^(?:(?:in|on|during|for|over|the) )+", "", " ".join(phrase.lower().split()))
    try:
        if match := re.fullmatch(_RANGE, text):
            return _range(match[1], match[2], today)
        if match := re.fullmatch(_ONWARDS, text):
            return Period(_span(match[1], today)[0], None)
        if match := re.fullmatch(_BOUND, text):
            start, end = _span(match[2], today)
            if match[1] == "from":
                # Orders from last month are that month's, and not this month's too.
                return Period(start, end)
            if match[1] in ("since", "starting from", "after"):
                return Period(end if match[1] == "after" else start, None)
            return Period(None, start if match[1] in ("before", "prior to") else end)
        return Period(*_span(text, today)) if re.fullmatch(_POINT, text) else None
    except (ValueError, OverflowError):
        return None


def _range(first: str, last: str, today: date) -> Period:
    """An end that names no year takes it from the other."""
    if _lacks_year(last) and not _lacks_year(first):
        start = _span(first, today)[0]
        end = _in_year(last, start.year)[1]
        return Period(start, end if end > start else _in_year(last, start.year + 1)[1])
    latest, end = _span(last, today)
    return Period(_span(first, today, until=latest)[0], end)


def _lacks_year(text: str) -> bool:
    return text != "last quarter" and bool(re.fullmatch(_IN_A_YEAR, text))


def _span(text: str, today: date, until: date | None = None) -> tuple[date, date]:
    """A phrase without a year means the latest such time to have begun by `until`, or by today."""
    if match := re.fullmatch(r"(\d{4})-(\d\d)(?:-(\d\d))?", text):
        first = date(int(match[1]), int(match[2]), int(match[3] or 1))
        return first, _shift(first, "day" if match[3] else "month", 1)
    if match := re.fullmatch(rf"({_IN_A_YEAR}),? (?:of |in )?({_YEAR})", text):
        return _in_year(match[1], _span(match[2], today)[0].year)
    if match := re.fullmatch(rf"({_YEAR})[ -](q[1-4])", text):
        return _in_year(match[2], _span(match[1], today)[0].year)
    if text.isdigit():
        return date(int(text), 1, 1), date(int(text) + 1, 1, 1)
    if match := re.fullmatch(rf"(last|this) ({MONTH})", text):
        span = _in_year(match[2], today.year)
        return _in_year(match[2], today.year - (match[1] == "last" and span[1] > today))
    if _lacks_year(text):
        latest = until or today
        span = _in_year(text, latest.year)
        return span if span[0] <= latest else _in_year(text, latest.year - 1)
    return _relative(text, today)


def _in_year(text: str, year: int) -> tuple[date, date]:
    if month := re.search(MONTH, text):
        day = re.search(r"\d+", text)
        first = date(year, month_number(month[0]), int(day[0]) if day else 1)
        return first, _shift(first, "day" if day else "month", 1)
    unit = "half" if text.startswith("h") or text.endswith("half") else "quarter"
    word = text.split()[0]
    number = 12 // _UNIT_MONTHS[unit] if word == "last" else _ORDINALS.get(word) or int(word[1])
    first = date(year, (number - 1) * _UNIT_MONTHS[unit] + 1, 1)
    return first, _shift(first, unit, 1)


def _relative(text: str, today: date) -> tuple[date, date]:
    """`last month` is a calendar month; `past month` and `last 3 months` end today."""
    tomorrow = _shift(today, "day", 1)
    days = {"yesterday": "last day", "today": "this day", "tomorrow": "next day"}
    first, *rest = re.split("[ -]", days.get(text, text).replace("ytd", "year to date"))
    if rest[-1] == "date":
        return _start_of(first, today), tomorrow
    unit = rest[-1].removesuffix("s")
    if len(rest) == 1 and first != "past":
        steps = {"last": -1, "previous": -1, "next": 1}.get(first, 0)
        start = _shift(_start_of(unit, today), unit, steps)
        return start, _shift(start, unit, 1)
    count = COUNTS.index(rest[0]) + 1 if rest[0] in COUNTS else int(rest[0]) if rest[1:] else 1
    if first == "next":
        return today, _shift(tomorrow, unit, count)
    return _shift(tomorrow, unit, -count), tomorrow


def _start_of(unit: str, day: date) -> date:
    if unit in _UNIT_MONTHS:
        return date(day.year, day.month - (day.month - 1) % _UNIT_MONTHS[unit], 1)
    return day - timedelta(day.weekday() if unit == "week" else 0)


def _shift(day: date, unit: str, count: int) -> date:
    if unit not in _UNIT_MONTHS:
        return day + timedelta(count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * _UNIT_MONTHS[unit], 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
