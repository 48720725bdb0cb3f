"""Asks each verified question afresh, and finds the entries that the data no longer fits."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date
from itertools import islice, product
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from leadline.agent import loop
from leadline.agent.inquiry import Conclusion
from leadline.agent.narrate import recite
from leadline.analyst.answer import Answer
from leadline.analyst.answering import answer
from leadline.analyst.inquiries import begin_inquiry
from leadline.analyst.teaching import check_entry
from leadline.core.actions import RunSql
from leadline.core.errors import BadInput, Refused, StorageFailed
from leadline.core.folders import drafted, private_folder
from leadline.core.observations import Failure, Rows
from leadline.core.periods import LITERAL_DATE
from leadline.core.result import HEAD_ROWS, Result
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime
from leadline.knowledge.entries import Entry
from leadline.knowledge.memory import Memory
from leadline.results import ResultStore

FORMAT_VERSION = 1
_MOST_COMPARED_ROWS = 100_000
_MOST_ARRANGEMENTS = 50

CaseStatus = Literal["passed", "failed", "broken"]


@dataclass(frozen=True, slots=True)
class QueryTest:
    id: str
    kind: str
    line: int
    question: str
    """For a rule, its text."""
    status: CaseStatus
    detail: str = ""
    sql: str | None = None
    """What the model wrote this time."""
    trail_id: str | None = None
    before: CaseStatus | None = None
    """Its status in the last run, if it was in that."""

    @property
    def has_changed(self) -> bool:
        return self.before not in (None, self.status)


@dataclass(frozen=True, slots=True)
class MemoryTest:
    cases: tuple[QueryTest, ...]
    """Every verified question, and each rule that is broken."""

    @property
    def total(self) -> int:
        return sum(case.kind == "query" for case in self.cases)

    @property
    def correct(self) -> int:
        return sum(case.status == "passed" for case in self.cases)

    @property
    def passed(self) -> bool:
        return self.correct == len(self.cases)

    def to_dict(self) -> dict[str, Any]:
        return {
            "total": self.total,
            "correct": self.correct,
            "broken": sum(case.status == "broken" for case in self.cases),
            "changed": [case.id for case in self.cases if case.has_changed],
            "cases": list(map(asdict, self.cases)),
        }


def run_tests(runtime: Runtime) -> MemoryTest:
    runtime.prepare()
    memory = Memory.of(runtime)
    if runtime.settings.memory and not memory.path.exists():
        raise BadInput(f"{memory.path} does not exist.", remedy="Check the path of --memory.")
    entries = [e for e in memory.index().entries if runtime.names_nothing_denied(e.text)]
    questions = [entry for entry in entries if entry.kind == "query"]
    found = [_fitted(runtime, entry) for entry in entries if entry.kind == "rule"]
    with runtime.settings.progress.task("Asking verified questions", len(questions)) as advance:
        for entry in questions:
            found.append(_fitted(runtime, entry) or _asked(runtime, entry))
            advance(1)
    identity = json.dumps([memory.key, runtime.policy.role, runtime.setup.sources])
    record = runtime.home / "tests" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.json"
    cases, last = list(filter(None, found)), _last_run(record)
    _save_run(record, {case.id: case.status for case in cases})
    return MemoryTest(tuple(replace(case, before=last.get(case.id)) for case in cases))


def _case(
    entry: Entry, status: CaseStatus, detail: str = "", given: Answer | None = None
) -> QueryTest:
    title = entry["question"] or entry["text"]
    sql, trail_id = (given.sql, given.trail_id) if given else (None, None)
    return QueryTest(entry.id, entry.kind, entry.line, title, status, detail, sql, trail_id)


def _fitted(runtime: Runtime, entry: Entry) -> QueryTest | None:
    try:
        check_entry(Gateway(runtime, entry.text), entry)
    except Refused as error:
        return _case(entry, "broken", str(error))
    return None


def _asked(runtime: Runtime, entry: Entry) -> QueryTest:
    reference = Gateway(runtime, entry["question"])
    try:
        expected = reference.perform(RunSql(entry["sql"]))
        if isinstance(expected, Failure):
            return _case(entry, "broken", str(expected.error))
        assert isinstance(expected, Rows)

        def task(gateway: Gateway) -> Conclusion:
            inquiry = begin_inquiry(gateway, hidden=entry.id)
            return loop.answer(replace(inquiry, today=_day_verified(entry)), "auto")

        given = answer(Gateway(runtime, entry["question"]), task)
        if given.status != "answered" or not given.step:
            return _case(entry, "failed", given.text, given)
        if _holds(given.step.result, expected.result, runtime.store):
            return _case(entry, "passed", given=given)
        ours, theirs = (recite(rows).rstrip(".") for rows in (given.step, expected))
        detail = f"Now: {ours}. Verified: {theirs}." if ours != theirs else "The rows differ."
        return _case(entry, "failed", detail, given)
    finally:
        reference.workspace.discard()


def _day_verified(entry: Entry) -> date:
    """A query for "last month" that holds literal dates is right for its own day only."""
    with suppress(ValueError):
        if LITERAL_DATE.search(entry["sql"]):
            return date.fromisoformat(entry["verified"])
    return date.today()


def _holds(given: Result, expected: Result, store: ResultStore) -> bool:
    """Whether some of an answer's columns, in any order, hold exactly the expected rows."""
    if given.row_count != expected.row_count or given.row_count > _MOST_COMPARED_ROWS:
        return given.digest == expected.digest

    def digest(table: pa.Table) -> str:
        result = store.save(table.to_batches(), inline_rows=HEAD_ROWS)
        store.discard(result)
        return result.digest

    if given.row_count == 0 or given.digest == expected.digest:
        return True
    ours, theirs = store.read(given), store.read(expected)
    offered = [digest(ours.select([at])) for at in range(ours.num_columns)]
    wanted = (digest(theirs.select([at])) for at in range(theirs.num_columns))
    places = [[at for at, each in enumerate(offered) if each == one] for one in wanted]
    choices = islice(product(*places), _MOST_ARRANGEMENTS)
    return any(digest(ours.select(list(choice))) == expected.digest for choice in choices)


def _last_run(path: Path) -> dict[str, CaseStatus]:
    with suppress(OSError, ValueError, KeyError):
        statuses: dict[str, CaseStatus] = json.loads(path.read_bytes())["cases"]
        return statuses
    return {}


def _save_run(path: Path, statuses: dict[str, CaseStatus]) -> None:
    try:
        private_folder(path.parent)
        with drafted(path) as draft:
            draft.write_text(json.dumps({"version": FORMAT_VERSION, "cases": statuses}))
    except OSError as error:
        raise StorageFailed(
            f"The run could not be recorded in {path.parent}: {error.strerror}.",
            remedy="Free some space, or set LEADLINE_HOME to a writable folder.",
        ) from error
