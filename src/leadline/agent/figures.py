"""Finds the figures in a text, and traces each to the evidence."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

from leadline.core.values import as_text

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?<!\d)(?P<iso>\d{4}-(?:0\d|1[0-2])(?:-\d\d)?)(?!\d)"
    rf"|\b(?P<words>{_DAY} {_MONTH}|{_MONTH} {_DAY}),? (?P<year>\d{{4}})\b",
    re.IGNORECASE,
)
_SCALES = {
    **dict.fromkeys(("k", "thousand", "tausend", "mil", "千"), 10**3),
    **dict.fromkeys(("万", "萬"), 10**4),
    **dict.fromkeys(("m", "mn", "million", "millions", "millionen", "millones", "mio"), 10**6),
    **dict.fromkeys(("亿", "億"), 10**8),
    **dict.fromkeys(("b", "bn", "billion", "milliarden", "mrd"), 10**9),
    "trillion": 10**12,
}
_NUMBER = re.compile(
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f'’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*)"
    r"(?P<exponent>e[+-]?\d{1,3}(?!\d))?"
    rf"(?:\s?(?P<unit>%|per ?cent|prozent|por ciento|{'|'.join(_SCALES)})(?![a-z]))?",
    re.IGNORECASE,
)
_SMALL_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {
    **{word: value for value, word in enumerate(_SMALL_WORDS.split())},
    **{word: value * 10 for value, word in enumerate(_TENS_WORDS.split(), 2)},
}
_COUNT_WORD = "|".join(_WORD_VALUES)
_SPELT = re.compile(
    rf"\b(?:{_COUNT_WORD}|a(?= (?:hundred|thousand|million|billion)))"
    rf"(?:[ -](?:{_COUNT_WORD}|hundred|thousand|million|billion))*\b",
    re.IGNORECASE,
)
# Quarters, halves and result names are labels, not amounts.
_LABEL = re.compile(r"(?<![A-Za-z])(?:[QT][1-4]|H[12]|r\d+|¶\d+)(?!\d)")
_CONSTANTS = frozenset(
    {*range(13), 24, 30, 52, 60, 100, 360, 365, 3600, 86400, 10**3, 10**6, 10**9}
)


@dataclass(frozen=True, slots=True)
class _Figure:
    text: str
    readings: tuple[tuple[Decimal, Decimal], ...]
    """Each value that it may mean, with how far a true value may lie from it."""


class Evidence:
    """The numbers and dates that an answer may state."""

    def __init__(self) -> None:
        self._numbers: set[Decimal] = set()
        self._dates: set[str] = set()

    def add(self, values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                if (number := Decimal(str(value))).is_finite():
                    self._numbers.add(abs(number))
            elif value is not None:
                self._add_text(as_text(value))

    def unsupported(self, text: str) -> list[str]:
        """List the figures of a text that nothing supports, allowing for rounding and format."""
        dates, rest = _split_dates(text)
        missing = [day for day in dates if day not in self._dates and not self._is_span(day)]
        return missing + [figure.text for figure in _figures(rest) if not self._holds(figure)]

    def invented(self, code: str) -> list[str]:
        """List the operands of a calculation that are neither evidence nor everyday constants."""
        return [
            figure.text
            for figure in _figures(re.sub(r",(?!\d{3}(?!\d))", " ; ", _split_dates(code)[1]))
            if not self._holds(figure) and figure.readings[0][0] not in _CONSTANTS
        ]

    def _add_text(self, text: str) -> None:
        dates, rest = _split_dates(text)
        for day in dates:
            # A period that stops before the first of a month ends on the day before.
            for known in (day, *_day_before(day)):
                self._dates.update((known, known[:7]))
                self._numbers.add(Decimal(known[:4]))
        for figure in _figures(rest):
            self._numbers.update(value for value, _ in figure.readings)

    def _is_span(self, day: str) -> bool:
        """Whether it is a month, or the first or last day, of a year that the evidence names."""
        return Decimal(day[:4]) in self._numbers and day[7:] in ("", "-01", "-30", "-31")

    def _holds(self, figure: _Figure) -> bool:
        return any(
            abs(known - value) <= slack
            for value, slack in figure.readings
            for known in self._numbers
        )


def _day_before(day: str) -> list[str]:
    try:
        return [str(date.fromisoformat(day) - timedelta(1))] if day.endswith("-01") else []
    except (ValueError, OverflowError):
        return []


def _split_dates(text: str) -> tuple[list[str], str]:
    dates = []
    for match in _DATE.finditer(text):
        if match["iso"]:
            dates.append(match["iso"])
        else:
            day = int(re.findall(r"\d+", match["words"])[0])
            month = _MONTHS.index(re.findall(_MONTH, match["words"].lower())[0][:3]) + 1
            dates.append(f"{match['year']}-{month:02}-{day:02}")
    return dates, _DATE.sub(" ; ", text)


def _figures(text: str) -> Iterator[_Figure]:
    text = _LABEL.sub(" ; ", text)
    for match in _NUMBER.finditer(text):
        values = _values(match["digits"], match["exponent"] or "")
        if not values:
            yield from (_figure(part, [Decimal(part)], "") for part in re.findall(r"\d+", match[0]))
        else:
            yield _figure(match[0], values, (match["unit"] or "").lower())
    for match in _SPELT.finditer(text):
        if match[0].lower() != "one":
            yield _figure(match[0], [Decimal(_spelt_value(match[0]))], "")


def _figure(text: str, values: list[Decimal], unit: str) -> _Figure:
    scales = [Decimal(1)]
    if unit:
        scales.append(Decimal(_SCALES[unit]) if unit in _SCALES else Decimal("0.01"))
    readings = [
        (value * scale, _slack(value, text) * scale) for value in values for scale in scales
    ]
    return _Figure(text, tuple(readings))


def _slack(value: Decimal, text: str) -> Decimal:
    """Half a unit of the last stated digit. Trailing zeros, as in 4,200, may be rounding too."""
    half_unit = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    if (
        value != value.to_integral()
        or half_unit < Decimal("0.5")
        or re.fullmatch(r"[12]\d{3}", text)
    ):
        return half_unit
    rounded_to = Decimal(5).scaleb(int(value.normalize().as_tuple().exponent) - 1)
    return max(half_unit, min(rounded_to, value * Decimal("0.05"))) if value >= 100 else half_unit


def _values(digits: str, exponent: str) -> list[Decimal]:
    """Read digits with a decimal point and with a decimal comma, where each is well formed."""
    digits = re.sub(r"[^\d.,]", "", digits)
    values = []
    for point, separator in pairwise(".,."):
        whole, _, fraction = digits.partition(point)
        groups = whole.split(separator)
        grouped = len(groups) == 1 or (len(groups[-1]) == 3 and int(groups[0]) in range(1, 1000))
        if grouped and (not fraction or fraction.isdecimal()):
            values.append(Decimal(f"{''.join(groups)}.{fraction}{exponent}"))
    return values


def _spelt_value(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words.lower()):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += _WORD_VALUES.get(word, 1)
    return total + group
