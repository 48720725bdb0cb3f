"""A few connections to one server, each lent to one piece of work at a time."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import pyarrow as pa

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import QueryFailed, SourceUnavailable

CONNECT_TIMEOUT_S = 10
STOP_TIMEOUT_S = 5
"""How long to wait for a server to confirm that a query has stopped."""

_MOST_SESSIONS = 8
_RESTART_PATIENCE_S = 3
_RECONNECT_PAUSE_S = 0.25


class ServerSession(Protocol):
    """One connection. It raises only Leadline's errors, and stays usable after QueryFailed."""

    time_zone: str
    """The zone in which the server reads dates, known once `begin` returns. See `zones.py`."""

    def begin(self, deadline: Deadline) -> None:
        """Prepare to read, and only to read. This also proves that the connection is alive."""

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        """Run one statement under the deadline's tag, and stream at least one batch."""

    def end(self) -> None:
        """Release whatever the work held on the server."""

    def close(self) -> None:
        """Stop any running statement on the server, and disconnect. It never raises."""


class SessionPool:
    def __init__(self, connect: Callable[[Deadline], ServerSession]) -> None:
        self._connect = connect
        self._idle: list[ServerSession] = []
        self._lock = threading.Lock()
        self._places = threading.Semaphore(_MOST_SESSIONS)
        self._lent: list[ServerSession] = []
        """A session may be here twice: its next borrower can come before its last has left."""
        self._was_reachable = False

    @contextmanager
    def session(self, deadline: Deadline) -> Iterator[ServerSession]:
        """Lend a live session. Any interruption, even Ctrl-C, stops its statement."""
        deadline.check()
        while not self._places.acquire(timeout=POLL_S):
            deadline.check()
        try:
            session = self._reuse(deadline) or self._open(deadline)
            try:
                yield session
            except QueryFailed:
                self._keep(session)
                raise
            except BaseException:
                session.close()
                raise
            else:
                self._keep(session)
            finally:
                self._lent.remove(session)
        finally:
            self._places.release()

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for session in idle:
            session.close()

    def _reuse(self, deadline: Deadline) -> ServerSession | None:
        with self._lock:
            if not self._idle:
                return None
            self._lent.append(self._idle[-1])
            session = self._idle.pop()
        with suppress(SourceUnavailable):
            return self._begun(session, deadline)
        self.close()
        return None

    def _open(self, deadline: Deadline) -> ServerSession:
        """Connect, waiting a little for a server that answered before and may be restarting."""
        patience_s = (
            min(_RESTART_PATIENCE_S, deadline.remaining_s / 2) if self._was_reachable else 0
        )
        give_up = time.monotonic() + patience_s
        while True:
            try:
                self._lent.append(session := self._connect(deadline))
                self._begun(session, deadline)
            except SourceUnavailable:
                # The account may be allowed no more connections than it has.
                while self._lent and not self._idle:
                    time.sleep(POLL_S)
                    deadline.check()
                if returned := self._reuse(deadline):
                    return returned
                if self._lent or self._idle:
                    continue
                if time.monotonic() >= give_up:
                    self._was_reachable = False
                    raise
                time.sleep(_RECONNECT_PAUSE_S)
                deadline.check()
            else:
                self._was_reachable = True
                return session

    def _begun(self, session: ServerSession, deadline: Deadline) -> ServerSession:
        """It counts as lent already, so that nobody takes the wait for it for an outage."""
        try:
            session.begin(deadline)
        except BaseException as error:
            session.close()
            self._lent.remove(session)
            if not isinstance(error, QueryFailed):
                raise
            raise SourceUnavailable(
                f"The server refused a read-only session: {error.problem}",
                remedy="Check the URL's options and the account's privileges.",
            ) from None
        return session

    def _keep(self, session: ServerSession) -> None:
        try:
            session.end()
        except (QueryFailed, SourceUnavailable):
            session.close()
        else:
            with self._lock:
                self._idle.append(session)
