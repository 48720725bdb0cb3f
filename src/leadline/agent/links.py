"""Adds the tables that only link others, along joins that the data does not refute."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from leadline.agent.inquiry import Inquiry
from leadline.checks.facts import Profiler
from leadline.core.tables import ForeignKey, Table

_MOST_LINKS = 4
_MOST_STEPS = 4
_SECONDS = 2.0
_UNRELATED_ROWS = 2
"""The length that is added to a way through a table to which both sides merely refer."""


@dataclass(frozen=True, slots=True, eq=False)
class _Step:
    near: Table
    key: ForeignKey
    far: Table
    goes_up: bool

    @property
    def start(self) -> Table:
        return self.near if self.goes_up else self.far

    @property
    def end(self) -> Table:
        return self.far if self.goes_up else self.near


def with_links(
    inquiry: Inquiry, task: str, tables: Sequence[Table], ends: Sequence[Table]
) -> list[Table]:
    """Connect `ends` by the shortest ways, and take from each table the keys that match no row."""
    linker, profiler = inquiry.linker, Profiler(inquiry.gateway, inquiry.linker, _SECONDS)

    def is_refuted(near: Table, key: ForeignKey, far: Table) -> bool:
        # Where bytes are billed, samples come first, and a join is tested with the facts.
        is_billed = inquiry.gateway.is_metered(near) or inquiry.gateway.is_metered(far)
        return "facts" not in inquiry.without and not is_billed and profiler.refutes(near, key, far)

    found = {table.id: table for table in tables}
    most, waiting = len(found) + _MOST_LINKS, list(dict.fromkeys(end.id for end in ends))
    around = [each for end in ends for each in linker.neighbours(end)]
    ranked = [hit.table for hit in linker.ranking(inquiry.with_hints(task))] if around else []
    steps = _steps([*ranked, *around, *tables])
    joined: list[str] = []
    while waiting:
        way = _shortest(steps, joined, waiting, found)
        new = {step.end.id: step.end for step in way if step.end.id not in found}
        if not way or len(found) + len(new) > most:
            joined.append(waiting.pop(0))
        elif wrong := next((s for s in way if is_refuted(s.near, s.key, s.far)), None):
            steps[wrong.start.id].remove(wrong)
        else:
            found |= new
            joined += (step.end.id for step in way)
            waiting.remove(way[-1].end.id)

    def tested(table: Table) -> Table:
        keys = table.foreign_keys
        kept = (k for k in keys if k.table not in found or not is_refuted(table, k, found[k.table]))
        return replace(table, foreign_keys=tuple(kept))

    if links := list(found.values())[most - _MOST_LINKS :]:
        inquiry.gateway.trail.add(
            "find",
            f"Found {', '.join(table.name for table in links)}, to link the others",
            query=task,
            tables=[table.id for table in links],
            reasons=[["links tables that the question names"]] * len(links),
        )
    return inquiry.gateway.together(tested, found.values())


def _steps(among: Iterable[Table]) -> defaultdict[str, list[_Step]]:
    """Map the id of each table to the steps that lead away from it."""
    tables, steps = {table.id: table for table in among}, defaultdict[str, list[_Step]](list)
    for near in tables.values():
        for key in near.foreign_keys:
            if far := tables.get(key.table):
                steps[near.id].append(_Step(near, key, far, goes_up=True))
                steps[far.id].append(_Step(near, key, far, goes_up=False))
    return steps


def _shortest(
    steps: Mapping[str, Sequence[_Step]],
    starts: Sequence[str],
    goals: Collection[str],
    found: Collection[str],
) -> tuple[_Step, ...]:
    """Find the shortest way to any goal. Of equal ones, take that with the fewest new tables."""
    order, seen = count(), set[tuple[str, bool]]()
    ways = [(0, 0, next(order), id, tuple[_Step, ...]()) for id in starts]
    while ways:
        length, new, _, id, way = heapq.heappop(ways)
        if id in goals:
            return way
        went_up = bool(way) and way[-1].goes_up
        if (id, went_up) in seen or len(way) == _MOST_STEPS:
            continue
        seen.add((id, went_up))
        for step in steps.get(id, ()):
            longer = length + 1 + _UNRELATED_ROWS * (went_up and not step.goes_up)
            newer = new + (step.end.id not in found)
            heapq.heappush(ways, (longer, newer, next(order), step.end.id, (*way, step)))
    return ()
