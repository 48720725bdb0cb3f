"""Fills in what a model asks for in braces: a cell of a result, or a formula over cells."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal

from leadline.agent.figures import Evidence
from leadline.core.display import cell_text
from leadline.core.errors import LeadlineError
from leadline.core.observations import Rows
from leadline.core.values import rows_of

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_CELL = re.compile(r"(r\d+)(?:\.([^{}]+?))?(?:\[(\d{1,9})\])?")
_REFERENCE = re.compile(
    r"""(sum\( *)?\b(r\d+)\.(\w+|"[^"]+"|\*)(?:\[(\d{1,9})\])?(?(1) *\))""", re.I
)


class Placeholders:
    def __init__(
        self,
        results: Mapping[str, Rows],
        evidence: Evidence,
        evaluate: Callable[[str], Decimal | None],
    ) -> None:
        self._results = results
        self._evidence = evidence
        self._evaluate = evaluate

    def value(self, placeholder: re.Match[str]) -> str | None:
        """Return None for one that names no cell, or that brings in a number of its own."""
        text = placeholder[1].strip().removeprefix("=").strip()
        if (cell := _CELL.fullmatch(text)) and (found := self._cells(*cell.groups())):
            return f"{found[0]:,}" if cell[2] == "*" else cell_text(found[0])
        if not _REFERENCE.search(text) or self._evidence.invented(_REFERENCE.sub(" ; ", text)):
            return None
        try:
            value = self._evaluate(_REFERENCE.sub(self._operand, text))
        except LeadlineError:
            return None
        is_percent = placeholder.string[placeholder.end() :].lstrip().startswith("%")
        return None if value is None else _rounded(value, 1 if is_percent else 2)

    def _operand(self, reference: re.Match[str]) -> str:
        is_sum, name, column, row = reference.groups()
        cells = self._cells(name, column, row, whole=bool(is_sum) and not row)
        numbers = [cell for cell in cells if cell is not None or not is_sum]
        if not numbers or not all(type(cell) in (int, float, Decimal) for cell in numbers):
            return "?"
        return f"({sum(Decimal(str(number)) for number in numbers):f})"

    def _cells(
        self, name: str, column: str | None, row: str | None, *, whole: bool = False
    ) -> list[object]:
        if (rows := self._results.get(name)) is None:
            return []
        if column == "*":
            return [rows.result.row_count]
        table, head, number = rows.table, rows.result.head, int(row or 1)
        found = (
            table.column(column) or table.column(column.strip('"')) if column else table.columns[0]
        )
        if found is None or number < 1 or (whole and head.num_rows < rows.result.row_count):
            return []
        at = table.columns.index(found)
        return [each[at] for each in rows_of(head if whole else head.slice(number - 1, 1))]


def _rounded(value: Decimal, places: int) -> str:
    """Keep two significant digits of a small figure, and drop the zeros after the point."""
    places = max(places, 1 - value.adjusted()) if value else places
    text = f"{value:,.{places}f}"
    has_cents = places == 2 and "," in text and not text.endswith(".00")
    return text if has_cents else text.rstrip("0").removesuffix(".")
