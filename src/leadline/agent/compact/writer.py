"""The writer for a small model: a short prompt in, a shorthand of SQLite out."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.agent import follow_up
from leadline.agent.attempts import Attempt, Draw, Solution, winners
from leadline.agent.compact.ranking import STATED_FROM, Reading, ranked
from leadline.agent.compact.task import CompactTask, editable
from leadline.agent.inquiry import Inquiry, Turn, Writer
from leadline.agent.review import corrected
from leadline.agent.sql_task import SqlTask
from leadline.core.briefing import ShownTable
from leadline.core.notes import notice
from leadline.core.tables import Table
from leadline.gateway.gateway import Gateway

TEMPERATURE = 0.75
REDRAWS = 5
REDRAW_TEMPERATURE = 1.0
SURE_FROM = 0.9
"""The chance at which the first reply is taken without a look at others."""
MOST_RUNNERS_UP = 2
OFFERED_FROM = 0.02


class CompactWriter(Writer):
    table_count = 12  # It cannot ask for a table that it misses, and its prompt has room for more.
    table_width = 30
    mechanisms = ("refiner", "vote", "mend", "checks")
    takes_instructions = False

    def __init__(self, model: str) -> None:
        advice = (
            f"{model} is a small model: check its SQL. For better answers use --model local, "
            "ollama:NAME, openai:NAME or anthropic:NAME."
        )
        self.notes = (notice("small_model", advice),)

    def restate(self, question: str, previous: Turn, gateway: Gateway) -> str:
        """It edits the last query. Only where there is none does it need the last question."""
        if editable(previous, gateway) and not follow_up.is_bare_complaint(question):
            return question
        return follow_up.completed(question, previous.meant or previous.question)

    def task(
        self, inquiry: Inquiry, asked: str, shown: Sequence[ShownTable], tables: Sequence[Table]
    ) -> SqlTask:
        return CompactTask(inquiry, asked, shown, tables)

    def next_draw(self, attempts: Sequence[Attempt], samples: int) -> Draw | None:
        """The greedy reply is drawn first, and is enough if all speaks for it."""
        if not attempts:
            return Draw()
        # One that was never tuned on the bare prompt answers in prose, until it is told not to.
        told = [] if attempts[0].code else attempts[:1]
        drawn = attempts[len(told) :]
        if not drawn:
            return Draw(after=told)
        best = next(iter(ranked(drawn)), None)
        if len(drawn) > samples or winners(drawn)[0].is_forbidden:
            return None
        if len(drawn) < samples:
            is_sure = best and best.attempt.reply.logprobs and best.chance >= SURE_FROM
            return None if is_sure else Draw(samples - 1, TEMPERATURE, told)
        if best and best.attempt.is_clean:
            return None
        # It cannot read an error, so it is asked afresh at a higher temperature.
        return Draw(REDRAWS, REDRAW_TEMPERATURE, told, is_repair=True)

    def choose(self, inquiry: Inquiry, attempts: Sequence[Attempt]) -> Solution:
        if not (readings := _checked(inquiry, attempts)):
            return Solution(winners(attempts)[0])
        best, *others = readings
        assert best.attempt.rows
        name = best.attempt.rows.name
        inquiry.gateway.trail.add(
            "rank",
            f"Judged {name} {min(best.chance, 0.99):.0%} likely to be right"
            + f", the best of {len(readings)} readings" * bool(others),
            name=name,
            chance=round(best.chance, 3),
            evidence={key: round(value, 3) for key, value in best.figures.items() if value},
        )
        if best.chance >= STATED_FROM:
            return Solution(best.attempt)
        likely = [each.attempt for each in others if each.chance >= OFFERED_FROM]
        # The team's rules and the certain fixes bind a reading that is only offered, too.
        offered = (corrected(inquiry, each) for each in likely[:MOST_RUNNERS_UP])
        sound = (each for each in offered if each.rows and not each.rows.is_distorted)
        return Solution(best.attempt, is_unsure=True, runners_up=tuple(sound))


def _checked(inquiry: Inquiry, attempts: Sequence[Attempt]) -> list[Reading]:
    """Test the leader against the data, until one stays ahead. Tests of the rest would be idle."""
    done: set[str] = set()
    while (readings := ranked(attempts)) and (leader := readings[0].attempt).code not in done:
        done.add(leader.code)
        outcome = corrected(inquiry, leader).outcome
        attempts = [
            replace(each, outcome=outcome) if _agree(each, leader) else each for each in attempts
        ]
    return readings


def _agree(one: Attempt, other: Attempt) -> bool:
    return bool(one.rows and other.rows and one.rows.code == other.rows.code)
