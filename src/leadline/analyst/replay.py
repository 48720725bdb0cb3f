"""Runs a trail's actions again, with no model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from leadline.core.actions import action_from
from leadline.core.errors import LeadlineError
from leadline.core.observations import Failure, Rows
from leadline.core.trail import Trail
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Replayed:
    name: str
    code: str
    same: bool
    rows_then: int
    rows_now: int | None = None
    error: str | None = None


def replay(
    runtime: Runtime, trail: Trail, carried: Mapping[str, str] | None = None
) -> list[Replayed]:
    """`carried` has the ids of the earlier answers' results that its steps may read, by name."""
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
        elif isinstance(now, Failure):
            step = replace(step, error=str(now.error))
        replayed.append(step)
    for rows in made:
        runtime.store.discard(rows.result)
    return replayed
