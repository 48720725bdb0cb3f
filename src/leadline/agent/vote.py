"""The one vote, for executed results and for a planner's actions alike."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

SAMPLING_TEMPERATURE = 0.7

T = TypeVar("T")


def commonest(candidates: Sequence[T], key: Callable[[T], Hashable]) -> list[T]:
    """Return the largest group of equal candidates; on a tie, the one that began earliest."""
    groups: dict[Hashable, list[T]] = {}
    for candidate in candidates:
        groups.setdefault(key(candidate), []).append(candidate)
    return max(groups.values(), key=len)
