"""Each role is a tenant. Tenants share the open sources and the model, and nothing else."""

import hashlib
import json
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from leadline.analyst import Analyst
from leadline.analyst.memory import Memory
from leadline.core.errors import BadInput, LeadlineError
from leadline.core.source import Source
from leadline.core.tables import Table, distinct_names
from leadline.core.trail import Trail
from leadline.gateway.runtime import Runtime
from leadline.server import limits
from leadline.server.uploads import Uploads, safe_name
from leadline.sources.files import FileSource

_SEARCHED_TRAILS = 5_000


class NotFound(LeadlineError):
    """It does not exist, or it is another role's: the caller is not told which."""


class Tenants:
    """`arguments` are those of `Analyst`, but for the role."""

    def __init__(self, arguments: Mapping[str, Any], roles: Iterable[str | None]) -> None:
        first, *others = dict.fromkeys(roles)
        with ExitStack() as on_failure:
            self._owner = on_failure.enter_context(Analyst(**{**arguments, "role": first}))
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
        # One home may serve other sources or another policy too, under the same role's name.
        identity = json.dumps([role, shared.setup.policy, sorted(shared.setup.sources)])
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:24]
        self.uploads = Uploads(shared.home / "uploads" / self.key)
        self._changing = threading.Lock()
        self.analyst = self._open(self.uploads.paths())

    @property
    def runtime(self) -> Runtime:
        return self.analyst.runtime

    @property
    def memory(self) -> Memory:
        return Memory.of(self.runtime)

    def prepare(self) -> None:
        # Without the uploads: one that no longer loads must not stop the server that removes it.
        (self._open([]) if self.uploads.paths() else self.analyst).runtime.prepare()

    def trail(self, trail_id: str) -> Trail:
        try:
            trail = self.runtime.trails.load(trail_id)
        except BadInput:
            trail = None
        if trail is None or trail.id != trail_id or not self._owns(trail):
            raise NotFound("There is no such answer.", remedy="Choose one from the history.")
        return trail

    def trails(self) -> Iterator[Trail]:
        return filter(self._owns, self.runtime.trails.recent(_SEARCHED_TRAILS))

    def place_upload(self, name: str) -> Path:
        """Return where to write a file, which `accept_upload` then takes in."""
        return self.uploads.place_for(safe_name(name, self._is_served))

    def accept_upload(self, path: Path) -> list[Table]:
        """Add a file in place of any of the same stem. A file that is refused changes nothing."""
        with self._changing:
            others = [p for p in self.uploads.paths() if p.stem.casefold() != path.stem.casefold()]
            if len(others) >= limits.UPLOADS_PER_ROLE:
                raise BadInput(
                    f"This role already has {len(others)} uploads.", remedy="Remove one first."
                )
            analyst = self._open([*others, path])
            *_, source = analyst.runtime.sources.values()
            tables = self._checked(source, path)
            analyst.runtime.prepare()
            self.uploads.keep_only([*others, path])
            self.analyst = analyst
        return list(filter(None, map(analyst.runtime.guard.visible, tables)))

    def remove_upload(self, name: str) -> None:
        with self._changing:
            before = self.uploads.paths()
            others = [path for path in before if path.name != name]
            if others == before:
                raise NotFound("There is no such upload.")
            self.analyst = self._open(others)
            self.uploads.keep_only(others)

    def close(self) -> None:
        self.analyst.close()

    def _owns(self, trail: Trail) -> bool:
        return trail.setup.owner == self.key

    def _is_served(self, name: str) -> bool:
        """Say whether a source or a table that the server was started with has this name."""
        served = self._shared.sources
        return name.casefold() in map(str.casefold, served) or any(
            table.source in served for table in self.runtime.catalog.named(name)
        )

    def _checked(self, source: Source, path: Path) -> list[Table]:
        try:
            tables = list(source.tables())
        except BadInput as error:
            problem = error.problem.replace(str(path), path.name)
            raise BadInput(problem, remedy=error.remedy) from error
        if not tables:
            raise BadInput(f"{path.name} holds no table.", remedy="Check the file.")
        # A row filter may read other tables by name, and an upload must not stand in for one.
        for table in tables if self.runtime.policy.access.restricts else ():
            if self._is_served(table.name):
                raise BadInput(
                    f"The name {table.name} in {path.name} is taken.", remedy="Rename that sheet."
                )
        return tables

    def _open(self, uploaded: Sequence[Path]) -> Analyst:
        shared = self._shared
        served = shared.sources
        names = distinct_names([*served, *(path.stem for path in uploaded)])[len(served) :]
        # Opened as plain files, so that no upload is taken for a database by its content, and
        # loaded into their own folders, so that removing one removes its rows.
        files = [
            FileSource(path, name=name, home=path.parent, options=shared.setup.read_options)
            for path, name in zip(uploaded, names, strict=True)
        ]
        analyst = Analyst.over(shared.for_role(self.role, files, self.key))
        # An upload replaces the analyst, which questions under way may still be using.
        weakref.finalize(analyst.runtime, analyst.runtime.closer())
        return analyst
