"""The one vote, for executed results and for a planner's actions alike."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from leadline.core.matching import words

SAMPLING_TEMPERATURE = 0.7

T = TypeVar("T")
_MARK = re.compile(r"((?<=\d)[.,:](?=\d)|\.(?=\d)|!=|[^\w\s?!.,;:'\"’“”。？！，])")


def commonest(candidates: Sequence[T], key: Callable[[T], Hashable]) -> list[T]:
    """Return the largest group of equal candidates; on a tie, the one that began earliest."""
    groups: dict[Hashable, list[T]] = {}
    for candidate in candidates:
        groups.setdefault(key(candidate), []).append(candidate)
    return max(groups.values(), key=len)


def tokens(text: str) -> list[str]:
    """Reduce a text to what it says: its words, and marks such as `<`, `-` and `%`."""
    parts = _MARK.split(text)
    return [each for at, part in enumerate(parts) for each in ([part] if at % 2 else words(part))]
