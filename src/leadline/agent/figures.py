"""Finds the figures in a text, and traces each to the evidence."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

from leadline.core.months import MONTH, month_number
from leadline.core.values import as_text

_MONTH = rf"{MONTH}\.?"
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
_SCALE_NOTE = re.compile(
    r"thousand|tausend|m?illi[oa]|['’]000|\b(?:m|mn|bn|k)\b|[千万萬亿億]", re.I
)
_YEAR = re.compile(r"(?:19|20)\d\d")
# Other ways to write a date, which pass if their numbers are those of one known date.
_LOOSE_DATE = re.compile(
    r"\b\d\d?[./]\d\d?[./]\d{4}\b|(?:\d{4}年)?\d\d?月(?:\d\d?日)?"
    rf"|\b\d\d?\.? (?:de )?[^\W\d]{{3,}} (?:de )?\d{{4}}\b|\b{_MONTH} {_DAY}\b(?![,.]? ?\d)",
    re.IGNORECASE,
)
_OTHER_DATE = re.compile(
    rf"\b(?:\d\d?[./-](?:\d\d?|{MONTH})[./-]|{_MONTH},? )\d{{4}}\b"
    r"|(?<!\d)\d{4}[./年]\d\d?[./月]\d\d?(?!\d)",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?P<minus>(?<![^\s(])[-−][$€£¥]?)?"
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
_CHINESE_DIGITS = "零一二三四五六七八九"
_GROUP_SCALES = {"hundred": 100, "十": 10, "百": 100, "千": 1_000}
_COUNT_WORD = "|".join(_WORD_VALUES)
_SPELT = re.compile(
    rf"\b(?:{_COUNT_WORD}|a(?= (?:hundred|thousand|million|billion)))"
    rf"(?:[ -](?:{_COUNT_WORD}|hundred|thousand|million|billion))*\b"
    rf"|[{_CHINESE_DIGITS}][十百千万亿][{_CHINESE_DIGITS}十百千万亿]*",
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
    values: tuple[Decimal, ...]
    """What its digits may mean: 1.234 has two readings."""
    scale: Decimal = Decimal(1)
    is_negative: bool = False

    def rounds(self, known: Iterable[Decimal], scale: Decimal) -> bool:
        readings = [(value * scale, _slack(value, self.text) * scale) for value in self.values]
        return any(abs(each - value) <= slack for each in known for value, slack in readings)


class Evidence:
    """The numbers and dates that an answer may state."""

    def __init__(self) -> None:
        self._amounts: set[Decimal] = set()
        self._negative: set[Decimal] = set()
        self._percents: set[Decimal] = set()
        self._counts: set[Decimal] = set()
        self._dates: set[str] = set()
        self._names_a_scale = False

    def add(self, values: Iterable[object], *, in_percent: bool = False) -> None:
        """Only a value that is `in_percent`, or a fraction, supports a percentage."""
        for value in values:
            if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                if (number := Decimal(str(value))).is_finite():
                    self._amounts.add(abs(number))
                    is_share = in_percent or not isinstance(value, int)
                    self._percents.update(
                        [abs(number) * 100] * is_share, [abs(number)] * in_percent
                    )
                    self._negative.update([-number] if number <= 0 else ())
            elif value is not None:
                self._add_text(as_text(value), in_percent)

    def add_count(self, count: int | None) -> None:
        """A count of rows supports that number, but no percentage and no millions."""
        self._counts.update(() if count is None else [Decimal(count)])

    def unsupported(self, text: str) -> list[str]:
        """List the figures of a text that nothing supports, allowing for rounding and format."""
        dates, rest = _split_dates(_LOOSE_DATE.sub(self._unless_known_date, text))
        missing = [day for day in dates if day not in self._dates and not self._is_span(day)]
        return missing + [figure.text for figure in _figures(rest) if not self._holds(figure)]

    def invented(self, code: str) -> list[str]:
        """List the operands of a calculation that are neither evidence nor everyday constants."""
        operands = re.sub(r",(?!\d{3}(?!\d))|-", " ; ", _split_dates(code)[1])
        return [
            figure.text
            for figure in _figures(operands)
            if not self._holds(figure) and figure.values[0] not in _CONSTANTS
        ]

    def _add_text(self, text: str, in_percent: bool) -> None:
        self._names_a_scale |= bool(_SCALE_NOTE.search(text))
        dates, rest = _split_dates(text)
        for day in (*dates, *_iso_readings(rest)):
            # A period that stops before the first of a month ends on the day before.
            for known in (day, *_day_before(day)):
                self._dates.update((known, known[:7], known[:4]))
        for figure in _figures(rest):
            if _YEAR.fullmatch(figure.text):
                self._dates.add(figure.text)
                continue
            # Prose and accounts mark a loss in too many ways to tell the sign.
            values = [value * scale for value in figure.values for scale in (1, figure.scale)]
            self._amounts.update(values)
            self._negative.update(values)
            self._percents.update(figure.values if in_percent or figure.scale < 1 else ())

    def _unless_known_date(self, match: re.Match[str]) -> str:
        parts = set(map(int, re.findall(r"\d+", match[0])))
        known = (set(map(int, day.split("-"))) for day in self._dates)
        return (
            " ; " if not _DATE.search(match[0]) and any(parts <= day for day in known) else match[0]
        )

    def _is_span(self, day: str) -> bool:
        """Whether it is a month, or the first or last day, of a year that the evidence names."""
        return day[:4] in self._dates and day[7:] in ("", "-01", "-30", "-31")

    def _holds(self, figure: _Figure) -> bool:
        amounts = self._negative if figure.is_negative else self._amounts
        if figure.scale < 1:
            signed = (n for n in self._percents if n in amounts or n / 100 in amounts)
            return figure.rounds(signed, Decimal(1))
        if figure.scale == 1 and any(str(value) in self._dates for value in figure.values):
            return True
        if self._names_a_scale and figure.rounds(amounts, Decimal(1)):
            return True
        return figure.rounds(amounts | self._counts, figure.scale)


def _iso_readings(text: str) -> Iterator[str]:
    """Yield what a date such as 3/4/2024, 15-Mar-2024 or March 2024 may be in ISO form."""
    for found in _OTHER_DATE.finditer(text):
        parts = [
            int(part) if part.isdecimal() else month_number(part)
            for part in re.findall(rf"\d+|{MONTH}", found[0], re.IGNORECASE)
        ]
        year = parts.pop(0 if parts[0] > 31 else -1)
        if len(parts) == 1:
            yield f"{year}-{parts[0]:02}"
            continue
        named = re.findall(MONTH, found[0], re.IGNORECASE)
        for month, day in (parts,) if found[0].startswith(str(year)) else (parts, parts[::-1]):
            if month <= 12 and all(month_number(name) == month for name in named):
                yield f"{year}-{month:02}-{day:02}"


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
            month = month_number(re.findall(MONTH, match["words"], re.I)[0])
            dates.append(f"{match['year']}-{month:02}-{day:02}")
    return dates, _DATE.sub(" ; ", text)


def _figures(text: str) -> Iterator[_Figure]:
    text = _LABEL.sub(" ; ", text)
    for match in _NUMBER.finditer(text):
        unit = (match["unit"] or "").lower()
        scale = Decimal(_SCALES.get(unit, "0.01") if unit else 1)
        if values := _values(match["digits"], match["exponent"] or ""):
            yield _Figure(match[0], tuple(values), scale, bool(match["minus"]))
        else:
            yield from (_Figure(part, (Decimal(part),)) for part in re.findall(r"\d+", match[0]))
    for match in _SPELT.finditer(_NUMBER.sub(" ; ", text)):
        if match[0].lower() != "one":
            yield _Figure(match[0], (Decimal(_spelt_value(match[0])),))


def _slack(value: Decimal, text: str) -> Decimal:
    """Half a unit of the last stated digit. Trailing zeros, as in 4,200, may be rounding too."""
    half_unit = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    if value != value.to_integral() or half_unit < Decimal("0.5") or _YEAR.fullmatch(text):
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
        grouped = len(groups) == 1 or (len(groups[-1]) == 3 and 0 < Decimal(groups[0]) < 1000)
        if grouped and (not fraction or fraction.isdecimal()):
            values.append(Decimal(f"{''.join(groups)}.{fraction}{exponent}"))
    return values


def _spelt_value(text: str) -> int:
    total = group = units = 0
    for word in re.findall(r"[a-z]+|[^ -]", text.lower()):
        if word in _GROUP_SCALES:
            group, units = group + (units or 1) * _GROUP_SCALES[word], 0
        elif word in _SCALES:
            total, group, units = total + (group + units) * _SCALES[word], 0, 0
        else:
            units += (
                _CHINESE_DIGITS.index(word)
                if word in _CHINESE_DIGITS
                else _WORD_VALUES.get(word, 1)
            )
    return total + group + units
