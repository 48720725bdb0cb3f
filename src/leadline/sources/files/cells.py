"""Cells and rows, as every reader hands them over, and what kind of thing a cell holds."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache

from leadline.core.text import encodable
from leadline.sources.files import limits
from leadline.sources.files.dates import parse_date
from leadline.sources.files.numbers import Number, parse_number

Cell = str | Decimal
"""Trimmed text, empty for an empty cell; or a number that the file itself stores as a number."""

_MISSING = re.compile(
    r"[-–—−.…*?_:]+|n[./]?a\.?|n\.?d\.?|nan|nat|null|none|nil|missing|unknown|tb[adc]|<na>|\\n"
    r"|k\.a\.|not (?:available|applicable)|[$€£]\s*[-–—−]|[-–—−]\s*[%€]"
    r"|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!|#+)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:1[89]|20)\d\d(?:\.0+)?(?:\s*(?:\(.*\)|\[.*\]|\*+))?")
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff\u200b\0"
"""Spaces of every kind, and what is invisible."""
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


FIGURES = (Kind.NUMBER, Kind.DATE, Kind.TRUTH)


@dataclass(slots=True)
class Row:
    number: int
    """As a spreadsheet would show it, from 1."""
    cells: list[Cell]
    spread: list[Cell] | None = None
    """The cells with each merged value repeated across its columns, where the row has any."""
    after_gap: bool = False
    indent: int = 0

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
        return Row(self.number, cells, spread, self.after_gap, self.indent)


def filled_rows(rows: Iterable[Row]) -> list[Row]:
    """Drop the empty rows and ruled lines, and mark each row that follows an empty one."""
    kept: list[Row] = []
    gap = False
    for row in rows:
        if not row.size:
            gap = True
        elif not is_ruled(row):
            row.after_gap = gap or row.after_gap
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
    return all(
        cell == "" or (isinstance(cell, str) and len(cell) > 2 and not cell.strip("-=_+:|` "))
        for cell in row.cells
    )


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
