"""What was learnt while loading, kept in the loaded database beside the tables."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from leadline.core.notes import Note
from leadline.core.source import Document
from leadline.core.tables import Column, Table
from leadline.sources.ddl import literal

FORMAT = 5
"""Part of the cache's key. Raise it when the same file would be read differently."""


@dataclass(frozen=True, slots=True)
class FileProfile:
    """What it takes to read a table together with like ones from other files."""

    names: list[str]
    """The columns that the file itself names."""
    blank: list[str] = field(default_factory=list)
    misfits: dict[str, int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    mark: str = ""
    order: str = ""
    """The decimal mark and the order of dates, where the table's own cells show them."""


@dataclass(slots=True)
class Contents:
    """What came of one file, or of all."""

    tables: list[Table] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    layouts: dict[str, dict[str, object]] = field(default_factory=dict)
    notes: dict[str, list[Note]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    """What concerns no one table, such as a file that could not be read."""

    version: str = ""
    digest: str = ""
    wanted_ids: list[str] = field(default_factory=list)
    """The id of each table, before it was numbered to tell it from another."""
    profiles: dict[str, FileProfile] = field(default_factory=dict)
    lent: list[str] = field(default_factory=lambda: ["", ""])
    """The decimal mark and the order of dates that it took from like files."""

    @classmethod
    def merged(cls, parts: Iterable["Contents"]) -> "Contents":
        whole = cls()
        for part in parts:
            whole.tables += part.tables
            whole.documents += part.documents
            whole.layouts |= part.layouts
            whole.notes |= part.notes
            whole.notices += part.notices
        return whole


def version_of(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def prepare(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(
        "CREATE SCHEMA IF NOT EXISTS leadline; "
        "CREATE TABLE IF NOT EXISTS leadline.contents (key VARCHAR, json VARCHAR)"
    )


def save(connection: duckdb.DuckDBPyConnection, key: str, contents: Contents) -> None:
    row = map(literal, (json.dumps(key), json.dumps(asdict(contents))))
    connection.execute(f"INSERT INTO leadline.contents VALUES ({', '.join(row)})")


def forget(connection: duckdb.DuckDBPyConnection, key: str) -> None:
    connection.execute(f"DELETE FROM leadline.contents WHERE key = {literal(json.dumps(key))}")


def saved(connection: duckdb.DuckDBPyConnection) -> dict[str, Contents]:
    """Return the contents by their keys, in the order of files in a folder."""
    rows = connection.sql("SELECT key, json FROM leadline.contents").fetchall()
    found = {json.loads(key): _parsed(json.loads(text)) for key, text in rows}
    return {key: found[key] for key in sorted(found, key=lambda key: key.split("/"))}


def _parsed(saved: dict[str, Any]) -> Contents:
    for table in saved["tables"]:
        table["columns"] = [Column(**column) for column in table["columns"]]
    saved["tables"] = [Table(**_with_tuples(table)) for table in saved["tables"]]
    saved["documents"] = [Document(**document) for document in saved["documents"]]
    saved["profiles"] = {key: FileProfile(**each) for key, each in saved["profiles"].items()}
    for notes in saved["notes"].values():
        notes[:] = [Note(**_with_tuples(note)) for note in notes]
    return Contents(**saved)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
