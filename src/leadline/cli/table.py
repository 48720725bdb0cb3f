"""Lays out a table as lines of text. Rich's own table takes seconds over thousands of columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from textwrap import wrap

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style

_GAP = "   "
_NARROWEST = 12
"""A column is not folded below this. The table is cut into blocks of columns instead."""
_WIDEST_IN_A_BLOCK = 36
_HEADING = Style(bold=True)


@dataclass(frozen=True, slots=True)
class TableColumn:
    heading: str
    cells: Sequence[Segment]
    is_numeric: bool
    width: int
    narrowest: int
    """A number is never folded, since its halves would read as two numbers."""

    @classmethod
    def of(cls, heading: str, cells: Sequence[Segment], is_numeric: bool) -> "TableColumn":
        longest = max((cell_len(cell.text) for cell in cells), default=0)
        width = max(1, cell_len(heading), longest)
        return cls(heading, cells, is_numeric, width, longest if is_numeric else 0)

    def padded(self, text: str) -> str:
        padding = " " * (self.width - cell_len(text))
        return padding + text if self.is_numeric else text + padding


def lay_out(columns: Sequence[TableColumn], room: int | None, rule: str) -> Iterator[Segment]:
    """Yield the table's text. With `room`, lines are kept within that width."""
    for number, block in enumerate([columns] if room is None else _fitted(columns, room)):
        if number:
            yield Segment.line()
        yield from _row(block, [Segment(column.heading, _HEADING) for column in block])
        yield Segment(rule * _span(block) + "\n")
        for cells in zip(*(column.cells for column in block), strict=True):
            yield from _row(block, cells)


def _fitted(columns: Sequence[TableColumn], room: int) -> Iterator[Sequence[TableColumn]]:
    if _span(_narrowed(columns, _NARROWEST)) <= room:
        choices = (_narrowed(columns, widest) for widest in range(max(room, _NARROWEST), 0, -1))
        yield next(choice for choice in choices if _span(choice) <= room)
        return
    block: list[TableColumn] = []
    for column in _narrowed(columns, min(room, _WIDEST_IN_A_BLOCK)):
        if block and _span([*block, column]) > room:
            yield block
            block = []
        block.append(column)
    yield block


def _narrowed(columns: Sequence[TableColumn], widest: int) -> list[TableColumn]:
    return [replace(each, width=max(each.narrowest, min(each.width, widest))) for each in columns]


def _span(columns: Sequence[TableColumn]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _row(columns: Sequence[TableColumn], cells: Sequence[Segment]) -> Iterator[Segment]:
    folded = (_folded(cell.text, each.width) for each, cell in zip(columns, cells, strict=True))
    for texts in zip_longest(*folded, fillvalue=""):
        for number, (column, cell, text) in enumerate(zip(columns, cells, texts, strict=True)):
            yield Segment((_GAP if number else "") + column.padded(text), cell.style)
        yield Segment.line()


def _folded(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    # Wrapping counts characters, and some take two cells.
    return [part for line in wrap(text, width) for part in chop_cells(line, width)] or [""]
