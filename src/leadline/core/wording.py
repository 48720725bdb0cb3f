"""Phrases that messages share."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Join as in `a, b and c`."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last
