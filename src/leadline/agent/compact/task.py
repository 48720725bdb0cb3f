"""One question put to a small model, and how its replies become queries with their evidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from leadline.agent import follow_up
from leadline.agent.attempts import DOUBT, FOLLOW_UP, Attempt, Feedback
from leadline.agent.compact.doubts import doubts
from leadline.agent.compact.editing import Edited, can_edit, edited
from leadline.agent.compact.edits import Edit, of_same_measure, split_edit
from leadline.agent.compact.evidence import evidence
from leadline.agent.compact.guesses import guess
from leadline.agent.compact.names import Names, asked_stems, name_stems
from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.agent.inquiry import Turn
from leadline.agent.mend import Mended, correct, to_dialect
from leadline.agent.mend.literals import Values
from leadline.agent.replies import sql_of
from leadline.agent.sql_task import SqlTask
from leadline.core.briefing import ShownTable
from leadline.core.errors import InvalidQuery
from leadline.core.model import Message, Reply
from leadline.core.notes import Note
from leadline.core.observations import Failure
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.gateway.gateway import Gateway
from leadline.query import ResolvedQuery

_DIALECT = "sqlite"


def editable(turn: Turn, gateway: Gateway) -> ResolvedQuery | None:
    """Return a turn's query, if a follow-up can be made an edit of it."""
    query = (checked := turn.query(gateway)) and gateway.resolve(checked)
    is_stored = query and all(table.source != WORKBENCH for table in query.tables)
    return query if query and is_stored and can_edit(query) else None


@dataclass
class CompactTask(SqlTask):
    wanted_tokens = 200

    edit: Edit | None = None
    """How its replies change the last query. The task that is set has none."""

    @cached_property
    def last(self) -> ResolvedQuery | None:
        """The last query, unless the question plainly stands alone."""
        stands_alone = self._named_in(self.task) and not follow_up.may_follow(self.task)
        return None if stands_alone else self._previous

    @cached_property
    def _previous(self) -> ResolvedQuery | None:
        inquiry = self.inquiry
        if not inquiry.earlier or self.task != inquiry.question:
            return None
        last = editable(inquiry.earlier[-1], inquiry.gateway)
        return last if last and self._table_of(last) else None

    def prompt(self, tables: Sequence[ShownTable], feedback: Sequence[Feedback]) -> list[Message]:
        hint, today = " ".join(self.inquiry.hints), self.inquiry.today
        return compact_messages(
            self.task, tables, hint=hint, today=today, last=self.last, instruct=bool(feedback)
        )

    def attempt(self, reply: Reply) -> Attempt:
        if self.edit or not (last := self.last):
            return super().attempt(reply)
        try:
            return self._follow(last, reply)
        except InvalidQuery as error:
            return Attempt(reply.text, Failure(error))

    def _follow(self, last: ResolvedQuery, reply: Reply) -> Attempt:
        text, table = of_same_measure(reply.text, self.task, last), self._table_of(last)
        if self._speaks_of_rows():
            # A model that was not taught to edit names the table, and means those rows of it.
            text = re.sub(rf"(?is)^((?:(?!\bfrom\b).)*from) {table}\b", r"\1 those", text)
        edit, text = split_edit(text, table, last, self.inquiry.today)
        if edit is None:
            return super().attempt(reply)
        trail, before = self.inquiry.gateway.trail, self.inquiry.earlier[-1]
        if trail.standalone_question == self.task:
            # Verified under its own few words, its query would answer them in any conversation.
            whole = f"{before.meant or before.question} {self.task}"
            trail.setup = replace(trail.setup, standalone=whole)
        if reply.text not in self._outcomes:
            self._outcomes[reply.text] = replace(self, edit=edit).attempt(replace(reply, text=text))
        return self._outcomes[reply.text]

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
        whole = self._edited(mended)
        return whole.query.sql() if whole else to_dialect(mended, target)

    def judged(self, attempt: Attempt, mended: Mended) -> Attempt:
        if (query := mended.query) is None:
            return attempt
        asked, today = self.inquiry.with_hints(self.task), self.inquiry.today
        whole, notes = self._edited(mended), list(attempt.notes)
        before = self.last if whole else None
        found = doubts(asked, query, self.shown, today, before)
        if whole:
            # The change alone lacks what the last query has, and that has what nobody asks now.
            both = found.keys() & doubts(asked, whole.query, self.shown, today, before).keys()
            found = {text: kind for text, kind in found.items() if text in both}
            found |= dict.fromkeys(whole.doubts, FOLLOW_UP)
            if whole.retests and attempt.is_blank:
                found["keeps an earlier test of the same column, and no row passes both"] = (
                    FOLLOW_UP
                )
            notes.append(Note(FOLLOW_UP, whole.account))
        elif self._leaves_filters(query):
            notes.append(Note(FOLLOW_UP, "Read as a new question, without the last one's filters."))
        found |= dict.fromkeys(self._doubts_of_sequence(), FOLLOW_UP)
        texts = (f"This may not answer the question: the query {each}." for each in found)
        gist = "The query may not answer the question: check its SQL."
        notes += (Note(DOUBT, text, "warning", holds_values=True, gist=gist) for text in texts)
        figures = {**evidence(asked, query, self.shown, found), "mended": bool(mended.corrections)}
        return replace(attempt, notes=tuple(notes), evidence=figures)

    def _leaves_filters(self, query: ResolvedQuery) -> bool:
        """Whether the last query had filters that a person might expect this one to keep."""
        if not (before := self._previous) or not before.tree.args.get("where"):
            return False
        return bool(self.last or set(before.tables_read()) & set(query.tables_read()))

    def _doubts_of_sequence(self) -> list[str]:
        earlier = self.inquiry.earlier
        if self.edit:
            return ["builds on a guess that was not confirmed"] * bool(earlier[-1].choices)
        points_back = (
            self._speaks_of_rows()
            or (follow_up.says_their(self.task) and not self._named_in(self.task))
            or (follow_up.cues(self.task).edits and self.last and self.last.tree.args.get("where"))
        )
        is_due = earlier and self.task == self.inquiry.question and points_back
        return ["does not keep to the last answer"] * bool(is_due)

    def _speaks_of_rows(self) -> bool:
        """Whether its "those" or "them" has nothing nearer to mean than the last answer's rows."""
        if (before := follow_up.before_pronoun(self.task)) is None:
            return False
        clauses = re.match(r".*(?:[,:;]| and )", before)
        if clauses and self._named_in(clauses[0]):
            return False
        is_object = self.task[len(before) :].lower().startswith("them")
        return not (is_object and self.last and self._table_of(self.last) in self._named_in(before))

    def _named_in(self, text: str) -> list[str]:
        asked, tables = asked_stems(text), Names(self.shown).tables
        return [name for name, each in tables.items() if name_stems(each.table.name) <= asked]

    def _edited(self, mended: Mended) -> Edited | None:
        if not (self.edit and self.last):
            return None
        if mended.query is None:
            raise InvalidQuery("The reply is no query.", rule="reply", remedy="Ask it another way.")
        return edited(self.last, self.edit, mended.query, follow_up.cues(self.task))

    def _table_of(self, last: ResolvedQuery) -> str:
        """Name the first table of the last query as the model sees it, if it does."""
        first = next(each.table for each in last.relations(last.tree) if each.table)
        return Names(self.shown).table(first.id) or ""
