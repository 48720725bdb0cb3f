"""Runs a trail's actions again, with no model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from leadline.core.actions import action_from
from leadline.core.errors import LeadlineError
from leadline.core.observations import Failure, Rows
from leadline.core.result import Result
from leadline.core.trail import Trail
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime
from leadline.results.changes import MOST_COMPARED_ROWS, ValueChange, changes


@dataclass(frozen=True, slots=True)
class Replayed:
    name: str
    code: str
    same: bool
    rows_then: int
    rows_now: int | None = None
    error: str | None = None
    changes: Sequence[ValueChange] = ()
    """For a result that the answer showed, and that is still stored."""


def replay(
    runtime: Runtime,
    trail: Trail,
    carried: Mapping[str, str] | None = None,
    *,
    compare: bool = False,
) -> list[Replayed]:
    """`carried` has the ids of the earlier answers' results that its steps may read, by name.

    `compare` gives the values that changed, and so is only for a trail that may be read.
    """
    runtime.prepare()
    earlier = []
    for name, result_id in (carried or {}).items():
        # A result past its retention shows up as a failure of each step that needs it.
        with suppress(LeadlineError):
            earlier.append(Rows(name, runtime.store.load(result_id), access=runtime.policy.access))
    made: list[Rows] = []
    replayed = []
    for then in (step.detail for step in trail.steps if "digest" in step.detail):
        # Python's own queries take new names; each step must see the names that it was written for.
        gateway = Gateway(runtime, trail.question, earlier=[*earlier, *made])
        now = gateway.perform(action_from(then["intent"], then["arguments"]))
        gateway.workspace.discard(keep=[now.result.id] if isinstance(now, Rows) else ())
        step = Replayed(then["name"], then["code"], False, then["rows"])
        if isinstance(now, Rows):
            made.append(replace(now, name=step.name))
            same = now.result.digest == then["digest"]
            step = replace(step, same=same, rows_now=now.result.row_count)
            if compare and not same:
                step = replace(step, changes=_changes(runtime, trail, step.name, now.result))
        elif isinstance(now, Failure):
            step = replace(step, error=str(now.error))
        replayed.append(step)
    for rows in made:
        runtime.store.discard(rows.result)
    return replayed


def _changes(runtime: Runtime, trail: Trail, name: str, now: Result) -> list[ValueChange]:
    store = runtime.store
    for outcome in (each.outcome for each in trail.results):
        if outcome.name == name and max(outcome.row_count, now.row_count) <= MOST_COMPARED_ROWS:
            with suppress(LeadlineError):
                return changes(store.read(store.load(outcome.result or "")), store.read(now))
    return []
