"""Phrases that messages share."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Join as in `a, b and c`."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def byte_size(count: int) -> str:
    """Spell a size to three digits, as in `1.25 GB`."""
    size, units = float(f"{count:.3g}"), ["bytes", "kB", "MB", "GB", "TB", "PB"]
    while size >= 1000 and len(units) > 1:
        size, units = size / 1000, units[1:]
    return f"{size:g} {units[0]}"
