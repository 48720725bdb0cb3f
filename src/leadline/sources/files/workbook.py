"""Reads the sheets of an Excel or OpenDocument workbook as rows."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path

import python_calamine as calamine

from leadline.core.errors import BadInput
from leadline.sources.files import limits
from leadline.sources.files.cells import Cell, Kind, Row, indent_of, kind_of, trimmed

_Span = tuple[tuple[int, int], tuple[int, int]]

_FAR_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{2,3}|[A-Z](?=\d{5}))(\d+)"[^>]*(?<!/)>')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CHUNK_BYTES = 8 * limits.MEGABYTE


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: list[Row]
    hidden: bool = False


def check_package(path: Path, label: str) -> list[str]:
    """Refuse a workbook that would not fit in memory. Returns notices about unreadable cells."""
    if not zipfile.is_zipfile(path):
        return []
    errors = uncalculated = 0
    try:
        with zipfile.ZipFile(path) as package:
            unpacked = sum(member.file_size for member in package.infolist())
            limits.check_size(f"The unpacked size of {label}", unpacked, limits.UNPACKED_BYTES)
            for name in package.namelist():
                if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                    continue
                rows = columns = 1
                with package.open(name) as member:
                    while chunk := member.read(_CHUNK_BYTES) + member.readline(4096):
                        errors += chunk.count(b' t="e"')
                        uncalculated += _count_uncalculated(chunk)
                        for letters, number in _FAR_CELL.findall(chunk):
                            rows = max(rows, int(number))
                            columns = max(columns, _column_number(letters))
                        limits.check_shape(f"A sheet of {label}", columns, rows)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _damaged(label) from error
    notices = []
    if uncalculated:
        notices.append(
            f"{label} has formulas that were never calculated ({uncalculated:,}), which read as "
            "NULL. Open and save it in a spreadsheet program."
        )
    if errors:
        notices.append(f"{label} has error cells such as #N/A ({errors:,}), which read as NULL.")
    return notices


def read_sheets(path: Path, label: str) -> Iterator[Sheet]:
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
                rows = _rows(sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or [])
                yield Sheet(about.name, rows, about.visible != calamine.SheetVisibleEnum.Visible)
    except calamine.CalamineError as error:
        encrypted = "EncryptedPackage".encode("utf-16-le") in path.read_bytes()
        if encrypted or isinstance(error, calamine.PasswordError) or _is_locked_ods(path):
            raise BadInput(
                f"{label} is password-protected.", remedy="Save a copy without the password."
            ) from error
        raise _damaged(label) from error


def _is_locked_ods(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    manifest = zipfile.Path(path, "META-INF/manifest.xml")
    return manifest.exists() and b"encryption-data" in manifest.read_bytes()


def _damaged(label: str) -> BadInput:
    return BadInput(
        f"{label} is truncated or damaged, or is not a workbook.",
        remedy="Download or save it again, as xlsx or CSV.",
    )


def _count_uncalculated(chunk: bytes) -> int:
    # A formula whose result is empty text looks the same, but its cell is typed as a string.
    return sum(
        b't="str"' not in chunk[chunk.rfind(b"<c ", 0, found.start()) : found.start()]
        for found in _UNCALCULATED.finditer(chunk)
    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _rows(values: Sequence[Sequence[object]], merged: Sequence[_Span]) -> list[Row]:
    rows = []
    for number, record in enumerate(values, start=1):
        first = next((value for value in record if value != ""), "")
        indent = indent_of(first) if isinstance(first, str) else 0
        rows.append(Row(number, list(map(_cell, record)), indent=indent))
    inside = [span for span in merged if span[0][0] < len(rows) and span[0][1] < len(rows[0].cells)]
    for (top, left), (bottom, _) in inside:
        cell = rows[top].cells[left]
        # An amount merged over several rows counts once. In the first column it is a label.
        if kind_of(cell) is not Kind.NUMBER or not any(rows[top].cells[:left]):
            for row in rows[top + 1 : bottom + 1]:
                row.cells[left] = cell
    for (top, left), (bottom, right) in inside:
        for row in rows[top : bottom + 1] if right > left else ():
            row.spread = row.spread or list(row.cells)
            for index in range(left, min(right + 1, len(row.cells))):
                row.spread[index] = row.cells[left]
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
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)
