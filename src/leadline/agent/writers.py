"""The writer for a model that follows instructions, and the one place that picks a writer."""

from collections.abc import Sequence

from leadline.agent.attempts import Attempt, Declined, Draw, winners
from leadline.agent.compact.writer import CompactWriter
from leadline.agent.inquiry import MECHANISMS, Inquiry, Turn, Writer
from leadline.agent.sql_task import SqlTask
from leadline.agent.vote import SAMPLING_TEMPERATURE
from leadline.core.briefing import ShownTable
from leadline.core.model import Model
from leadline.core.tables import Table

REPAIRS = 3


def writer_for(coder: Model) -> Writer:
    return CompactWriter(coder.name) if coder.profile.compact else GeneralWriter()


class GeneralWriter(Writer):
    table_count = 7
    table_width = 60
    mechanisms = MECHANISMS
    takes_instructions = True
    notes = ()

    def restate(self, question: str, previous: Turn) -> str:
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
        if len(history) > REPAIRS or _is_settled(history):
            return None
        return Draw(after=history, is_repair=True)


def _is_settled(history: Sequence[Attempt]) -> bool:
    last = history[-1]
    if last.is_clean or last.is_forbidden or isinstance(last.outcome, Declined):
        return True
    # An empty result is only a suspicion: the model may stand by it.
    return sum(attempt.rows is not None for attempt in history) > 1
