"""Restating amounts in another currency, by Beancount's own price map."""

import datetime
import functools
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
from beancount.core import data, prices

from leadline.sources.ledger.schema import Converted
from leadline.sources.ledger.worker.columns import MAX_PLACES, PRODUCT_PLACES, decimals, places_of
from leadline.sources.ledger.worker.loading import Ledger

_MAX_TARGETS = 3
_CONVERTED_PLACES = 6
_RATE_PLACES = PRODUCT_PLACES - MAX_PLACES
_DAY = datetime.timedelta(days=1)


class Rate(NamedTuple):
    date: datetime.date | None
    number: Decimal


class Converter:
    def __init__(self, ledger: Ledger, postings: Sequence[Any]) -> None:
        self._prices = prices.build_price_map(ledger.entries)
        self._rate = functools.cache(self._find_rate)
        self._today = ledger.version.today
        self.targets = _targets(ledger, postings)

    def columns(
        self, postings: Sequence[Any], dates: Sequence[datetime.date]
    ) -> dict[str, pa.Array]:
        """Convert each posting to each target at its date."""
        places = places_of([posting.units.number for posting in postings]) if self.targets else 0
        columns: dict[str, pa.Array] = {}
        for names in map(Converted.to, self.targets):
            rates = [
                self.rate_for(posting, names.target, date)
                for posting, date in zip(postings, dates, strict=True)
            ]
            pairs = list(zip((posting.units for posting in postings), rates, strict=True))
            numbers = [held.number * rate.number if rate else held.number for held, rate in pairs]
            columns |= {
                names.number: _trimmed(numbers, places),
                names.currency: pa.array(
                    [names.target if rate else held.currency for held, rate in pairs], pa.string()
                ),
                names.rate_date: pa.array([rate and rate.date for rate in rates], pa.date32()),
            }
        return columns

    def rates(self) -> pa.Table:
        rows = [
            (currency, target, rate, start, until - _DAY if until else datetime.date.max)
            for (currency, target), history in sorted(self._prices.items())
            for (start, rate), (until, _) in zip(history, [*history[1:], (None, 0)], strict=False)
        ]
        return pa.table(
            {
                "currency": pa.array([row[0] for row in rows], pa.string()),
                "target": pa.array([row[1] for row in rows], pa.string()),
                "rate": decimals([row[2] for row in rows], _RATE_PLACES),
                "valid_from": pa.array([row[3] for row in rows], pa.date32()),
                "valid_to": pa.array([row[4] for row in rows], pa.date32()),
                "is_latest": pa.array(
                    [row[3] <= self._today <= row[4] for row in rows], pa.bool_()
                ),
            }
        )

    def rate_for(self, posting: Any, target: str, date: datetime.date) -> Rate | None:
        via = getattr(posting.cost or posting.price, "currency", None)
        rate = self._rate(posting.units.currency, via, target, date)
        if rate is None and posting.price is not None and posting.price.currency == target:
            return Rate(date, posting.price.number)
        return rate

    def _find_rate(
        self, currency: str, via: str | None, target: str, date: datetime.date
    ) -> Rate | None:
        direct = Rate(*prices.get_price(self._prices, (currency, target), date))
        if direct.number is not None:
            return direct
        if via in (None, currency, target):
            return None
        first, second = self._rate(currency, None, via, date), self._rate(via, None, target, date)
        if not (first and first.date and second and second.date):
            return None
        return Rate(min(first.date, second.date), first.number * second.number)


def _targets(ledger: Ledger, postings: Sequence[Any]) -> tuple[str, ...]:
    """Choose the operating currencies, then the commonest priced ones that are not investments."""
    used = Counter(posting.units.currency for posting in postings)
    held_at_cost = {posting.units.currency for posting in postings if posting.cost}
    listed = ledger.of_type(data.Price)
    quotes = {price.amount.currency for price in listed}
    quotes |= {posting.price.currency for posting in postings if posting.price is not None}
    money = quotes | {price.currency for price in listed if len(price.currency) == 3} - held_at_cost
    operating = ledger.options["operating_currency"] if quotes else []
    others = sorted(money, key=lambda currency: (-used[currency], currency not in quotes, currency))
    by_column = {Converted.to(currency).number: currency for currency in (*operating, *others)}
    useful = [currency for currency in by_column.values() if used.keys() - {currency}]
    return tuple(useful[: max(_MAX_TARGETS, len(operating))])


def _trimmed(numbers: Sequence[Decimal], places: int) -> pa.Array:
    """Drop the zeros that multiplying adds, and cut the endless digits of an inverted price."""
    needed = places_of([number.normalize() for number in set(numbers)])
    return decimals(numbers, min(max(places, min(needed, _CONVERTED_PLACES), 2), _RATE_PLACES))
