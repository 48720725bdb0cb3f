"""The choke point of one question: budget, guard, execute, store, disclose, record."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial

import pyarrow as pa
from sqlglot import exp

from leadline.core.actions import Action, Formula, LookUp, Probe, Read, RunBql, RunPython, RunSql
from leadline.core.deadline import Deadline
from leadline.core.errors import (
    BadInput,
    Cancelled,
    InvalidQuery,
    LeadlineError,
    QueryFailed,
    Refused,
    SourceUnavailable,
    StorageFailed,
)
from leadline.core.model import Message, Model, Reply, Usage
from leadline.core.observations import Failure, Observation, Passages, Rows
from leadline.core.result import Result
from leadline.core.source import CheckedQuery, Document
from leadline.core.tables import Table
from leadline.core.text import encodable
from leadline.core.trail import Trail
from leadline.core.values import rows_of
from leadline.core.wording import counted
from leadline.gateway import probes
from leadline.gateway.currencies import vetted
from leadline.gateway.disclosure import CellBudget
from leadline.gateway.ledger import Books, Rehearsed, TryEntry
from leadline.gateway.passages import relevant_passages
from leadline.gateway.resources import Resources
from leadline.gateway.wikipedia import opening_paragraph
from leadline.sandbox import evaluate_formula

_PYTHON_ROWS = 200_000
_BEYOND_REPAIR = (BadInput, Cancelled, SourceUnavailable, StorageFailed)

# A logger without a handler prints to stderr. What matters in a query, the guard reports.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class BudgetSpent(LeadlineError):
    """The question has used the tokens that the policy allows."""


class Gateway:
    def __init__(
        self,
        resources: Resources,
        trail: Trail,
        *,
        earlier: Iterable[Rows] = (),
        cancel: threading.Event | None = None,
    ) -> None:
        self.resources = resources
        self.policy = resources.policy
        self.trail = trail
        self.cells = CellBudget(self.policy.disclosure)
        self.usage = Usage()
        self.results = {rows.name: rows for rows in earlier}
        self._earlier = set(self.results)
        self._cancel = cancel or threading.Event()

    def perform(self, action: Action | TryEntry) -> Observation:
        """Carry out an action. A failure that another attempt could avoid is an observation."""
        started = time.perf_counter()
        try:
            self._stop_if_cancelled()
            observation = self._dispatch(action)
        except LeadlineError as error:
            observation = Failure(error, " ".join(map(str, asdict(action).values())))
        self._record(action, observation, time.perf_counter() - started)
        if isinstance(observation, Failure) and isinstance(observation.error, _BEYOND_REPAIR):
            raise observation.error
        return observation

    def consult(
        self,
        model: Model,
        purpose: str,
        messages: Sequence[Message],
        *,
        n: int = 1,
        temperature: float = 0.0,
        max_tokens: int,
    ) -> tuple[Reply, ...]:
        """Send a prompt, and record it with the cells that were released for it."""
        self._stop_if_cancelled()
        limit = self.policy.limits.max_tokens
        if self.usage.prompt_tokens + self.usage.completion_tokens >= limit:
            raise BudgetSpent(
                f"The question used its {limit:,} tokens.",
                remedy="Ask something narrower, or raise limits.max_tokens in the policy.",
            )
        started, replies, usage = time.perf_counter(), tuple[Reply, ...](), Usage()
        try:
            completion = model.sample(messages, n=n, temperature=temperature, max_tokens=max_tokens)
            replies = tuple(replace(each, text=encodable(each.text)) for each in completion.replies)
            usage = completion.usage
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
                released=self.cells.report(),
                cells_released=self.cells.spent,
                usage=asdict(usage),
            )
        return replies

    @contextmanager
    def sampling(
        self, query: exp.Select, table: Table, timeout_s: float
    ) -> Iterator[Iterator[pa.RecordBatch]]:
        """Stream a sample of a table through the guard. It is recorded, but not stored."""
        started = time.perf_counter()
        checked = self.check(query, self.resources.dialect_of(table.source))
        deadline = self.deadline(timeout_s)
        try:
            with self.resources.stream(checked, self.stored(), deadline) as batches:
                yield batches
        finally:
            seconds = time.perf_counter() - started
            self.trail.add(
                "sample", f"Sampled {table.id}", seconds=seconds, sql=checked.display_sql
            )

    def table(self, name: str) -> Table:
        """Resolve a name as the guard would in a query, with or without its quotes."""
        parts = [part.strip().strip('"`') for part in name.split(".")]
        reference = probes.reference(Table(".".join(parts[-3:]), ()))
        found = self.check(exp.select("1").from_(reference), None).tables[0]
        return self.resources.guard.visible(found) or found

    def permits(self, sql: str) -> CheckedQuery | None:
        """Check a statement without running it."""
        try:
            return self.check(sql, None)
        except Refused:
            return None

    def is_formula(self, text: str) -> bool:
        try:
            return evaluate_formula(text) is not None
        except LeadlineError:
            return True

    def documents(self) -> list[Document]:
        found = [each for source in self.resources.sources.values() for each in source.documents()]
        return [each for each in found if all(map(self.is_unrestricted, each.annotates))]

    def is_unrestricted(self, id: str) -> bool:
        guard, table = self.resources.guard, self.resources.catalog.get(id)
        if table is None or (seen := guard.visible(table)) is None:
            return False
        return seen.column_names == table.column_names and not guard.is_filtered(table)

    def finish(self, *, keep: Rows | None = None) -> None:
        """Remove this question's stored results, but for the one that answers it."""
        for name, rows in self.results.items():
            if name not in self._earlier and not (keep and keep.name == name):
                self.resources.store.discard(rows.result)

    def name_rows(
        self,
        batches: Iterable[pa.RecordBatch],
        code: str,
        *,
        query: CheckedQuery | None = None,
        notes: Iterable[str] = (),
        asides: tuple[str, ...] = (),
        used: Sequence[Rows] = (),
    ) -> Rows:
        """Store a result. It carries what must be said of the results that it `used`."""
        result = self.resources.store.save(batches, inline_rows=self.policy.disclosure.inline_rows)
        number = max((int(name[1:]) for name in self.results), default=0) + 1
        while self.resources.catalog.named(f"r{number}"):
            number += 1
        filtered = query.filtered if query else ()
        filters = tuple(f"Rows of {id} are filtered by the policy." for id in filtered)
        notes = (*notes, *filters)
        for each in used:
            notes += each.notes
            asides += each.asides
            filters += each.filter_notes
        said = tuple(dict.fromkeys(notes))
        rows = Rows(f"r{number}", result, query, code, said, asides, filter_notes=filters)
        self.results[rows.name] = rows
        return self.screen_headings(rows, code) if query and query.tree.find(exp.Pivot) else rows

    def screen_headings(self, rows: Rows, *known: str) -> Rows:
        """Pay for, or hide, the column names that come from neither `known` nor the schema."""
        read = rows.query.tables if rows.query else ()
        said = " ".join([*known, *(name for table in read for name in table.column_names)])
        headings = self.cells.headings(rows.headings or rows.result.column_names, said)
        self.results[rows.name] = replace(rows, headings=tuple(headings))
        return self.results[rows.name]

    def deadline(self, timeout_s: float = math.inf) -> Deadline:
        limits = self.policy.limits
        return Deadline(
            min(timeout_s, limits.timeout_s),
            self._cancel,
            trail_id=self.trail.id,
            max_scan_rows=limits.max_scan_rows,
        )

    def _dispatch(self, action: Action | TryEntry) -> Observation:
        match action:
            case RunSql():
                return self._run(self.check(action.sql, action.dialect))
            case RunBql():
                return Books(self).query(action.bql)
            case TryEntry():
                return Books(self).try_entry(action)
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

    def check(self, sql: str | exp.Select, dialect: str | None) -> CheckedQuery:
        tables = [rows.table for rows in self.results.values()]
        return self.resources.guard.check(sql, dialect=dialect, results=tables)

    def stored(self) -> dict[str, Result]:
        return {name: rows.result for name, rows in self.results.items()}

    def _run(self, query: CheckedQuery, *notes: str) -> Rows:
        query, asides = vetted(query, self)
        used = [self.results[table.id] for table in query.tables if table.id in self.results]
        with self.resources.stream(query, self.stored(), self.deadline()) as batches:
            return self.name_rows(
                batches, query.display_sql, query=query, notes=notes, asides=asides, used=used
            )

    def _probe(self, probe: Probe) -> Rows:
        table = self.table(probe.table)
        dialect = self.resources.dialect_of(table.source)
        size = table.row_estimate
        if size is None and not probes.reads_little(probe):
            counting = probes.size_check(table)
            with self.sampling(counting, table, self.policy.limits.timeout_s) as batches:
                size = int(sum(each.column(0)[0].as_py() for each in batches if each.num_rows))
        bounded = (size or 0) > probes.SCAN_ROWS and not probes.reads_little(probe)
        query = self.check(probes.build(probe, table, dialect, bounded=bounded), dialect)
        in_part = f"Partial: only the first {probes.SCAN_ROWS:,} rows of {table.id} were read."
        rows = replace(self._run(query, *[in_part] * bounded), is_partial=bounded)
        if probes.may_be_cut(probe, rows.result.row_count):
            cut = "The probe stopped at its limit, so there may be more rows."
            rows = replace(rows, notes=(*rows.notes, cut))
        self.results[rows.name] = rows
        return rows

    def _run_python(self, code: str) -> Rows:
        used: list[Rows] = []
        known = [
            code,
            *(name for rows in self.results.values() for name in rows.table.column_names),
        ]

        def as_dicts(rows: Rows) -> list[dict[str, object]]:
            if rows.result.row_count > _PYTHON_ROWS:
                raise InvalidQuery(
                    f"{rows.name} has more than the {_PYTHON_ROWS:,} rows that Python may load.",
                    rule="size",
                    remedy="Filter or aggregate it in SQL first.",
                )
            used.append(rows)
            names = rows.table.column_names
            page = self.resources.store.page(rows.result, 0, _PYTHON_ROWS)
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

        loaders = {name: partial(as_dicts, rows) for name, rows in self.results.items()}
        table = self.resources.sandbox.run(code, tables=loaders, sql=sql, deadline=self.deadline())
        table = table.rename_columns(self.cells.headings(table.column_names, " ".join(known)))
        batches = table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
        return self.name_rows(batches, code, used=used)

    def _calculate(self, formula: str) -> Rows:
        value = evaluate_formula(formula)
        if value is None:
            raise InvalidQuery("That is not a formula of plain numbers.", rule="formula")
        return self.name_rows([pa.RecordBatch.from_pydict({"value": [value]})], formula)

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
        if self._cancel.is_set():
            raise Cancelled

    def _record(self, action: Action | TryEntry, observation: Observation, seconds: float) -> None:
        detail: dict[str, object] = {"intent": action.intent, "arguments": asdict(action)}
        if isinstance(action, TryEntry):
            detail.update(code=action.entry)
        match observation:
            case Rehearsed():  # It has no digest, since a replay has nothing to compare.
                outcome = "the ledger loads with it"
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
