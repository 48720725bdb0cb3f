"""Tables whose names differ only by a date, and which of them a question means."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from leadline.catalog.entries import number
from leadline.catalog.names import dates
from leadline.catalog.snapshot import Snapshot, Visible
from leadline.core.months import MONTH, month_number

_MOST_DATED = 2
_MONTH = rf"(?P<month>{MONTH})\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_SPELLINGS = (
    rf"\b{_DAY} (?:of )?{_MONTH},? {_YEAR}",
    rf"\b{_MONTH}(?: {_DAY}| of)?,? {_YEAR}",
    rf"(?<!\d){_YEAR}[-/年](?P<month>1[0-2]|0?[1-9])(?:[-/月]{_DAY})?(?!\d)",
    rf"\b(?P<quarter>q[1-4]) (?:of )?{_YEAR}",
    rf"\b{_YEAR} (?P<quarter>q[1-4])\b",
)
"""How a question may write a date, besides the ways in which a table's name does."""


class _Period(NamedTuple):
    """From one day to another, each written as YYYYMMDD."""

    first: str
    last: str

    @classmethod
    def of(cls, date: str) -> "_Period":
        year, _, quarter = date.partition("q")
        if quarter:
            return cls(f"{year}{3 * int(quarter) - 2:02}01", f"{year}{3 * int(quarter):02}31")
        return cls(date + "00000101"[len(date) :], date + "00001231"[len(date) :])

    def holds(self, other: "_Period") -> bool:
        return self.first <= other.first and other.last <= self.last


def visible_shards(snapshot: Snapshot, table_id: str, visible: Visible | None) -> list[str]:
    """Return the ids of a table's date shards, oldest first."""
    shards = sorted(snapshot.shards(table_id), key=_dates_of)
    if visible is None or len(shards) == 1:
        return shards
    return [shard for shard in shards if visible(snapshot.linked(number(shard)))]


def meant(question: str, shards: Sequence[str]) -> Sequence[str]:
    """Choose the shards that hold a date of the question, or the newest within one, or of all."""
    if len(shards) == 1 or not (asked := list(map(_Period.of, _dates_in(question)))):
        return shards[-1:]
    periods = [(shard, _Period.of(date)) for shard in reversed(shards) for date in _dates_of(shard)]
    holding = {shard: None for shard, own in periods if any(map(own.holds, asked))}
    within = (shard for shard, own in periods if any(each.holds(own) for each in asked))
    return list(holding)[:_MOST_DATED] or [next(within, shards[-1])]


def _dates_of(shard: str) -> list[str]:
    return dates(shard.rpartition(".")[2])


def _dates_in(question: str) -> list[str]:
    if not dates(question):
        return []
    text = question.lower()
    for spelling in _SPELLINGS:
        text = re.sub(spelling, _as_in_a_name, text)
    return dates(text)


def _as_in_a_name(date: re.Match[str]) -> str:
    parts = date.groupdict("")
    if "quarter" in parts:
        return parts["year"] + parts["quarter"]
    month = int(parts["month"]) if parts["month"].isdecimal() else month_number(parts["month"])
    return f"{parts['year']}{month:02}{parts['day'] and parts['day'].zfill(2)}"
