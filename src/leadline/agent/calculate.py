"""The Calculate step: a formula is evaluated exactly, and anything else becomes Python."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from leadline.agent.attempts import Attempt, Feedback, Solution, unusable
from leadline.agent.grounding import reject_invented
from leadline.agent.inquiry import Inquiry
from leadline.agent.prompting import render, reply_room
from leadline.agent.replies import fenced_code, spoken
from leadline.agent.solve import solve
from leadline.core.actions import Formula, RunPython
from leadline.core.model import FREE, Form, Message, Reply
from leadline.core.observations import Failure, Rows

_REPLY_TOKENS = 1_500


def calculate(inquiry: Inquiry, instruction: str) -> Solution:
    if not inquiry.gateway.is_formula(instruction):
        coding = _Coding(inquiry, instruction, reply_room(inquiry.coder, _REPLY_TOKENS))
        return solve(inquiry, coding)
    outcome = reject_invented(inquiry, instruction) or inquiry.gateway.perform(Formula(instruction))
    assert isinstance(outcome, Rows | Failure)
    return Solution(Attempt(instruction, outcome))


@dataclass
class _Coding:
    inquiry: Inquiry
    task: str
    reply_tokens: int
    purpose: str = "write Python"
    form: Form = FREE

    def messages(self, feedback: Sequence[Feedback]) -> list[Message]:
        released = [self.inquiry.gateway.cells.rows(rows) for rows in self.inquiry.grounds.results]
        return render(
            "python", inquiry=self.inquiry, task=self.task, results=released, attempts=feedback
        )

    def attempt(self, reply: Reply) -> Attempt:
        if reply.truncated:
            return unusable("The reply was cut off.", "Write shorter code.")
        code = fenced_code(reply.text, "python|py|python3") or spoken(reply.text)
        reads_data = {"sql", *self.inquiry.gateway.workspace}.intersection(re.findall(r"\w+", code))
        invented = None if reads_data else reject_invented(self.inquiry, code)
        outcome = invented or self.inquiry.gateway.perform(RunPython(code))
        assert isinstance(outcome, Rows | Failure)
        return Attempt(code, outcome)
