"""Reads the sheets of an Excel or OpenDocument workbook as rows."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path

import python_calamine as calamine

from leadline.core.errors import BadInput
from leadline.core.wording import counted
from leadline.sources.files import limits
from leadline.sources.files.cells import Cell, Row, indent_of, trimmed
from leadline.sources.files.durations import StoredDuration
from leadline.sources.files.extract import Extract
from leadline.sources.files.merges import merge_cells
from leadline.sources.files.numbers import FRACTION
from leadline.sources.files.xlsx import SheetFacts, damaged, inspect_package

_SPACES_PER_INDENT = 2


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: list[Row]
    hidden: bool = False
    facts: SheetFacts = field(default_factory=SheetFacts)

    def annotate(self, table: Extract) -> None:
        """Tell one of its tables what its cells do not show."""
        if self.hidden:
            table.notes.insert(0, Row(0, ["From a hidden sheet"]))
        if count := self.facts.hidden_rows:
            table.doubt(
                "hidden_rows", f"has {counted(count, 'hidden row')}. They are included.", "info"
            )
        if count := self.facts.uncalculated:
            table.doubt(
                "uncalculated",
                f"has formulas that were never calculated ({count:,}), which read as NULL. Open "
                "and save it in a spreadsheet program.",
            )
        if count := self.facts.errors:
            table.doubt(
                "error_cells", f"has error cells such as #N/A ({count:,}), which read as NULL."
            )
        for index, position in enumerate(table.columns):
            shown = self.facts.percents.get(position, set())
            stored = [
                row.number for row in table.rows if shown and not isinstance(row.cells[index], str)
            ]
            if stored and shown.issuperset(stored):
                about = f"{table.headings[index].description} {FRACTION}".strip()
                table.headings[index] = replace(table.headings[index], description=about)


def read_sheets(path: Path, label: str) -> Iterator[Sheet]:
    inspected = inspect_package(path, label)
    try:
        # Given an open file, calamine goes by its content and not by its suffix.
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            for about in book.sheets_metadata:
                if about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                sheet = book.get_sheet_by_name(about.name)
                if sheet.end is None:
                    continue
                place = f"Sheet {about.name} of {label}"
                limits.check_shape(place, sheet.end[1] + 1, sheet.end[0] + 1)
                facts = inspected.get(about.name, SheetFacts())
                rows = _rows(sheet.to_python(skip_empty_area=False), facts)
                merge_cells(rows, sheet.merged_cell_ranges or [])
                hidden = about.visible != calamine.SheetVisibleEnum.Visible
                yield Sheet(about.name, rows, hidden, facts)
    except calamine.CalamineError as error:
        encrypted = "EncryptedPackage".encode("utf-16-le") in path.read_bytes()
        if encrypted or isinstance(error, calamine.PasswordError) or _is_locked_ods(path):
            raise BadInput(
                f"{label} is password-protected.", remedy="Save a copy without the password."
            ) from error
        raise damaged(label) from error


def _is_locked_ods(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    manifest = zipfile.Path(path, "META-INF/manifest.xml")
    return manifest.exists() and b"encryption-data" in manifest.read_bytes()


def _rows(values: Sequence[Sequence[object]], facts: SheetFacts) -> list[Row]:
    rows = []
    for number, record in enumerate(values, start=1):
        at, first = next(((at, value) for at, value in enumerate(record) if value != ""), (0, ""))
        indent = 0
        if isinstance(first, str):
            indent = indent_of(first) + _SPACES_PER_INDENT * facts.indents.get((number, at), 0)
        rows.append(Row(number, list(map(_cell, record)), indent=indent))
    return rows


def _cell(value: object) -> Cell:
    match value:
        case str():
            return trimmed(value)
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return Decimal(value)
        case float() if value.is_integer() and abs(value) < 2**53:
            return Decimal(int(value))
        case float():
            # A spreadsheet keeps 15 digits; the rest is noise from binary fractions.
            number = Decimal(f"{value:.15g}")
            return number if number.is_finite() else str(value)
        case date() | time():
            return str(value)
        case timedelta():
            seconds, milliseconds = divmod(round(abs(value.total_seconds()) * 1000), 1000)
            minutes, seconds = divmod(seconds, 60)
            part = f".{milliseconds:03}" if milliseconds else ""
            sign = "-" * (value.days < 0)
            return StoredDuration(f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}{part}")
    return str(value)
