"""Tests whether a segment moved unlike the rest. docs/why.md gives the method.

Totals are arrays whose last axis is `Total`, and whose last but one is the two periods.
"""

import math
from enum import Enum, IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LEAST_ROWS = 5
_PRIOR_ROWS = 10
"""A small segment's variance is drawn towards everyone's, as if by this many rows."""
_LEAST_DAYS = 8
_KEPT, _KEPT_VARIANCE = 0.9, 0.62
"""A share of the smallest squares, and the share of a normal variance that their mean is."""
_MEDIAN_DEVIATE = 0.6745
_TOO_WIDE = 1.5
_TINY = 1e-12


class Total(IntEnum):
    """What is added up over rows. A score is a row's value squeezed to between -1 and 1."""

    ROWS = 0
    NUMERATOR = 1
    DENOMINATOR = 2
    RATE_SCORE = 3
    RATE_SQUARE = 4
    WEIGHT_SCORE = 5
    WEIGHT_SQUARE = 6


class Signal(Enum):
    """What may have moved: the number of rows, their values, or their weight in a ratio."""

    ROWS = Total.ROWS
    RATE = Total.RATE_SCORE
    WEIGHT = Total.WEIGHT_SCORE


def deviates(signal: Signal, part: Floats, whole: Floats) -> Floats:
    """Say by how many standard errors each part moved against the rest of the whole."""
    rest = whole - part
    if signal is Signal.ROWS:
        return _share_deviates(part[..., Total.ROWS], rest[..., Total.ROWS])
    gap, variance = _gaps(signal, part, rest, whole)
    found = (gap[..., 1] - gap[..., 0]) / np.sqrt(variance.sum(axis=-1))
    has_rows = np.minimum(part, rest)[..., Total.ROWS].min(axis=-1) >= _LEAST_ROWS
    return np.where(has_rows, found, 0)


def effect(signal: Signal, part: Floats, rest: Floats) -> float:
    """Say how far a part moved against the rest, however few its rows."""
    if signal is Signal.ROWS:
        gap = np.log((part[:, Total.ROWS] + 0.5) / (rest[:, Total.ROWS] + 0.5))
    else:
        gap, _ = _gaps(signal, part, rest, part + rest)
    return float(gap[1] - gap[0])


def level_deviate(part: Floats, whole: Floats) -> float:
    """Say by how many standard errors a part's values lie apart from the rest's."""
    both = (each.sum(axis=0, keepdims=True) for each in (part, whole - part, whole))
    gap, variance = _gaps(Signal.RATE, *both)
    return float(abs(gap[0]) / np.sqrt(variance[0]))


def surprise(deviate: float, tests: float) -> float:
    """Give minus the logarithm of the chance that one of so many tests strays this far."""
    chance = math.erfc(abs(deviate) / math.sqrt(2))
    rarity = -math.log(chance) if chance else deviate**2 / 2 + math.log(1.25 * abs(deviate))
    return rarity - math.log(tests)


def daily_gaps(signal: Signal, part: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """For each day, give how a part stands to the rest, and the variance that chance gives it.

    The first is NaN on a day without the rows to tell.
    """
    rows, own = whole[:, Total.ROWS], part[:, Total.ROWS]
    if signal is Signal.ROWS:
        # The arcsine gives a share the same variance at any level.
        gap = np.arcsin(np.sqrt((own + 0.375) / (rows + 0.75)))
        return np.where(rows > 0, gap, np.nan), 1 / (4 * rows + 2)
    gap, variance = _gaps(signal, part, whole - part, whole)
    return np.where((own > 0) & (own < rows), gap, np.nan), variance


def dispersion(gap: Floats, variance: Floats) -> float:
    """Say how many times more than by chance neighbouring days differ.

    The largest steps are left out, since they may be the very change that is being tested.
    """
    known = ~np.isnan(gap)
    gap, variance = gap[known], variance[known]
    if len(gap) < _LEAST_DAYS:
        return 1
    squares = np.sort(np.diff(gap) ** 2 / (variance[1:] + variance[:-1]))
    return float(squares[: int(_KEPT * len(squares))].mean() / _KEPT_VARIANCE)


def spread(found: Floats, least: int) -> float:
    """Give the variance of deviates that should be chance, if it is plainly more than that."""
    found = np.abs(found[found != 0])
    middle = float(np.median(found)) if len(found) >= least else 0
    is_wide = middle > _TOO_WIDE * (_MEDIAN_DEVIATE if len(found) > 2 * _LEAST_DAYS else 1)
    return (middle / _MEDIAN_DEVIATE) ** 2 if is_wide else 1


def _share_deviates(part: Floats, rest: Floats) -> Floats:
    """The signed root of the G-test, which unlike chi-squared holds for small segments."""
    seen = np.stack(np.broadcast_arrays(part, rest), axis=-2)
    rows = np.maximum(seen.sum(axis=(-1, -2), keepdims=True), 1)
    expected = seen.sum(axis=-1, keepdims=True) * seen.sum(axis=-2, keepdims=True) / rows
    ratio = np.maximum(seen, _TINY) / np.maximum(expected, _TINY)
    statistic = np.maximum(2 * (seen * np.log(ratio)).sum(axis=(-1, -2)), 0)
    found = np.sign(seen - expected)[..., 0, 1] * np.sqrt(statistic)
    return np.where(seen.sum(axis=-1).min(axis=-1) >= 2 * _LEAST_ROWS, found, 0)


def _gaps(signal: Signal, part: Floats, rest: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """Give the difference of two mean scores in each period, and its variance."""
    score, square = signal.value, signal.value + 1

    def scatter(totals: Floats) -> tuple[Floats, Floats]:
        both = totals.sum(axis=-2, keepdims=True)
        rows = np.maximum(both[..., Total.ROWS], 1)
        return np.maximum(both[..., square] - both[..., score] ** 2 / rows, 0), rows

    usual = np.divide(*scatter(whole)) + _TINY
    means, variances = [], []
    for totals in (part, rest):
        rows, (squares, count) = np.maximum(totals[..., Total.ROWS], 1), scatter(totals)
        means.append(totals[..., score] / rows)
        variances.append((squares + _PRIOR_ROWS * usual) / (count + _PRIOR_ROWS) / rows)
    return means[0] - means[1], variances[0] + variances[1]
