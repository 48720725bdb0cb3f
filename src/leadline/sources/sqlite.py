"""A SQLite file as a source."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, LeadlineError, QueryFailed, SourceUnavailable
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Table
from leadline.sources.spool import spool
from leadline.sources.sqlite_file import SQLiteFile
from leadline.sources.sqlite_schema import describe

if TYPE_CHECKING:
    import pyarrow as pa

    from leadline.sources.sqlite_rows import SpooledRows

_STEPS_BETWEEN_CHECKS = 20_000
_LOAD_SCHEMA = "SELECT 1 FROM sqlite_master LIMIT 1"
_DAMAGED = frozenset({sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB})
_LOCKED = frozenset({sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL})
_UNREADABLE = frozenset({sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL})


class SQLiteSource(Source):
    dialect = "sqlite"

    def __init__(self, path: Path, *, name: str) -> None:
        self.name = name
        self.location = str(path.resolve())
        self._file = SQLiteFile(path.resolve())
        self._notices: Sequence[str] = ()
        try:
            self._file.read(lambda connection: connection.execute(_LOAD_SCHEMA).fetchall())
        except (sqlite3.Error, UnicodeError) as error:
            raise self._unusable(error) from error

    def fingerprint(self) -> str:
        return self._file.stamp()

    def tables(self) -> Iterator[Table]:
        try:
            tables, self._notices = self._file.read(partial(describe, self.name), pragmas=True)
        except sqlite3.Error as error:
            raise self._unusable(error) from error
        return iter(tables)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        deadline.check()
        with spool() as file:
            try:
                rows = self._file.read(partial(_fetch, query.sql, deadline, file))
            except (sqlite3.Error, UnicodeError) as error:
                deadline.check()
                if _code(error) == sqlite3.SQLITE_INTERRUPT:
                    # Ctrl-C is raised inside the progress handler, where sqlite3 swallows it.
                    raise KeyboardInterrupt from None
                raise self._failure(error) from error
            yield from rows.batches()

    def notices(self) -> Sequence[str]:
        return self._notices

    def close(self) -> None:
        self._file.close()

    def _unusable(self, error: Exception) -> BadInput:
        failure = self._failure(error)
        return BadInput(failure.problem, remedy=failure.remedy)

    def _failure(self, error: Exception) -> LeadlineError:
        code = _code(error)
        if code & 0xFF in _DAMAGED:
            problem = f"{self.location} is damaged, encrypted or not a SQLite database ({error})."
            remedy = "Restore it from a backup, or try `.recover` in the sqlite3 shell."
        elif code & 0xFF in _LOCKED:
            problem = f"{self.location} is locked by a program that is writing to it."
            remedy = "Try again when that program has finished."
        elif code == sqlite3.SQLITE_READONLY_ROLLBACK:
            problem = f"{self.location} holds a write that was interrupted."
            remedy = "Open it once in the program that owns it, which will roll that write back."
        elif code & 0xFF in _UNREADABLE:
            problem = f"Cannot read {self.location}: {error}."
            remedy = "Check that the file exists, that you may read it, and that the disk has room."
        else:
            return QueryFailed(str(error))
        return SourceUnavailable(problem, remedy=remedy)


def _fetch(
    sql: str, deadline: Deadline, file: IO[bytes], connection: sqlite3.Connection
) -> SpooledRows:
    from leadline.sources.sqlite_rows import TEXT, SpooledRows

    connection.text_factory = TEXT
    connection.set_progress_handler(lambda: deadline.over, _STEPS_BETWEEN_CHECKS)
    with closing(connection.execute(sql)) as cursor:
        if cursor.description is None:
            raise QueryFailed("Only a SELECT can run here.", remedy="Send one query that reads.")
        return SpooledRows(cursor, file, deadline)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
