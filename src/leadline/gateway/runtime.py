"""What outlives a question: the sources, their catalog, the policy, the models and the stores.

Engines and parsers are imported on first use, so that `leadline find` starts at once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from leadline.catalog import Catalog
from leadline.core.errors import BadInput, Refused
from leadline.core.folders import default_home
from leadline.core.layout import LaidOut
from leadline.core.policy import Policy
from leadline.core.policy_file import load_policy
from leadline.core.progress import SILENT, Progress
from leadline.core.source import WORKBENCH, Source
from leadline.core.tables import Hit, Table
from leadline.core.trail import Setup
from leadline.dialects import WORKBENCH_DIALECT
from leadline.gateway.cache import DataCache
from leadline.gateway.trails import TrailStore
from leadline.models.lineup import Models
from leadline.sources import Workbench, open_sources

if TYPE_CHECKING:
    from leadline.guard import Guard
    from leadline.results import ResultStore
    from leadline.sandbox import Sandbox

LONGEST_QUESTION = 10_000

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Settings:
    """The arguments of `Analyst` that say how its sources are opened."""

    policy: FilePath | Policy | None = None
    role: str | None = None
    memory: FilePath | None = None
    dbt: FilePath | Sequence[FilePath] = ()
    read_options: Mapping[str, str] | None = None
    home: FilePath | None = None
    progress: Progress = SILENT


class Runtime:
    """Opens sources under a policy. `open` and `for_role` make one."""

    def __init__(
        self,
        sources: Sequence[Source],
        settings: Settings,
        models: Models,
        *,
        owned: ExitStack,
        owner: str = "",
    ) -> None:
        """What is in `owned` is closed with the runtime. `owner` goes into every trail."""
        self.settings = settings
        self.models = models
        self.home = _home(settings)
        self.sources = {source.name: source for source in sources}
        self.trails = TrailStore(self.home)
        self._owned = owned
        projects = [settings.dbt] if isinstance(settings.dbt, str | os.PathLike) else settings.dbt
        dbt = list(map(_absolute, projects))
        policy = _policy(settings)
        self.catalog = Catalog(
            sources, home=self.home, dbt=dbt, progress=settings.progress, role=policy.role
        )
        self.workbench = Workbench()
        owned.callback(self.catalog.close)
        owned.callback(self.workbench.close)
        self._policy_file = _policy_file(settings)
        self._bound, self._is_reloaded = self._bind(policy), False
        self.setup = Setup(
            [source.location for source in sources],
            list(self.sources),
            str(self._policy_file) if self._policy_file else None,
            dict(settings.read_options or {}),
            list(map(str, dbt)),
            owner=owner,
        )

    @classmethod
    def open(cls, specs: object, settings: Settings, models: Models | None = None) -> Runtime:
        """Raise BadInput, and leave nothing open, if a source or a setting cannot be used."""
        _policy(settings)  # A mistake in it is reported before any file is loaded.
        listed = list(specs) if isinstance(specs, list | tuple) else [specs]
        if not listed:
            raise BadInput("No source is named.", remedy="Name one with -s, such as -s demo.")
        models = models or Models("local", None)
        sources = open_sources(
            listed,
            home=_home(settings),
            progress=settings.progress,
            read_options=settings.read_options or {},
        )
        return cls._owning([*sources, models], sources, settings, models)

    def for_role(self, role: str | None, extra: Sequence[Source] = (), owner: str = "") -> Runtime:
        """Share these sources and models with a role that also gets, and closes, `extra`."""
        sources, settings = [*self.sources.values(), *extra], replace(self.settings, role=role)
        return self._owning(extra, sources, settings, self.models, owner)

    @classmethod
    def _owning(
        cls,
        closed: Sequence[Source | Models],
        sources: Sequence[Source],
        settings: Settings,
        models: Models,
        owner: str = "",
    ) -> Runtime:
        owned = ExitStack()
        for each in closed:
            owned.callback(each.close)
        try:
            return cls(sources, settings, models, owned=owned, owner=owner)
        except BaseException:
            owned.close()
            raise

    @property
    def policy(self) -> Policy:
        return self._bound.policy

    @property
    def guard(self) -> Guard:
        return self._bound.guard

    @property
    def store(self) -> ResultStore:
        return self._bound.store

    @property
    def cache(self) -> DataCache:
        return self._bound.cache

    @cached_property
    def sandbox(self) -> Sandbox:
        from leadline.sandbox import Sandbox

        sandbox = Sandbox()
        self._owned.callback(sandbox.close)
        return sandbox

    def reload_policy(self) -> None:
        """Obey the policy file as it is now. Raises Refused while it cannot be read."""
        if not self._policy_file:
            return
        try:
            policy = load_policy(self._policy_file, self.settings.role)
            # An editor empties a file before it writes it, and an empty policy allows everything.
            if policy != self.policy and not self._policy_file.stat().st_size:
                raise BadInput(f"The policy {self._policy_file} is empty.", remedy="Restore it.")
        except (BadInput, OSError) as error:
            raise _unusable_policy() from error
        if policy != self.policy:
            self._bound, self._is_reloaded = self._bind(policy), True

    def prepare(self) -> None:
        """Notice a changed policy or source. Nothing runs until the two are known to fit."""
        self.reload_policy()
        self.expire_trails()
        self.catalog.refresh()
        bound = self._bound
        if bound.policy.access.restricts and (revision := self.catalog.revision) != bound.validated:
            bound.guard.forget()
            try:
                bound.guard.validate(self.catalog.tables)
            except BadInput as error:
                # Its message names denied things, and whoever asks now may not be its owner.
                if self._is_reloaded:
                    raise _unusable_policy() from error
                raise
            bound.validated = revision

    def expire_trails(self) -> None:
        self.trails.expire(self.policy, self.setup.policy)

    def search(
        self, question: str, *, k: int, database: str | None = None, guess: bool = True
    ) -> list[Hit]:
        visible = self.guard.visible if self.policy.access.restricts else None
        return self.catalog.search(question, k=k, database=database, visible=visible, guess=guess)

    def rank(
        self, question: str, k: int, database: str | None, *, guess: bool = False
    ) -> list[Hit]:
        """Search for a person's own words, in the catalog as it is now."""
        check_question(question)
        self.prepare()
        return self.search(question, k=k, database=database, guess=guess)

    def dialect_of(self, source: str) -> str:
        return WORKBENCH_DIALECT if source == WORKBENCH else self.sources[source].dialect

    def layout(self, table: Table) -> Mapping[str, object]:
        """Say how a table was read. That names every column, so a restricted role is not told."""
        source = self.sources[table.source]
        is_told = not self.policy.access.restricts
        return source.layout(table.id) if is_told and isinstance(source, LaidOut) else {}

    def is_unrestricted(self, id: str) -> bool:
        """Say whether the role sees every column and row of a table."""
        table = self.catalog.get(id)
        if table is None or (seen := self.guard.visible(table)) is None:
            return False
        return seen.column_names == table.column_names and not self.guard.is_filtered(table)

    def names_nothing_denied(self, text: str) -> bool:
        access = self.policy.access
        names = (entry.rpartition(".")[2] for entry in (*access.deny_tables, *access.deny_columns))
        schemas = (entry.removesuffix(".*") for entry in access.deny_tables if entry.endswith(".*"))
        patterns = [re.escape(name).replace(r"\*", r"\w*") for name in names if name != "*"]
        patterns += [re.escape(schema) + r"\.\w+" for schema in schemas]
        return not any(re.search(rf"\b{each}\b", text, re.IGNORECASE) for each in patterns)

    def close(self) -> None:
        self._owned.close()

    def closer(self) -> Callable[[], None]:
        """Return a way to close it that does not keep it alive."""
        return self._owned.close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _bind(self, policy: Policy) -> _PolicyBound:
        return _PolicyBound(policy, self.catalog, self.sources, self.home)


