"""The sources, their catalog and the policy: all that finding tables needs.

It imports no engine, parser or model, so that `leadline find` starts at once.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from leadline.catalog import Catalog
from leadline.core.errors import BadInput
from leadline.core.folders import default_home
from leadline.core.policy import Policy
from leadline.core.policy_file import load_policy
from leadline.core.progress import SILENT, Progress
from leadline.core.tables import Hit
from leadline.sources import open_sources

if TYPE_CHECKING:
    from leadline.guard import Guard

LONGEST_QUESTION = 10_000

FilePath = str | os.PathLike[str]


class Holdings:
    """Opens sources under a policy. Its arguments are those of `Analyst`."""

    def __init__(
        self,
        sources: object,
        *,
        policy: FilePath | Policy | None = None,
        role: str | None = None,
        dbt: FilePath | Sequence[FilePath] = (),
        read_options: Mapping[str, str] | None = None,
        home: FilePath | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self.home = Path(home).absolute() if home else default_home()
        policy_file = None if policy is None or isinstance(policy, Policy) else _absolute(policy)
        self.policy = policy if isinstance(policy, Policy) else load_policy(policy_file, role)
        specs = list(sources) if isinstance(sources, list | tuple) else [sources]
        if not specs:
            raise BadInput("No source is named.", remedy="Name one with -s, such as -s demo.")
        options = dict(read_options or {})
        projects = list(map(_absolute, [dbt] if isinstance(dbt, str | os.PathLike) else dbt))
        with ExitStack() as on_failure:
            opened = open_sources(specs, home=self.home, progress=progress, read_options=options)
            for source in opened:
                on_failure.callback(source.close)
            self.catalog = Catalog(opened, home=self.home, dbt=projects, progress=progress)
            on_failure.pop_all()
        self.sources = {source.name: source for source in opened}
        self.setup = {
            "sources": [source.location for source in opened],
            "policy": str(policy_file) if policy_file else None,
            "read_options": options,
            "dbt": list(map(str, projects)),
        }
        self._validated: object = None
        """The catalog's revision that the policy is known to fit."""

    @cached_property
    def guard(self) -> "Guard":
        from leadline.guard import Guard

        dialects = {name: source.dialect for name, source in self.sources.items()}
        return Guard(self.catalog, dialects, self.policy)

    def prepare(self) -> None:
        """Notice changed sources. Nothing runs until the policy is known to fit them."""
        self.catalog.refresh()
        if self.policy.access.restricts and (revision := self.catalog.revision) != self._validated:
            self.guard.forget()
            self.guard.validate(self.catalog.tables)
            self._validated = revision

    def rank(self, question: str, k: int, database: str | None) -> list[Hit]:
        check_question(question)
        self.prepare()
        visible = self.guard.visible if self.policy.access.restricts else None
        return self.catalog.search(question, k=k, database=database, visible=visible)

    def close(self) -> None:
        self.catalog.close()
        for source in self.sources.values():
            source.close()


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


def _absolute(path: FilePath) -> Path:
    return Path(path).expanduser().absolute()
