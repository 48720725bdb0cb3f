"""One MCP client's dealings. The client is a model, so all that it gets is paid for in cells."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import islice
from typing import TypeVar

from leadline.analyst import Answer
from leadline.analyst.answering import answer as run
from leadline.analyst.answering import computed, explained, performed
from leadline.analyst.trail_review import Reviewer
from leadline.checks.facts import Profiler
from leadline.core.actions import Action, RunSql
from leadline.core.errors import BadInput, InvalidQuery, LeadlineError, Refused, StorageFailed
from leadline.core.notes import Note, warnings_of
from leadline.core.observations import Failure, Rows
from leadline.core.outcome import Outcome
from leadline.core.policy import Disclosure
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.core.trail import Step, Trail
from leadline.core.wording import counted
from leadline.drivers import WhyQuery, finding
from leadline.gateway.disclosure import CellBudget
from leadline.gateway.gateway import Gateway
from leadline.gateway.linking import SchemaLinker
from leadline.gateway.source_notes import table_notes
from leadline.gateway.workspace import Workspace
from leadline.knowledge.metrics import MetricQuery, Metrics
from leadline.knowledge.team import TeamKnowledge
from leadline.server.conversations import Conversations
from leadline.server.descriptions import (
    describe,
    summarise,
    summarise_metrics,
)
from leadline.server.kept import KeptResult
from leadline.server.mcp.replies import (
    AskResult,
    DescribedTable,
    FoundMetrics,
    FoundTable,
    FoundTables,
    NamedResult,
    TeamDefinitions,
    said,
)
from leadline.server.tenants import Tenant

KEPT_RESULTS = 50
_FOUND_ENTRIES, _DESCRIBED_ENTRIES = 2, 10
_PROFILED_COLUMNS = 60
_PROFILED_JOINS = 8
_WITHHELD = "(The policy withholds this text from the model.)"
_GUESS = Note(
    "guess",
    "These rows are a guess, not an answer: they are those of the first option. Do not state "
    "them. Find out which option is meant, and call choose with its number.",
    "warning",
)
_T = TypeVar("_T")


class McpSession:
    """Its methods block, may run at once, and raise LeadlineError worded for a model."""

    def __init__(self, tenant: Tenant, *, renew_s: float) -> None:
        self._tenant = tenant
        self._rules = tenant.runtime.policy.disclosure
        self._renew_s = renew_s or math.inf
        self._lock = threading.Lock()
        self._cells = CellBudget(self._rules)
        self._renews_at = math.inf
        self._kept: list[KeptResult] = []
        self._conversations = Conversations()

    def find(self, question: str, k: int, database: str | None) -> FoundTables:
        with self._looking(f"Find tables for: {question}") as gateway:
            # A model can still look into a small source's tables for a value that it names.
            tables = [hit.table for hit in gateway.runtime.rank(question, k, database, guess=True)]
            ids = [table.id for table in tables]
            gateway.trail.add("find", f"Found {', '.join(ids) or 'no table'}", tables=ids)
            shown = map(SchemaLinker(gateway).without_values, tables)
            team = TeamKnowledge(gateway, question)
            return FoundTables(
                tables=[
                    FoundTable(
                        **summarise(table, gateway.runtime).model_dump(),
                        **TeamDefinitions.about(table, team, _FOUND_ENTRIES),
                    )
                    for table in shown
                ],
                terms=said(team.glossary),
                verified_queries=said(team.similar),
                metrics=summarise_metrics(Metrics(gateway.runtime).near(question, tables, k)),
            )

    def describe(self, name: str) -> DescribedTable:
        title = f"Describe {name}"
        with self._looking(title) as gateway:
            table, linker = gateway.table(name), SchemaLinker(gateway)
            notes = [*table_notes(gateway.runtime, table), *_facts(gateway, linker, table)]
            gateway.trail.add("describe", f"Described {table.id}", table=table.id)
            detail = describe(linker.without_values(table), gateway.runtime).model_dump()
            detail |= TeamDefinitions.about(table, TeamKnowledge(gateway, ""), _DESCRIBED_ENTRIES)

        def with_notes(_: Answer) -> DescribedTable:
            paid = self._cells.notes(notes, keep=self._cells.left // 2)
            return DescribedTable(**detail, notes=[note.to_dict() for note in paid])

        return self._release(Answer.of(gateway.trail), title, with_notes)

    def metrics(self, question: str, k: int) -> FoundMetrics:
        with self._looking(f"Find metrics for: {question}") as gateway:
            every = Metrics(gateway.runtime)
            found = list(islice(every.search(question) if question.strip() else every, k))
            gateway.trail.add("find", f"Found {counted(len(found), 'metric')}")
            return FoundMetrics(metrics=summarise_metrics(found))

    def metric(self, query: MetricQuery, cancel: threading.Event) -> NamedResult:
        earlier = self._results()
        gateway = Gateway(self._tenant.runtime, str(query), earlier=earlier, cancel=cancel)
        answer = run(gateway, lambda gateway: computed(gateway, query))
        return self._release(answer, str(query), self._named)

    def why(self, query: WhyQuery, cancel: threading.Event) -> NamedResult:
        earlier = self._results()
        gateway = Gateway(self._tenant.runtime, str(query), earlier=earlier, cancel=cancel)
        answer = run(gateway, lambda gateway: explained(gateway, query))
        return self._release(
            answer, str(query), lambda given: self._named(given.with_notes(finding(given.sentence)))
        )

    def perform(self, action: Action, cancel: threading.Event) -> NamedResult:
        attempted = " ".join(map(str, asdict(action).values()))
        title = action.sql if isinstance(action, RunSql) else f"Probe ({action.intent}) {attempted}"
        earlier = self._results()
        gateway = Gateway(self._tenant.runtime, title, earlier=earlier, cancel=cancel)
        answer = run(gateway, lambda gateway: performed(gateway, action))
        return self._release(answer, attempted, self._named)

    def ask(
        self,
        question: str,
        hint: str,
        follows: str | None,
        on_step: Callable[[Step], None],
        cancel: threading.Event,
    ) -> AskResult:
        self._tenant.refresh()
        turns = self._conversations.recall(self._tenant, follows)
        answer = self._conversations.follow(
            self._tenant,
            turns,
            lambda talk: talk.ask(question, hint=hint, on_step=on_step, cancel=cancel),
        )
        return self._release(answer, f"{question} {hint}", self._reply)

    def choose(self, trail_id: str, option: int, cancel: threading.Event) -> AskResult:
        self._tenant.refresh()
        options = self._tenant.trail(trail_id).outcome.options
        if option > len(options):
            raise BadInput(f"That answer has {counted(len(options), 'option')}.")
        turns = self._conversations.recall(self._tenant, trail_id)
        answer = self._conversations.follow(
            self._tenant, turns, lambda talk: talk.ask(options[option - 1], cancel=cancel)
        )
        # The agent may not have been told the option's words, so an error must not echo them.
        return self._release(answer, "", self._reply)

    @contextmanager
    def _looking(self, title: str) -> Iterator[Gateway]:
        """Read the catalog, and leave a trail."""
        try:
            earlier = self._results()
            with Gateway(self._tenant.runtime, title, earlier=earlier) as gateway:
                yield gateway
        except LeadlineError as error:
            raise self._masked(error, title) from error

    def _results(self) -> list[Rows]:
        """Begin a call, and give the results that it may read."""
        self._tenant.refresh()
        with self._lock:
            reviewer = Reviewer(self._tenant.runtime)
            self._kept = [KeptResult(each.trail, each.today(reviewer)) for each in self._kept]
            return [each.rows for each in self._kept]

    def _release(self, answer: Answer, attempted: str, build: Callable[[Answer], _T]) -> _T:
        with self._lock:
            try:
                # The policy may have changed while the call ran.
                reviewer = Reviewer(self._tenant.runtime)
                self._update_budget(reviewer.policy.disclosure)
                trail = reviewer.required(answer.trail)
                if answer.error:
                    raise self._masked(answer.error, attempted)
                return build(replace(answer, notes=trail.outcome.notes, trail=trail))
            finally:
                if self._cells.spent and self._renews_at == math.inf:
                    self._renews_at = time.monotonic() + self._renew_s
                self._record(answer.trail)

    def _update_budget(self, rules: Disclosure) -> None:
        """Changed limits bind at once, and what was spent still counts."""
        if time.monotonic() >= self._renews_at:
            self._cells, self._renews_at = CellBudget(rules), math.inf
        elif rules != self._rules:
            spent, self._cells = self._cells.spent, CellBudget(rules)
            self._cells.spent = spent
        self._rules = rules

    def _record(self, trail: Trail) -> None:
        if released := self._cells.report():
            count = sum(each["cells"] for each in released)
            trail.add(
                "release",
                f"Released {counted(count, 'cell')} to the MCP client",
                released=released,
                cells_released=self._cells.spent,
            )
            try:
                self._tenant.runtime.trails.save(trail)
            except StorageFailed as error:
                raise self._masked(error, "") from error

    def _masked(self, error: LeadlineError, attempted: str) -> LeadlineError:
        if isinstance(error, StorageFailed):
            return LeadlineError(
                "A result or trail could not be stored or read back.",
                remedy="Run the query again with fewer rows. If that fails, tell the person.",
            )
        text = self._cells.failure(Failure(error, attempted))
        if isinstance(error, InvalidQuery):
            return LeadlineError(text, remedy="find_tables and describe_table give exact names.")
        return LeadlineError(f"Refused: {text}" if isinstance(error, Refused) else text)

    def _named(self, answer: Answer) -> NamedResult:
        assert answer.step
        # Calls that overlap would choose the same name, so the session gives the final one.
        workspace = Workspace(self._tenant.runtime, (each.rows for each in self._kept))
        rows = workspace.add(replace(answer.step, notes=_for_client(answer)))
        kept = KeptResult(answer.trail, replace(rows, notes=answer.step.notes))
        self._kept = [*self._kept, kept][-KEPT_RESULTS:]
        released = self._cells.rows(rows)
        advice = [self._advice(rows)] if released.rows is None else []
        return NamedResult(
            name=rows.name,
            row_count=released.row_count,
            columns=list(released.columns),
            rows=None if released.rows is None else list(map(list, released.rows)),
            reading=answer.reading,
            notes=[*(note.text for note in released.notes), *advice],
            warnings=warnings_of(released.notes),
            cells_left=max(self._cells.left, 0),
            trail_id=answer.trail.id,
        )

    def _advice(self, rows: Rows) -> str:
        if rows.result.row_count > self._rules.inline_rows:
            return (
                f"More than {self._rules.inline_rows} rows are never given. Filter or aggregate "
                f"{rows.name} as a table, or give the person the trail_id for every row."
            )
        advice = "Give the person the trail_id to see them, or ask for fewer cells."
        if self._renews_at < math.inf:
            minutes = math.ceil((self._renews_at - time.monotonic()) / 60)
            advice += f" The budget renews in {minutes} min."
        return advice

    def _reply(self, answer: Answer) -> AskResult:
        """The model that answered may have put stored values in its words, SQL and headings."""
        cells, rows = self._cells, answer.step
        answer = answer.with_notes(_GUESS) if answer.is_guess else answer
        sql = answer.sql if answer.sql and cells.spend("the SQL", [answer.sql]) else None
        if sql is None:  # A reading, a suggestion and a rule quote its literals.
            unsuggested = tuple(replace(note, suggestion="", rule=None) for note in answer.notes)
            answer = replace(answer, reading="", notes=unsuggested)
        parts = list(map(self._reply, answer.results)) if answer.parts else []
        if parts:
            result = parts[0].result
        else:
            is_named = rows and self._may_name(rows, sql, answer.trail)
            result = self._named(answer) if is_named else None
        # The text may recite the rows, so it goes only where they do.
        given = [part.result for part in parts] or [result]
        if rows and not all(each and each.rows is not None for each in given):
            sentence = f"The result has {counted(answer.row_count, 'row')}."
        else:
            is_paid = cells.spend("the answer", [answer.sentence])
            sentence = answer.sentence if is_paid else _WITHHELD
        queries = answer.option_queries
        # Built up from nothing, so that no field of an answer goes out unless it is named here.
        told = Outcome(
            answer.status,
            sentence,
            cells.notes(_for_client(answer)),
            sql=sql,
            reading=answer.reading,
            columns=answer.columns if result else (),
            row_count=answer.row_count,
            model=answer.model,
            usage=answer.usage,
            agreement=answer.agreement,
            options=answer.options if cells.spend("the readings", list(answer.options)) else (),
            option_queries=queries if cells.spend("their SQL", list(queries)) else (),
        )
        return AskResult(**told.to_dict(), result=result, results=parts, trail_id=answer.trail.id)

    def _may_name(self, rows: Rows, sql: str | None, trail: Trail) -> bool:
        tables = rows.query.tables if rows.query else ()
        stored = [table for table in tables if table.source in self._tenant.runtime.sources]
        known = [trail.question, sql or "", *(name for t in stored for name in t.column_names)]
        names = list(rows.result.column_names)
        return self._cells.headings(names, " ".join(known)) == names


def _facts(gateway: Gateway, linker: SchemaLinker, table: Table) -> list[Note]:
    if table.source == WORKBENCH:
        return []
    profiler, runtime = Profiler(gateway, linker), gateway.runtime
    facts = profiler.of_table(table, table.columns[:_PROFILED_COLUMNS])
    for key in table.foreign_keys[:_PROFILED_JOINS]:
        whole = runtime.catalog.get(key.table)
        if far := whole and runtime.guard.visible(whole):
            facts += profiler.of_join(table, key, far)
    return facts


def _for_client(answer: Answer) -> tuple[Note, ...]:
    """A note on storage names the server's folders."""
    return tuple(note for note in answer.notes if note.kind != "storage")
