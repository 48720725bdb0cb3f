"""Counts what a column's cells could be, in one pass and in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal
from sys import float_info

from leadline.sources.files.cells import TRUTHS, Cell, is_missing
from leadline.sources.files.dates import Moment, parse_date
from leadline.sources.files.numbers import Number, is_code, parse_number

MARKS = ("point", "comma")
ORDERS = ("dmy", "mdy", "ymd")


@dataclass(slots=True)
class Survey:
    present: int = 0
    """Cells that are neither empty nor a mark for a missing value."""
    missing: Counter[str] = field(default_factory=Counter)
    truths: int = 0
    codes: int = 0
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
    """The most decimal places, by decimal mark."""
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

    fits: Counter[str] = field(default_factory=Counter)
    """How many cells can be read under each decimal mark and each order of a date's parts."""
    doubts: Counter[str] = field(default_factory=Counter)
    """Cells with two readings: `.` counts 1.200, `,` counts 1,200 and `/` counts 01/02/2024."""
    round_doubts: int = 0
    """How many of the numbers among them end in a zero."""

    @classmethod
    def of(cls, counted: Iterable[tuple[Cell, int]]) -> "Survey":
        survey = cls()
        for cell, count in counted:
            if cell != "":
                survey._add(cell, count)
        return survey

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
        elif is_missing(cell):
            self.missing[cell if len(self.missing) < 20 else "other"] += count
            return
        elif moment := parse_date(cell):
            self._add_date(moment, count)
        elif cell.lower() in TRUTHS:
            self.truths += count
        self.present += count

    def _add_number(self, number: Number, text: str, count: int) -> None:
        self.numbers += count
        self.annotated += count * number.annotated
        if number.unit:
            self.units[number.unit] += count
        if written := number.point or number.comma:
            self.signs[number.side].add(written < 0)
        for mark, value in (("point", number.point), ("comma", number.comma)):
            if value is not None:
                self.fits[mark] += count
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
