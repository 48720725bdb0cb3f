"""Turns a question and its right SQL into records, with the prompts that a model meets in use."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlglot import exp

from leadline.agent import selector
from leadline.agent.attempts import Task
from leadline.agent.compact.writing import write_compact
from leadline.agent.inquiry import Inquiry
from leadline.agent.loop import candidates
from leadline.agent.retrieve import briefed, chosen
from leadline.agent.solve import feedback
from leadline.agent.writers import writer_for
from leadline.analyst import Analyst
from leadline.core.actions import RunSql
from leadline.core.briefing import ShownTable
from leadline.core.errors import ModelFailed
from leadline.core.model import Completion, Message, Model, Profile, Reply
from leadline.core.observations import Failure, Rows
from leadline.distill.records import COMPACT, TrainingRecord
from leadline.gateway.gateway import Gateway
from leadline.gateway.linking import SchemaLinker
from leadline.knowledge.team import TeamKnowledge
from leadline.query.trees import parse_query


class _Student(Model):
    """The model to be trained. Prompts are rendered for its profile, and never sent."""

    name = "the student"

    def __init__(self, *, compact: bool) -> None:
        self.profile = Profile(compact=compact)

    def sample(
        self, messages: Sequence[Message], *, n: int, temperature: float, max_tokens: int
    ) -> Completion:
        raise ModelFailed("The student is not trained yet.")


@contextmanager
def rehearsal(
    analyst: Analyst, question: str, *, hint: str = "", compact: bool
) -> Iterator[Inquiry]:
    """Set a question up as for the model to be trained."""
    analyst.runtime.prepare()
    gateway, student = Gateway(analyst.runtime, question), _Student(compact=compact)
    try:
        # A reply must be right as it stands, so nothing is mended.
        yield Inquiry(
            question,
            gateway,
            SchemaLinker(gateway),
            TeamKnowledge(gateway, ""),
            student,
            student,
            writer_for(student),
            hint=hint,
            without=frozenset({"mend"}),
        )
    finally:
        gateway.workspace.discard()


def lessons(
    analyst: Analyst, question: str, sql: str, *, hint: str, compact: bool
) -> list[TrainingRecord]:
    """Return the records whose replies, when run, give the same result as `sql`."""
    with rehearsal(analyst, question, hint=hint, compact=compact) as inquiry:
        right = inquiry.gateway.perform(RunSql(sql))
        if not isinstance(right, Rows):
            return []
        return list(_Lesson(inquiry, sql, right, compact).records())


@dataclass(frozen=True)
class _Lesson:
    inquiry: Inquiry
    sql: str
    right: Rows
    compact: bool

    def records(self) -> Iterator[TrainingRecord]:
        inquiry, linker = self.inquiry, self.inquiry.linker
        used = (
            [inquiry.gateway.table(t.id) for t in self.right.query.tables]
            if self.right.query
            else []
        )
        tables = list({table.id: table for table in (*candidates(inquiry), *used)}.values())
        dialect = linker.dialect(used)
        if not used or (tree := parse_query(self.sql, dialect)) is None:
            return
        selections = []

        def select(_: Inquiry, task: str, offered: Sequence[ShownTable]) -> tuple[ShownTable, ...]:
            kept = tuple(each for each in offered if each.table.id in {table.id for table in used})
            prompt = selector.select_messages(inquiry, task, offered)
            selections.append(_record("select", prompt, _selection(kept, tree)))
            return kept

        shown = briefed(
            inquiry, inquiry.question, chosen(inquiry, inquiry.question, tables, select)
        )
        yield from selections
        writing = inquiry.writer.task(inquiry, inquiry.question, shown, tables)
        if self.compact:
            reply = write_compact(tree.sql("sqlite"), shown)
            if reply and self._is_right(writing, reply):
                yield _record(COMPACT, writing.messages(()), reply)
            return
        reply = _decomposition(tree, dialect) + _fenced(self.sql)
        if self._is_right(writing, reply):
            yield _record("write", writing.messages(()), reply)
            yield from self._repair(writing, tree, dialect)

    def _is_right(self, writing: Task, reply: str) -> bool:
        rows = writing.attempt(Reply(reply)).rows
        return rows is not None and rows.result.digest == self.right.result.digest

    def _repair(self, writing: Task, tree: exp.Expr, dialect: str) -> Iterator[TrainingRecord]:
        """Break the query as models do, and teach the way back from the real error."""
        for broken, diagnosis in _mistakes(tree):
            attempt = writing.attempt(Reply(_fenced(broken.sql(dialect))))
            if isinstance(attempt.outcome, Failure):
                reply = f"{diagnosis}\n{_fenced(self.sql)}"
                yield _record("repair", writing.messages([feedback(self.inquiry, attempt)]), reply)
                return


def _record(task: str, prompt: Sequence[Message], reply: str) -> TrainingRecord:
    return TrainingRecord(task, (*prompt, Message("assistant", reply)))


def _fenced(sql: str) -> str:
    return f"```sql\n{sql.strip()}\n```"


def _selection(tables: Sequence[ShownTable], tree: exp.Expr) -> str:
    named = {column.name.casefold() for column in tree.find_all(exp.Column)}
    takes_all = any(item.is_star for select in tree.find_all(exp.Select) for item in select.selects)
    choice = {}
    for shown in tables:
        columns = [name for name in shown.table.column_names if name.casefold() in named]
        is_whole = takes_all or shown.is_outline or not columns
        choice[".".join(shown.path)] = "all" if is_whole else columns
    return json.dumps(choice, ensure_ascii=False)


def _decomposition(tree: exp.Expr, dialect: str) -> str:
    """Number a query's parts from the inside out. A simple query has none."""
    parts = [select for select in tree.find_all(exp.Select) if select is not tree]
    parts.sort(key=lambda part: -part.depth)
    steps = [f"{_sub_question(part)} {part.sql(dialect)}" for part in parts]
    steps += ["Combine the steps above."] * bool(steps)
    return "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))


def _sub_question(select: exp.Select) -> str:
    outputs = " and ".join(item.output_name or item.sql() for item in select.selects)
    tables = " and ".join(dict.fromkeys(table.name for table in select.find_all(exp.Table)))
    return f"What does {tables or 'the query'} give for {outputs}?"


def _mistakes(tree: exp.Expr) -> Iterator[tuple[exp.Expr, str]]:
    broken = tree.copy()
    if joins := list(broken.find_all(exp.Join)):
        yield broken, f"The query uses {joins[-1].pop().this.name} without joining it."
    broken = tree.copy()
    for column in broken.find_all(exp.Column):
        if (name := column.name).isidentifier():
            column.set("this", exp.to_identifier(f"{name}_value"))
            yield broken, f"The column is called {name}."
            return
