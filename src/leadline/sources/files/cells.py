"""Cells and rows, as every reader hands them over, and what kind of thing a cell holds."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import Protocol

from leadline.core.text import encodable
from leadline.sources.files import limits
from leadline.sources.files.dates import parse_date
from leadline.sources.files.numbers import Number, parse_number

Cell = str | Decimal
"""Trimmed text, empty for an empty cell; or a number that the file itself stores as a number."""

_MISSING = re.compile(
    r"[-–—−.…*?_:]+|n[./]?a\.?|n\.?d\.?|nan|nat|null|none|nil|missing|unknown|tb[adc]|<na>|\\n"
    r"|k\.a\.|no data|not (?:available|applicable)|[$€£]\s*[-–—−]|[-–—−]\s*[%€]"
    r"|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!|#+)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:1[89]|20)\d\d(?:\.0+)?(?:\s*(?:\(.*\)|\[.*\]|\*+))?")
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff\u200b\0"
"""Spaces of every kind, and what is invisible."""
RULE = "-=_+:|` "
"""What ruled lines are drawn with."""
TRUTHS = ("true", "false")


class Kind(Enum):
    EMPTY = auto()
    MISSING = auto()
    TEXT = auto()
    NUMBER = auto()
    YEAR = auto()
    """Said only of a column. To `kind_of`, a year is a number."""
    DATE = auto()
    TRUTH = auto()
    DURATION = auto()
    CLOCK = auto()
    """These two are said only of a column's reading."""


FIGURES = (Kind.NUMBER, Kind.DATE, Kind.TRUTH)


class Run(Protocol):
    """Like rows of a large file, for which the first of them stands."""

    @property
    def count(self) -> int: ...

    @property
    def last(self) -> int:
        """The number of its last row."""

    def search(self, cells: Mapping[int, Cell]) -> list["Row"]:
        """Find rows anywhere in the file by the cells in some of its columns."""

    def total(self, position: int, mark: str) -> Decimal:
        """Sum the numbers in one of the file's columns, under this decimal mark."""


@dataclass(slots=True)
class Row:
    number: int
    """As a spreadsheet would show it, from 1."""
    cells: list[Cell]
    spread: list[Cell] | None = None
    """The cells with each merged value repeated across its columns, where the row has any."""
    after_gap: bool = False
    indent: int = 0
    run: Run | None = None
    positions: Sequence[int] | None = None
    """The file's column behind each cell, where some columns were left out."""

    @property
    def count(self) -> int:
        """How many of the file's rows it stands for."""
        return self.run.count if self.run else 1

    @property
    def last(self) -> int:
        return self.run.last if self.run else self.number

    @property
    def size(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell != ""]

    @property
    def text(self) -> str:
        return " ".join(one_line(cell) for cell in self.cells if cell != "")

    def narrowed(self, columns: Sequence[int]) -> "Row":
        spread = self.spread and [self.spread[index] for index in columns]
        cells = [self.cells[index] for index in columns]
        positions = list(map(self.position, columns)) if self.positions else columns
        return Row(self.number, cells, spread, self.after_gap, self.indent, self.run, positions)

    def position(self, index: int) -> int:
        return self.positions[index] if self.positions else index

    def amount(self, index: int, mark: str = "point") -> Decimal:
        """Return what it adds to a column's sum. `mark` settles a number with two readings."""
        if self.run:
            return self.run.total(self.position(index), mark)
        number = number_in(self.cells[index])
        return (number and number.under(number.mark_or(mark))) or Decimal(0)


def filled_rows(rows: Iterable[Row]) -> list[Row]:
    """Drop the empty rows and ruled lines, and mark each row that follows an empty one."""
    kept: list[Row] = []
    gap = False
    for row in rows:
        gap = gap or row.after_gap or not row.size
        if not is_ruled(row):
            row.after_gap = gap
            kept.append(row)
            gap = False
    return kept


def squared(rows: list[Row], label: str, at_least: int = 0) -> list[Row]:
    """Pad the rows to one width."""
    width = max([at_least, *(len(row.cells) for row in rows)])
    limits.check_shape(label, width, len(rows))
    for row in rows:
        row.cells += [""] * (width - len(row.cells))
    return rows


def is_ruled(row: Row) -> bool:
    """Whether a row holds nothing but ruled lines, or nothing at all."""
    for cell in row.cells:
        if cell != "" and not (isinstance(cell, str) and len(cell) > 2 and not cell.strip(RULE)):
            return False
    return True


def trimmed(text: str) -> str:
    if text.isascii():
        return text.strip(PADDING)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(PADDING)


def readable(text: str) -> str:
    """Compose accents, and replace what is no character, such as a stray byte in a file's name."""
    return unicodedata.normalize("NFC", encodable(text))


def indent_of(text: str) -> int:
    return len(text) - len(text.lstrip()) if text.strip() else 0


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return format(cell, "f") if abs(cell.adjusted()) < 40 else str(cell)


def one_line(cell: Cell) -> str:
    return " ".join(as_text(cell).replace("\0", "").split())


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and _MISSING.fullmatch(cell) is not None


def is_year(cell: Cell) -> bool:
    return _YEAR.fullmatch(as_text(cell)) is not None


def number_in(cell: Cell) -> Number | None:
    return parse_number(cell) if isinstance(cell, str) else Number(cell, cell)


@lru_cache(maxsize=8192)
def kind_of(cell: Cell) -> Kind:
    if not isinstance(cell, str) or parse_number(cell):
        return Kind.NUMBER
    if not cell:
        return Kind.EMPTY
    if is_missing(cell):
        return Kind.MISSING
    if cell.lower() in TRUTHS:
        return Kind.TRUTH
    return Kind.DATE if parse_date(cell) else Kind.TEXT


def is_figure(cell: Cell, column: Kind) -> bool:
    """Whether a cell is data in a column of this kind. Among amounts, a year may be a heading."""
    if column is Kind.YEAR:
        return kind_of(cell) is Kind.NUMBER
    return kind_of(cell) is column and not is_year(cell)


def column_letters(index: int) -> str:
    """Name a column as a spreadsheet does: 0 is A and 26 is AA."""
    rest, last = divmod(index, 26)
    return (column_letters(rest - 1) if rest else "") + chr(ord("A") + last)
