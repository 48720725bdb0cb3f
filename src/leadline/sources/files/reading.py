"""How the cells of one column become values."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from leadline.core.notes import Note
from leadline.sources.files.cells import TRUTHS, Cell, Kind, as_text, number_in
from leadline.sources.files.dates import date_from_number, parse_date
from leadline.sources.files.durations import parse_duration
from leadline.sources.files.numbers import in_brackets


@dataclass(frozen=True, slots=True)
class Reading:
    kind: Kind = Kind.TEXT
    type: str = "VARCHAR"
    convention: str = ""
    """A number's decimal mark, the order of a date's parts, or the first part of 3:45."""
    credits: str = ""
    """The sign of an amount marked CR, where the column has CR or DR marks."""
    percent_as_fraction: bool = False
    from_numbers: bool = False
    """Whether a number in this date column is a date too."""
    in_the_past: bool = False
    """Whether a two-digit year that is yet to come means the century before."""
    in_hours: bool = False
    """Whether a duration is counted in hours, and not in seconds."""
    bracketed: bool = False
    """Whether it reads the second number of a cell like `12.9 (81)`."""
    misfits: int = 0
    keeps_text: bool = False
    """Whether converting loses something, so that the cells as written need a column too."""
    description: str = ""
    notes: tuple[Note, ...] = ()
    """Each text is the end of a sentence that starts with the column."""

    def convert(self, cell: Cell) -> str | None:
        """Spell a cell so that DuckDB casts it exactly; None if it holds no such value."""
        if self.bracketed:
            cell = in_brackets(as_text(cell))
        if cell == "":
            return None
        if self.kind in (Kind.NUMBER, Kind.DURATION):
            number = self._number(cell) if self.kind is Kind.NUMBER else self._duration(cell)
            return None if number is None else as_text(number)
        if self.kind is Kind.DATE:
            moment = self._moment(cell)
            if moment is None:
                return None
            return (moment.date() if self.type == "DATE" else moment).isoformat()
        text = as_text(cell)
        if self.kind is Kind.CLOCK:
            return text if parse_duration(text) else None
        return None if self.kind is Kind.TRUTH and text.lower() not in TRUTHS else text

    def _number(self, cell: Cell) -> Decimal | None:
        if not (number := number_in(cell)):
            return None
        value = number.under(number.mark_or(self.convention), self.credits)
        if value is not None and self.percent_as_fraction and number.unit == "%":
            return value.scaleb(-2)
        return value

    def _duration(self, cell: Cell) -> Decimal | None:
        if isinstance(cell, str) and (found := parse_duration(cell)):
            seconds = found.from_hours if self.convention == "hours" else found.from_minutes
        elif (number := number_in(cell)) and not number.unit:
            # 7.5 among 8:30 is hours, and 59.87 among 1:03.49 is seconds.
            plain = number.under(number.mark_or("point")) or Decimal(0)
            seconds = plain * (3600 if self.convention == "hours" else 1)
        else:
            return None
        return seconds / 3600 if self.in_hours else seconds

    def _moment(self, cell: Cell) -> datetime | None:
        if isinstance(cell, str) and (moment := parse_date(cell)):
            read = moment.under(self.convention)
            if read and self.in_the_past and moment.short_year and read.year > datetime.now().year:
                return read.replace(year=read.year - 100)
            return read
        number = number_in(cell) if self.from_numbers else None
        value = number and (number.point or number.comma)
        return date_from_number(value) if value else None
