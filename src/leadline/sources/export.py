"""A catalog export, one table a line: a source that can be searched but not queried."""

from __future__ import annotations

import json
import lzma
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Column, ForeignKey, Table, table_id

if TYPE_CHECKING:
    import pyarrow as pa

_SUFFIXES = (".jsonl", ".jsonl.xz")
_PATH_FIELDS = ("database", "schema", "name")
_LONGEST_LINE_BYTES = 64 << 20
_UNREADABLE = (OSError, EOFError, lzma.LZMAError)
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def is_catalog_export(path: Path) -> bool:
    """Say whether a file's first line describes a table, unlike JSON Lines that hold data."""
    if not path.name.lower().endswith(_SUFFIXES):
        return False
    try:
        with _open(path) as file:
            record = json.loads(next(filter(bytes.strip, _lines(file)), b""))
        # A mistake in another field is reported when the export is read.
        _table({field: record[field] for field in (*_PATH_FIELDS, "columns")}, "")
    except (*_UNREADABLE, *_MALFORMED):
        return False
    return True


class CatalogExport(Source):
    """Its tables' ids are `database.schema.name`."""

    dialect = "duckdb"

    def __init__(self, path: Path, *, name: str) -> None:
        self.name = name
        self._path = path.resolve()
        self.location = str(self._path)

    def fingerprint(self) -> str:
        try:
            status = self._path.stat()
        except OSError as error:
            raise self._unreadable(error) from error
        return f"{status.st_size}:{status.st_mtime_ns}"

    def tables(self) -> Iterator[Table]:
        try:
            with _open(self._path) as file:
                for number, line in enumerate(_lines(file), start=1):
                    if line.strip():
                        yield self._parse(line, number)
        except _UNREADABLE as error:
            raise self._unreadable(error) from error

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        raise BadInput(
            f"{self._path.name} is a catalog export: it describes tables but holds no rows.",
            remedy="Search it with `leadline find`, or give the database itself as the source.",
        )

    def _parse(self, line: bytes, number: int) -> Table:
        try:
            return _table(json.loads(line), self.name)
        except _MALFORMED as error:
            raise BadInput(
                f"Line {number} of {self._path} does not describe a table: {_mistake(error)}.",
                remedy="Each line must be a JSON object of at most 64 MB with `database`, "
                '`schema`, `name` and `columns`, each column an object such as {"name": "id"}.',
            ) from error

    def _unreadable(self, error: Exception) -> BadInput:
        return BadInput(f"{self._path} cannot be read: {error}", remedy="Export it again.")


def _open(path: Path) -> BufferedIOBase:
    return lzma.LZMAFile(path) if path.suffix.lower() == ".xz" else path.open("rb")


def _lines(file: BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: file.readline(_LONGEST_LINE_BYTES), b"")


def _mistake(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON at character {error.pos + 1}"
    return f"the field {error} is missing" if isinstance(error, KeyError) else str(error)


def _table(record: Any, source: str) -> Table:
    if not isinstance(record, dict):
        raise _unexpected("an object", record)
    path = tuple(part for field in _PATH_FIELDS if (part := _text(record[field])))
    if not record["name"]:
        raise ValueError("the name is empty")
    return Table(
        id=table_id(*path),
        columns=tuple(
            Column(_text(each["name"]), _text(each.get("type")), _text(each.get("description")))
            for each in record["columns"]
        ),
        source=source,
        native=path,
        description=_text(record.get("description")),
        primary_key=_texts(record.get("primary_key")),
        foreign_keys=tuple(
            ForeignKey(_texts(key["columns"]), _text(key["table"]), _texts(key["references"]))
            for key in record.get("foreign_keys") or ()
        ),
        upstream=_texts(record.get("upstream")),
    )


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    raise _unexpected("text", value)


def _texts(values: object) -> tuple[str, ...]:
    if values is None or isinstance(values, list):
        return tuple(map(_text, values or ()))
    raise _unexpected("a list", values)


def _unexpected(wanted: str, found: object) -> TypeError:
    return TypeError(f"expected {wanted}, found {json.dumps(found, ensure_ascii=False):.60}")
