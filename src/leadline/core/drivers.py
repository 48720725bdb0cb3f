"""A segment in which a figure moved by more than ordinary variation."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Driver:
    segment: Mapping[str, object] = field(hash=False)
    """Plain JSON values by column. A joined table's is named `table.column`."""
    change: float
    """Its contribution, which is the sum of the next three."""
    volume: float
    mix: float
    rate: float
    began: str | None = None
    """The first day on which it stood apart, unless that was so throughout the period."""
    ended: str | None = None
    """The last such day, unless it still did at the period's end."""
