"""Answers a question in BQL, so that the query can be pasted into Fava."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leadline.agent.attempts import Attempt, Feedback, unusable
from leadline.agent.conclude import adopt, conclude
from leadline.agent.inquiry import Conclusion, Inquiry
from leadline.agent.prompting import render, reply_room
from leadline.agent.replies import fenced_code, spoken
from leadline.agent.solve import solve
from leadline.agent.sql_task import declined_in
from leadline.core.actions import RunNative
from leadline.core.briefing import ShownColumn
from leadline.core.errors import BadInput
from leadline.core.model import FREE, Form, Message, Reply
from leadline.core.observations import Failure, Rows
from leadline.ledger.books import Books

_REPLY_TOKENS = 1_000
_COLUMNS_WITH_VALUES = frozenset({"date", "account", "currency", "payee", "narration", "tags"})
_STATEMENT = re.compile(r"^\s*(SELECT|BALANCES|JOURNAL|PRINT)\b.*", re.MULTILINE | re.DOTALL)


def answer_in_bql(inquiry: Inquiry) -> Conclusion:
    postings = Books(inquiry.gateway).tables["postings"]
    if not inquiry.writer.takes_instructions:
        raise BadInput(
            f"{inquiry.coder.name} writes only SQL.",
            remedy="Leave out --bql, or name a stronger model with --model.",
        )
    asked = " ".join([inquiry.question, *inquiry.hints])
    (outline,) = inquiry.linker.outline(asked, [postings], width=len(postings.columns))
    wanted = tuple(each for each in outline.columns if each.column.name in _COLUMNS_WITH_VALUES)
    (shown,) = inquiry.linker.with_values(asked, [replace(outline, columns=wanted)])
    task = _Writing(inquiry, shown.columns, reply_room(inquiry.coder, _REPLY_TOKENS))
    solution = solve(inquiry, task)
    adopt(inquiry, solution.best)
    return conclude(inquiry, solution)


@dataclass
class _Writing:
    inquiry: Inquiry
    columns: Sequence[ShownColumn]
    reply_tokens: int
    purpose: str = "write BQL"
    form: Form = FREE

    def messages(self, feedback: Sequence[Feedback]) -> list[Message]:
        return render("bql", inquiry=self.inquiry, columns=self.columns, attempts=feedback)

    def attempt(self, reply: Reply) -> Attempt:
        text = spoken(reply.text)
        bql = fenced_code(text, "bql|sql|beanquery")
        if not bql and (refusal := declined_in(text)):
            return Attempt("", refusal)
        if reply.truncated:
            return unusable("The reply was cut off.", "Give just the query.")
        if not bql:
            bql = bare[0].strip() if (bare := _STATEMENT.search(text)) else text
        outcome = self.inquiry.gateway.perform(RunNative("bql", bql))
        assert isinstance(outcome, Rows | Failure)
        return Attempt(bql, outcome)
