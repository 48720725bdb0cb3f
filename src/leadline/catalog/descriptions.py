"""Reads BIRD's `database_description` folder: one CSV of column descriptions for each table."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leadline.catalog.entries import IndexedTable
from leadline.catalog.words import words
from leadline.core.decoding import encoding_of
from leadline.core.errors import BadInput
from leadline.core.progress import Progress
from leadline.core.tables import table_id

_FOLDER = "database_description"
_HEADER = re.compile(r"^.*original.column.name.*$", re.IGNORECASE | re.MULTILINE)
_DELIMITERS = ",;\t|"
_DESCRIBING = ("column_name", "column_description", "value_description")


def description_files(location: str) -> list[Path]:
    """Return the description files that lie beside a database file."""
    path = Path(location)
    if not (path.is_absolute() and path.name):
        return []
    return sorted(path.with_name(_FOLDER).glob("*.[cC][sS][vV]"))


class Descriptions:
    def __init__(self, files: Sequence[Path], progress: Progress) -> None:
        self._files = {table_id(path.stem).casefold(): path for path in files}
        self._progress = progress

    def enrich(self, entry: IndexedTable) -> IndexedTable:
        table = entry.table
        if (path := self._files.get(table.name.casefold())) is None:
            return entry
        if not (described := _read(path)):
            self._progress.notice(
                f"{path} describes no column. Save it as CSV, with the headings "
                "original_column_name and column_description."
            )
        columns = tuple(
            replace(each, description=each.description or described.get(each.name.casefold(), ""))
            for each in table.columns
        )
        return replace(entry, table=replace(table, columns=columns))


def _rows(text: str) -> list[dict[str, str]]:
    """Read the rows under the headings, whose line also shows the delimiter."""
    if (header := _HEADER.search(text)) is None:
        return []
    delimiter = max(_DELIMITERS, key=header[0].count)
    lines = io.StringIO(text[header.start() :], newline=None)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=f"{delimiter} " in header[0])
    headings = ["_".join(words(heading)) for heading in next(rows)]
    return [dict(zip(headings, row, strict=False)) for row in rows]


def _read(path: Path) -> dict[str, str]:
    try:
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        rows = _rows(data.decode(encoding_of(data), errors="replace"))
    except (OSError, csv.Error) as error:
        raise BadInput(f"{path} cannot be read: {error}", remedy="Mend or remove it.") from error
    described = {}
    for row in rows:
        if not (name := row.get("original_column_name", "").strip()):
            continue
        # A part that only repeats the name, or an earlier part, says nothing.
        parts = {"".join(words(name)): "", "": ""}
        for heading in _DESCRIBING:
            part = " ".join(row.get(heading, "").split())
            parts.setdefault("".join(words(part)), part)
        described[name.casefold()] = "; ".join(filter(None, parts.values()))
    return described
