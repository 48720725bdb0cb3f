"""One MCP client's dealings. The client is a model, so all that it gets is paid for in cells."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from leadline.agent.inquiry import Finding, Status
from leadline.analyst import Answer
from leadline.analyst.desk import performed
from leadline.core.actions import Action, RunSql
from leadline.core.errors import InvalidQuery, LeadlineError, Refused, StorageFailed
from leadline.core.observations import Failure, Rows
from leadline.core.trail import Step, Trail
from leadline.core.wording import counted
from leadline.gateway import Gateway, Survey
from leadline.gateway.disclosure import CellBudget
from leadline.server.descriptions import TableDetail, TableSummary, describe, summarise
from leadline.server.office import Seat

KEPT_RESULTS = 50
_WITHHELD = "(The policy withholds this text from the model.)"
_T = TypeVar("_T")


class FoundTables(BaseModel):
    tables: list[TableSummary] = Field(description="The best match first.")


class NamedResult(BaseModel):
    name: str = Field(description="Later calls can use this name as a table.")
    row_count: int
    columns: list[dict[str, Any]] = Field(
        description="Names and types, with statistics where the rows are not given."
    )
    rows: list[list[Any]] | None = Field(description="Null for a large or withheld result.")
    notes: list[str]
    cells_left: int = Field(description="How many more cells the policy will release for now.")
    trail_id: str = Field(description="With this, the person can open every row.")


class Reply(BaseModel):
    status: Status
    text: str
    sql: str | None
    options: list[str] = Field(description="If the question is ambiguous, ask again with one.")
    result: NamedResult | None
    trail_id: str


class Session:
    """Its methods block, may run at once, and raise LeadlineError worded for a model."""

    def __init__(self, seat: Seat, *, renew_s: float) -> None:
        self._seat = seat
        self._rules = seat.desk.resources.policy.disclosure
        self._renew_s = renew_s or math.inf
        self._lock = threading.Lock()
        self._cells = CellBudget(self._rules)
        self._renews_at = math.inf
        self._results: list[Rows] = []

    def find(self, question: str, k: int, database: str | None) -> FoundTables:
        def search(gateway: Gateway) -> FoundTables:
            tables = self._seat.analyst.find(question, k, database)
            ids = [table.id for table in tables]
            gateway.trail.add("find", f"Found {', '.join(ids) or 'no table'}", tables=ids)
            shown = map(Survey(gateway).without_values, tables)
            return FoundTables(tables=[summarise(table, gateway.resources) for table in shown])

        return self._look(f"Find tables for: {question}", search)

    def describe(self, name: str) -> TableDetail:
        def read(gateway: Gateway) -> TableDetail:
            table = gateway.table(name)
            gateway.trail.add("describe", f"Described {table.id}", table=table.id)
            return describe(Survey(gateway).without_values(table), gateway.resources)

        return self._look(f"Describe {name}", read)

    def perform(self, action: Action, cancel: threading.Event) -> NamedResult:
        attempted = " ".join(map(str, asdict(action).values()))
        answer = self._seat.desk.work(
            action.sql if isinstance(action, RunSql) else f"Probe ({action.intent}) {attempted}",
            lambda gateway: performed(gateway, action),
            earlier=self._results,
            cancel=cancel,
        )
        return self._release(answer, attempted, lambda: self._named(answer))

    def ask(
        self, question: str, hint: str, on_step: Callable[[Step], None], cancel: threading.Event
    ) -> Reply:
        answer = self._seat.analyst.ask(question, hint=hint, on_step=on_step, cancel=cancel)
        return self._release(answer, f"{question} {hint}", lambda: self._reply(answer))

    def _look(self, title: str, look: Callable[[Gateway], _T]) -> _T:
        """Read the catalog, which holds no cells, and leave a trail."""
        found: list[_T] = []

        def task(gateway: Gateway) -> Finding:
            found.append(look(gateway))
            return Finding("answered", gateway.trail.steps[-1].summary)

        answer = self._seat.desk.work(title, task, earlier=self._results)
        return self._release(answer, title, found.pop)

    def _release(self, answer: Answer, attempted: str, build: Callable[[], _T]) -> _T:
        with self._lock:
            if time.monotonic() >= self._renews_at:
                self._cells, self._renews_at = CellBudget(self._rules), math.inf
            try:
                if answer.error:
                    raise self._masked(answer.error, attempted)
                return build()
            finally:
                if self._cells.spent and self._renews_at == math.inf:
                    self._renews_at = time.monotonic() + self._renew_s
                self._record(answer.trail)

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
                self._seat.desk.trails.save(trail)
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
        assert answer._rows
        # Calls that overlap would choose the same name, so the session gives the final one.
        number = int(self._results[-1].name[1:]) + 1 if self._results else 1
        while self._seat.desk.resources.catalog.named(f"r{number}"):
            number += 1
        rows = replace(answer._rows, name=f"r{number}")
        self._results = [*self._results, rows][-KEPT_RESULTS:]
        released = self._cells.rows(rows)
        advice = [self._advice(rows)] if released.rows is None else []
        return NamedResult(
            name=rows.name,
            row_count=released.row_count,
            columns=list(released.columns),
            rows=None if released.rows is None else list(map(list, released.rows)),
            notes=[*released.notes, *advice],
            cells_left=self._cells.left,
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

    def _reply(self, answer: Answer) -> Reply:
        """The model that answered may have put stored values in its words, SQL and headings."""
        cells, rows = self._cells, answer._rows
        sql = answer.sql if answer.sql and cells.spend("the SQL", [answer.sql]) else None
        result = self._named(answer) if rows and self._may_name(rows, sql, answer.trail) else None
        # The text may recite the rows, so it goes only where they do.
        if rows and (result is None or result.rows is None):
            text = f"The result has {counted(answer.row_count, 'row')}."
        else:
            text = answer.text if cells.spend("the answer", [answer.text]) else _WITHHELD
        options = list(answer.options)
        return Reply(
            status=answer.status,
            text=text,
            sql=sql,
            options=options if cells.spend("the readings", options) else [],
            result=result,
            trail_id=answer.trail.id,
        )

    def _may_name(self, rows: Rows, sql: str | None, trail: Trail) -> bool:
        tables = rows.query.tables if rows.query else ()
        stored = [table for table in tables if table.source in self._seat.desk.resources.sources]
        known = [trail.question, sql or "", *(name for t in stored for name in t.column_names)]
        names = list(rows.result.column_names)
        return self._cells.headings(names, " ".join(known)) == names
