"""The one vote, for executed results and for a planner's actions alike."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Agreement:
    """`votes` of `total` candidates gave the chosen result. Failed ones count in the total."""

    votes: int
    total: int

    @property
    def is_majority(self) -> bool:
        return self.votes * 2 > self.total

    @property
    def is_unanimous(self) -> bool:
        return self.votes == self.total > 1


def commonest(candidates: Sequence[T], key: Callable[[T], Hashable]) -> list[T]:
    """Return the largest group of equal candidates; on a tie, the one that began earliest."""
    groups: dict[Hashable, list[T]] = {}
    for candidate in candidates:
        groups.setdefault(key(candidate), []).append(candidate)
    return max(groups.values(), key=len)
