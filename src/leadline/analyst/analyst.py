"""The analyst: opens sources under a policy, and answers questions about them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from leadline.agent import loop
from leadline.agent.inquiry import MECHANISMS, Conclusion, Turn
from leadline.analyst.answer import Answer
from leadline.analyst.answering import answer, computed, explained, performed
from leadline.analyst.inquiries import begin_inquiry
from leadline.analyst.learning import past_queries
from leadline.analyst.teaching import MemoryEditor
from leadline.analyst.testing import MemoryTest, run_tests
from leadline.analyst.trail_review import Reviewer
from leadline.core.actions import Probe, RunSql, action_from
from leadline.core.errors import BadInput
from leadline.core.model import Model
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.policy import Policy
from leadline.core.progress import SILENT, Progress
from leadline.core.tables import Hit, Table
from leadline.core.trail import Step, Trail
from leadline.drivers import WhyQuery
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import FilePath, Runtime, Settings, check_question
from leadline.knowledge.entries import Entry
from leadline.knowledge.learning import Learned, learn
from leadline.knowledge.memory import Memory
from leadline.knowledge.metrics import Metric, MetricQuery, Metrics, Texts
from leadline.ledger.bql import answer_in_bql
from leadline.models.lineup import Models
from leadline.reports.running import run_report

MOST_SAMPLES = 32
_REMEMBERED_TURNS = 4


class Analyst:
    """Answers questions about its sources. One analyst may serve several threads at once.

    `sources` are paths, URLs, `demo`, or frames. A source or setting that cannot be used raises
    LeadlineError here; after that, a refusal or a failure is an answer's status.
    """

    def __init__(
        self,
        sources: object,
        model: str | Model = "local",
        *,
        coder: str | Model | None = None,
        policy: FilePath | Policy | None = None,
        role: str | None = None,
        memory: FilePath | None = None,
        dbt: Sequence[FilePath] = (),
        read_options: Mapping[str, str] | None = None,
        deadline_s: float | None = None,
        model_timeout_s: float | None = None,
        context_tokens: int | None = None,
        temperature: float | None = None,
        home: FilePath | None = None,
        progress: Progress = SILENT,
    ) -> None:
        models = Models(
            model,
            coder,
            deadline_s=deadline_s,
            timeout_s=model_timeout_s,
            context_tokens=context_tokens,
            temperature=temperature,
            progress=progress,
        )
        settings = Settings(policy, role, memory, dbt, read_options, home, progress)
        self.runtime = Runtime.open(sources, settings, models)
        try:
            _ = self.runtime.store  # A bucket that cannot be used is reported now.
        except BaseException:
            self.close()
            raise

    @classmethod
    def over(cls, runtime: Runtime) -> Self:
        """Work with a runtime that is already open, as a server does for each role."""
        analyst = cls.__new__(cls)
        analyst.runtime = runtime
        return analyst

    def ask(
        self,
        question: str,
        *,
        hint: str = "",
        strategy: str = "auto",
        samples: int | None = None,
        without: Iterable[str] = (),
        on_step: Callable[[Step], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """Answer a question. `on_step` sees each step as it ends; setting `cancel` stops it."""
        return self.conversation().ask(
            question,
            hint=hint,
            strategy=strategy,
            samples=samples,
            without=without,
            on_step=on_step,
            cancel=cancel,
        )

    def check(self, claim: str, **options: Any) -> Answer:
        """Check a claim, with the options of `ask`. The answer has a `verdict`."""
        return self.conversation().ask(claim, is_claim=True, **options)

    def conversation(self) -> Conversation:
        return Conversation(self.runtime)

    def sql(self, query: str, *, cancel: threading.Event | None = None) -> Answer:
        """Run one guarded query, with no model."""
        return self.conversation().sql(query, cancel=cancel)

    def probe(self, kind: str, table: str, **arguments: object) -> Answer:
        """Run a bounded `preview`, `count`, `distinct`, `aggregate` or `search`, with no model."""

        def task(gateway: Gateway) -> Conclusion:
            return performed(gateway, action_from(kind, {"table": table, **arguments}, Probe))

        return answer(Gateway(self.runtime, f"Probe {table} ({kind})"), task)

    def metric(
        self,
        *names: Texts,
        by: Texts = (),
        where: Texts = (),
        order: Texts = (),
        limit: int | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """Compute the team's metrics, with no model. Each argument is a text or a list of them."""
        listed = [name for each in names for name in ([each] if isinstance(each, str) else each)]
        gateway = Gateway(self.runtime, f"Metric {', '.join(listed)}", cancel=cancel)
        return answer(
            gateway, lambda g: computed(g, MetricQuery.of(listed, by, where, order, limit))
        )

    def why(
        self,
        table: str,
        measure: str,
        *,
        period: str,
        against: str = "",
        time: str = "",
        where: str = "",
        by: Texts = (),
        cancel: threading.Event | None = None,
    ) -> Answer:
        """Find the segments in which a measure changed, with no model. See the `drivers`."""
        dimensions = (by,) if isinstance(by, str) else tuple(by)
        query = WhyQuery(table, measure, str(period), str(against), time, where, dimensions)
        gateway = Gateway(self.runtime, str(query), cancel=cancel)
        return answer(gateway, lambda gateway: explained(gateway, query))

    def metrics(self) -> list[Metric]:
        self.runtime.prepare()
        return list(Metrics(self.runtime))

    def find(self, question: str, k: int = 7, database: str | None = None) -> list[Table]:
        """Return the tables likeliest to answer a question, best first, or none if none matches."""
        return [hit.table for hit in self.rank(question, k, database)]

    def rank(self, question: str, k: int = 7, database: str | None = None) -> list[Hit]:
        """Like `find`, with each table's score and the reasons for its place."""
        return self.runtime.rank(question, k, database)

    def tables(self) -> list[Table]:
        self.runtime.prepare()
        return list(filter(None, map(self.runtime.guard.visible, self.runtime.catalog.tables())))

    @property
    def memory(self) -> MemoryEditor:
        """The team's terms, rules and verified queries."""
        return MemoryEditor(self.runtime, Memory.of(self.runtime))

    def verify(
        self, answer: Answer | None = None, *, question: str | None = None, sql: str | None = None
    ) -> Entry:
        """Save a question with its right SQL: a good answer's, or those given in their place."""
        if answer and question is None and sql is None:
            return Memory.of(self.runtime).verify(answer.trail)
        if answer:
            question = answer.trail.standalone_question if question is None else question
            sql = answer.sql if sql is None else sql
        if question is None or sql is None:
            raise BadInput("There is nothing to verify.", remedy="Give a question and its SQL.")
        return self.memory.verify(question, sql)

    def report(
        self,
        file: FilePath,
        parameters: Mapping[str, str] | None = None,
        *,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """Rerun a report with no model. Its sections are the answer's `results`."""
        path, runtime = Path(file).expanduser(), self.runtime

        def open_trail(id: str) -> Trail:
            return Reviewer(runtime).required(runtime.trails.load(id))

        gateway = Gateway(runtime, f"Report {path.stem}", cancel=cancel)
        return answer(gateway, lambda g: run_report(g, path, parameters or {}, open_trail))

    def test(self) -> MemoryTest:
        """Ask each verified question afresh, with its own entry hidden, and compare the rows."""
        return run_tests(self.runtime)

    def learn(self, queries: FilePath, *, database: str = "") -> Learned:
        """Learn from a file or folder of past queries, a source's `history`, or `trails`."""
        return learn(self.runtime, past_queries(self.runtime, queries), database)

    def forget(self) -> bool:
        """Forget what this role learnt from past queries, if anything. Saved rules stay."""
        return sum(store.forget() for store in self.runtime.catalog.learned.values()) > 0

    def close(self) -> None:
        self.runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Conversation:
    """Questions that may refer to earlier ones. Only recent questions and their SQL are resent."""

    def __init__(self, runtime: Runtime, turns: Iterable[Turn] = ()) -> None:
        self._runtime = runtime
        self.turns = list(turns)

    def ask(
        self,
        question: str,
        *,
        hint: str = "",
        strategy: str = "auto",
        samples: int | None = None,
        without: Iterable[str] = (),
        is_claim: bool = False,
        on_step: Callable[[Step], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """Answer a question. A reading's number or text chooses it from the last answer's."""
        choices = self.turns[-1].choices if self.turns else ()
        if number := _reading_named(question, [option for option, _ in choices]):
            question, query = choices[number - 1]
            if query:
                return self._run_reading(number, query, cancel)
        switched_off = frozenset(without)

        def task(gateway: Gateway) -> Conclusion:
            check_question(question)
            check_question(question + hint)
            check_options(strategy, samples, switched_off)
            inquiry = begin_inquiry(
                gateway,
                samples=samples,
                hint=hint,
                is_claim=is_claim,
                earlier=self.turns[-_REMEMBERED_TURNS:],
                without=switched_off,
            )
            in_bql = strategy == "bql" and not is_claim
            return loop.answer(inquiry, answer_in_bql if in_bql else strategy)

        given = answer(self._gateway(question, on_step, cancel), task)
        if given.status in ("answered", "needs_clarification"):
            self._remember(given)
        return replace(given, chooser=partial(self._ask_after, self.turns))

    def sql(self, query: str, *, cancel: threading.Event | None = None) -> Answer:
        """Run one guarded query in place of the last answer's. It may read earlier results."""
        return self._run(query, query, cancel)

    def _ask_after(self, turns: list[Turn], question: str) -> Answer:
        self.turns = turns
        return self.ask(question)

    def _run_reading(self, number: int, query: str, cancel: threading.Event | None) -> Answer:
        last = self.turns[-1]
        chosen = Note("chosen", f"You chose reading {number} of {len(last.choices)}.")
        return self._run(last.question, query, cancel, chosen)

    def _run(self, title: str, query: str, cancel: threading.Event | None, *notes: Note) -> Answer:
        def task(gateway: Gateway) -> Conclusion:
            done = performed(gateway, RunSql(query))
            return replace(done, notes=(*notes, *done.notes))

        gateway = self._gateway(title, None, cancel)
        meant = self.turns[-1].meant if self.turns else ""
        gateway.trail.setup = replace(gateway.trail.setup, standalone=meant)
        given = answer(gateway, task)
        if given.step:
            self._remember(given)
        return given

    def _gateway(
        self, title: str, on_step: Callable[[Step], None] | None, cancel: threading.Event | None
    ) -> Gateway:
        earlier = [turn.rows for turn in self.turns[-_REMEMBERED_TURNS:] if turn.rows]
        return Gateway(self._runtime, title, earlier=earlier, on_step=on_step, cancel=cancel)

    def _remember(self, given: Answer) -> None:
        self.turns = [*self.turns, turn_of(given.trail, given.step)][-_REMEMBERED_TURNS:]


def _reading_named(said: str, options: Sequence[str]) -> int | None:
    """A text goes before a number, since the options may be "2" and "1"."""
    numbers = {str(number): number for number in range(1, len(options) + 1)}
    texts = {option.strip(): number for number, option in enumerate(options, 1)}
    return (numbers | texts).get(said.strip())


def turn_of(trail: Trail, rows: Rows | None = None) -> Turn:
    """Give what a follow-up needs of an answer. Edited SQL answers the question before it."""
    outcome, meant = trail.outcome, trail.standalone_question * trail.has_question
    question = trail.question if trail.setup.model else trail.standalone_question
    return Turn(question, outcome.written, rows, outcome.choices, meant, outcome.sql or "")


def check_options(strategy: str, samples: int | None, without: Iterable[str] = ()) -> None:
    if strategy not in (*loop.STRATEGIES, "bql"):
        raise BadInput(f"There is no strategy {strategy!r}.", remedy="Use auto, direct or explore.")
    if samples is not None and not 1 <= samples <= MOST_SAMPLES:
        raise BadInput(f"Cannot draw {samples} samples.", remedy=f"Use 1 to {MOST_SAMPLES}.")
    if unknown := set(without).difference(MECHANISMS):
        raise BadInput(
            f"There is no mechanism {min(unknown)!r}.", remedy=f"Use {', '.join(MECHANISMS)}."
        )
