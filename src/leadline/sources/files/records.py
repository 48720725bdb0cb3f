"""Reads JSON and JSON Lines as tables of records."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain
from typing import Any, TypeGuard

from leadline.core.errors import BadInput
from leadline.core.tables import distinct_names
from leadline.sources.files import limits
from leadline.sources.files.cells import (
    FIGURES,
    Cell,
    Kind,
    Row,
    kind_of,
    one_line,
    readable,
    trimmed,
)
from leadline.sources.files.extract import Extract
from leadline.sources.files.headers import Heading

_DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, parse_constant=str)
_SPACE = re.compile(r"[\s\ufeff]*")

_FEWEST_ENTRIES = 20
"""An object with this many values of one type is a lookup table, and not one record."""

_Path = tuple[str, ...]


def read_values(text: str, label: str, first_line: int = 1) -> Iterator[object]:
    """Yield each JSON value in the text, so that a document and JSON Lines read alike."""
    position = 0
    while (position := _after_space(text, position)) < len(text):
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            raise BadInput(
                f"{label} is {'truncated' if cut else 'not valid JSON'} at line "
                f"{first_line + error.lineno - 1}, column {error.colno} ({error.msg}).",
                remedy="Correct it there, or export the file again.",
            ) from error
        yield value


def find_records(values: list[object]) -> tuple[dict[str, list[object]], str]:
    """Return each list of records by its key, and whatever else the document says, as text."""
    if len(values) != 1:
        return {"": values}, ""
    document = values[0]
    if isinstance(document, list):
        # Pages of records, or a note on the paging and then the records.
        pages = [part for part in document if _is_list_of_records(part)]
        others = [part for part in document if not _is_list_of_records(part) and part != []]
        if pages and len(others) <= 1:
            return {"": list(chain.from_iterable(pages))}, "\n".join(map(_as_json, others))
        return {"": _under_header(document)}, ""
    if not isinstance(document, dict):
        return {"": [document]}, ""
    if named_rows := _as_named_rows(document):
        return named_rows
    if records := _as_one_table(document):
        return {"": records}, ""
    rest = {"_".join(path): value for path, value in _leaves(document, ())}
    tables = {key: value for key, value in rest.items() if _is_list_of_records(value)}
    return (tables, _facts(rest, tables)) if tables else ({"": [document]}, "")


class Flattener:
    """Turns records into rows. A nested object's fields become columns; a list stays JSON."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._positions: dict[_Path, int] = {}
        self._lists: set[int] = set()
        self.with_text: set[int] = set()
        """The columns that hold anything but JSON numbers."""

    def rows(self, records: Iterable[object]) -> Iterator[Row]:
        for number, record in enumerate(records, start=1):
            if isinstance(record, list):
                record = {f"column_{at}": value for at, value in enumerate(record, start=1)}
            fields = record if isinstance(record, dict) else {"value": record}
            cells: list[Cell] = [""] * len(self._positions)
            for path, value in _leaves(fields, ()):
                at = self._positions.setdefault(path, len(self._positions))
                if at == len(cells):
                    limits.check_shape(self._label, at + 1)
                    cells.append("")
                cells[at] = _cell(value)
                if value is not None and not isinstance(value, Decimal):
                    self.with_text.add(at)
                if isinstance(value, list):
                    self._lists.add(at)
            yield Row(number, cells)

    def extract(self, rows: list[Row]) -> Extract:
        """Return a table with every column met so far."""
        headings = [
            Heading(one_line(_text("_".join(path))), "A JSON array." if at in self._lists else "")
            for path, at in self._positions.items()
        ]
        return Extract(headings, rows, certain=True)


def _facts(fields: Mapping[str, object], used: Container[str]) -> str:
    return "\n".join(f"{key}: {_cell(value)}" for key, value in fields.items() if key not in used)


def _as_named_rows(document: dict[str, Any]) -> tuple[dict[str, list[object]], str] | None:
    """Read an object with a list of column names and a list of rows, if it is one."""
    key = "data" if "data" in document else "rows"
    names, rows, index = document.get("columns"), document.get(key), document.get("index")
    if not (isinstance(names, list) and isinstance(rows, list) and _is_grid([names, *rows])):
        return None
    used = ["columns", key]
    if isinstance(index, list) and len(index) == len(rows):
        used.append("index")
        if index != list(range(len(rows))):
            names = distinct_names([*names, "key"])
            rows = [[*row, label] for row, label in zip(rows, index, strict=True)]
    return {"": [dict(zip(names, row, strict=True)) for row in rows]}, _facts(document, used)


def _as_one_table(document: dict[str, Any]) -> list[object]:
    """Return the records of an object that is a table by columns or by keys, if it is."""
    parts = list(document.values())
    if len(parts) < 2:
        return []
    if all(_is_list_of_values(part) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(parts) >= _FEWEST_ENTRIES and set(map(type, parts)) in ({str}, {Decimal}):
        return [{"key": key, "value": part} for key, part in document.items()]
    if not all(isinstance(part, dict) for part in parts):
        return []
    shared = set(parts[0]).intersection(*parts)
    alike = all(len(part) == len(shared) for part in parts)
    if alike and all(map(str.isdigit, shared)) and not any(map(str.isdigit, document)):
        # pandas writes each column as an object, keyed by the row's number.
        return [{"key": at} | {name: document[name][at] for name in document} for at in parts[0]]
    if alike or (len(parts) > 2 and all(2 * len(shared) >= len(part) for part in parts)):
        return [{"key": key, **part} for key, part in document.items()]
    return []


def _under_header(items: list[Any]) -> list[object]:
    """Name the values of an array of arrays, if its first is words above figures."""
    if not _is_grid(items):
        return items
    names, *rows = items
    worded = all(kind_of(name) is Kind.TEXT for name in names)
    if worded and any(kind_of(_cell(value)) in FIGURES for value in rows[0]):
        return [dict(zip(names, row, strict=True)) for row in rows]
    return items


def _is_grid(items: list[Any]) -> bool:
    """Whether these are distinct names, and then rows with a value for each."""
    even = len(items) > 1 and all(isinstance(i, list) and len(i) == len(items[0]) for i in items)
    return even and len({name for name in items[0] if isinstance(name, str)}) == len(items[0])


def _is_list_of_records(part: object) -> TypeGuard[list[object]]:
    return isinstance(part, list) and bool(part) and all(isinstance(item, dict) for item in part)


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _is_list_of_values(part: object) -> bool:
    return isinstance(part, list) and not any(isinstance(item, dict | list) for item in part)


def _leaves(fields: Mapping[str, object], path: _Path) -> Iterator[tuple[_Path, object]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _cell(value: object) -> Cell:
    if value is None:
        return ""
    if isinstance(value, Decimal):
        return value if abs(value.adjusted()) < 300 else str(value)
    return _text(value if isinstance(value, str) else _as_json(value))


def _text(text: str) -> str:
    return trimmed(text if text.isascii() else readable(text))


def _as_json(value: object) -> str:
    """Write JSON with its numbers exactly as they were read, which json.dumps cannot do."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)
