"""The record of one question: planner memory, audit record and training data in one."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any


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


def _new_id() -> str:
    """Ids sort by time, and cannot be guessed."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(6)}"


@dataclass(slots=True)
class Trail:
    """Append-only steps, and what is needed to run them again."""

    question: str
    role: str | None = None
    setup: dict[str, Any] = field(default_factory=dict)
    """The sources, the policy file, and the results carried in from earlier questions."""
    steps: list[Step] = field(default_factory=list)
    outcome: dict[str, Any] = field(default_factory=dict)
    """The answer, without its rows."""
    id: str = field(default_factory=_new_id)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    watcher: Callable[[Step], None] | None = field(default=None, repr=False, compare=False)

    @property
    def standalone_question(self) -> str:
        """The question, with what a follow-up leaves to the questions before it."""
        return str(self.setup.get("standalone", self.question))

    def add(self, kind: str, summary: str, *, seconds: float = 0.0, **detail: Any) -> None:
        step = Step(kind, summary, detail, seconds)
        self.steps.append(step)
        if self.watcher:
            self.watcher(step)
