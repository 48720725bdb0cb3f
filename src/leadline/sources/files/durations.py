"""Reads one length of time: 36:15, 1:03.49, 2:05:31, 1h 30m."""

import re
from decimal import Decimal
from typing import NamedTuple


class StoredDuration(str):
    """A cell that a workbook formats as elapsed time, so that it cannot be a time of day."""

    __slots__ = ()


class Duration(NamedTuple):
    """Seconds, as two parts would be hours and minutes or else minutes and seconds."""

    from_hours: Decimal
    from_minutes: Decimal
    first_part: str
    """`hours` or `minutes` where the spelling shows it, and otherwise empty."""
    may_be_clock: bool = False
    one_part: bool = False
    """Like 20s or 5M, which by themselves may be an age or an amount."""


_COLONS = re.compile(
    r"(?P<sign>[-+−])? ?(?:(?P<days>\d{1,5}) days?,? )?(?P<first>\d{1,6}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d{1,9})?(?: ?(?:\[[^\]]*\]|[*†‡]))*"
)
_WORDS = re.compile(
    r"(?:PT)?(?:(\d{1,6}) ?(?:h|hrs?|hours?|std|小时|時間|ч)\.? ?)?"
    r"(?:(\d{1,6}) ?(?:m|mins?|minutes?|分钟?|мин|['′])\.? ?)?"
    r"(?:(\d{1,6}(?:\.\d{1,9})?) ?(?:s|secs?|seconds?|sek|秒|сек)\.?)?",
    re.IGNORECASE,
)
_PAIR = re.compile(r"\d+:\d+")


def parse_duration(text: str) -> Duration | None:
    if found := _COLONS.fullmatch(text):
        return _with_colons(found, stored=isinstance(text, StoredDuration))
    if found := _WORDS.fullmatch(text):
        hours, minutes, seconds = (Decimal(part or 0) for part in found.groups())
        total = hours * 3600 + minutes * 60 + seconds
        if parts := sum(part is not None for part in found.groups()):
            return Duration(total, total, "hours" if found[1] else "minutes", one_part=parts == 1)
    return None


def is_score(text: str) -> bool:
    """Whether two numbers with a colon between them cannot be a time, as 3:1 and 71:64 cannot."""
    return _PAIR.fullmatch(text) is not None and not _COLONS.fullmatch(text)


def _with_colons(found: re.Match[str], *, stored: bool) -> Duration:
    sign = -1 if found["sign"] in ("-", "−") else 1
    fraction = Decimal((found["fraction"] or "0").replace(",", "."))
    first = int(found["first"]) + 24 * int(found["days"] or 0)
    pair = first * 60 + int(found["second"])
    clock = pair <= 24 * 60 and not (stored or found["sign"] or found["days"])
    if found["third"]:
        seconds = sign * (pair * 60 + int(found["third"]) + fraction)
        return Duration(seconds, seconds, "hours", clock)
    if found["fraction"]:
        return Duration(sign * (pair + fraction), sign * (pair + fraction), "minutes")
    return Duration(Decimal(sign * pair * 60), Decimal(sign * pair), "", clock)
