"""The Retrieve step, which is MAC-SQL: select a sub-schema, write SQL, repair it, vote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from leadline.agent import emptiness, selector
from leadline.agent.compact import compact_messages, doubts, guess, read_compact
from leadline.agent.dialects import dialect_for, without_backticks
from leadline.agent.grounding import reject_made_up_output
from leadline.agent.inquiry import Inquiry
from leadline.agent.mend import mend, to_dialect
from leadline.agent.mend.names import queries_of_other_tables
from leadline.agent.prompting import fitted, render, reply_room
from leadline.agent.replies import fenced_code, labelled, spoken, sql_of
from leadline.agent.solve import Attempt, Declined, Setback, Solution, solve
from leadline.core.actions import RunSql
from leadline.core.briefing import ShownTable
from leadline.core.errors import InvalidQuery, Refused
from leadline.core.model import Message, Reply
from leadline.core.observations import Failure, Rows
from leadline.core.tables import Table

_WIDEST_TABLE = 60
_WIDEST_COMPACT_TABLE = 30
_REPLY_TOKENS = 2_000
_COMPACT_REPLY_TOKENS = 200
_STRING = re.compile(r"'(?:[^']|'')+'")


def widest_table(inquiry: Inquiry) -> int:
    return _WIDEST_COMPACT_TABLE if inquiry.coder.profile.compact else _WIDEST_TABLE


def outline(inquiry: Inquiry, task: str, tables: Sequence[Table]) -> tuple[ShownTable, ...]:
    return inquiry.survey.outline(inquiry.with_hints(task), tables, width=widest_table(inquiry))


def retrieve(inquiry: Inquiry, task: str, tables: Sequence[Table]) -> Solution:
    asked = inquiry.with_hints(task)
    shown = outline(inquiry, task, tables)
    if selector.is_needed(inquiry, shown):
        linked = inquiry.survey.with_values(asked, shown, examples=False)
        shown = selector.select(inquiry, task, linked)
    writing = Writing(inquiry, task, inquiry.survey.with_values(asked, shown), tables)
    return solve(inquiry, writing, samples=inquiry.samples)


@dataclass
class Writing:
    """The task of writing SQL: MAC-SQL's Decomposer, and with setbacks its Refiner."""

    inquiry: Inquiry
    task: str
    shown: Sequence[ShownTable]
    candidates: Sequence[Table]
    """Every table found, since a correction may need one that the Selector dropped."""
    template: str = "write"
    purpose: str = "write SQL"

    def __post_init__(self) -> None:
        self._compact = self.inquiry.coder.profile.compact
        self._dialect = self.inquiry.survey.shared_dialect(shown.table for shown in self.shown)
        self._asked = self.inquiry.with_hints(self.task)
        self._outcomes: dict[str, Attempt] = {}
        wanted = _COMPACT_REPLY_TOKENS if self._compact else _REPLY_TOKENS
        self.reply_tokens = reply_room(self.inquiry.coder, wanted)

    def messages(self, setbacks: Sequence[Setback]) -> list[Message]:
        inquiry = self.inquiry

        def prompt(tables: Sequence[ShownTable]) -> list[Message]:
            if self._compact:
                hint = " ".join(inquiry.hints)
                return compact_messages(
                    self.task, tables, hint=hint, today=inquiry.today, instruct=bool(setbacks)
                )
            return render(
                self.template,
                inquiry=inquiry,
                task=self.task,
                tables=tables,
                dialect=self._dialect,
                conventions=inquiry.survey.conventions(shown.table for shown in tables),
                decompose="decomposer" not in inquiry.without,
                attempts=setbacks,
            )

        return fitted(inquiry.coder, self.shown, prompt, self.reply_tokens)

    def attempt(self, reply: Reply) -> Attempt:
        if reply.truncated:
            # What parses of a cut-off reply is a sub-question's SQL, or lacks its last clauses.
            return unusable("The reply was cut off.", "Reason briefly, then give the query.")
        if declined := declined_in(reply.text):
            return Attempt("", declined)
        written = sql_of(reply.text, "sqlite" if self._compact else self._dialect or "sqlite")
        if self._compact and written:
            examples = self.inquiry.survey.stored_examples
            written = read_compact(written, self.shown, today=self.inquiry.today, examples=examples)
        if not written:
            return unusable("The reply held no SQL.", "End with the query in a fenced sql block.")
        if written not in self._outcomes:
            self._outcomes[written] = self._execute(written)
        return self._outcomes[written]

    def _execute(self, written: str) -> Attempt:
        dialect = self._dialect or dialect_for(self.inquiry, written)
        given = written if self._dialect or dialect == "mysql" else without_backticks(written)
        sql = self._mended(given, dialect, snap=True)
        outcome = self._run(sql, dialect)
        # A snapped literal is a stored value, which an error or a heading would echo to the model.
        if isinstance(outcome, Failure):
            if (unsnapped := self._mended(given, dialect, snap=False)) != sql:
                outcome = self._run(unsnapped, dialect)
        elif snapped := {text[1:-1] for text in _STRING.findall(sql) if text not in written}:
            names = outcome.table.column_names
            plain = [name for name in names if not any(text in name for text in snapped)]
            outcome = self.inquiry.gateway.screen_headings(outcome, written, *plain)
        if isinstance(outcome, Failure):
            return Attempt(written, outcome)
        if outcome.query and (made_up := reject_made_up_output(self.inquiry, outcome.query)):
            return Attempt(written, made_up)
        empty = emptiness.counts_nothing(outcome)
        explanation = emptiness.explain(self.inquiry, outcome) if empty else ""
        doubted = doubts(self._asked, sql, self.shown, self.inquiry.today) if self._compact else ()
        return Attempt(written, outcome, explanation, doubted)

    def _run(self, sql: str, dialect: str) -> Rows | Failure:
        if self._compact:
            sql = to_dialect(sql, self.candidates, dialect)
        outcome = self.inquiry.gateway.perform(RunSql(sql, dialect))
        assert isinstance(outcome, Rows | Failure)
        return outcome

    def _mended(self, sql: str, target: str, *, snap: bool) -> str:
        dialect = "sqlite" if self._compact else target
        if "mend" not in self.inquiry.without and (tables := self._in_play(sql, dialect)):
            survey = self.inquiry.survey
            values = survey.stored_values if snap else lambda table, column: ()
            correct = partial(
                mend, dialect=dialect, tables=tables, values=values, may_hold=survey.may_hold
            )
            mended = correct(sql)
            sql, corrections = mended.sql, mended.corrections
            guessed = self._compact and guess(sql, self._asked, self.shown, survey.may_hold)
            if guessed and guessed.corrections:
                mended = correct(guessed.sql)
                sql = mended.sql
                corrections += guessed.corrections + mended.corrections
            for correction in corrections if snap else ():
                self.inquiry.gateway.trail.add("mend", correction)
        return sql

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


def unusable(problem: str, remedy: str) -> Attempt:
    return Attempt("", Failure(InvalidQuery(problem, rule="reply", remedy=remedy)))


def declined_in(text: str) -> Declined | None:
    if fenced_code(spoken(text), "sql"):
        return None
    if asked := labelled(text, "Clarify"):
        question, *options = (part.strip() for part in asked.split("|"))
        if len(options) > 1:
            return Declined(question, tuple(options))
    missing = labelled(text, "Missing")
    return Declined(missing) if missing else None
