"""The choke point of one question: budget, guard, execute, store, disclose, record."""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict, replace
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, Self, TypeVar

import pyarrow as pa
from sqlglot import exp

from leadline.core.actions import (
    Action,
    Formula,
    LookUp,
    Probe,
    Read,
    RunNative,
    RunPython,
    RunSql,
    arguments_of,
)
from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import (
    BadInput,
    Cancelled,
    InvalidQuery,
    LeadlineError,
    QueryFailed,
    QueryTimedOut,
    Refused,
    SourceUnavailable,
    StorageFailed,
)
from leadline.core.model import FREE, Form, Message, Model, Reply, Steerable, Steering, Usage
from leadline.core.notes import Note
from leadline.core.observations import Failure, Observation, Passages, Rows
from leadline.core.outcome import INTERRUPTED, Outcome
from leadline.core.policy import Access, Policy
from leadline.core.result import Result
from leadline.core.source import WORKBENCH, CheckedQuery, Document, Metered, Remote, Reopening
from leadline.core.tables import Table
from leadline.core.text import encodable
from leadline.core.trail import INFORMING_KINDS, Step, Trail
from leadline.core.values import rows_of
from leadline.core.wording import counted
from leadline.gateway import probes
from leadline.gateway.disclosure import CellBudget
from leadline.gateway.execution import execute
from leadline.gateway.hooks import native_source, vetted
from leadline.gateway.passages import relevant_passages
from leadline.gateway.runtime import Runtime
from leadline.gateway.scan_budget import ScanBudget
from leadline.gateway.source_notes import query_notes
from leadline.gateway.turns import Turns
from leadline.gateway.wikipedia import opening_paragraph
from leadline.gateway.workspace import Workspace
from leadline.query import ResolvedQuery
from leadline.sandbox import evaluate_formula

T = TypeVar("T")
R = TypeVar("R")
E = TypeVar("E", bound=LeadlineError)

_MEASURED_ROWS = 1_001
_CACHE_LIFE_S = 600
_PYTHON_ROWS = 200_000
_BEYOND_REPAIR = (BadInput, Cancelled, SourceUnavailable, StorageFailed)

# A logger without a handler prints to stderr. What matters in a query, the guard reports.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class BudgetSpent(LeadlineError):
    """The question has used the tokens that the policy allows, or its time."""


