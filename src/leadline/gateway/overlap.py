"""Proposes joins from the values that two sampled columns share, whatever their names."""

import math
from collections.abc import Collection, Hashable

from leadline.gateway.samples import ColumnSample

CONTAINED = 0.9
"""The share of a column that must be among the keys that it refers to."""
_TRIED_VALUES = 1_000
_FEWEST_SHARED = 3
_BY_CHANCE = 1e-6
_FAR_FROM_ZERO = 1_000
_FEWEST_SERIALS = 20
_TOP_SERIALS = 0.95


class KeySample:
    """The sampled values of a column that has no value twice."""

    def __init__(self, sample: ColumnSample) -> None:
        self.values = frozenset[Hashable]((*sample.texts, *sample.codes))
        self._is_whole = sample.is_whole

    def is_referred_to(self, by: ColumnSample, *, may_be_measure: bool) -> bool:
        """Whether it holds the values of another column, and more of them than chance explains."""
        tried = (*by.texts[:_TRIED_VALUES], *by.codes[:_TRIED_VALUES])
        shared = self.values.intersection(tried)
        # Of a larger table most keys were not sampled, so only a query can tell.
        if len(shared) < max(_FEWEST_SHARED, CONTAINED * len(tried) * self._is_whole):
            return False
        if len(numbers := _numbers(shared)) < len(shared):
            return any(len(str(value)) > 1 for value in shared)
        keys = _numbers(self.values)
        if min(keys) > max(_FAR_FROM_ZERO, max(keys) - min(keys)):
            return True
        # In part, serial numbers look sparse, and do not show where they end.
        return self._is_whole and (
            _are_sparse(numbers, keys) or (not may_be_measure and _spans(by, keys))
        )


def _spans(sample: ColumnSample, keys: Collection[int]) -> bool:
    """Any small number is among 1, 2, 3 and so on. A reference also ends where they end."""
    numbers = _numbers((*sample.texts, *sample.codes))
    return (
        not sample.is_unique
        and len(numbers) >= max(_FEWEST_SERIALS, len(keys) / 2)
        and max(numbers) >= _TOP_SERIALS * max(keys)
        and set(numbers) <= set(keys)
    )


def _numbers(values: Collection[Hashable]) -> list[int]:
    return [
        int(value)
        for value in values
        if isinstance(value, int) or (isinstance(value, str) and value.isdecimal())
    ]


def _are_sparse(shared: Collection[int], keys: Collection[int]) -> bool:
    """Whether the keys lie so far apart that numbers would hardly hit them by luck."""
    low, high = min(shared), max(shared)
    density = sum(low <= key <= high for key in keys) / (high - low + 1)
    return density < 0.5 and len(shared) * math.log(density) < math.log(_BY_CHANCE)
