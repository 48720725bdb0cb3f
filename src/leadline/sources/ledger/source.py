"""A Beancount ledger as a source of tables."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from leadline.core.deadline import Deadline
from leadline.core.hooks import NativeResult, Scan, Verdict
from leadline.core.notes import Note
from leadline.core.progress import SILENT, Progress
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Table, table_id
from leadline.sources.ledger import schema
from leadline.sources.ledger.messages import Addition, Tabulated, Version
from leadline.sources.ledger.process import Worker, require_beancount

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    from leadline.sources.duckdb_engine import DuckDBEngine

_FORMAT = 3


@dataclass(frozen=True, slots=True)
class _Loaded:
    fingerprint: str
    engine: DuckDBEngine
    tables: tuple[Table, ...]
    targets: tuple[str, ...]
    notes: tuple[Note, ...]


class LedgerSource(Source):
    """Parses a ledger once per version, into a DuckDB file that later runs reuse."""

    dialect = "duckdb"
    language = "bql"

    def __init__(self, path: Path, *, name: str, home: Path, progress: Progress = SILENT) -> None:
        require_beancount()
        self.name = name
        self.path = path.absolute()
        self.location = str(self.path)
        self._home = home
        self._progress = progress
        self._worker = Worker()
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None

    def fingerprint(self) -> str:
        return _fingerprint(Version.current(self.path))

    def tables(self) -> Iterator[Table]:
        return iter(self._current().tables)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        return self._current().engine.run(query.sql, deadline)

    def conventions(self) -> str:
        return schema.conventions({table.name for table in self.tables() if table.row_estimate})

    def notes(self, table_id: str) -> Sequence[Note]:
        return [note for note in self._current().notes if table_id in note.tables]

    @classmethod
    def vet(cls, sources: Sequence[Self], query: CheckedQuery, scan: Scan) -> Verdict:
        from leadline.sources.ledger.currencies.vetting import vet

        return vet(query, {each.name: each._current().targets for each in sources}, scan)

    def run_native(self, statement: str, deadline: Callable[[], Deadline]) -> NativeResult:
        version = Version.current(self.path)
        self._worker.call("prepare", version)
        result: NativeResult = self._worker.call("query", version, statement, deadline=deadline())
        return result

    def rehearse(self, entry: str, into: Path, opening: str = "") -> Addition:
        """Load the ledger with `entry` at the end of the file `into`, without writing anything.

        Raises Refused for anything but transactions, and InvalidQuery for a new error. `opening`
        is an `open` directive that Leadline itself wrote, to go before the entry.
        """
        version = Version.current(self.path)
        addition: Addition = self._worker.call("rehearse", version, entry, into, opening)
        return addition

    def close(self) -> None:
        self._worker.close()
        with self._lock:
            if self._loaded:
                self._loaded.engine.close()
            self._loaded = None

    def _current(self) -> _Loaded:
        version = Version.current(self.path)
        with self._lock:
            # The engine that this replaces closes with the last query that still reads from it.
            if not self._loaded or self._loaded.fingerprint != _fingerprint(version):
                self._loaded = self._load(version)
            return self._loaded

    def _load(self, version: Version) -> _Loaded:
        # Imported late because the worker imports this package too, and has no use for DuckDB.
        from leadline.sources.cache import cached_database
        from leadline.sources.duckdb_engine import DuckDBEngine

        def build(connection: duckdb.DuckDBPyConnection) -> None:
            with self._progress.task(f"Loading {self.path.name}"), closing(Worker()) as worker:
                _store(worker.call("tabulate", version), connection)

        fingerprint = _fingerprint(version)
        engine = DuckDBEngine(cached_database(self._home, self.location, fingerprint, build))
        with engine.connection() as connection:
            about = json.loads(connection.execute("FROM leadline.about").fetchall()[0][0])
        tables = tuple(
            schema.describe(self.name, name, table["types"], table["rows"], about["targets"])
            for name, table in about["tables"].items()
        )
        notes = tuple(
            Note(kind, text, weight, tuple(self._ids(names or about["tables"])), holds_values=True)
            for kind, text, weight, names in about["notes"]
        )
        return _Loaded(fingerprint, engine, tables, tuple(about["targets"]), notes)

    def _ids(self, names: Iterable[str]) -> Iterator[str]:
        return (table_id(self.name, name) for name in names)


def _fingerprint(version: Version) -> str:
    return ":".join(
        (f"ledger{_FORMAT}", version.digest, str(version.today), *version.trusted_plugins)
    )


def _store(ledger: Tabulated, connection: duckdb.DuckDBPyConnection) -> None:
    tables = {}
    for name, rows in ledger.tables.items():
        relation = connection.from_arrow(rows)
        relation.create(name)
        types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        tables[name] = {"types": types, "rows": rows.num_rows}
    notes = [(note.kind, note.text, note.weight, note.tables) for note in ledger.notes]
    about = json.dumps({"tables": tables, "targets": ledger.targets, "notes": notes})
    connection.execute("CREATE SCHEMA leadline")
    connection.execute("CREATE TABLE leadline.about AS SELECT ? AS json", [about])
