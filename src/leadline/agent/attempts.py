"""The candidates that a model writes, what came of each, and which of them is best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from leadline.agent.vote import commonest
from leadline.core.errors import InvalidQuery, Refused
from leadline.core.model import Form, Message, Reply
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.outcome import Agreement
from leadline.core.trail import Trail
from leadline.core.values import rows_of

ASSUMPTION = "assumption"
DOUBT = "doubt"
"""The kind of a note that speaks against a candidate, without proof."""
FOLLOW_UP = "follow_up"
"""The kind of a note that says how a follow-up was read."""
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
    reply: Reply = field(default=Reply(""), compare=False)
    evidence: Mapping[str, float] = field(default_factory=dict, compare=False)
    """What speaks for and against its query, for a writer that ranks its candidates."""

    @property
    def rows(self) -> Rows | None:
        return self.outcome if isinstance(self.outcome, Rows) else None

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
    def is_blank(self) -> bool:
        """Whether it gave no rows, or one of only zeros and NULLs."""
        result = self.rows.result if self.rows else None
        return not result or (result.row_count < 2 and not any(map(any, rows_of(result.head))))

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
    form: Form

    def messages(self, feedback: Sequence[Feedback]) -> list[Message]: ...

    def attempt(self, reply: Reply) -> Attempt: ...


@dataclass(frozen=True, slots=True)
class Solution:
    best: Attempt
    agreement: Agreement | None = None
    rivals: int = 0
    """How many other results the candidates gave."""
    is_unsure: bool = False
    """Whether the best is too likely to be wrong for its result to be stated."""
    runners_up: tuple[Attempt, ...] = ()
    """Other readings worth offering then, the likeliest first."""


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
    """Keep the attempts that found rows, or else those that ran."""
    ran = [each for each in attempts if each.rows]
    return [each for each in ran if each.is_clean] or ran


def voted(attempts: Sequence[Attempt], trail: Trail, *, counts: bool = True) -> Solution:
    """Choose the commonest result. Without `counts`, the attempts are repairs of one another."""
    agreeing = winners(attempts)
    best = agreeing[0]
    if not counts or best.rows is None:
        return Solution(best)
    agreement = Agreement(len(agreeing), len(attempts))
    digests = {each.rows.result.digest for each in attempts if each.rows and each.is_clean}
    trail.add(
        "vote",
        f"{agreement.votes} of {agreement.total} candidates agree on {best.rows.name}",
        name=best.rows.name,
        votes=agreement.votes,
        total=agreement.total,
    )
    return Solution(best, agreement, len(digests - {best.rows.result.digest}))
