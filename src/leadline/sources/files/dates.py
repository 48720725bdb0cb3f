"""Reads one date, with its time of day, as people write it."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple


class Moment(NamedTuple):
    """A date's value under each order of its parts; None where that order cannot be meant."""

    dmy: datetime | None
    mdy: datetime | None
    ymd: datetime | None
    dotted: bool = False
    """Written like 01.02.2024, which by custom starts with the day."""
    annotated: bool = False
    short_year: bool = False

    def under(self, order: str) -> datetime | None:
        return {"mdy": self.mdy, "ymd": self.ymd}.get(order, self.dmy)


# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"
}

_TIME = re.compile(
    r"(?:t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_NOTE = re.compile(r"(?: ?(?:\[[^\]]*\]|\([^()]*\)|[*†‡]))+$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)[日일.]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_GAP = r"(?: de | of |, |[-/ ,])"
_NAMED = (
    re.compile(rf"{_DAY}{_GAP}?{_MONTH}{_GAP}?(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_MONTH}{_GAP}{_DAY}{_GAP}(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}"),
)
_HAS_DIGITS = re.compile(r"\d\d")
_SERIAL_EPOCH = datetime(1899, 12, 30)
_LONGEST = 64


def parse_date(text: str) -> Moment | None:
    if not 6 <= len(text) <= _LONGEST or not _HAS_DIGITS.search(text):
        return None
    whole = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = _NOTE.sub("", whole)
    annotated = text != whole
    clock = _TIME.search(text)
    day = _WEEKDAY.sub("", text[: clock.start()] if clock else text)

    if found := _YEAR_FIRST.fullmatch(day):
        year, only = found[1], _moment(found[1], found[2], found[3], clock)
    elif found := _YEAR_LAST.fullmatch(day):
        first, separator, second, last = found.groups()
        if len(last) == 2 and separator != "/" and len(first + second) < 4:
            return None  # 1-2-10 is a record and 1.2.10 a version.
        dmy, mdy = _moment(last, second, first, clock), _moment(last, first, second, clock)
        ymd = _moment(first, second, last, clock) if len(last) == 2 else None
        moment = Moment(dmy, mdy, ymd, separator == ".", annotated, short_year=len(last) == 2)
        return moment if dmy or mdy or ymd else None
    else:
        found = next(filter(None, (pattern.fullmatch(day) for pattern in _NAMED)), None)
        if not found or found["month"] not in _MONTHS:
            return None
        year = found["year"]
        only = _moment(year, _MONTHS[found["month"]], found["day"], clock)
    return (
        Moment(only, only, only, annotated=annotated, short_year=len(year) == 2) if only else None
    )


def is_month(word: str) -> bool:
    return word in _MONTHS


def date_from_number(number: Decimal) -> datetime | None:
    """Read a spreadsheet's serial date (45292), or a date without separators (20240101)."""
    if 60 < number < 100_000:
        return _SERIAL_EPOCH + timedelta(seconds=round(number * 86_400))
    digits = str(number)
    if len(digits) == 8 and digits.isdigit():
        return _moment(digits[:4], digits[4:6], digits[6:], None)
    return None


def _moment(year: str, month: str | int, day: str, clock: re.Match[str] | None) -> datetime | None:
    century = 0 if len(year) > 2 else 1900 if int(year) >= 69 else 2000
    try:
        date = datetime(century + int(year), int(month), int(day))
        return _at(date, clock) if clock else date
    except ValueError:
        return None


def _at(date: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = UTC if clock["zone"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    return date.replace(
        hour=hour,
        minute=int(clock["minute"]),
        second=int(clock["second"] or 0),
        microsecond=int((clock["part"] or "").ljust(6, "0")[:6]),
        tzinfo=zone,
    )
