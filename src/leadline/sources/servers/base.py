"""What every server does alike: lend a session, stream batches, read its own catalog."""

import hashlib
from abc import abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed, QueryTimedOut, SourceUnavailable
from leadline.core.source import CheckedQuery, Source, Zoned
from leadline.core.tables import table_id
from leadline.core.values import rows_of
from leadline.sources.servers.address import Address
from leadline.sources.servers.listing import Native
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, ServerSession, SessionPool

_CATALOG_TIMEOUT_S = 900


class ServerSource(Source, Zoned):
    """A subclass that defines `estimate_rows` gets the cost check."""

    queries_at_once = 4
    _prefix: Native = ()
    """What stands before each table's own path, where the URL names no database."""

    def __init__(self, address: Address, name: str) -> None:
        self.name = table_id(name)
        self.location = address.location
        self._address = address
        self._pool = SessionPool(self._connect)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location!r})"

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.name, self._marks())).encode()).hexdigest()

    def run(self, query: CheckedQuery, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        with (
            self._pool.session(deadline) as session,
            closing(session.batches(query.sql, deadline)) as batches,
        ):
            for batch in batches:
                deadline.check()
                yield batch

    def time_zone(self) -> str:
        with promptly(self._address) as deadline, self._pool.session(deadline) as session:
            return session.time_zone

    def close(self) -> None:
        self._pool.close()

    @abstractmethod
    def _marks(self) -> object:
        """Return a cheap value whose repr changes whenever the catalog does."""

    @abstractmethod
    def _connect(self, deadline: Deadline) -> ServerSession:
        """Open a connection, or raise SourceUnavailable."""

    def _path_of(self, native: Native) -> Native:
        """The source's name takes the place of the database or catalog that the URL names."""
        return (self.name, *native[1:]) if self._address.path else (*self._prefix, *native)

    @contextmanager
    def _catalog(self) -> Iterator["MetadataReader"]:
        """Lend a reader for the catalog, whose failures are never a query's fault."""
        try:
            with self._reader(Deadline(_CATALOG_TIMEOUT_S)) as reader:
                yield reader
        except (QueryFailed, QueryTimedOut) as error:
            raise SourceUnavailable(
                f"The catalog of {self.location} cannot be read: {error.problem}",
                remedy="Check the names in the URL and the account's privileges.",
            ) from None

    @contextmanager
    def _reader(self, deadline: Deadline) -> Iterator["MetadataReader"]:
        with self._pool.session(deadline) as session:
            yield MetadataReader(session, deadline)


class MetadataReader:
    """Runs Leadline's own statements, whose results are small enough to hold."""

    def __init__(self, session: ServerSession, deadline: Deadline) -> None:
        self.session = session
        self.deadline = deadline

    def rows(self, sql: str) -> list[Any]:
        batches = self.session.batches(sql, self.deadline)
        return [row for batch in batches for row in rows_of(batch)]

    def records(self, sql: str) -> list[dict[str, Any]]:
        return [
            dict(zip(batch.schema.names, row, strict=True))
            for batch in self.session.batches(sql, self.deadline)
            for row in rows_of(batch)
        ]


def unreachable(address: Address, reason: object) -> SourceUnavailable:
    return SourceUnavailable(
        f"Cannot use {address.location}: {address.scrub(reason).rstrip('.')}.",
        remedy="Check that the server is running, and the URL's host, database, user and password.",
    )


def tagged(sql: str, deadline: Deadline) -> str:
    """Name the trail in a comment, for a server whose log has no other place for it."""
    return f"/* {deadline.tag} */ {sql}"


def server_limit_ms(deadline: Deadline) -> int:
    """Return a time limit for the server itself, which holds even if this process is killed.

    It lies just past the deadline, so that the deadline is what gets reported.
    """
    return int(min(deadline.remaining_s * 1000 + 250, 2**31 - 1))


@contextmanager
def promptly(address: Address) -> Iterator[Deadline]:
    """Time one of Leadline's own short statements. If that is slow, the server is at fault."""
    try:
        yield Deadline(CONNECT_TIMEOUT_S)
    except QueryTimedOut:
        raise unreachable(address, "it does not answer") from None


def stopped_by_server(message: str) -> QueryTimedOut:
    return QueryTimedOut(
        f"The server stopped the query: {message.rstrip('.')}.",
        remedy="Filter or aggregate earlier, or ask its administrator about its time limit.",
    )
