"""Whatever qualifies an answer. Every face shows the same notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

Weight = Literal["info", "warning", "error"]
"""`info` is worth knowing, a `warning` may change the figure, and an `error` provably does."""


@dataclass(frozen=True, slots=True)
class Note:
    kind: str
    """A short slug that programs can test, such as `fan_out`."""
    text: str
    weight: Weight = "info"
    tables: tuple[str, ...] = ()
    """Ids of the tables that it concerns."""
    columns: tuple[str, ...] = ()
    """The columns of those tables that it concerns. With none, it concerns them all."""
    holds_values: bool = False
    """Whether its text or suggestion has stored values, which a model must pay cells to see."""
    suggestion: str = ""
    """A query that avoids the problem."""


@runtime_checkable
class Annotating(Protocol):
    """A source that has something to say about how single tables or columns were read."""

    def notes(self, table_id: str) -> Sequence[Note]:
        """List a table's notes. An answer carries those of the columns that its query read."""
