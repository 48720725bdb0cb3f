"""The contract between Leadline and a language model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from leadline.core.deadline import Deadline
from leadline.core.progress import SILENT, Progress


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that came from a cache, and was not read again."""

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    truncated: bool = False
    """Whether it broke off, at the token limit or for any other reason. None of it may be run."""
    logprobs: tuple[float, ...] = field(default=(), compare=False)
    """The natural logarithm of each token's probability, where the model gives it.

    It is the model's own, before temperature, top-k and grammar. An end token is included.
    """
    tokens: tuple[str, ...] = field(default=(), compare=False)
    """The text of each of those tokens."""


@dataclass(frozen=True, slots=True)
class Form:
    """What a reply must look like. A model keeps to as much of it as it can enforce."""

    stop: tuple[str, ...] = ()
    """Texts that end a reply, and are left out of it."""
    grammar: str = ""
    """In llama.cpp's GBNF."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema, for a model that takes no grammar or is given none."""


FREE = Form()


@dataclass(frozen=True, slots=True)
class Steering:
    """What a call comes with, beside its prompt."""

    form: Form = FREE
    deadline: Deadline = field(default_factory=lambda: Deadline(math.inf))
    progress: Progress = SILENT


@dataclass(frozen=True, slots=True)
class Completion:
    replies: tuple[Reply, ...]
    usage: Usage


@dataclass(frozen=True, slots=True)
class Pace:
    """How many tokens a model was measured to read, and to write, in a second."""

    reads: float
    writes: float

    def seconds(self, read: int, written: int) -> float:
        return read / self.reads + written / self.writes

    @property
    def is_slow(self) -> bool:
        """Whether the full prompt for SQL, with its reply, would keep a person waiting."""
        return self.seconds(2_000, 150) > 20


@dataclass(frozen=True, slots=True)
class Profile:
    """What a model can be asked to do."""

    context_tokens: int = 32_000
    plans: bool = True
    narrates: bool = True
    compact: bool = False
    """It takes the compact prompt and replies with bare SQLite, which Leadline transpiles."""
    samples: int = 1
    """How many candidates to vote on when the person names no number."""
    schema_characters: int = 24_000
    """The most that a prompt says of tables and columns, before their values and facts."""
    deadline_s: float = 600
    """How long a question may take when the person names no time."""
    pace: Pace | None = None
    weights: str = ""
    """Identifies a model that the person runs. It plans only after passing a trial."""

    @property
    def is_slow(self) -> bool:
        return self.pace is not None and self.pace.is_slow


class Model(Protocol):
    """A language model. Every method may be called from several threads at once."""

    name: str
    profile: Profile

    def sample(
        self, messages: Sequence[Message], *, n: int, temperature: float, max_tokens: int
    ) -> Completion:
        """Return exactly `n` replies. Raises ModelFailed."""

    def count_tokens(self, text: str) -> int:
        """Count tokens, erring high where the tokenizer is not at hand."""
        return len(text.encode()) // 3 + 1

    def close(self) -> None:
        return None


@runtime_checkable
class Steerable(Model, Protocol):
    """A model that can be held to a form, stopped in mid-call, and watched as it reads."""

    def steered(
        self,
        messages: Sequence[Message],
        steering: Steering,
        *,
        n: int,
        temperature: float,
        max_tokens: int,
    ) -> Completion:
        """As `sample`. Once the deadline is over, raises what its `check` does."""

    def sample(
        self, messages: Sequence[Message], *, n: int, temperature: float, max_tokens: int
    ) -> Completion:
        return self.steered(
            messages, Steering(), n=n, temperature=temperature, max_tokens=max_tokens
        )
