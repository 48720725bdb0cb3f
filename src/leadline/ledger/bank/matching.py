"""Finds the lines of a statement that the ledger already holds."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from leadline.ledger.bank.statement import Line
from leadline.ledger.books import Posting


class _Pair(NamedTuple):
    line: int
    posting: int
    lag: int
    """The days by which the bank's date is later than the ledger's."""


def match(
    lines: Sequence[Line], postings: Sequence[Posting], days: int, payee_of: Callable[[Line], str]
) -> dict[int, Posting]:
    """Pair lines, by position, with postings of the same amount. Each is used at most once."""
    pairs, named = [], set()
    for pair in _near(lines, postings, days):
        said, booked = payee_of(lines[pair.line]), postings[pair.posting].payee
        if said and said == booked:
            named.add(pair)
        # On another day, the same amount paid to another known payee is a coincidence.
        if pair in named or not (pair.lag and said and booked):
            pairs.append(pair)
    usual = _usual_lag(pairs)
    pairs.sort(key=lambda p: (p not in named, p.lag < min(usual, 0), abs(p.lag - usual), p))
    matched: dict[int, Posting] = {}
    used = set()
    for pair in pairs:
        if pair.line not in matched and pair.posting not in used:
            matched[pair.line] = postings[pair.posting]
            used.add(pair.posting)
    return matched


def _near(lines: Sequence[Line], postings: Sequence[Posting], days: int) -> Iterator[_Pair]:
    by_day: defaultdict[tuple[Decimal, str, int], list[int]] = defaultdict(list)
    for position, posting in enumerate(postings):
        day = posting.bank_date or posting.date
        by_day[posting.number, posting.currency, day.toordinal()].append(position)
    for position, line in enumerate(lines):
        for lag in range(-days, days + 1):
            for found in by_day.get((line.number, line.currency, line.date.toordinal() - lag), ()):
                # What was imported has the bank's own date, so tomorrow's equal fare is new.
                if not (lag and postings[found].bank_date):
                    yield _Pair(position, found, lag)


def _usual_lag(pairs: Sequence[_Pair]) -> int:
    """Amounts that occur once show how late this bank books, which settles those that recur."""
    lags: defaultdict[int, list[int]] = defaultdict(list)
    for pair in pairs:
        lags[pair.line].append(pair.lag)
    return statistics.median_low([each[0] for each in lags.values() if len(each) == 1] or [0])
