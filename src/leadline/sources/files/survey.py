"""Counts what a column's cells could be, in one pass and in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal
from sys import float_info

from leadline.sources.files.cells import TRUTHS, Cell, is_missing
from leadline.sources.files.dates import Moment, parse_date
from leadline.sources.files.durations import Duration, is_score, parse_duration
from leadline.sources.files.numbers import (
    Number,
    digits_of_code,
    in_brackets,
    is_code,
    parse_number,
)

MARKS = ("point", "comma")
ORDERS = ("dmy", "mdy", "ymd")


@dataclass(slots=True)
class Survey:
    present: int = 0
    """Cells that are neither empty nor a mark for a missing value."""
    missing: Counter[str] = field(default_factory=Counter)
    truths: int = 0
    codes: int = 0
    code_digits: int = 0
    """The most digits in a word that also has letters, such as KD1013."""
    annotated: int = 0

    numbers: int = 0
    stored: int = 0
    """Numbers that the file stores as numbers, so that their spelling is not in question."""
    whole: int = 0
    bare: int = 0
    """Numbers written with digits alone, or as 12.0."""
    units: Counter[str] = field(default_factory=Counter)
    signs: defaultdict[str, set[bool]] = field(default_factory=lambda: defaultdict(set))
    """Whether the numbers other than 0 are written as negative, by their side: CR, DR or none."""
    places: Counter[str] = field(default_factory=Counter)
    """The most decimal places, by the decimal mark that is taken where a cell allows both."""
    bracketed: "Survey | None" = None
    """The second halves of cells like `12.9 (81)`."""
    beyond_double: bool = False
    """Whether a DOUBLE would change some value's digits."""
    lowest: Decimal = Decimal("Infinity")
    highest: Decimal = Decimal("-Infinity")

    dates: int = 0
    dotted: int = 0
    timed: int = 0
    zoned: int = 0
    short_years: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The years written with two digits, by the order of a date's parts."""

    durations: int = 0
    """Lengths of time, among them those like `5 min`, which count as numbers too."""
    one_part_durations: int = 0
    first_parts: Counter[str] = field(default_factory=Counter)
    clocks: Counter[int] = field(default_factory=Counter)
    """Those that could be times of day, by their length in characters."""
    longest: Decimal = Decimal(0)
    """In seconds, where two parts are minutes and seconds."""
    second_places: int = 0
    scores: int = 0

    fits: Counter[str] = field(default_factory=Counter)
    """How many cells can be read under each decimal mark and each order of a date's parts."""
    doubts: Counter[str] = field(default_factory=Counter)
    """Cells with two readings: `.` counts 1.200, `,` counts 1,200 and `/` counts 01/02/2024."""
    round_doubts: int = 0
    """How many of the numbers among them end in a zero."""

    @classmethod
    def of(cls, counted: Iterable[tuple[Cell, int]]) -> "Survey":
        survey = cls()
        survey.add(counted)
        return survey

    def add(self, counted: Iterable[tuple[Cell, int]]) -> None:
        for cell, count in counted:
            if cell != "":
                self._add(cell, count)

    def favours(self, one: str, other: str) -> str:
        """Return whichever of two conventions fits more cells, or an empty string."""
        if self.fits[one] == self.fits[other]:
            return ""
        return one if self.fits[one] > self.fits[other] else other

    def _add(self, cell: Cell, count: int) -> None:
        if not isinstance(cell, str):
            self.stored += count
            self._add_number(Number(cell, cell), "", count)
        elif number := parse_number(cell):
            self.codes += count * is_code(cell)
            self.bare += count * cell.removesuffix(".0").isdigit()
            self._add_number(number, cell, count)
            if number.annotated and (second := in_brackets(cell)):
                self.bracketed = self.bracketed or Survey()
                self.bracketed._add(second, count)
            if number.unit and (duration := parse_duration(cell)):
                self._add_duration(duration, cell, count)
        elif is_missing(cell):
            self.missing[cell if len(self.missing) < 20 else "other"] += count
            return
        elif moment := parse_date(cell):
            self._add_date(moment, count)
        elif cell.lower() in TRUTHS:
            self.truths += count
        elif duration := parse_duration(cell):
            self._add_duration(duration, cell, count)
        else:
            self.scores += count * is_score(cell)
            self.code_digits = max(self.code_digits, digits_of_code(cell))
        self.present += count

    def _add_number(self, number: Number, text: str, count: int) -> None:
        self.numbers += count
        self.annotated += count * number.annotated
        if number.unit:
            self.units[number.unit] += count
        if written := number.point or number.comma:
            self.signs[number.side].add(written < 0)
        self.fits["point"] += count * (number.point is not None)
        self.fits["comma"] += count * (number.comma is not None)
        for mark in MARKS:
            value = number.comma if number.mark_or(mark) == "comma" else number.point
            if value is not None:
                self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
                _, digits, exponent = value.as_tuple()
                # 12.0 is a whole number that passed through a float, but 12.00 is money.
                if int(exponent) < -1 or value != value.to_integral_value():
                    self.places[mark] = max(self.places[mark], -int(exponent))
                if len(digits) > float_info.dig and Decimal(repr(float(value))) != value:
                    self.beyond_double = True
        if number.point is None or number.comma is None:
            return
        if number.point == number.comma:
            self.whole += count
        else:
            self.doubts["." if abs(number.point) < abs(number.comma) else ","] += count
            self.round_doubts += count * text.endswith("0")

    def _add_duration(self, duration: Duration, text: str, count: int) -> None:
        self.durations += count
        self.one_part_durations += count * duration.one_part
        self.first_parts[duration.first_part] += count
        if duration.may_be_clock:
            self.clocks[len(text)] += count
        self.longest = max(self.longest, abs(duration.from_minutes))
        places = -int(duration.from_minutes.as_tuple().exponent)
        self.second_places = max(self.second_places, places)

    def _add_date(self, moment: Moment, count: int) -> None:
        readings: dict[str, datetime] = {
            order: value for order in ORDERS if (value := moment.under(order))
        }
        any_reading = next(iter(readings.values()))
        self.dates += count
        self.annotated += count * moment.annotated
        self.dotted += count * moment.dotted
        self.timed += count * (any_reading.time() != time())
        self.zoned += count * (any_reading.tzinfo is not None)
        for order, value in readings.items():
            self.fits[order] += count
            if moment.short_year:
                self.short_years[order].add(value.year)
        if moment.dmy and moment.mdy and moment.dmy != moment.mdy:
            self.doubts["/"] += count
