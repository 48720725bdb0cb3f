"""Each role is a tenant. Tenants share the open sources and the model, and nothing else."""

import hashlib
import json
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import combinations, islice
from typing import Any, Self

from leadline.analyst import Analyst
from leadline.analyst.trail_review import Reviewer
from leadline.core.errors import BadInput, LeadlineError
from leadline.core.progress import SILENT
from leadline.core.tables import distinct_names
from leadline.core.trail import Setup, Trail
from leadline.gateway.runtime import Runtime
from leadline.knowledge.memory import Memory
from leadline.server.progress import RelayedProgress
from leadline.server.uploads import UploadedFile, Uploads
from leadline.sources.files import FileSource

_MOST_SUBSETS = 4_096


class NotFound(LeadlineError):
    """It does not exist, or it is another role's: the caller is not told which."""


class Tenants:
    """`arguments` are those of `Analyst`, but for the role."""

    def __init__(self, arguments: Mapping[str, Any], roles: Iterable[str | None]) -> None:
        first, *others = dict.fromkeys(roles)
        with ExitStack() as on_failure:
            own = {"role": first, "progress": RelayedProgress(arguments.get("progress", SILENT))}
            self._owner = on_failure.enter_context(Analyst(**{**arguments, **own}))
            self.by_role = {role: Tenant(role, self._owner.runtime) for role in (first, *others)}
            on_failure.pop_all()

    def prepare(self) -> None:
        """Index the sources and check each role's policy now, rather than at its first request."""
        for tenant in self.by_role.values():
            tenant.prepare()

    def close(self) -> None:
        for tenant in self.by_role.values():
            tenant.close()
        self._owner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Tenant:
    """What one role works with: its analyst, its uploads and its trails."""

    def __init__(self, role: str | None, shared: Runtime) -> None:
        self.role = role
        self._shared = shared
        self.key, *inherited = _keys(role, shared.setup)
        self._keys = {self.key, *inherited}
        folder = shared.home / "uploads"
        self.uploads = Uploads(folder / self.key, (folder / key for key in inherited))
        self.changing = threading.Lock()
        """Held by whoever changes the uploads."""
        self._opened = self.uploads.in_use()
        self.analyst = self.open(self._opened)

    @property
    def runtime(self) -> Runtime:
        return self.analyst.runtime

    @property
    def memory(self) -> Memory:
        return Memory.of(self.runtime)

    def prepare(self) -> None:
        # Without the uploads: one that no longer loads must not stop the server that removes it.
        (self.open([]) if self._opened else self.analyst).runtime.prepare()

    def refresh(self) -> None:
        """Begin a request: obey the policy file, and notice what another server has uploaded."""
        self.runtime.reload_policy()
        self.runtime.expire_trails()
        storage, files = self.runtime.policy.storage, self.uploads.all()
        in_use = [each for each in files if each.removed is None]
        if in_use != self._opened or any(each.has_expired(storage) for each in files):
            with self.changing:
                self.keep_uploads(self.uploads.all())

    def trail(self, trail_id: str) -> Trail:
        """Return what the role may read today of one of its trails. Raises NotFound or Refused."""
        try:
            trail = self.runtime.trails.load(trail_id)
        except BadInput:
            trail = None
        if trail is None or trail.id != trail_id or trail.setup.owner not in self._keys:
            raise NotFound("There is no such answer.", remedy="Choose one from the history.")
        return Reviewer(self.runtime).required(trail)

    def trails(self, words: str = "") -> Iterator[Trail]:
        """Yield, for their titles, the open trails whose question has these words."""
        reviewer, wanted = Reviewer(self.runtime), words.casefold().split()
        for trail in self.runtime.trails.recent():
            is_wanted = all(word in trail.question.casefold() for word in wanted)
            if trail.setup.owner in self._keys and is_wanted and reviewer.is_open(trail):
                yield trail

    def keep_uploads(self, files: list[UploadedFile], opened: Analyst | None = None) -> None:
        """Make these the role's uploads, but for those that were removed too long ago."""
        storage = self.runtime.policy.storage
        in_use = [each for each in files if each.removed is None]
        analyst = opened or (self.analyst if in_use == self._opened else self.open(in_use))
        self.uploads.keep_only([each for each in files if not each.has_expired(storage)])
        self.analyst, self._opened = analyst, in_use

    def is_served(self, name: str) -> bool:
        """Say whether a source or a table that the server was started with has this name."""
        served = self._shared.sources
        return name.casefold() in map(str.casefold, served) or any(
            table.source in served for table in self.runtime.catalog.named(name)
        )

    def open(self, uploads: Sequence[UploadedFile]) -> Analyst:
        shared, used = self._shared, [each for each in uploads if each.removed is None]
        served = shared.sources
        names = distinct_names([*served, *(each.path.stem for each in used)])[len(served) :]
        # Opened as plain files, so that no upload is taken for a database by its content, and
        # loaded into their own folders, so that erasing one erases its rows.
        files = [
            FileSource(
                each.path,
                name=name,
                home=each.path.parent,
                options={**shared.setup.read_options, **each.read},
            )
            for each, name in zip(used, names, strict=True)
        ]
        analyst = Analyst.over(shared.for_role(self.role, files, self.key))
        # An upload replaces the analyst, which questions under way may still be using.
        weakref.finalize(analyst.runtime, analyst.runtime.closer())
        return analyst

    def close(self) -> None:
        self.analyst.close()


def _keys(role: str | None, setup: Setup) -> Iterator[str]:
    """Name the owner of what is stored, then those that it was before sources were added.

    One home may serve other sources or another policy too, under the same role's name.
    """
    sources = sorted(setup.sources)
    subsets = (some for n in range(len(sources), 0, -1) for some in combinations(sources, n))
    for some in islice(subsets, _MOST_SUBSETS):
        yield hashlib.sha256(json.dumps([role, setup.policy, some]).encode()).hexdigest()[:24]
