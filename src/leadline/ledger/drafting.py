"""Turns a sentence into an entry that the whole ledger loads with. It writes nothing."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from datetime import date
from decimal import Decimal

import pyarrow as pa

from leadline.agent.attempts import Attempt, Declined, Feedback, unusable
from leadline.agent.inquiry import Inquiry
from leadline.agent.prompting import render, reply_room
from leadline.agent.replies import fenced_code, labelled, spoken
from leadline.agent.solve import solve
from leadline.core.errors import BadInput, LeadlineError, QueryFailed, Refused
from leadline.core.model import FREE, Form, Message, Reply
from leadline.core.observations import Failure
from leadline.ledger import habits, sentence
from leadline.ledger.books import Books, Habit, LedgerHistory
from leadline.sources.ledger.messages import Addition

_REPLY_TOKENS = 600
_SHOWN_ACCOUNTS = 60
_SHOWN_HABITS = 5
_ALREADY_AN_ENTRY = re.compile(
    r"\s*\d{4}[-/]\d\d[-/]\d\d\s.*\n\s+\S|\s*(plugin|include|option) +\""
)


def draft_entry(
    text: str, books: Books, today: date, inquire: Callable[[], Inquiry] | None
) -> Addition:
    """`inquire` loads the model, if it comes to that. Raises why no entry could be drafted."""
    if _ALREADY_AN_ENTRY.match(text):
        return books.rehearse(text)
    history = books.history(today)
    inquiry = inquire() if inquire else None
    task = _Drafting.briefed(inquiry, books, history) if inquiry else None
    if task is None:
        return books.rehearse(habits.draft(text, history, today))
    best = solve(task.inquiry, task).best
    if isinstance(best.outcome, Declined):
        raise LeadlineError(f"No entry was drafted. {best.outcome.reason}")
    outcome = task.tried.get(best.code)
    if not isinstance(outcome, Addition):
        assert isinstance(best.outcome, Failure)
        raise outcome or best.outcome.error
    return replace(outcome, warnings=outcome.warnings + _doubts(text, best.code, history, today))


def _doubts(text: str, entry: str, history: LedgerHistory, today: date) -> tuple[str, ...]:
    """A model can get past a failed assertion by moving the date or changing the amount."""
    doubts = []
    with suppress(BadInput):
        said = sentence.read(text, today, history.currencies)
        numbers = re.findall(r"(?<=[\s-])\d[\d,]*(?:\.\d+)?(?= +[A-Z])", entry)
        if abs(said.number) not in {Decimal(number.replace(",", "")) for number in numbers}:
            doubts.append(f"The entry does not hold the sentence's amount, {said.number}.")
        if str(said.date) not in entry:
            doubts.append(f"The entry is not dated {said.date}, as the sentence suggests.")
    return tuple(doubts)


@dataclass
class _Drafting:
    inquiry: Inquiry
    books: Books
    accounts: Sequence[str]
    precedents: Sequence[Habit]
    reply_tokens: int
    purpose: str = "draft an entry"
    form: Form = FREE
    tried: dict[str, Addition | Refused] = field(default_factory=dict)
    """What came of each entry, in full, for the person."""

    @classmethod
    def briefed(cls, inquiry: Inquiry, books: Books, history: LedgerHistory) -> "_Drafting | None":
        """Return None if the model cannot draft, or may not be told of any account."""
        if not inquiry.writer.takes_instructions:
            return None
        cells = inquiry.gateway.cells
        ranked = habits.likely_accounts(inquiry.question, history)
        accounts = sorted(ranked[: min(_SHOWN_ACCOUNTS, cells.left // 3)])
        if len(accounts) < 2 or not cells.spend("open accounts", accounts):
            return None
        precedents = [
            habit
            for habit in habits.alike(inquiry.question, history)[:_SHOWN_HABITS]
            if cells.spend("a similar transaction", list(astuple(habit)), keep=cells.left // 2)
        ]
        return cls(inquiry, books, accounts, precedents, reply_room(inquiry.coder, _REPLY_TOKENS))

    def messages(self, feedback: Sequence[Feedback]) -> list[Message]:
        return render(
            "ledger_entry",
            inquiry=self.inquiry,
            accounts=self.accounts,
            precedents=self.precedents,
            attempts=feedback,
        )

    def attempt(self, reply: Reply) -> Attempt:
        text = spoken(reply.text)
        entry = fenced_code(text, r"\w+")
        if not entry and (missing := labelled(text, "Missing")):
            return Attempt("", Declined(missing))
        if reply.truncated:
            return unusable("The reply was cut off.", "Give just the entry.")
        entry = entry or text
        try:
            self.tried[entry] = self.books.rehearse(entry)
        except Refused as error:
            self.tried[entry] = error
            refused = Attempt(entry, Failure(error, entry))
            # Beancount's errors quote balances and accounts, which are paid for like an engine's.
            quoting = Attempt(entry, Failure(QueryFailed(str(error)), entry))
            return refused if refused.is_forbidden else quoting
        # Entries that differ only in their spacing get the same vote.
        cell = pa.RecordBatch.from_pydict({"entry": [" ".join(entry.split())]})
        return Attempt(entry, self.books.gateway.add_step([cell], entry))