class Gateway:
    """Holds one question's budgets, steps and trail.

    Used in a `with` block, it first brings the runtime up to date, and at the end saves the trail
    whatever has happened.
    """

    def __init__(
        self,
        runtime: Runtime,
        question: str,
        *,
        earlier: Sequence[Rows] = (),
        on_step: Callable[[Step], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        self.runtime = runtime
        setup = replace(runtime.setup, earlier={rows.name: rows.result.id for rows in earlier})
        self.trail = Trail(question, runtime.policy.role, setup, watcher=on_step)
        self.usage = Usage()
        self._earlier = earlier
        self._versions: dict[str, Hashable] = {}
        self._resolved: dict[tuple[str, str], ResolvedQuery | None] = {}
        self._first_policy: Policy | None = None
        self.turns = Turns(self.trail, cancel or threading.Event())
        self._open_files: dict[str, ExitStack] | None = None
        self._allowed_s = self._ends = math.inf
        self.overrun: BudgetSpent | None = None
        """Set once the deadline has cost the question a model's reply."""

    def __enter__(self) -> Self:
        try:
            self.runtime.prepare()
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        self._first_policy, self._open_files = self.policy, {}
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._close_files()
        trail, self._open_files = self.trail, None
        if isinstance(error, LeadlineError):
            trail.outcome = Outcome.of_error(error)
        elif error is None and trail.outcome is INTERRUPTED:
            trail.outcome = Outcome("answered", trail.steps[-1].summary if trail.steps else "")
        models = dict.fromkeys(filter(None, (trail.setup.model, trail.setup.coder)))
        trail.outcome = replace(trail.outcome, usage=self.usage, model=" and ".join(models) or None)
        trail.outcome = replace(trail.outcome, notes=(*trail.outcome.notes, *self.scans.notes()))
        if self.policy is self._first_policy:
            trail.setup = replace(trail.setup, access=self.policy.access)
        self.workspace.discard(keep=trail.outcome.result_ids)
        try:
            self.runtime.trails.save(trail)
        except StorageFailed:
            if error is None:
                raise

    @property
    def policy(self) -> Policy:
        return self.runtime.policy

    @cached_property
    def cells(self) -> CellBudget:
        return CellBudget(self.policy.disclosure)

    @cached_property
    def scans(self) -> ScanBudget:
        return ScanBudget(self.policy.limits.max_scan_bytes)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.runtime, self._earlier)

    def limit_time(self, seconds: float) -> None:
        """From now, allow models this long, and queries one `timeout_s` more between them."""
        self._allowed_s, self._ends = seconds, time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._ends - time.monotonic()

    def perform(self, action: Action) -> Observation:
        """Carry out an action. A failure that another attempt could avoid is an observation."""
        started = time.perf_counter()
        try:
            self._stop_if_cancelled()
            observation = self._dispatch(action)
        except LeadlineError as error:
            observation = Failure(error, " ".join(map(str, arguments_of(action).values())))
        self._record(action, observation, time.perf_counter() - started)
        if isinstance(observation, Failure) and isinstance(observation.error, _BEYOND_REPAIR):
            raise observation.error
        return observation

    def call_model(
        self,
        model: Model,
        purpose: str,
        messages: Sequence[Message],
        *,
        n: int = 1,
        temperature: float = 0.0,
        max_tokens: int,
        form: Form = FREE,
    ) -> tuple[Reply, ...]:
        """Send a prompt, and record it with the cells that were released for it."""
        self._stop_if_cancelled()
        self._close_files()
        limit = self.policy.limits.max_tokens
        if self.usage.prompt_tokens + self.usage.completion_tokens >= limit:
            raise BudgetSpent(
                f"The question used its {limit:,} tokens.",
                remedy="Ask something narrower, or raise limits.max_tokens in the policy.",
            )
        late = self._late(BudgetSpent)
        if self.seconds_left <= 0:
            self.overrun = late
            raise late
        started, replies, usage = time.perf_counter(), tuple[Reply, ...](), Usage()
        sample = model.sample
        if isinstance(model, Steerable):
            deadline = Deadline(self.seconds_left, self.turns.cancel, late=late)
            steering = Steering(form, deadline, self.runtime.settings.progress)
            sample = partial(model.steered, steering=steering)
        try:
            completion = sample(messages, n=n, temperature=temperature, max_tokens=max_tokens)
            replies = tuple(replace(each, text=encodable(each.text)) for each in completion.replies)
            usage = completion.usage
        except BudgetSpent:
            self.overrun = late
            raise
        finally:
            self.usage += usage
            self.trail.add(
                "model",
                f"Asked {model.name} to {purpose}" + (f", {n} times" if n > 1 else ""),
                seconds=time.perf_counter() - started,
                purpose=purpose,
                model=model.name,
                messages=[asdict(message) for message in messages],
                replies=[reply.text for reply in replies],
                released=self.cells.report("\n".join(each.content for each in messages)),
                cells_released=self.cells.reported,
                usage=asdict(usage),
            )
        return replies

    @contextmanager
    def scan(
        self,
        query: str | exp.Expr | CheckedQuery,
        dialect: str | None = None,
        *,
        kind: str,
        summary: str,
        timeout_s: float | None = None,
    ) -> Iterator[Iterator[pa.RecordBatch]]:
        """Stream one of Leadline's own queries through the guard. It is recorded, not stored."""
        started = time.perf_counter()
        self._stop_if_cancelled()
        checked = query if isinstance(query, CheckedQuery) else self.check(query, dialect)
        try:
            with self._execute(checked, timeout_s, optional=kind in INFORMING_KINDS) as rows:
                yield rows
        finally:
            seconds = time.perf_counter() - started
            self.trail.add(kind, summary, seconds=seconds, sql=checked.display_sql)

    def measure(
        self,
        query: str | exp.Expr,
        dialect: str | None = None,
        *,
        kind: str = "check",
        summary: str = "Tested the query against the data",
        timeout_s: float | None = None,
        cached: bool = False,
    ) -> list[tuple[Any, ...]]:
        """Return the first 1,001 rows of a `scan`. They are not released to any model.

        `cached` rows may be those that an earlier question got from the same query and data.
        """
        checked = self.check(query, dialect)
        sources = sorted({table.source for table in checked.tables})
        key = (
            cached
            and WORKBENCH not in sources
            and (checked.display_sql, *map(self.version, sources))
        )
        rows: list[tuple[Any, ...]] | None = self.runtime.cache.get(key) if key else None
        if rows is None:
            with self.scan(checked, kind=kind, summary=summary, timeout_s=timeout_s) as batches:
                tables = (
                    pa.Table.from_batches([each.slice(0, _MEASURED_ROWS)]) for each in batches
                )
                rows = list(islice(chain.from_iterable(map(rows_of, tables)), _MEASURED_ROWS))
            if key:
                self.runtime.cache.put(key, rows)
        return rows

    def together(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Do independent work on each item, overlapping its waits for servers. See `Turns`."""
        widths = filter(lambda width: width > 1, map(self._queries_at_once, self.runtime.sources))
        return self.turns.map(work, list(items), min(widths, default=1))

    def is_metered(self, table: Table) -> bool:
        """Whether reading a table is charged to the question's budget of bytes."""
        return isinstance(self.runtime.sources.get(table.source), Metered)

    def version(self, source: str) -> Hashable:
        """Key what is cached of a source. A server's fingerprint misses new rows, so age counts."""
        if source not in self._versions:
            fingerprint = self.runtime.sources[source].fingerprint()
            self._versions[source] = (source, fingerprint, time.time() // _CACHE_LIFE_S)
        return self._versions[source]

    def check(self, sql: str | exp.Expr, dialect: str | None) -> CheckedQuery:
        return self.runtime.guard.check(sql, dialect=dialect, results=self.workspace.tables)

    def resolve(self, query: CheckedQuery) -> ResolvedQuery | None:
        """Bind a query's names, once for all who read it. Copy it before changing it."""
        key = (query.source, query.display_sql)
        if key not in self._resolved:
            self._resolved[key] = ResolvedQuery.of(query, self.runtime.dialect_of(query.source))
        return self._resolved[key]

    def permits(self, sql: str) -> CheckedQuery | None:
        """Check a statement without running it."""
        try:
            return self.check(sql, None)
        except Refused:
            return None

    def table(self, name: str) -> Table:
        """Resolve a name as the guard would in a query, with or without its quotes."""
        parts = [part.strip().strip('"`') for part in name.split(".")]
        reference = probes.reference(Table(".".join(parts[-3:]), ()))
        found = self.check(exp.select("1").from_(reference), None).tables[0]
        return self.runtime.guard.visible(found) or found

    def evaluate(self, formula: str) -> Decimal | None:
        """Work out a formula without making a step of it. Raises QueryFailed."""
        return evaluate_formula(formula)

    def is_formula(self, text: str) -> bool:
        try:
            return evaluate_formula(text) is not None
        except LeadlineError:
            return True

    def documents(self) -> list[Document]:
        found = [each for source in self.runtime.sources.values() for each in source.documents()]
        return [each for each in found if all(map(self.runtime.is_unrestricted, each.annotates))]

    def add_step(
        self,
        batches: Iterable[pa.RecordBatch],
        code: str,
        *,
        notes: Iterable[Note] = (),
        inputs: Sequence[Rows] = (),
    ) -> Rows:
        """Store a result under a new name. It carries the notes of whatever it read."""
        return self._step(*self._save(batches), code, None, notes, inputs)

    def _save(self, batches: Iterable[pa.RecordBatch]) -> tuple[Result, Access]:
        access, inline_rows = self.policy.access, self.policy.disclosure.inline_rows
        return self.runtime.store.save(batches, inline_rows=inline_rows), access

    def _step(
        self,
        result: Result,
        access: Access,
        code: str,
        query: CheckedQuery | None,
        notes: Iterable[Note],
        inputs: Sequence[Rows],
    ) -> Rows:
        said = [*notes, *(query_notes(self.runtime, query, self.resolve(query)) if query else ())]
        said += [note.inherited() for each in inputs for note in each.notes]
        step = Rows("", result, query, code, tuple(dict.fromkeys(said)), tuple(inputs), (), access)
        rows = self.workspace.add(step)
        return self.screen_headings(rows, code) if query and query.tree.find(exp.Pivot) else rows

    def screen_headings(self, rows: Rows, *known: str) -> Rows:
        """Pay for, or hide, the column names that come from neither `known` nor the schema."""
        read = rows.query.tables if rows.query else ()
        said = " ".join([*known, *(name for table in read for name in table.column_names)])
        headings = self.cells.headings(rows.headings or rows.result.column_names, said)
        return self.workspace.update(replace(rows, headings=tuple(headings)))

    def deadline(self, timeout_s: float | None = None) -> Deadline:
        limits = self.policy.limits
        own = limits.timeout_s if timeout_s is None else min(timeout_s, limits.timeout_s)
        # A query that was written in time is still run and tested.
        left = max(self.seconds_left + limits.timeout_s, POLL_S)
        return Deadline(
            min(own, left),
            self.turns.cancel,
            trail_id=self.trail.id,
            max_scan_rows=limits.max_scan_rows,
            late=self._late(QueryTimedOut) if left < own else None,
        )

    def _late(self, kind: type[E]) -> E:
        return kind(
            f"The question reached its deadline of {self._allowed_s:g} s.",
            remedy="Raise --deadline, or use a faster model.",
        )

    def _dispatch(self, action: Action) -> Observation:
        match action:
            case RunSql():
                query = self.check(action.sql, action.dialect)
                return self._run_on_source(query) or self._run(query)
            case RunNative():
                return self._run_native(action)
            case RunPython():
                return self._run_python(action.code)
            case Formula():
                return self._calculate(action.formula)
            case Read():
                return Passages(relevant_passages(action.query, self.documents()))
            case LookUp():
                return self._look_up(action.topic)
            case _:
                return self._probe(action)

    @contextmanager
    def _execute(
        self, query: CheckedQuery, timeout_s: float | None = None, *, optional: bool
    ) -> Iterator[Iterator[pa.RecordBatch]]:
        """Other tasks may run while the rows are read, so the block must do nothing else."""
        self._keep_open(query.source)
        deadline, scans, steps = self.deadline(timeout_s), self.scans, self.workspace
        with (
            self.turns.waiting() if self._queries_at_once(query.source) > 1 else nullcontext(),
            execute(self.runtime, query, steps, deadline, scans, optional=optional) as batches,
        ):
            yield batches

    def _queries_at_once(self, name: str) -> int:
        """Where bytes cost money, what one query was billed decides whether the next may run."""
        source = self.runtime.sources.get(name)
        if isinstance(source, Remote) and not isinstance(source, Metered):
            return source.queries_at_once
        return 1

    def _keep_open(self, name: str) -> None:
        """An open file locks out its writers, so it is closed again before a model is asked."""
        source, files = self.runtime.sources.get(name), self._open_files
        if files is not None and name not in files and isinstance(source, Reopening):
            held = ExitStack()
            held.enter_context(source.kept_open())
            files[name] = held

    def _close_files(self) -> None:
        while self._open_files:
            self._open_files.popitem()[1].close()

    def _run(self, query: CheckedQuery, *, optional: bool = False) -> Rows:
        query, verdict = vetted(query, self.runtime, self.workspace, self.check, self.scan)
        inputs = [self.workspace[table.id] for table in query.tables if table.id in self.workspace]
        with self._execute(query, optional=optional) as batches:
            result, access = self._save(batches)
        rows = self._step(result, access, query.display_sql, query, verdict.notes, inputs)
        return self.workspace.update(replace(rows, units=verdict.units))

    def _run_on_source(self, query: CheckedQuery) -> Rows | None:
        """Join a step to its own source's tables there, rather than fetch those tables."""
        sql = self.workspace.for_source(query)
        try:
            rows = self._run(self.check(sql, None)) if sql else None
        except (InvalidQuery, QueryFailed):
            return None  # It needs something that only the workbench has.
        steps = (self.workspace[table.id] for table in query.tables if table.id in self.workspace)
        # The checks will find again whatever they found in those steps.
        told = (n.inherited() for s in steps for n in s.notes if n not in (s.findings or ()))
        return rows and self.workspace.annotate(rows, told)

    def _run_native(self, action: RunNative) -> Rows:
        source = native_source(self.runtime, action.language)
        result = source.run_native(action.statement, self.deadline)
        rows = self.add_step(_batches(result.rows), action.statement, notes=result.notes)
        return self.screen_headings(rows, action.statement) if result.is_pivoted else rows

    def _probe(self, probe: Probe) -> Rows:
        table = self.table(probe.table)
        dialect = self.runtime.dialect_of(table.source)
        size = table.row_estimate
        # Where bytes are counted a LIMIT saves none, and would keep a filter from its partitions.
        may_bound = not (probes.reads_little(probe) or self.is_metered(table))
        if size is None and may_bound:
            counting = probes.size_check(table)
            ((size,),) = self.measure(counting, kind="sample", summary=f"Sampled {table.id}")
        bounded = may_bound and (size or 0) > probes.SCAN_ROWS
        query = self.check(probes.build(probe, table, dialect, bounded=bounded), dialect)
        rows = self._run(query, optional=self.trail.has_question)
        notes = []
        if bounded:
            in_part = f"Partial: only the first {probes.SCAN_ROWS:,} rows of {table.id} were read."
            notes.append(Note("partial", in_part, "warning", (table.id,)))
        if probes.may_be_cut(probe, rows.result.row_count):
            cut = "The probe stopped at its limit, so there may be more rows."
            notes.append(Note("probe_limit", cut))
        return self.workspace.annotate(rows, notes)

    def _run_python(self, code: str) -> Rows:
        inputs: list[Rows] = []
        known = [code, *(name for table in self.workspace.tables for name in table.column_names)]

        def as_dicts(rows: Rows) -> list[dict[str, object]]:
            if rows.result.row_count > _PYTHON_ROWS:
                raise InvalidQuery(
                    f"{rows.name} has more than the {_PYTHON_ROWS:,} rows that Python may load.",
                    rule="size",
                    remedy="Filter or aggregate it in SQL first.",
                )
            if len(rows.units.union(*(each.units for each in inputs))) > 1:
                raise InvalidQuery(
                    f"With {rows.name}, Python would hold figures in different units.",
                    rule="units",
                    remedy="In SQL, convert or filter them to one unit, and select no others.",
                )
            inputs.append(rows)
            names = rows.table.column_names
            page = self.runtime.store.page(rows.result, 0, _PYTHON_ROWS)
            return [dict(zip(names, row, strict=True)) for row in rows_of(page)]

        def sql(text: str) -> list[dict[str, object]]:
            found = self.perform(RunSql(text))
            if isinstance(found, Rows):
                read = found.query.tables if found.query else ()
                known.extend(name for table in read for name in table.column_names)
                self.screen_headings(found, *known)
                return as_dicts(found)
            assert isinstance(found, Failure)
            # The code may have built this statement from stored values, which errors quote.
            raise QueryFailed(str(found.error))

        loaders = {name: partial(as_dicts, rows) for name, rows in self.workspace.items()}
        table = self.runtime.sandbox.run(code, tables=loaders, sql=sql, deadline=self.deadline())
        table = table.rename_columns(self.cells.headings(table.column_names, " ".join(known)))
        return self.add_step(_batches(table), code, inputs=inputs)

    def _calculate(self, formula: str) -> Rows:
        value = evaluate_formula(formula)
        if value is None:
            raise InvalidQuery("That is not a formula of plain numbers.", rule="formula")
        return self.add_step([pa.RecordBatch.from_pydict({"value": [value]})], formula)

    def _look_up(self, topic: str) -> Passages:
        if not self.policy.disclosure.allow_search:
            raise Refused(
                "Searching Wikipedia sends text out, and the policy does not allow it.",
                rule="search",
                remedy="Set disclosure.allow_search in the policy to allow it.",
            )
        passage = opening_paragraph(topic, self.policy.limits.timeout_s)
        return Passages((passage,) if passage else ())

    def _stop_if_cancelled(self) -> None:
        if self.turns.cancel.is_set():
            raise Cancelled

    def _record(self, action: Action, observation: Observation, seconds: float) -> None:
        detail: dict[str, object] = {"intent": action.intent, "arguments": arguments_of(action)}
        match observation:
            case Rows(name, result, _, code):
                outcome = f"{counted(result.row_count, 'row')} as {name}"
                detail.update(name=name, code=code, rows=result.row_count, digest=result.digest)
            case Passages(passages):
                outcome = ", ".join(passage.citation for passage in passages) or "nothing found"
                detail.update(passages=[asdict(passage) for passage in passages])
            case Failure(error):
                outcome = error.problem.partition("\n")[0]
                detail.update(error=str(error), rule=getattr(error, "rule", None))
        if isinstance(action, Probe):
            kind, did = "probe", f"Probed {action.table} ({action.intent})"
        else:
            kind, did = action.intent, action.done
        if isinstance(observation, Failure) and isinstance(observation.error, Refused):
            did = "Not run" if isinstance(observation.error, InvalidQuery) else "Refused"
        self.trail.add(kind, f"{did}: {outcome}", seconds=seconds, **detail)


def _batches(table: pa.Table) -> list[pa.RecordBatch]:
    return table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
