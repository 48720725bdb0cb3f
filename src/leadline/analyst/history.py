"""Stored trails, read without a running analyst but under today's policy all the same."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from leadline.analyst.replay import Replayed, replay
from leadline.analyst.trail_review import Reviewer
from leadline.core.errors import BadInput, LeadlineError
from leadline.core.policy import Policy
from leadline.core.policy_file import is_unaffected, load_policy
from leadline.core.progress import SILENT, Progress
from leadline.core.trail import Trail
from leadline.gateway.runtime import Runtime, Settings
from leadline.results import ResultStore, export
from leadline.sources.opening import Reopened


@dataclass
class TrailReader:
    """Judges each trail by its own sources, policy file and role, or by those given here."""

    home: Path
    sources: Sequence[str] = ()
    policy: Path | None = None
    role: str | None = None
    dbt: Sequence[Path] = ()
    read_options: dict[str, str] | None = None
    progress: Progress = SILENT
    _runtimes: dict[str, Runtime] = field(default_factory=dict, init=False)
    _opened: ExitStack = field(default_factory=ExitStack, init=False)

    def allowed(self, trail: Trail) -> Trail:
        """Return what may be read of a trail, or raise. Only a tightened policy opens a source."""
        if is_unaffected(trail, self._rules(trail), self._policy_file(trail)):
            return trail
        return Reviewer(self.runtime(trail)).required(trail)

    def replay(self, trail: Trail) -> list[Replayed]:
        """Run a trail again. The code of a withheld answer may hold its values, and is left out."""
        reviewer = Reviewer(self.runtime(trail))
        allowed = reviewer.allowed(trail)
        shown = {step.detail.get("code") for step in allowed.steps} if allowed else set()
        steps = replay(reviewer.runtime, trail, reviewer.earlier(trail), compare=bool(allowed))
        return [step if step.code in shown else replace(step, code="") for step in steps]

    def save_rows(self, trail: Trail, path: Path) -> int:
        """Write every row of a trail's answer, and return their number."""
        outcome = self.allowed(trail).outcome
        if outcome.status != "answered" or not outcome.result:
            raise LeadlineError(
                f"Trail {trail.id} has no rows to write.",
                remedy="Choose another with `leadline trail`.",
            )
        # Loading a result removes it if it is past its retention, which is the policy's to set.
        store = ResultStore(self.home, replace(self._rules(trail).storage, url=""))
        result = store.load(outcome.result)
        export(store.batches(result), path)
        return result.row_count

    def runtime(self, trail: Trail) -> Runtime:
        """Open a trail's sources, until this reader is closed."""
        setup, sources = trail.setup, list(self.sources or _sources_of(trail, self.home))
        settings = Settings(
            self._policy_file(trail),
            self.role or trail.role,
            dbt=self.dbt or setup.dbt,
            read_options=self.read_options or setup.read_options,
            home=self.home,
            progress=self.progress,
        )
        if (key := repr((sources, settings))) not in self._runtimes:
            self._runtimes[key] = self._opened.enter_context(Runtime.open(sources, settings))
        return self._runtimes[key]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._opened.close()

    def _policy_file(self, trail: Trail) -> Path | None:
        named = self.policy or trail.setup.policy
        return Path(named).absolute() if named else None

    def _rules(self, trail: Trail) -> Policy:
        if (file := self._policy_file(trail)) is None:
            return load_policy(None, self.role)
        try:
            return load_policy(file, self.role or trail.role)
        except BadInput as error:
            remedy = "The trail is read under it. Restore it, or name another with --policy."
            raise BadInput(error.problem, remedy=remedy) from error


def _sources_of(trail: Trail, home: Path) -> list[Reopened]:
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
