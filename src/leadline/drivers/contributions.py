"""Splits a change among segments, and each one's share into volume, mix and rate."""

from dataclasses import dataclass

from leadline.drivers.statistics import Floats, Total


@dataclass(frozen=True, slots=True)
class Contribution:
    before: float | None
    after: float | None
    volume: float
    mix: float
    rate: float

    @property
    def change(self) -> float:
        return self.volume + self.mix + self.rate


def of_sum(part: Floats, everything: Floats) -> Contribution:
    """Volume is what the change in all rows would have brought, and mix the change in its share."""
    (rows, rows_now), (before, after) = part[:, Total.ROWS], part[:, Total.NUMERATOR]
    growth = everything[1, Total.ROWS] / everything[0, Total.ROWS]
    each = before / rows if rows else after / max(rows_now, 1)
    volume, mix = before * (growth - 1), (rows_now - rows * growth) * each
    return Contribution(before, after, volume, mix, after - rows_now * each)


def of_ratio(part: Floats, whole: Floats) -> Contribution:
    """A part adds whatever the whole moved beyond the rest: by its weight, or by its own ratio."""
    own, rest = ratios(part), ratios(whole - part)
    if rest[0] is None or rest[1] is None:  # It is the whole.
        return Contribution(own[0], own[1], 0, 0, (own[1] or 0) - (own[0] or 0))
    weight = part[:, Total.DENOMINATOR] / whole[:, Total.DENOMINATOR]
    lift = part[:, Total.NUMERATOR] / whole[:, Total.DENOMINATOR] - weight * [rest[0], rest[1]]
    gaps = [each / share for each, share in zip(lift, weight, strict=True) if share]
    mix = (weight[1] - weight[0]) * sum(gaps) / max(len(gaps), 1)
    return Contribution(own[0], own[1], 0, mix, lift[1] - lift[0] - mix)


def ratios(totals: Floats) -> list[float | None]:
    pairs = totals[:, [Total.NUMERATOR, Total.DENOMINATOR]].tolist()
    return [above / below if abs(below) > 1e-9 else None for above, below in pairs]


def excess(part: Floats, whole: Floats, *, is_ratio: bool) -> float:
    """Say how much of the change would be gone had a part moved as the rest did."""
    if is_ratio:
        return of_ratio(part, whole).change if None not in ratios(whole - part) else 0
    rest = whole - part
    is_steady = rest[:, Total.NUMERATOR].prod() > 0 and whole[:, Total.NUMERATOR].prod() > 0
    before, after = rest[:, Total.NUMERATOR if is_steady else Total.ROWS]
    growth = after / before if before else 1
    return float(part[1, Total.NUMERATOR] - part[0, Total.NUMERATOR] * growth)
