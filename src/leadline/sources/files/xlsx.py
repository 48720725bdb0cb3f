"""Reads from an xlsx package what calamine leaves out: its size, formats and failed formulas."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from leadline.core.errors import BadInput
from leadline.sources.files import limits

_FAR_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{2,3}|[A-Z](?=\d{5}))(\d+)"[^>]*(?<!/)>')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"[^>]*(?<!/)>')
_PERCENT_FORMATS = ("9", "10")  # Built in, as 0% and 0.00%.
_CHUNK_BYTES = 8 * limits.MEGABYTE


@dataclass(slots=True)
class SheetFacts:
    errors: int = 0
    uncalculated: int = 0
    hidden_rows: int = 0
    indents: dict[tuple[int, int], int] = field(default_factory=dict)
    """By row number and column position."""
    percents: dict[int, set[int]] = field(default_factory=dict)
    """The rows that are shown as percentages, by column position."""


@dataclass(frozen=True, slots=True)
class _Styles:
    indents: dict[int, int]
    percents: set[int]


def inspect_package(path: Path, label: str) -> dict[str, SheetFacts]:
    """Return facts by the name of each sheet. Refuses a workbook that would not fit in memory."""
    if not zipfile.is_zipfile(path):
        return {}
    try:
        with zipfile.ZipFile(path) as package:
            unpacked = sum(member.file_size for member in package.infolist())
            limits.check_size(f"The unpacked size of {label}", unpacked, limits.UNPACKED_BYTES)
            styles, names = _styles(package), _sheet_names(package)
            return {
                names.get(PurePosixPath(member).name, member): _scan(package, member, styles, label)
                for member in package.namelist()
                if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member)
            }
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        SyntaxError,
    ) as error:
        raise damaged(label) from error


def damaged(label: str) -> BadInput:
    return BadInput(
        f"{label} is truncated or damaged, or is not a workbook.",
        remedy="Download or save it again, as xlsx or CSV.",
    )


def _elements(package: zipfile.ZipFile, member: str, path: str) -> Iterator[ElementTree.Element]:
    if member in package.namelist():
        yield from ElementTree.fromstring(package.read(member)).iterfind(path)


def _sheet_names(package: zipfile.ZipFile) -> dict[str, str]:
    """Return each sheet's name by the name of its file."""
    links = _elements(package, "xl/_rels/workbook.xml.rels", "*")
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    return {
        files.get(link, ""): sheet.get("name", "")
        for sheet in _elements(package, "xl/workbook.xml", "{*}sheets/*")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _styles(package: zipfile.ZipFile) -> _Styles:
    formats = _elements(package, "xl/styles.xml", "{*}numFmts/*")
    # A % in quotes, or after a backslash, is only a letter.
    codes = {
        f.get("numFmtId"): re.sub(r'"[^"]*"|\\.', "", f.get("formatCode", "")) for f in formats
    }
    styles = _Styles({}, set())
    for number, style in enumerate(_elements(package, "xl/styles.xml", "{*}cellXfs/*")):
        if style.get("numFmtId") in _PERCENT_FORMATS or "%" in codes.get(style.get("numFmtId"), ""):
            styles.percents.add(number)
        for aligned in style.iterfind("{*}alignment"):
            if aligned.get("horizontal") != "right" and (indent := int(aligned.get("indent", 0))):
                styles.indents[number] = indent
    return styles


def _scan(package: zipfile.ZipFile, member: str, styles: _Styles, label: str) -> SheetFacts:
    facts = SheetFacts()
    wanted = "|".join(map(str, [*styles.indents, *styles.percents]))
    styled = re.compile(rf'c r="([A-Z]+)(\d+)"[^>]*? s="({wanted})"[^>]*(?<!/)>'.encode())
    rows = columns = 1
    with package.open(member) as sheet:
        while chunk := sheet.read(_CHUNK_BYTES) + sheet.readline(4096):
            facts.errors += chunk.count(b' t="e"')
            facts.uncalculated += _count_uncalculated(chunk)
            facts.hidden_rows += len(_HIDDEN_ROW.findall(chunk))
            for letters, number in _FAR_CELL.findall(chunk):
                rows = max(rows, int(number))
                columns = max(columns, _column_number(letters))
            limits.check_shape(f"A sheet of {label}", columns, rows)
            for letters, number, style in styled.findall(chunk) if wanted else ():
                position = _column_number(letters) - 1
                if int(style) in styles.percents:
                    facts.percents.setdefault(position, set()).add(int(number))
                if int(style) in styles.indents:
                    facts.indents[int(number), position] = styles.indents[int(style)]
    return facts


def _count_uncalculated(chunk: bytes) -> int:
    # A formula whose result is empty text looks the same, but its cell is typed as a string.
    return sum(
        b't="str"' not in chunk[chunk.rfind(b"<c ", 0, found.start()) : found.start()]
        for found in _UNCALCULATED.finditer(chunk)
    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
