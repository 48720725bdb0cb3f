"""The candidates that a model writes, what came of each, and which of them is best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from leadline.agent.vote import commonest
from leadline.core.errors import InvalidQuery, Refused
from leadline.core.model import Message, Reply
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.outcome import Agreement

ASSUMPTION = "assumption"
DOUBT = "doubt"
"""The kind of a note that speaks against a candidate, without proof."""
EMPTY_PERIOD = "empty_period"
"""The kind of a note that says why a result is rightly empty."""
# A refusal under any other rule is final: rewording the query could only work round the policy.
_REPAIRABLE_RULES = frozenset({"cost", "function", "construct", "length", "nesting"})


@dataclass(frozen=True, slots=True)
class Declined:
    """The model wrote no code: it misses data, or with `options`, asks what was meant."""

    reason: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Attempt:
    code: str
    """As the model wrote it."""
    outcome: Rows | Failure | Declined
    notes: tuple[Note, ...] = ()
    """What concerns it as an answer. Unlike the notes of its rows, later steps do not get them."""
    reason: str = ""
    """Why its author stands by it, after a finding."""

    @property
    def rows(self) -> Rows | None:
        return self.outcome if isinstance(self.outcome, Rows) else None

    @property
    def doubts(self) -> int:
        return sum(note.kind == DOUBT for note in self.notes)

    @property
    def objections(self) -> tuple[Note, ...]:
        """The findings that another query could avoid. A tie is the data's doing."""
        findings = self.rows.findings or () if self.rows else ()
        return tuple(
            note
            for note in findings
            if note.weight == "error" or (note.suggestion and note.kind != "tie")
        )

    @property
    def severity(self) -> tuple[bool, int]:
        return bool(self.rows and self.rows.is_distorted), len(self.objections)

    @property
    def is_out_of_range(self) -> bool:
        return any(note.kind == EMPTY_PERIOD for note in self.notes)

    @property
    def found_nothing(self) -> bool:
        return self.rows is None or self.rows.is_empty or self.is_out_of_range

    @property
    def is_clean(self) -> bool:
        return self.rows is not None and (not self.rows.is_empty or self.is_out_of_range)

    @property
    def is_forbidden(self) -> bool:
        error = self.outcome.error if isinstance(self.outcome, Failure) else None
        return (
            isinstance(error, Refused)
            and not isinstance(error, InvalidQuery)
            and error.rule not in _REPAIRABLE_RULES
        )


@dataclass(frozen=True, slots=True)
class Feedback:
    """An attempt as a repair prompt shows it."""

    code: str
    problem: str
    findings: Sequence[Note] = ()


@dataclass(frozen=True, slots=True)
class Draw:
    """One request for candidates."""

    n: int = 1
    temperature: float = 0.0
    after: Sequence[Attempt] = ()
    """The attempts that the prompt shows, with what went wrong in each."""
    is_repair: bool = False


class Task(Protocol):
    """Code to be written: SQL, Python, BQL or a ledger entry."""

    purpose: str
    reply_tokens: int

    def messages(self, feedback: Sequence[Feedback]) -> list[Message]: ...

    def attempt(self, reply: Reply) -> Attempt: ...


@dataclass(frozen=True, slots=True)
class Solution:
    best: Attempt
    agreement: Agreement | None = None
    rivals: int = 0
    """How many other results the candidates gave."""


def unusable(problem: str, remedy: str) -> Attempt:
    return Attempt("", Failure(InvalidQuery(problem, rule="reply", remedy=remedy)))


def winners(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Return the largest group of attempts that agree, among those that got furthest."""
    declined = [attempt for attempt in attempts if isinstance(attempt.outcome, Declined)]
    if len(declined) * 2 > len(attempts):
        return declined
    if executed := soundest(attempts):
        return commonest(executed, lambda attempt: attempt.rows and attempt.rows.result.digest)
    forbidden = [attempt for attempt in attempts if attempt.is_forbidden]
    with_code = [attempt for attempt in attempts if attempt.code]
    return forbidden or declined or with_code[-1:] or [attempts[-1]]


def soundest(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Of the attempts that ran, keep the least doubted, and of those any that found rows."""
    ranked = [((each.doubts, not each.is_clean), each) for each in attempts if each.rows]
    return [each for rank, each in ranked if rank == min(rank for rank, _ in ranked)]
