"""Whatever qualifies an answer. Every face shows the same notes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Protocol, runtime_checkable

from leadline.core.rules import Rule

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
    gist: str = ""
    """The text without its stored values, for a model that may not have them."""
    certain: bool = False
    """Whether its suggestion is the only thing that the query can have meant."""
    is_notice: bool = False
    """Whether it is about a source or the model, rather than about this question."""
    rule: Rule | None = None
    """A rule that the person may keep, so that later queries allow for this."""

    def inherited(self) -> "Note":
        """As a later step carries it: a suggestion replaces only the step that it is about."""
        return replace(self, suggestion="", certain=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "text": self.text,
            "weight": self.weight,
            "tables": list(self.tables),
            "columns": list(self.columns),
            "suggestion": self.suggestion or None,
            "rule": self.rule and asdict(self.rule),
        }


def notice(kind: str, text: str) -> Note:
    return Note(kind, text, is_notice=True)


def warnings_of(notes: Iterable[Note]) -> list[dict[str, Any]]:
    """Give the notes that bear on a figure, as every face has them under `warnings`."""
    return [note.to_dict() for note in notes if note.weight != "info"]


@runtime_checkable
class Annotating(Protocol):
    """A source that has something to say about how single tables or columns were read."""

    def notes(self, table_id: str) -> Sequence[Note]:
        """List a table's notes. An answer carries those of the columns that its query read."""
