"""The task of writing SQL, for a model on which every token is a wait."""

import re
from collections.abc import Sequence
from dataclasses import replace

from leadline.agent.attempts import Attempt, Feedback
from leadline.agent.compact.doubts import doubts
from leadline.agent.mend import Mended
from leadline.agent.prompting import render
from leadline.agent.sql_task import SqlTask
from leadline.agent.terse_schema import terse_schema
from leadline.core.briefing import ShownTable
from leadline.core.model import Form, Message

_STOP = (";\n", "\nQuestion:")
_DATED = re.compile("date|time|year|month|day|_at$|_on$", re.IGNORECASE)


class BriefTask(SqlTask):
    wanted_tokens = 400

    def __post_init__(self) -> None:
        super().__post_init__()
        self.form = Form(_STOP, self._grammar())

    def prompt(self, tables: Sequence[ShownTable], feedback: Sequence[Feedback]) -> list[Message]:
        if self.template == "plain":
            return super().prompt(tables, feedback)
        inquiry = self.inquiry
        columns = (each.column for shown in tables for each in shown.columns)
        return render(
            "brief",
            inquiry=inquiry,
            task=self.task,
            tables=tables,
            schema=terse_schema(tables, self.dialect, inquiry.with_hints(self.task), inquiry.coder),
            dated=any(each.kind.is_temporal or _DATED.search(each.name) for each in columns),
            dialect=self.dialect,
            conventions=inquiry.linker.conventions(shown.table for shown in tables),
            attempts=feedback,
        )

    def judged(self, attempt: Attempt, mended: Mended) -> Attempt:
        inquiry = self.inquiry
        # A follow-up's own words leave out most of what its query must do.
        if mended.query is None or inquiry.earlier:
            return attempt
        found = doubts(inquiry.with_hints(self.task), mended.query, self.shown, inquiry.today)
        return replace(attempt, evidence={"doubts": len(found)})

    def _grammar(self) -> str:
        """Allow no prose and no fence, only what the prompt offers."""
        inquiry = self.inquiry
        labels = ["Missing", *["Plan"] * inquiry.may_plan]
        replies = [r'(("Assumption" | "Reason") ": " line "\n")? ("SELECT" | "WITH") .+']
        replies += [f'"{label}: " line' for label in labels]
        replies += ['"{" line'] * bool(inquiry.metrics.groups and inquiry.metrics.can_compile)
        is_follow_up = bool(inquiry.earlier) and self.task == inquiry.question
        meant = r'"Meant: " line "\n"' * is_follow_up
        return f"root ::= {meant} ({' | '.join(replies)})\n" + r"line ::= [^\n]{1,300}"
