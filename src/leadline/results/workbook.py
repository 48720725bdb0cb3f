"""A result as an Excel sheet, in which text stays text and no digit is lost."""

import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from leadline.core.errors import BadInput
from leadline.core.values import as_text, rows_of

MOST_ROWS = 1_048_575

_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_SMALLEST, _LARGEST = 2.2251e-308, 9.99999999999999e307
_FIRST_RELIABLE_DAY = (1900, 3)
_WIDTHS = (10, 60)
_MEASURED_ROWS = 200


def write_workbook(
    schema: pa.Schema,
    batches: Iterator[pa.RecordBatch],
    path: Path,
    further: Iterable[tuple[pa.Schema, Iterator[pa.RecordBatch]]] = (),
) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    sheets = [(schema, batches), *further]
    with tempfile.TemporaryDirectory(prefix="leadline-") as scratch:
        # The rows wait here, so that too many are refused before minutes go into writing them.
        for number, sheet in enumerate(sheets, 1):
            _spool(*sheet, Path(scratch, f"{number}.arrow"))
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(str(path), options) as book:
                for number, (each, _) in enumerate(sheets, 1):
                    name = f"Result {number}" if sheets[1:] else "Result"
                    with Path(scratch, f"{number}.arrow").open("rb") as file:
                        _Sheet(book, name).fill(each.names, pa.ipc.open_stream(file))
        except FileCreateError as error:
            raise error.args[0] from error


def _spool(schema: pa.Schema, batches: Iterator[pa.RecordBatch], path: Path) -> None:
    if len(schema) > _MOST_COLUMNS:
        raise _too_large(f"{_MOST_COLUMNS:,} columns")
    rows = 0
    with path.open("wb") as file, pa.ipc.new_stream(file, schema) as stream:
        for batch in batches:
            rows += batch.num_rows
            if rows > MOST_ROWS:
                raise _too_large(f"{MOST_ROWS:,} rows under its heading")
            stream.write_batch(batch)


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self._book = book
        self._sheet = book.add_worksheet(name)
        self._formats: dict[str, object] = {}

    def fill(self, names: list[str], batches: Iterator[pa.RecordBatch]) -> None:
        bold = self._book.add_format({"bold": True})
        for column, name in enumerate(names):
            self._text(0, column, name, bold)
        widths = [len(name) for name in names]
        rows = (row for batch in batches for row in rows_of(batch))
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                self._cell(number, column, value)
                if number <= _MEASURED_ROWS:
                    widths[column] = max(widths[column], len(as_text(value)))
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, min(max(width + 2, _WIDTHS[0]), _WIDTHS[1]))
        self._sheet.freeze_panes(1, 0)

    def _cell(self, row: int, column: int, value: object) -> None:
        if value is None:
            return
        if isinstance(value, bool):
            self._sheet.write_boolean(row, column, value)
        elif (pattern := _number_pattern(value)) is not None:
            self._sheet.write_number(row, column, value, self._format(pattern))
        elif (pattern := _time_pattern(value)) is not None:
            self._sheet.write_datetime(row, column, value, self._format(pattern))
        else:
            self._text(row, column, as_text(value), self._format("@"))

    def _text(self, row: int, column: int, text: str, style: object) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise _too_large(f"{_MOST_CHARACTERS:,} characters in a cell")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and write it unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        else:
            self._sheet.write_string(row, column, text, style)

    def _format(self, pattern: str) -> object:
        if pattern not in self._formats:
            self._formats[pattern] = self._book.add_format({"num_format": pattern})
        return self._formats[pattern]


def _number_pattern(value: object) -> str | None:
    """Return the display format of a number that Excel can hold, and None for anything else."""
    if isinstance(value, float):
        return "General" if value == 0 or _SMALLEST <= abs(value) <= _LARGEST else None
    if isinstance(value, int):
        return "0" if abs(value) < 10**_EXACT_DIGITS else None
    if isinstance(value, Decimal):
        whole, _, fraction = f"{value.copy_abs():f}".partition(".")
        if len((whole + fraction.rstrip("0")).lstrip("0")) <= _EXACT_DIGITS:
            return f"0.{'0' * min(len(fraction), _EXACT_DIGITS)}".rstrip(".")
    return None


def _time_pattern(value: object) -> str | None:
    """Likewise for times. Excel has no zones, microseconds or days before 1900."""
    if isinstance(value, date) and (value.year, value.month) < _FIRST_RELIABLE_DAY:
        return None
    if not isinstance(value, datetime | time):
        return "yyyy-mm-dd" if isinstance(value, date) else None
    if value.tzinfo is not None or value.microsecond % 1_000:
        return None
    clock = "hh:mm:ss.000" if value.microsecond else "hh:mm:ss"
    return f"yyyy-mm-dd {clock}" if isinstance(value, datetime) else clock


def _too_large(limit: str) -> BadInput:
    return BadInput(
        f"The result does not fit in an Excel sheet, which holds at most {limit}.",
        remedy="Write it to a .csv or .parquet file instead.",
    )
