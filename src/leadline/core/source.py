"""The contract between Leadline and anything that holds data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from leadline.core.deadline import Deadline
from leadline.core.tables import Table

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

WORKBENCH = ":workbench"
"""The source name of the local DuckDB that queries named results and joins sources."""


@dataclass(frozen=True, slots=True)
class CheckedQuery:
    """One read-only statement that passed the guard. Only the guard builds these."""

    sql: str
    """What runs: regenerated from the checked tree, with row filters, in the source's dialect."""
    display_sql: str
    """The statement as a person should read and rerun it, without the policy's rewrites."""
    source: str
    tree: exp.Expression
    """The resolved tree behind `sql`. Treat it as read-only."""
    tables: tuple[Table, ...] = ()
    filtered: tuple[str, ...] = ()
    """Ids of the tables to which a row filter was applied."""
    inputs: tuple[tuple[str, CheckedQuery], ...] = ()
    """For a workbench query: each name in `sql` that is first fetched from another source."""


@dataclass(frozen=True, slots=True)
class Document:
    """Text that accompanies the tables."""

    name: str
    text: str
    annotates: Sequence[str] = ()
    """Ids of the tables that it may quote. It is withheld wherever one of them is restricted."""


class Source(Protocol):
    """A database, file or ledger. Every method may be called from several threads at once.

    Subclass it to inherit the defaults of `documents`, `conventions`, `notices` and `close`.
    """

    name: str
    """A short name without dots, unique among an analyst's sources."""
    dialect: str
    """sqlglot's name for the SQL that it runs."""
    location: str
    """An absolute path or a URL, never with a password. It identifies the source across runs."""

    def fingerprint(self) -> str:
        """Return a cheap token that changes whenever `tables` would."""

    def tables(self) -> Iterator[Table]:
        """Describe each table and view without scanning it."""

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        """Stream the result, read-only, as at least one batch; names may repeat.

        Closing the iterator stops the query. Raises QueryFailed, QueryTimedOut, Cancelled or
        SourceUnavailable.
        """

    def documents(self) -> Sequence[Document]:
        return ()

    def conventions(self) -> str:
        """Say what a model must know to query this source. It must hold no stored value."""
        return ""

    def notices(self) -> Sequence[str]:
        """Say what a person should know about how the source was read."""
        return ()

    def close(self) -> None:
        return None


@runtime_checkable
class Reopening(Protocol):
    """A source that opens its file anew for each query, so as not to lock out writers."""

    def kept_open(self) -> AbstractContextManager[object]:
        """Keep the file open for a run of queries."""


@runtime_checkable
class Remote(Protocol):
    """A source whose queries are mostly spent waiting for a server."""

    queries_at_once: int
    """How many queries one question may have running there."""


@runtime_checkable
class Estimating(Protocol):
    """A source whose engine can say what a query would cost."""

    def estimate_rows(self, query: CheckedQuery, deadline: Deadline) -> float | None:
        """Estimate the rows that the engine would process. Raises as `Source.run` does."""


@runtime_checkable
class Metered(Protocol):
    """A source whose work costs money, by the bytes that it scans."""

    def estimate_bytes(self, query: CheckedQuery, deadline: Deadline) -> int | None:
        """Say the most that a query would scan, without running it. Raises as `Source.run` does."""


@runtime_checkable
class Previewing(Protocol):
    """A `Metered` source that can give a table's first rows without scanning it."""

    def preview(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch] | None:
        """Give the query's result, or None if that takes a scan. Raises as `Source.run` does."""


@runtime_checkable
class Zoned(Protocol):
    """A source whose engine has a time zone of its own."""

    def time_zone(self) -> str:
        """Name the zone in which it reads dates and times: an IANA name, or `+05:30`."""
