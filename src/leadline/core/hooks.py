"""What a source may offer besides tables. The gateway looks for each of these on every source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self, runtime_checkable

from leadline.core.deadline import Deadline
from leadline.core.notes import Note
from leadline.core.source import CheckedQuery, Source

if TYPE_CHECKING:
    import pyarrow as pa


class Scan(Protocol):
    def __call__(
        self, query: str, dialect: str, *, kind: str, summary: str
    ) -> AbstractContextManager[Iterator[pa.RecordBatch]]:
        """Stream a counter-query through the guard. It is recorded, but not vetted or stored."""


@dataclass(frozen=True, slots=True)
class Verdict:
    notes: tuple[Note, ...] = ()
    correction: str = ""
    """A query to run in place of the one that was vetted. It is vetted in turn."""
    units: frozenset[str] = frozenset()
    """The units of the result's figures. Python cannot be vetted, so it is given only one."""


@runtime_checkable
class Vetting(Protocol):
    """A source whose data has rules that a valid query can break."""

    @classmethod
    def vet(cls, sources: Sequence[Self], query: CheckedQuery, scan: Scan) -> Verdict:
        """Test a query that reads these sources, before it runs. Raises InvalidQuery to stop it.

        Earlier steps that came from such a source are spelt out in the query as CTEs.
        """


@dataclass(frozen=True, slots=True)
class NativeResult:
    rows: pa.Table
    notes: tuple[Note, ...] = ()
    is_pivoted: bool = False
    """Whether its headings are stored values."""


@runtime_checkable
class NativeQuerying(Source, Protocol):
    """A source with a query language of its own, which only an unrestricted role may use."""

    language: str
    """A short name in lower case, which is also the kind of its steps in a trail."""

    def run_native(self, statement: str, deadline: Callable[[], Deadline]) -> NativeResult:
        """Run one statement that only reads. Call `deadline` once the source is ready for it.

        Raises Refused, InvalidQuery, QueryFailed, QueryTimedOut or Cancelled.
        """


@dataclass(frozen=True, slots=True)
class PastQuery:
    sql: str
    runs: int = 1
    database: str = ""
    """Where its unqualified names were looked up: a database, a schema, or both with a dot."""
    question: str = ""


@runtime_checkable
class QueryLogging(Protocol):
    """A source that remembers the queries that people ran on it."""

    def past_queries(self, deadline: Deadline) -> Sequence[PastQuery]:
        """Return the recent ones that succeeded. Raises BadInput if the history is switched off."""
