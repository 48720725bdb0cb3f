"""What every server does alike: lend a session, stream batches, read its own catalog."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed, QueryTimedOut, SourceUnavailable
from leadline.core.source import CheckedQuery, Estimating, Source
from leadline.core.tables import table_id
from leadline.sources.servers.address import Address
from leadline.sources.servers.batches import to_batches
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, Pool, Session

_CATALOG_TIMEOUT_S = 900


class ServerSource(Source, Estimating):
    def __init__(self, address: Address, name: str) -> None:
        self.name = table_id(name)
        self.location = address.location
        self._address = address
        self._pool = Pool(self._connect)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location!r})"

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.name, self._marks())).encode()).hexdigest()

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        with (
            self._pool.session(deadline) as session,
            closing(session.pages(query.sql, deadline)) as pages,
        ):
            for batch in to_batches(pages):
                deadline.check()
                yield batch

    def close(self) -> None:
        self._pool.close()

    @abstractmethod
    def _marks(self) -> object:
        """Return a cheap value whose repr changes whenever the catalog does."""

    @abstractmethod
    def _connect(self, deadline: Deadline) -> Session:
        """Open a connection, or raise SourceUnavailable."""

    @contextmanager
    def _catalog(self) -> Iterator["Reader"]:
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
    def _reader(self, deadline: Deadline) -> Iterator["Reader"]:
        with self._pool.session(deadline) as session:
            yield Reader(session, deadline)


class Reader:
    """Runs Leadline's own statements, and returns their rows as the driver delivers them."""

    def __init__(self, session: Session, deadline: Deadline) -> None:
        self._session = session
        self._deadline = deadline

    def rows(self, sql: str) -> list[Any]:
        return [row for page in self._session.pages(sql, self._deadline) for row in page.rows]

    def records(self, sql: str) -> list[dict[str, Any]]:
        return [
            {field.name: value for field, value in zip(page.fields, row, strict=True)}
            for page in self._session.pages(sql, self._deadline)
            for row in page.rows
        ]


def unreachable(address: Address, reason: object) -> SourceUnavailable:
    return SourceUnavailable(
        f"Cannot use {address.location}: {address.scrub(reason).rstrip('.')}.",
        remedy="Check that the server is running, and the URL's host, database, user and password.",
    )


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
