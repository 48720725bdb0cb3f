"""Reading the date and the amount out of a sentence such as "lunch, 14.50 EUR, yesterday"."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from leadline.core.errors import BadInput
from leadline.core.months import MONTH, month_number

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_BACK = {"day before yesterday": 2, "yesterday": 1, "last night": 1, "today": 0, "tonight": 0}
_MONTH = rf"(?P<name>{MONTH})\b\.?"
_DAY = r"(?<![.,])(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?![.,]\d)"
_YEAR = r"(?:,? (?P<year>(?:19|20)\d\d)\b(?![.,]\d| ?(?-i:[A-Z]{3}\b|[€$£¥])))?"
_DATES = tuple(
    re.compile(rf"\b(?:on )?(?:the )?{form}", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)\b",
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}",
        rf"{_MONTH} {_DAY}{_YEAR}",
        rf"(?P<near>{'|'.join(_DAYS_BACK)})\b",
        r"(?P<count>\d{1,3}|a) (?P<unit>day|week)s? ago\b",
        rf"(?<!next )(?P<last>last )?(?P<weekday>{'|'.join(_WEEKDAYS)})\b",
    )
)
_UNCLEAR_DATE = re.compile(
    r"\b\d\d?([/.-])\d\d?\1\d{2,4}\b|\b\d\d?/\d\d?\b|\b(last|next) (week|month|year|\w+day)\b"
    r"|\b(ago|tomorrow)\b|\bthe \d\d?(st|nd|rd|th)\b",
    re.IGNORECASE,
)
_SIGNS = {
    **dict.fromkeys(("€", "euro", "euros"), ("EUR",)),
    **dict.fromkeys(("$", "dollar", "dollars", "bucks"), ("USD", "CAD", "AUD", "NZD", "SGD")),
    **dict.fromkeys(("£", "pound", "pounds"), ("GBP",)),
    **dict.fromkeys(("¥", "yen"), ("JPY",)),
}
_NUMBER = r"(?P<number>-?\d{1,3}(?:[.,]\d{3})+(?:[.,]\d+)?(?!\d)|-?\d+(?:[.,]\d+)?)"

# What may lie either side of a number that is only part of one, as in 1'200, 1 200 and 1.5k.
_RUNS_BACK = re.compile(r"(?<=\d[,'\u2019])|(?<=\d )\d{3}(?!\d)")
_RUNS_ON = re.compile(r"[.,'\u2019]\d| \d{3}\b|(?i:[km]| ?(?:thousand|million|grand))\b")
_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True, slots=True)
class Sentence:
    date: date
    number: Decimal
    currency: str | None
    rest: str
    """What remains, with a comma where the date and the amount were."""


def read(text: str, today: date, currencies: Collection[str]) -> Sentence:
    """Raises BadInput rather than guess at a date or choose between amounts."""
    day, text = _take_date(" ".join(text.split()), today)
    if unclear := _UNCLEAR_DATE.search(text):
        raise BadInput(f"The date {unclear[0]!r} is unclear.", remedy="Write it as YYYY-MM-DD.")
    number, currency, rest = _take_amount(text, currencies)
    return Sentence(day, number, currency, rest)


def currency_meant(written: str, currencies: Collection[str]) -> str:
    """Turn a sign or a word into a code: for `$`, into a dollar that the ledger holds."""
    meant = _SIGNS.get(written.lower(), (written.upper(),))
    return next((code for code in meant if code in currencies), meant[0])


def _take_amount(text: str, currencies: Collection[str]) -> tuple[Decimal, str | None, str]:
    known = "|".join(map(re.escape, sorted({*_SIGNS, *currencies}, key=len, reverse=True)))
    unit = f"(?P<unit>(?i:{known})|[A-Z]{{3}})"
    forms = (
        rf"(?<![\w.-]){_NUMBER} ?{unit}(?!\w)",
        rf"(?<!\w)(?P<unit>(?i:{known})|(?P<stranger>(?<!\bat )[A-Z]{{3}})) ?{_NUMBER}",
        rf"(?<![\w.-])(?=-?\d+[.,]\d){_NUMBER}(?!\w)",
        rf"(?<![\w.-]){_NUMBER}(?![\w-])",
    )
    found = next((matches for form in forms if (matches := list(re.finditer(form, text)))), [])
    if len(found) != 1:
        raise BadInput(
            f"The sentence has {'several amounts' if found else 'no amount'}.",
            remedy='Give one amount with its currency, as in "14.50 EUR".',
        )
    (match,) = found
    currency = match.groupdict().get("unit")
    currency = currency and currency_meant(currency, currencies)
    if _is_unclear(match, currency):
        raise BadInput(
            f"The amount in {match[0]!r} is unclear.",
            remedy='Write plain digits and then the currency, between commas: ", 1200.50 EUR,".',
        )
    return _number(match["number"]), currency, _cut(match)


def _is_unclear(amount: re.Match[str], currency: str | None) -> bool:
    text, (start, end) = amount.string, amount.span("number")
    has_cents = currency is None or any(currency in codes for codes in _SIGNS.values())
    return bool(
        _RUNS_BACK.match(text, start)
        or _RUNS_ON.match(text, end)
        or (has_cents and _POINT_OR_THOUSANDS.fullmatch(amount["number"]))
        # Capitals that the ledger does not know may be a currency or, as in "UPS 12.40", a payee.
        or amount.groupdict().get("stranger")
        or (currency is None and "Sc" in map(unicodedata.category, text))
    )


def _cut(match: re.Match[str]) -> str:
    return f"{match.string[: match.start()]},{match.string[match.end() :]}"


def _number(written: str) -> Decimal:
    """A comma is the decimal mark when it comes last, unless it can only group thousands."""
    if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+|-?\d{1,3}(\.\d{3}){2,}", written):
        return Decimal(re.sub("[.,]", "", written))
    whole, _, fraction = written.replace(",", ".").rpartition(".")
    return Decimal(f"{whole.replace('.', '')}.{fraction}" if whole else fraction)


def _take_date(text: str, today: date) -> tuple[date, str]:
    match = next(filter(None, (form.search(text) for form in _DATES)), None)
    if match is None:
        return today, text
    parts = {name: value.lower() for name, value in match.groupdict().items() if value}
    try:
        return _date_of(parts, today), _cut(match)
    except ValueError as error:
        raise BadInput(f"{match[0]!r} is not a date.", remedy="Write it as YYYY-MM-DD.") from error


def _date_of(parts: dict[str, str], today: date) -> date:
    if "near" in parts:
        return today - timedelta(_DAYS_BACK[parts["near"]])
    if "count" in parts:
        count = 1 if parts["count"] == "a" else int(parts["count"])
        return today - timedelta(count * (7 if parts["unit"] == "week" else 1))
    if "weekday" in parts:
        back = (today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7
        return today - timedelta(back or 7 * ("last" in parts))
    month = month_number(parts["name"]) if "name" in parts else int(parts["month"])
    day = int(parts["day"])
    latest_year = today.year - ((month, day) > (today.month, today.day))
    return date(int(parts.get("year", latest_year)), month, day)
