"""Read-only connections to a SQLite file that leave no trace beside it.

The file is only ever opened through SQLite: closing any other handle on it would drop the POSIX
locks of every connection in this process, the person's own included.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from leadline.sources.stamps import stamp

T = TypeVar("T")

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


def decoded(text: bytes | bytearray) -> str:
    """SQLite does not check that text is UTF-8. Stray bytes are spelled out, and so stay apart."""
    return text.decode(errors="backslashreplace")


class SQLiteFile:
    """Lends connections, and reuses them while the file is unchanged: a big schema loads slowly."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = path.with_name(f"{path.name}-wal")
        self._idle: list[sqlite3.Connection] = []
        self._idle_state = ""
        self._lock = threading.Lock()

    def stamp(self) -> str:
        return stamp(self._path, self._log)

    def read(self, work: Callable[[sqlite3.Connection], T], *, pragmas: bool = False) -> T:
        """Run `work`, maybe twice, on a connection that can only read."""
        before, mode = stamp(self._path), self._mode()
        if mode != _LOCKING:
            # These modes take no lock, so what they read counts only if no writer came meanwhile.
            try:
                with self._connection(mode, pragmas) as connection:
                    outcome = work(connection)
                if stamp(self._path) == before:
                    return outcome
            except sqlite3.Error:
                if stamp(self._path) == before:
                    raise
        with self._connection(_LOCKING, pragmas) as connection:
            return work(connection)

    def close(self) -> None:
        self._take("")

    @contextmanager
    def _connection(self, mode: str, pragmas: bool) -> Iterator[sqlite3.Connection]:
        state = f"{mode} {self.stamp()}"
        connection = self._take(state) or self._connect(mode)
        try:
            connection.set_authorizer(None if pragmas else _authorize)
            connection.set_progress_handler(None, 0)
            connection.text_factory = decoded
            yield connection
            connection.rollback()
        except BaseException:
            connection.close()
            raise
        # An idle connection would stop a writer from clearing its log away.
        if self._log.exists() or not self._give_back(connection, state):
            connection.close()

    def _take(self, current: str) -> sqlite3.Connection | None:
        with self._lock:
            if current != self._idle_state:
                self._idle_state = current
                while self._idle:
                    self._idle.pop().close()
            return self._idle.pop() if self._idle else None

    def _give_back(self, connection: sqlite3.Connection, opened_at: str) -> bool:
        with self._lock:
            wanted = opened_at == self._idle_state and len(self._idle) < _IDLE_CONNECTIONS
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
