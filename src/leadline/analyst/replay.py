"""Going back to a trail, with no model: its actions run again, or its stored rows written out."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from leadline.core.actions import action_from
from leadline.core.errors import BadInput, LeadlineError
from leadline.core.observations import Failure, Rows
from leadline.core.policy import Storage
from leadline.core.policy_file import load_policy
from leadline.core.trail import Trail
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime
from leadline.results import ResultStore, export
from leadline.sources.opening import Reopened


@dataclass(frozen=True, slots=True)
class Replayed:
    name: str
    code: str
    same: bool
    rows_then: int
    rows_now: int | None = None
    error: str | None = None


def sources_of(trail: Trail, home: Path) -> list[Reopened]:
    """Name a trail's sources so that their tables get the ids that they had."""
    locations = trail.setup.sources
    if not all(locations):
        raise BadInput(
            f"Trail {trail.id} read a data frame, which cannot be opened again.",
            remedy="Save it to a file named after its table, and name each source with -s.",
        )
    # Opened by its path, the demo would be named after its file.
    demo = (home / "demo").resolve()
    specs = ["demo" if Path(each).resolve().parent == demo else each for each in locations]
    return list(map(Reopened, trail.setup.names, specs))


def save_rows(trail: Trail, path: Path, *, home: Path, policy: Path | None = None) -> int:
    """Write every row of a trail's answer and return their number. No source is opened."""
    if trail.outcome.status != "answered" or not trail.outcome.result:
        raise LeadlineError(
            f"Trail {trail.id} has no rows to write.",
            remedy="Choose another with `leadline trail`.",
        )
    # Loading a result removes it if it is past its retention, which is the policy's to set.
    named = policy or trail.setup.policy
    storage = load_policy(Path(named), trail.role).storage if named else Storage()
    store = ResultStore(home, replace(storage, url=""))
    result = store.load(trail.outcome.result)
    export(store.batches(result), path)
    return result.row_count


def replay(runtime: Runtime, trail: Trail) -> list[Replayed]:
    runtime.prepare()
    earlier = []
    for name, result_id in trail.setup.earlier.items():
        # A result past its retention shows up as a failure of each step that needs it.
        with suppress(LeadlineError):
            earlier.append(Rows(name, runtime.store.load(result_id), access=runtime.policy.access))
    made: list[Rows] = []
    replayed = []
    for then in (step.detail for step in trail.steps if "digest" in step.detail):
        # Python's own queries take new names; each step must see the names that it was written for.
        gateway = Gateway(runtime, trail.question, earlier=[*earlier, *made])
        now = gateway.perform(action_from(then["intent"], then["arguments"]))
        gateway.workspace.discard(keep=now.result.id if isinstance(now, Rows) else None)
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
