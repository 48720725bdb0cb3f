"""The record of one question: planner memory, audit record and training data in one."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from leadline.core.outcome import INTERRUPTED, Outcome
from leadline.core.policy import Access

INFORMING_KINDS = ("sample", "currencies", "profile", "check")
"""Kinds of Leadline's own queries, which brief a model or test a result but do not make one."""


@dataclass(frozen=True, slots=True)
class Step:
    kind: str
    summary: str
    """One line for a person."""
    detail: Mapping[str, Any] = field(default_factory=dict)
    """Plain JSON values. docs/trails.md lists the keys of each kind."""
    seconds: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "summary": self.summary,
            "detail": dict(self.detail),
            "seconds": round(self.seconds, 4),
        }


_held: ContextVar[tuple[str, list[Step]] | None] = ContextVar("held steps", default=None)


def _new_id() -> str:
    """Ids sort by time, and cannot be guessed."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(6)}"


@dataclass(frozen=True, slots=True)
class Setup:
    """What is needed to open a trail's sources again, and who was asked."""

    sources: Sequence[str] = ()
    """Their locations. A data frame's is empty."""
    names: Sequence[str] = ()
    policy: str | None = None
    read_options: Mapping[str, str] = field(default_factory=dict)
    dbt: Sequence[str] = ()
    earlier: Mapping[str, str] = field(default_factory=dict)
    """The id of each result that was carried in from earlier questions, by its name."""
    hint: str = ""
    model: str | None = None
    coder: str | None = None
    standalone: str = ""
    """A follow-up, with what it leaves to the questions before it."""
    owner: str = ""
    """On a server, whose history it belongs to."""
    access: Access | None = None
    """The rules under which all of it was read, if they are known."""


@dataclass(slots=True)
class Trail:
    """Append-only steps, and what is needed to run them again."""

    question: str
    role: str | None = None
    setup: Setup = field(default_factory=Setup)
    steps: list[Step] = field(default_factory=list)
    outcome: Outcome = INTERRUPTED
    id: str = field(default_factory=_new_id)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    watcher: Callable[[Step], None] | None = field(default=None, repr=False, compare=False)

    @property
    def standalone_question(self) -> str:
        return self.setup.standalone or self.question

    @property
    def results(self) -> list["Trail"]:
        """Give each result that it shows as a trail of its own. A part's id ends in its number."""
        if not self.outcome.parts:
            return [self] if self.outcome.result else []
        numbered = enumerate(self.outcome.parts, 1)
        return [replace(self, id=f"{self.id}-{number}", outcome=part) for number, part in numbered]

    @property
    def has_question(self) -> bool:
        """Whether it answers a question in words, unlike a query that was run by itself."""
        return bool(self.setup.model or self.setup.standalone)

    def add(self, kind: str, summary: str, *, seconds: float = 0.0, **detail: Any) -> None:
        step = Step(kind, summary, detail, seconds)
        if (held := _held.get()) and held[0] == self.id:
            held[1].append(step)
        else:
            self.release([step])

    @contextmanager
    def holding(self, steps: list[Step]) -> Iterator[None]:
        """Gather this thread's steps, so that those of concurrent work can be recorded in order."""
        token = _held.set((self.id, steps))
        try:
            yield
        finally:
            _held.reset(token)

    def release(self, steps: list[Step]) -> None:
        """Move steps into the trail."""
        while steps:
            self.steps.append(step := steps.pop(0))
            if self.watcher:
                self.watcher(step)
