"""What was learnt while loading, kept in the loaded database beside the tables."""

import json
from dataclasses import asdict, dataclass, field

import duckdb

from leadline.core.notes import Note
from leadline.core.source import Document
from leadline.core.tables import Column, Table

FORMAT = 3
"""Part of the cache's key. Raise it when the same file would be read differently."""


@dataclass(slots=True)
class Contents:
    tables: list[Table] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    layouts: dict[str, dict[str, object]] = field(default_factory=dict)
    notes: dict[str, list[Note]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    """What concerns no one table, such as a file that could not be read."""

    def save(self, connection: duckdb.DuckDBPyConnection) -> None:
        connection.execute("CREATE SCHEMA leadline")
        connection.execute(
            "CREATE TABLE leadline.contents AS SELECT ? AS json", [json.dumps(asdict(self))]
        )

    @classmethod
    def load(cls, connection: duckdb.DuckDBPyConnection) -> "Contents":
        saved = json.loads(connection.sql("SELECT json FROM leadline.contents").fetchall()[0][0])
        tables = [
            Table(
                table["id"],
                tuple(Column(**column) for column in table["columns"]),
                source=table["source"],
                native=tuple(table["native"]),
                description=table["description"],
                upstream=tuple(table["upstream"]),
                row_estimate=table["row_estimate"],
                updated=table["updated"],
            )
            for table in saved["tables"]
        ]
        documents = [Document(**document) for document in saved["documents"]]
        notes = {
            table_id: [
                Note(**note | {"tables": tuple(note["tables"]), "columns": tuple(note["columns"])})
                for note in listed
            ]
            for table_id, listed in saved["notes"].items()
        }
        return cls(tables, documents, saved["layouts"], notes, saved["notices"])
