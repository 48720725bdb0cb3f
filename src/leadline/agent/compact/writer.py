"""The writer for a small model: a short prompt in, a shorthand of SQLite out."""

from collections.abc import Sequence

from leadline.agent import follow_up
from leadline.agent.attempts import DOUBT, Attempt, Draw, Feedback, winners
from leadline.agent.compact.carrying import Carried, carried
from leadline.agent.compact.doubts import doubts
from leadline.agent.compact.guesses import guess
from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.agent.inquiry import Inquiry, Turn, Writer
from leadline.agent.mend import Mended, correct, to_dialect
from leadline.agent.mend.literals import Values
from leadline.agent.replies import sql_of
from leadline.agent.sql_task import SqlTask
from leadline.core.briefing import ShownTable
from leadline.core.model import Message
from leadline.core.notes import Note, notice
from leadline.core.tables import Table
from leadline.query import ResolvedQuery
from leadline.query.phrases import plain

TEMPERATURE = 0.55
REDRAWS = 5
REDRAW_TEMPERATURE = 0.8
_DIALECT = "sqlite"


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

    def restate(self, question: str, previous: Turn) -> str:
        query = previous.rows.query if previous.rows else None
        if query and query.tables and follow_up.narrows(question):
            return follow_up.with_subject(question, plain(query.tables[0].name))
        return follow_up.completed(question, previous.question)

    def task(
        self, inquiry: Inquiry, asked: str, shown: Sequence[ShownTable], tables: Sequence[Table]
    ) -> SqlTask:
        return CompactTask(inquiry, asked, shown, tables)

    def next_draw(self, attempts: Sequence[Attempt], samples: int) -> Draw | None:
        """The greedy reply is its best, so that is drawn first and wins a tie."""
        if not attempts:
            return Draw()
        # One that was never tuned on the bare prompt answers in prose, until it is told not to.
        told = [] if attempts[0].code else attempts[:1]
        drawn = attempts[len(told) :]
        if not drawn:
            return Draw(after=told)
        if len(drawn) < samples:
            return Draw(samples - 1, TEMPERATURE, told)
        if len(drawn) > samples or _is_convincing(winners(drawn), voted=samples > 1):
            return None
        # It cannot read an error, so it is asked afresh at a higher temperature.
        return Draw(REDRAWS, REDRAW_TEMPERATURE, told, is_repair=True)


def _is_convincing(agreeing: Sequence[Attempt], *, voted: bool) -> bool:
    best = agreeing[0]
    is_seconded = len(agreeing) > 1 or not voted
    return best.is_forbidden or (best.is_clean and not best.doubts and is_seconded)


class CompactTask(SqlTask):
    wanted_tokens = 200

    def prompt(self, tables: Sequence[ShownTable], feedback: Sequence[Feedback]) -> list[Message]:
        hint, today = " ".join(self.inquiry.hints), self.inquiry.today
        return compact_messages(self.task, tables, hint=hint, today=today, instruct=bool(feedback))

    def read(self, reply: str) -> str:
        if not (shorthand := sql_of(reply, _DIALECT)):
            return ""
        today, examples = self.inquiry.today, self.inquiry.linker.stored_examples
        return read_compact(shorthand, self.shown, today=today, examples=examples)

    def written_in(self, target: str) -> str:
        return _DIALECT

    def correct(self, sql: str, dialect: str, tables: Sequence[Table], values: Values) -> Mended:
        first = super().correct(sql, dialect, tables, values)
        asked, may_hold = self.inquiry.with_hints(self.task), self.inquiry.linker.may_hold
        if first.query and (guessed := guess(first.query, asked, self.shown, may_hold)):
            return first.after([*guessed, *correct(first.query, values, may_hold)])
        return first

    def for_engine(self, mended: Mended, target: str) -> str:
        kept = self._carried(mended, target)
        return kept.sql if kept else to_dialect(mended, target)

    def remarks(self, mended: Mended, target: str) -> Sequence[Note]:
        asked, query = self.inquiry.with_hints(self.task), mended.query
        found = doubts(asked, query, self.shown, self.inquiry.today) if query else ()
        if (kept := self._carried(mended, target)) and not kept.is_whole:
            found += ("does not keep to the rows of the last answer",)
        texts = (f"This may not answer the question: the query {each}." for each in found)
        gist = "The query may not answer the question: check its SQL."
        notes = [Note(DOUBT, text, "warning", holds_values=True, gist=gist) for text in texts]
        return [kept.note, *notes] if kept else notes

    def _carried(self, mended: Mended, target: str) -> Carried | None:
        inquiry = self.inquiry
        if not inquiry.follow_up or inquiry.correction:
            return None
        query = ResolvedQuery.parse(to_dialect(mended, target), target, self.candidates)
        narrows = follow_up.narrows(inquiry.follow_up)
        return carried(inquiry, query, narrows=narrows) if query else None
