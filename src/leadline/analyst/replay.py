"""Runs a trail's actions again, with no model, and says which results have changed."""

from contextlib import suppress
from dataclasses import dataclass, replace

from leadline.analyst.desk import Desk
from leadline.core.actions import action_from
from leadline.core.errors import LeadlineError
from leadline.core.observations import Failure, Rows
from leadline.core.trail import Trail
from leadline.gateway import Gateway


@dataclass(frozen=True, slots=True)
class Replayed:
    name: str
    code: str
    same: bool
    rows_then: int
    rows_now: int | None = None
    error: str | None = None


def replay(desk: Desk, trail: Trail) -> list[Replayed]:
    desk.prepare()
    earlier = []
    for name, result_id in trail.setup.get("earlier", {}).items():
        # A result past its retention shows up as a failure of each step that needs it.
        with suppress(LeadlineError):
            earlier.append(Rows(name, desk.resources.store.load(result_id)))
    gateway = Gateway(desk.resources, Trail(trail.question), earlier=earlier)
    named = {rows.name: rows for rows in earlier}
    replayed = []
    for then in (step.detail for step in trail.steps if "digest" in step.detail):
        # Python's own queries take new names; each step must see the names that it was written for.
        gateway.results = dict(named)
        now = gateway.perform(action_from(then["intent"], then["arguments"]))
        step = Replayed(then["name"], then["code"], False, then["rows"])
        if isinstance(now, Rows):
            named[step.name] = replace(now, name=step.name)
            same = now.result.digest == then["digest"]
            step = replace(step, same=same, rows_now=now.result.row_count)
        elif isinstance(now, Failure):
            step = replace(step, error=str(now.error))
        replayed.append(step)
    gateway.results = named
    gateway.finish()
    return replayed
