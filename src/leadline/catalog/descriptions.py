"""Reads BIRD's `database_description` folder: one CSV of column descriptions for each table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leadline.catalog.entries import Entry
from leadline.catalog.words import words
from leadline.core.errors import BadInput

_FOLDER = "database_description"
_DESCRIBING = ("column_name", "column_description", "value_description")


def description_files(location: str) -> list[Path]:
    """Return the description files that lie beside a database file."""
    path = Path(location)
    return sorted(path.with_name(_FOLDER).glob("*.csv")) if path.is_absolute() and path.name else []


class Descriptions:
    def __init__(self, files: Sequence[Path]) -> None:
        self._files = {path.stem.casefold(): path for path in files}

    def enrich(self, entry: Entry) -> Entry:
        table = entry.table
        if (path := self._files.get(table.name.casefold())) is None:
            return entry
        described = _read(path)
        columns = tuple(
            replace(each, description=each.description or described.get(each.name.casefold(), ""))
            for each in table.columns
        )
        return replace(entry, table=replace(table, columns=columns))


def _read(path: Path) -> dict[str, str]:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        rows = list(csv.DictReader(io.StringIO(text), restval=""))
    except (OSError, csv.Error) as error:
        raise BadInput(f"{path} cannot be read: {error}", remedy="Mend or remove it.") from error
    described = {}
    for row in rows:
        name = row.get("original_column_name", "").strip()
        # A part that only repeats the name, or an earlier part, says nothing.
        parts = {"".join(words(name)): "", "": ""}
        for heading in _DESCRIBING:
            part = " ".join(row.get(heading, "").split())
            parts.setdefault("".join(words(part)), part)
        described[name.casefold()] = "; ".join(filter(None, parts.values()))
    return described
