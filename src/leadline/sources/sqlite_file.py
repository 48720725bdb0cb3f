"""Read-only connections to a SQLite file that leave no trace beside it.

The file is only ever opened through SQLite: closing any other handle on it would drop the POSIX
locks of every connection in this process, the person's own included.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import methodcaller
from pathlib import Path

from leadline.core.errors import SourceUnavailable
from leadline.sources.stamps import stamp

_BUSY_WAIT_S = 5
_LONGEST_VALUE = 128 * 2**20
_IDLE_CONNECTIONS = 4

_LOCKING = "mode=ro"
_IMMUTABLE = "mode=ro&immutable=1"
_PRIVATE_LOG = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"

_READING = frozenset(
    {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
)
# Virtual tables prepare these on connecting. The read-only file and query_only stop them running.
_PREPARED = frozenset({sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE})
_VIRTUAL_TABLE_PRAGMAS = frozenset({"data_version", "page_size"})
_UNSAFE_FUNCTIONS = frozenset({"fts3_tokenizer", "load_extension"})


def is_sqlite(path: Path) -> bool:
    """Recognise a SQLite database by its header, even a damaged one."""
    return path.stat().st_size > 1 and _probe(path, _IMMUTABLE) not in (
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_CANTOPEN,
    )


class SQLiteFile:
    """Lends connections, and reuses them while the file is unchanged: a big schema loads slowly."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = path.with_name(f"{path.name}-wal")
        self._idle: list[sqlite3.Connection] = []
        self._idle_stamp = ""
        self._lock = threading.Lock()

    def stamp(self) -> str:
        return stamp(self._path, self._log)

    @contextmanager
    def describing(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection that may also run the pragmas which describe a schema."""
        with closing(self._connect(self._mode())) as connection:
            yield connection

    @contextmanager
    def querying(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection that can only read."""
        before, mode = self.stamp(), self._mode()
        # An idle connection would stop a writer from clearing its log away.
        reusable = not self._log.exists()
        connection = self._take(before) if reusable else None
        if connection is None:
            connection = self._connect(mode)
            connection.set_authorizer(_authorize)
        try:
            yield connection
        except BaseException:
            reusable = False
            raise
        finally:
            if not (reusable and self._give_back(connection, before)):
                connection.close()
        if mode != _LOCKING and stamp(self._path) != before.partition(" ")[0]:
            raise SourceUnavailable(
                f"{self._path} was rewritten during the query.", remedy="Ask again."
            )

    def close(self) -> None:
        self._take("")

    def _take(self, current: str) -> sqlite3.Connection | None:
        with self._lock:
            if current != self._idle_stamp:
                self._idle_stamp = current
                while self._idle:
                    self._idle.pop().close()
            return self._idle.pop() if self._idle else None

    def _give_back(self, connection: sqlite3.Connection, opened_at: str) -> bool:
        with self._lock:
            wanted = opened_at == self._idle_stamp and len(self._idle) < _IDLE_CONNECTIONS
            if wanted:
                self._idle.append(connection)
            return wanted

    def _mode(self) -> str:
        """Choose how to open it. Even `mode=ro` creates the side files of a WAL database."""
        if self._log.exists() and self._path.with_name(f"{self._path.name}-shm").exists():
            return _LOCKING
        if stamp(self._log):
            return _PRIVATE_LOG
        # SQLite refuses to open a database without locks only if it is in WAL mode.
        uses_log = _probe(self._path, "mode=ro&nolock=1") == sqlite3.SQLITE_CANTOPEN
        return _IMMUTABLE if uses_log else _LOCKING

    def _connect(self, mode: str) -> sqlite3.Connection:
        connection = _open(self._path, mode)
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        if mode == _PRIVATE_LOG:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA query_only = ON")
        return connection


def _open(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{mode}",
        uri=True,
        timeout=_BUSY_WAIT_S,
        isolation_level=None,
        check_same_thread=False,
    )


def _probe(path: Path, mode: str) -> int:
    """Read the header alone, and return SQLite's result code."""
    try:
        with closing(_open(path, mode)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode
    return sqlite3.SQLITE_OK


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        permitted = first in _VIRTUAL_TABLE_PRAGMAS and second is None
    elif action == sqlite3.SQLITE_FUNCTION:
        permitted = second not in _UNSAFE_FUNCTIONS
    else:
        permitted = action in _READING or action in _PREPARED
    return sqlite3.SQLITE_OK if permitted else sqlite3.SQLITE_DENY
