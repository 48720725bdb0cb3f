"""The task of writing SQL: MAC-SQL's Decomposer, and with feedback its Refiner."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from leadline.agent import emptiness
from leadline.agent.attempts import ASSUMPTION, FOLLOW_UP, Attempt, Declined, Feedback, unusable
from leadline.agent.dialects import dialect_for, without_backticks
from leadline.agent.grounding import reject_made_up_output
from leadline.agent.inquiry import Inquiry
from leadline.agent.mend import Mended, mend
from leadline.agent.mend.literals import Values
from leadline.agent.mend.names import queries_of_other_tables
from leadline.agent.metrics import metric_attempt
from leadline.agent.prompting import fitted, render, reply_room
from leadline.agent.replies import fenced_code, labelled, spoken, sql_of
from leadline.core.actions import RunSql
from leadline.core.briefing import ShownTable
from leadline.core.errors import Refused
from leadline.core.links import defang
from leadline.core.matching import words
from leadline.core.model import Form, Message, Reply
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.tables import Table
from leadline.query import ResolvedQuery

_STRING = re.compile(r"'(?:[^']|'')+'")
_ASSUMPTION = re.compile(r"^[ \t*#-]*Assumptions?[ \t*]*:(.*)$", re.IGNORECASE | re.MULTILINE)
_LONGEST_REMARK = 400
# Where a model goes on to write the prompt's next part itself.
_TO_THE_QUERY = Form(stop=("\n\nQuestion:", "\nExample:", "\nOutcome:"))


@dataclass
class SqlTask:
    """A writer for another kind of model overrides the methods that have no underscore."""

    wanted_tokens: ClassVar[int] = 2_000

    inquiry: Inquiry
    task: str
    shown: Sequence[ShownTable]
    candidates: Sequence[Table]
    """Every table found, since a correction may need one that the Selector dropped."""
    template: str = "write"
    purpose: str = "write SQL"
    form: Form = _TO_THE_QUERY

    def __post_init__(self) -> None:
        self.dialect = self.inquiry.linker.shared_dialect(shown.table for shown in self.shown)
        self.reply_tokens = reply_room(self.inquiry.coder, self.wanted_tokens)
        self._outcomes: dict[str, Attempt] = {}

    def messages(self, feedback: Sequence[Feedback]) -> list[Message]:
        model, room = self.inquiry.coder, self.reply_tokens
        return fitted(model, self.shown, lambda tables: self.prompt(tables, feedback), room)

    def attempt(self, reply: Reply) -> Attempt:
        if reply.truncated:
            # What parses of a cut-off reply is a sub-question's SQL, or lacks its last clauses.
            return unusable("The reply was cut off.", "Reason briefly, then give the query.")
        if picked := metric_attempt(self.inquiry, reply.text):
            return picked
        if declined := declined_in(reply.text):
            return Attempt("", declined)
        restated = self._restated(reply.text)
        reason = labelled(reply.text, "Reason") or ""
        if not (written := self.read(reply.text)):
            wordy = unusable("The reply held no SQL.", "End with the query in a fenced sql block.")
            return replace(wordy, reason=reason)
        if written not in self._outcomes:
            self._outcomes[written] = self._execute(written)
        attempt = self._outcomes[written]
        notes = (*attempt.notes, *restated, *_assumptions(reply.text))
        return replace(attempt, notes=notes, reason=reason or " ".join(_prose(reply.text)))

    def prompt(self, tables: Sequence[ShownTable], feedback: Sequence[Feedback]) -> list[Message]:
        return render(
            self.template,
            inquiry=self.inquiry,
            task=self.task,
            tables=tables,
            dialect=self.dialect,
            conventions=self.inquiry.linker.conventions(shown.table for shown in tables),
            decompose=self.inquiry.uses("decomposer"),
            attempts=feedback,
        )

    def read(self, reply: str) -> str:
        """Take the query out of a reply."""
        return sql_of(reply, self.dialect or "sqlite") or ""

    def written_in(self, target: str) -> str:
        """Name the dialect that the model writes, for a query that is to run in `target`."""
        return target

    def correct(self, sql: str, dialect: str, tables: Sequence[Table], values: Values) -> Mended:
        may_hold = self.inquiry.linker.may_hold
        return mend(sql, dialect=dialect, tables=tables, values=values, may_hold=may_hold)

    def for_engine(self, mended: Mended, target: str) -> str:
        return mended.sql

    def judged(self, attempt: Attempt, mended: Mended) -> Attempt:
        """Add to an attempt that ran what speaks for and against it."""
        return attempt

    def _restated(self, reply: str) -> list[Note]:
        """A model can word a follow-up as a whole question in any language, which rules cannot."""
        inquiry, trail = self.inquiry, self.inquiry.gateway.trail
        is_follow_up = inquiry.earlier and not inquiry.correction and self.task == inquiry.question
        if not (is_follow_up and (meant := labelled(reply, "Meant"))):
            return []
        meant = defang(meant)[:_LONGEST_REMARK]
        trail.setup = replace(trail.setup, standalone=meant)
        gist = "Read with the earlier questions in mind."
        note = Note(FOLLOW_UP, f"Read as: {meant}", holds_values=True, gist=gist)
        return [note] * (words(meant) != words(self.task))

    def _execute(self, written: str) -> Attempt:
        target = self.dialect or dialect_for(self.inquiry, written)
        given = written if self.dialect else without_backticks(written, target)
        mended = self._mended(given, target, snap=True)
        outcome = self._run(mended, target)
        # A snapped literal is a stored value, which an error or a heading would echo to the model.
        if isinstance(outcome, Failure):
            if (unsnapped := self._mended(given, target, snap=False)).sql != mended.sql:
                outcome = self._run(unsnapped, target)
        elif snapped := {text[1:-1] for text in _STRING.findall(mended.sql) if text not in written}:
            names = outcome.table.column_names
            plain = [name for name in names if not any(text in name for text in snapped)]
            outcome = self.inquiry.gateway.screen_headings(outcome, written, *plain)
        if isinstance(outcome, Failure):
            return Attempt(written, outcome)
        if outcome.query and (made_up := reject_made_up_output(self.inquiry, outcome.query)):
            return Attempt(written, made_up)
        notes = tuple(emptiness.explain(self.inquiry, outcome))
        return self.judged(Attempt(written, outcome, notes), mended)

    def _run(self, mended: Mended, target: str) -> Rows | Failure:
        outcome = self.inquiry.gateway.perform(RunSql(self.for_engine(mended, target), target))
        assert isinstance(outcome, Rows | Failure)
        return outcome

    def _mended(self, sql: str, target: str, *, snap: bool) -> Mended:
        dialect = self.written_in(target)
        if not self.inquiry.uses("mend") or not (tables := self._in_play(sql, dialect)):
            return Mended(sql, ResolvedQuery.parse(sql, dialect, self.candidates))
        values = self.inquiry.linker.stored_values if snap else lambda table, column: ()
        mended = self.correct(sql, dialect, tables, values)
        for correction in mended.corrections if snap else ():
            self.inquiry.gateway.trail.add("mend", correction)
        return mended

    def _in_play(self, sql: str, dialect: str) -> Sequence[Table]:
        """A real name is no slip, even if it was not among the candidates, or is denied."""
        gateway = self.inquiry.gateway
        try:
            named = gateway.check(sql, dialect).tables
        except Refused as refusal:
            if refusal.rule.startswith("denied"):
                return ()
            named = ()
            for query in queries_of_other_tables(sql, dialect, self.candidates):
                try:
                    named += gateway.check(query, dialect).tables
                except Refused as other:
                    if other.rule != "unknown-table":
                        return ()
        others = {table.id for table in named} - {table.id for table in self.candidates}
        return [*self.candidates, *map(gateway.table, sorted(others))]


def _prose(reply: str) -> list[str]:
    """List the sentences before a reply's fenced code."""
    before, fence, _ = spoken(reply).partition("```")
    sentences = re.split(r"\n|(?<=[.!?])\s", before if fence else "")
    return [each.strip(" *-")[:_LONGEST_REMARK] for each in sentences if each.strip(" *-")]


def _assumptions(reply: str) -> Iterator[Note]:
    """Find what the model says that it assumed: under that label, in passing, or in a comment."""
    text = spoken(reply)
    marked = _ASSUMPTION.findall(text)
    in_passing = [*_prose(_ASSUMPTION.sub("", text)), *re.findall(r"--(.+)", text)]
    for said in [*marked, *(each for each in in_passing if re.search(r"(?i)\bassum", each))]:
        said = defang(said.strip(" *"))[:_LONGEST_REMARK]
        if said.casefold().strip(".") not in ("", "none"):
            gist = "The query rests on an assumption."
            yield Note(ASSUMPTION, f"Assumed: {said}", holds_values=True, gist=gist)


def declined_in(text: str) -> Declined | None:
    if fenced_code(spoken(text), "sql"):
        return None
    if asked := labelled(text, "Clarify"):
        question, *options = (part.strip() for part in asked.split("|"))
        if len(options) > 1:
            return Declined(question, tuple(options))
    missing = labelled(text, "Missing") or labelled(text, "Plan")
    return Declined(missing) if missing else None
