"""The analyst: opens sources under a policy, and answers questions about them."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

from leadline.agent import follow_up, loop
from leadline.agent.inquiry import MECHANISMS, Example, Finding
from leadline.analyst.answer import Answer
from leadline.analyst.desk import Desk, Models, performed
from leadline.analyst.holdings import FilePath, Holdings, check_question
from leadline.analyst.memory import Memory
from leadline.core.actions import Probe, RunSql, action_from
from leadline.core.errors import BadInput
from leadline.core.model import Model
from leadline.core.policy import Policy
from leadline.core.progress import SILENT, Progress
from leadline.core.tables import Hit, Table
from leadline.core.trail import Step
from leadline.gateway import Gateway, Resources
from leadline.results import ResultStore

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
        model_timeout_s: float | None = None,
        context_tokens: int | None = None,
        home: FilePath | None = None,
        progress: Progress = SILENT,
    ) -> None:
        models = Models(
            model,
            coder,
            timeout_s=model_timeout_s,
            context_tokens=context_tokens,
            progress=progress,
        )
        held = Holdings(
            sources,
            policy=policy,
            role=role,
            dbt=dbt,
            read_options=read_options,
            home=home,
            progress=progress,
        )
        with ExitStack() as on_failure:
            on_failure.callback(held.close)
            store = ResultStore(held.home, held.policy.storage)
            resources = Resources(held.sources, held.catalog, held.guard, held.policy, store)
            remembered = Memory(memory, home=held.home, role=held.policy.role)
            on_failure.pop_all()
        self.desk = Desk(held, resources, models, remembered, held.setup)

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

    def conversation(self) -> "Conversation":
        return Conversation(self.desk)

    def sql(self, query: str, *, cancel: threading.Event | None = None) -> Answer:
        """Run one guarded query, with no model."""
        return self.desk.work(
            query, lambda gateway: performed(gateway, RunSql(query)), cancel=cancel
        )

    def probe(self, kind: str, table: str, **arguments: object) -> Answer:
        """Run a bounded `preview`, `count`, `distinct`, `aggregate` or `search`, with no model."""

        def task(gateway: Gateway) -> Finding:
            return performed(gateway, action_from(kind, {"table": table, **arguments}, Probe))

        return self.desk.work(f"Probe {table} ({kind})", task)

    def find(self, question: str, k: int = 7, database: str | None = None) -> list[Table]:
        """Return the tables likeliest to answer a question, best first."""
        return [hit.table for hit in self.rank(question, k, database)]

    def rank(self, question: str, k: int = 7, database: str | None = None) -> list[Hit]:
        """Like `find`, with each table's score and the reasons for its place."""
        return self.desk.holdings.rank(question, k, database)

    def tables(self) -> list[Table]:
        self.desk.prepare()
        seen = map(self.desk.resources.guard.visible, self.desk.resources.catalog.tables())
        return [table for table in seen if table]

    def verify(self, answer: Answer) -> None:
        """Save a good answer's question and SQL, as an example for similar questions."""
        self.desk.memory.verify(answer.trail)

    def close(self) -> None:
        self.desk.models.close()
        self.desk.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Conversation:
    """Questions that may refer to earlier ones. Only recent questions and their SQL are resent."""

    def __init__(self, desk: Desk, turns: Iterable[Example] = ()) -> None:
        self._desk = desk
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
        turns, switched_off = self.turns[-_REMEMBERED_TURNS:], frozenset(without)
        asked, written = question, dict[str, str]()

        def task(gateway: Gateway) -> Finding:
            nonlocal asked, written
            check_question(question)
            check_question(question + hint)
            check_options(strategy, samples, switched_off)
            if turns and self._desk.models.get()[1].profile.compact:
                gateway.trail.question = asked = follow_up.completed(question, turns[-1].question)
            elif turns:
                whole = follow_up.standalone([*(turn.question for turn in turns), question])
                gateway.trail.setup["standalone"] = whole
            inquiry = self._desk.inquiry(
                asked,
                gateway,
                samples=samples,
                hint=hint,
                is_claim=is_claim,
                earlier=turns,
                without=switched_off,
            )
            written = inquiry.grounds.written
            return loop.answer(inquiry, strategy)

        earlier = [turn.rows for turn in turns if turn.rows]
        answer = self._desk.work(question, task, earlier=earlier, on_step=on_step, cancel=cancel)
        if answer.status in ("answered", "needs_clarification"):
            rows = answer._rows
            self.turns = [*turns, Example(asked, written.get(rows.name, "") if rows else "", rows)]
        return answer


def check_options(strategy: str, samples: int | None, without: Iterable[str] = ()) -> None:
    if strategy not in loop.STRATEGIES:
        raise BadInput(f"There is no strategy {strategy!r}.", remedy="Use auto, direct or explore.")
    if samples is not None and not 1 <= samples <= MOST_SAMPLES:
        raise BadInput(f"Cannot draw {samples} samples.", remedy=f"Use 1 to {MOST_SAMPLES}.")
    if unknown := set(without).difference(MECHANISMS):
        raise BadInput(
            f"There is no mechanism {min(unknown)!r}.", remedy=f"Use {', '.join(MECHANISMS)}."
        )