@dataclass
class _PolicyBound:
    """All that depends on the policy, so that it is replaced in one step when that changes."""

    policy: Policy
    catalog: Catalog
    sources: Mapping[str, Source]
    home: Path
    cache: DataCache = field(default_factory=DataCache, init=False)
    validated: object = field(default=None, init=False)
    """The catalog's revision that the policy is known to fit."""

    @cached_property
    def guard(self) -> Guard:
        from leadline.guard import Guard

        dialects = {name: source.dialect for name, source in self.sources.items()}
        return Guard(self.catalog, dialects, self.policy)

    @cached_property
    def store(self) -> ResultStore:
        from leadline.results import ResultStore

        return ResultStore(self.home, self.policy.storage)


def check_question(question: str) -> None:
    if not question.strip():
        raise BadInput("The question is empty.", remedy='Ask one, such as "How many orders?"')
    if re.search("[\ud800-\udfff]", question):
        raise BadInput("The question is not valid text.", remedy="Set the terminal to UTF-8.")
    if len(question) > LONGEST_QUESTION:
        raise BadInput(
            f"The question is longer than {LONGEST_QUESTION:,} characters.",
            remedy="Shorten it, and add long text as a document with -s.",
        )


def _unusable_policy() -> Refused:
    return Refused(
        "Nothing runs while the policy file cannot be read.",
        rule="policy",
        remedy="Its owner can see why by running `leadline tables` with it.",
    )


def _home(settings: Settings) -> Path:
    return Path(settings.home).absolute() if settings.home else default_home()


def _policy_file(settings: Settings) -> Path | None:
    named = settings.policy
    return None if named is None or isinstance(named, Policy) else _absolute(named)


def _policy(settings: Settings) -> Policy:
    if isinstance(settings.policy, Policy):
        return settings.policy
    return load_policy(_policy_file(settings), settings.role)


def _absolute(path: FilePath) -> Path:
    return Path(path).expanduser().absolute()
