"""The contract between Leadline and a language model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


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


@dataclass(frozen=True, slots=True)
class Completion:
    replies: tuple[Reply, ...]
    usage: Usage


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
