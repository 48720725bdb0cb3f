"""A file or folder as a source: loaded once, and again only when it changes."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.progress import SILENT, Progress
from leadline.core.source import CheckedQuery, Document, Source
from leadline.core.tables import Table
from leadline.sources.cache import cached_database
from leadline.sources.duckdb_engine import DuckDBEngine
from leadline.sources.files.contents import FORMAT, Contents, saved, version_of
from leadline.sources.files.formats import list_files, stem_of
from leadline.sources.files.options import ReadOptions

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

_MOST_NOTICES = 20


@dataclass(frozen=True, slots=True)
class _Loaded:
    fingerprint: str
    engine: DuckDBEngine
    contents: Contents


class FileSource(Source):
    dialect = "duckdb"

    def __init__(
        self,
        path: Path,
        *,
        name: str,
        home: Path,
        progress: Progress = SILENT,
        options: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self.name = name
        self._path = path.absolute()
        self.location = str(self._path)
        self._home = home
        self._progress = progress
        self._options = ReadOptions.parse(options)
        self._basis = json.dumps([FORMAT, name, sorted(self._options.settings.items())])
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None
        list_files(self._path)

    def fingerprint(self) -> str:
        return self._fingerprint(list_files(self._path))

    def tables(self) -> Iterator[Table]:
        return iter(self._current().contents.tables)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        return self._current().engine.run(query.sql, deadline)

    def documents(self) -> Sequence[Document]:
        return tuple(self._current().contents.documents)

    def conventions(self) -> str:
        return (
            "Rows keep the file's order: every table has a hidden column rowid that counts from 0, "
            "for first, last, next and previous. A table that joins several files has none."
        )

    def notices(self) -> Sequence[str]:
        notices = self._current().contents.notices
        if (more := len(notices) - _MOST_NOTICES) > 1:
            return [*notices[:_MOST_NOTICES], f"{more:,} more files of {self.name} were not read."]
        return tuple(notices)

    def notes(self, table_id: str) -> Sequence[Note]:
        return tuple((self._loaded or self._current()).contents.notes.get(table_id, ()))

    def layout(self, table_id: str) -> Mapping[str, object]:
        # This describes what `tables` gave, and is called too often to look at the files again.
        return (self._loaded or self._current()).contents.layouts.get(table_id, {})

    def is_reached_by(self, options: ReadOptions) -> bool:
        """Whether any of these settings names one of its files, sheets or columns."""
        contents = self._current().contents
        for table in contents.tables:
            layout = contents.layouts.get(table.id, {})
            file = Path(str(layout.get("file", "")))
            here = options.within(file.name, stem_of(file), str(layout.get("sheet", "")))
            columns = map(here.within, table.column_names)
            if any(each.get(setting) for each in columns for _, setting in options.settings):
                return True
        return False

    def close(self) -> None:
        with self._lock:
            if self._loaded:
                self._loaded.engine.close()
            self._loaded = None

    def _fingerprint(self, files: Sequence[Path]) -> str:
        try:
            versions = list(map(version_of, files))
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error
        state = json.dumps([self._basis, list(map(str, files)), versions])
        return hashlib.sha256(state.encode()).hexdigest()[:32]

    def _current(self) -> _Loaded:
        files = list_files(self._path)
        fingerprint = self._fingerprint(files)

        def build(connection: duckdb.DuckDBPyConnection) -> None:
            from leadline.sources.files.updater import Updater

            Updater(connection, self._path, self.name, self._options).update(files, self._progress)

        with self._lock:
            if self._loaded is None or self._loaded.fingerprint != fingerprint:
                # The old engine is not closed: a query may still be streaming from it.
                basis = self._basis if self._path.is_dir() else None
                path = cached_database(self._home, self.location, fingerprint, build, basis=basis)
                engine = DuckDBEngine(path)
                with engine.connection() as connection:
                    contents = Contents.merged(saved(connection).values())
                self._loaded = _Loaded(fingerprint, engine, contents)
            return self._loaded
