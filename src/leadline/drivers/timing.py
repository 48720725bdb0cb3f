"""Finds the days on which a series stood apart."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from leadline.drivers.periods import Span
from leadline.drivers.statistics import Floats

_SHORTEST_LEVEL = 2
_LEAST_DAYS, _MOST_DAYS = 8, 1_500
_BETTER_FIT = 10
"""By how many variances a stretch must fit better than the whole period does."""


def noise_of(values: Floats) -> float:
    """Neighbours differ by the noise alone but for a few, whatever the levels are."""
    steps = np.abs(np.diff(values))
    return max(float(np.median(steps)) * 1.05, float(steps.mean()) / 2) if len(steps) else 0


def best_span(values: Floats, start: int, end: int) -> tuple[float, tuple[int, int]]:
    """Find the stretch that differs most from the rest, which finds a dip as well as a step."""
    sums = np.concatenate([[0], np.cumsum(values[start:end] - values[start:end].mean())])
    first, last = np.triu_indices(len(sums), _SHORTEST_LEVEL)
    inside = last - first
    weight = inside * (1 - inside / (end - start))
    shifts = np.abs(sums[last] - sums[first]) / np.sqrt(np.where(weight > 0, weight, np.inf))
    if not len(shifts):
        return 0, (start, end)
    best = shifts.argmax()
    return float(shifts[best]), (start + int(first[best]), start + int(last[best]))


def step_between(values: Floats, inside: Sequence[bool]) -> float:
    """Give the difference between two groups of values, in the units of `best_span`."""
    marks = np.array(inside)
    weight = marks.sum() * (1 - marks.mean())
    return float(abs((values - values.mean())[marks].sum()) / np.sqrt(weight)) if weight else 0


def stretch(days: Sequence[date], values: Floats, period: Span) -> tuple[date | None, date | None]:
    """Give the first and the last day of a departure, where they are not simply the period's."""
    known = ~np.isnan(values)
    days, values = [day for day, ok in zip(days, known, strict=True) if ok], values[known]
    if not _LEAST_DAYS <= len(days) <= _MOST_DAYS:
        return None, None
    shift, (first, end) = best_span(values, 0, len(values))
    if first == 0:
        first, end = end, len(days)
    noise = max(noise_of(values), float(np.diff(values).std()) / 2, 1e-9)
    whole = step_between(values, [day in period for day in days])
    if first == len(days) or shift**2 - whole**2 < _BETTER_FIT * noise**2:
        return None, None
    return days[first], days[end - 1] if end < len(days) else None
