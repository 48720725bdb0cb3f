"""The writer for a model that follows instructions, and the one place that picks a writer."""

import math
import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean

from leadline.agent.attempts import Attempt, Declined, Draw, Solution, voted, winners
from leadline.agent.brief_task import BriefTask
from leadline.agent.compact.writer import CompactWriter
from leadline.agent.inquiry import MECHANISMS, Inquiry, Turn, Writer
from leadline.agent.sql_task import SqlTask
from leadline.agent.vote import SAMPLING_TEMPERATURE
from leadline.core.briefing import ShownTable
from leadline.core.model import Model, Reply
from leadline.core.tables import Table
from leadline.gateway.gateway import Gateway

# Just above the misread queries of a 1.7B model, on a few dozen of Spider's training questions.
_STATED_FROM = 0.92
_STATED_DESPITE_DOUBT_FROM = 0.97
_QUERY = re.compile(r"^(?:SELECT|WITH)\b", re.MULTILINE)


def writer_for(coder: Model) -> Writer:
    if coder.profile.compact:
        return CompactWriter(coder.name)
    return BriefWriter() if coder.profile.is_slow else GeneralWriter()


class GeneralWriter(Writer):
    repairs = 3
    table_count = 7
    table_width = 60
    mechanisms: Sequence[str] = MECHANISMS
    takes_instructions = True
    notes = ()

    def restate(self, question: str, previous: Turn, gateway: Gateway) -> str:
        return question  # Its prompts show the conversation.

    def task(
        self, inquiry: Inquiry, asked: str, shown: Sequence[ShownTable], tables: Sequence[Table]
    ) -> SqlTask:
        return SqlTask(inquiry, asked, shown, tables)

    def next_draw(self, attempts: Sequence[Attempt], samples: int) -> Draw | None:
        """Draw all samples at once, then repair the best of them from its real errors."""
        if not attempts:
            return Draw(samples, SAMPLING_TEMPERATURE if samples > 1 else 0.0)
        history = [winners(attempts[:samples])[0], *attempts[samples:]]
        if len(history) > self.repairs or _is_settled(history):
            return None
        return Draw(after=history, is_repair=True)

    def choose(self, inquiry: Inquiry, attempts: Sequence[Attempt]) -> Solution:
        """Without a vote, the first reply shows how sure its model was. A repair only copies."""
        solution = voted(attempts, inquiry.gateway.trail, counts=inquiry.samples > 1)
        best, logprobs = solution.best, _of_query(attempts[0].reply)
        if not (best.rows and logprobs) or solution.agreement:
            return solution
        sureness = math.exp(fmean(logprobs))
        is_doubted = best.evidence.get("doubts") or best is not attempts[0]
        inquiry.gateway.trail.add(
            "rank",
            f"The model gave its tokens a mean probability of {sureness:.0%}",
            name=best.rows.name,
            sureness=round(sureness, 3),
            doubted=bool(is_doubted),
        )
        least = _STATED_DESPITE_DOUBT_FROM if is_doubted else _STATED_FROM
        return replace(solution, is_unsure=sureness < least)


class BriefWriter(GeneralWriter):
    """For a model that follows instructions, but slowly."""

    repairs = 1
    table_width = 30
    mechanisms = tuple(each for each in MECHANISMS if each not in ("selector", "decomposer"))

    def task(
        self, inquiry: Inquiry, asked: str, shown: Sequence[ShownTable], tables: Sequence[Table]
    ) -> SqlTask:
        return BriefTask(inquiry, asked, shown, tables)


def _of_query(reply: Reply) -> tuple[float, ...]:
    """Leave out the tokens of any prose before the query. Prose has many right wordings."""
    opening = _QUERY.search("".join(reply.tokens))
    ends = list(accumulate(map(len, reply.tokens)))
    return reply.logprobs[bisect(ends, opening.start()) if opening else 0 :]


def _is_settled(history: Sequence[Attempt]) -> bool:
    last = history[-1]
    if last.is_clean or last.is_forbidden or isinstance(last.outcome, Declined):
        return True
    # An empty result is only a suspicion: the model may stand by it.
    return sum(attempt.rows is not None for attempt in history) > 1
