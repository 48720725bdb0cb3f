"""The one repair loop: draw candidates, run them, repair from real errors, vote on results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from leadline.agent.inquiry import Inquiry
from leadline.agent.vote import Agreement, commonest
from leadline.core.errors import InvalidQuery, Refused
from leadline.core.model import Message, Reply
from leadline.core.observations import Failure, Rows
from leadline.gateway import BudgetSpent

REPAIRS = 3
SAMPLING_TEMPERATURE = 0.7
SMALL_MODEL_TEMPERATURE = 0.55
REDRAWS = 5
REDRAW_TEMPERATURE = 0.8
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
    explanation: str = ""
    """Why a result is rightly empty, for the person. It may hold unreleased values."""
    doubts: tuple[str, ...] = ()
    """What speaks against a small model's query, for the person. Each ends `The query ...`."""

    @property
    def rows(self) -> Rows | None:
        return self.outcome if isinstance(self.outcome, Rows) else None

    @property
    def is_clean(self) -> bool:
        return self.rows is not None and (not self.rows.is_empty or bool(self.explanation))

    @property
    def is_forbidden(self) -> bool:
        error = self.outcome.error if isinstance(self.outcome, Failure) else None
        return (
            isinstance(error, Refused)
            and not isinstance(error, InvalidQuery)
            and error.rule not in _REPAIRABLE_RULES
        )


@dataclass(frozen=True, slots=True)
class Setback:
    """An attempt as a repair prompt shows it."""

    code: str
    problem: str


class Task(Protocol):
    purpose: str
    reply_tokens: int

    def messages(self, setbacks: Sequence[Setback]) -> list[Message]: ...

    def attempt(self, reply: Reply) -> Attempt: ...


@dataclass(frozen=True, slots=True)
class Solution:
    best: Attempt
    agreement: Agreement | None = None
    rivals: int = 0
    """How many other results the candidates gave."""


def solve(inquiry: Inquiry, task: Task, *, samples: int) -> Solution:
    """Return the best executed candidate. A later rewrite never displaces a better one."""
    tried: dict[str, Attempt] = {}

    def draw(purpose: str, setbacks: Sequence[Setback], n: int, heat: float) -> list[Attempt]:
        replies = inquiry.gateway.consult(
            inquiry.coder,
            purpose,
            task.messages(setbacks),
            n=n,
            temperature=heat,
            max_tokens=task.reply_tokens,
        )
        for reply in replies:
            if reply.text not in tried:
                tried[reply.text] = task.attempt(reply)
        return [tried[reply.text] for reply in replies]

    may_repair, voted = "refiner" not in inquiry.without, samples > 1
    if inquiry.coder.profile.compact:
        # A small model's greedy reply is its best, so it is drawn first and wins a tie.
        attempts = draw(task.purpose, (), 1, 0.0)
        # One that was never tuned on the bare prompt answers in prose, until it is told not to.
        told = [] if attempts[0].code else [_setback(inquiry, attempts[0])]
        if told:
            attempts = draw(task.purpose, told, 1, 0.0)
        if voted:
            attempts += draw(task.purpose, told, samples - 1, SMALL_MODEL_TEMPERATURE)
        if may_repair and not _is_convincing(_best(attempts), voted=voted):
            # It cannot read an error, so it is asked afresh at a higher temperature.
            with suppress(BudgetSpent):
                attempts += draw("repair", told, REDRAWS, REDRAW_TEMPERATURE)
        return _conclude(inquiry, attempts, voted=voted)
    attempts = draw(task.purpose, (), samples, SAMPLING_TEMPERATURE if voted else 0.0)
    history = [_best(attempts)[0]]
    with suppress(BudgetSpent):
        while may_repair and len(history) <= REPAIRS and not _is_settled(history):
            history += draw("repair", [_setback(inquiry, each) for each in history], 1, 0.0)
    return _conclude(inquiry, attempts + history[1:], voted=voted)


def _is_convincing(winners: Sequence[Attempt], *, voted: bool) -> bool:
    best = winners[0]
    is_seconded = len(winners) > 1 or not voted
    return best.is_forbidden or (best.is_clean and not best.doubts and is_seconded)


def _is_settled(history: Sequence[Attempt]) -> bool:
    last = history[-1]
    if last.is_clean or last.is_forbidden or isinstance(last.outcome, Declined):
        return True
    # An empty result is only a suspicion: the model may stand by it.
    return sum(attempt.rows is not None for attempt in history) > 1


def _setback(inquiry: Inquiry, attempt: Attempt) -> Setback:
    if isinstance(attempt.outcome, Failure):
        return Setback(attempt.code, inquiry.gateway.cells.failure(attempt.outcome))
    return Setback(attempt.code, "It ran, but gave no rows, or only NULL.")


def _best(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Return the largest group of attempts that agree, among those that got furthest."""
    declined = [attempt for attempt in attempts if isinstance(attempt.outcome, Declined)]
    if len(declined) * 2 > len(attempts):
        return declined
    if executed := _soundest(attempts):
        return commonest(executed, lambda attempt: attempt.rows and attempt.rows.result.digest)
    forbidden = [attempt for attempt in attempts if attempt.is_forbidden]
    with_code = [attempt for attempt in attempts if attempt.code]
    return forbidden or declined or with_code[-1:] or [attempts[-1]]


def _soundest(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Of the attempts that ran, keep the least doubted, and of those any that found rows."""
    ranked = [((len(each.doubts), not each.is_clean), each) for each in attempts if each.rows]
    return [each for rank, each in ranked if rank == min(rank for rank, _ in ranked)]


def _conclude(inquiry: Inquiry, attempts: Sequence[Attempt], *, voted: bool) -> Solution:
    winners = _best(attempts)
    best = winners[0]
    if not voted or best.rows is None:
        return Solution(best)
    agreement = Agreement(len(winners), len(attempts))
    digests = {
        each.rows.result.digest for each in _soundest(attempts) if each.rows and each.is_clean
    }
    inquiry.gateway.trail.add(
        "vote",
        f"{agreement.votes} of {agreement.total} candidates agree on {best.rows.name}",
        name=best.rows.name,
        votes=agreement.votes,
        total=agreement.total,
    )
    return Solution(best, agreement, len(digests - {best.rows.result.digest}))
