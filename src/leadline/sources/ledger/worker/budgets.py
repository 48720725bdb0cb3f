"""Fava's `custom "budget"` entries, month by month beside what was spent.

As in Fava, a budget holds until the next for its account and currency, is spread evenly over the
days of its period, and adds to the budgets of its account's children.
"""

import calendar
import datetime
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import pyarrow as pa
from beancount.core import account, data
from beancount.core.amount import Amount

from leadline.core.notes import Note
from leadline.sources.ledger.worker.columns import MAX_PLACES, decimals, places_of
from leadline.sources.ledger.worker.conversion import Converter
from leadline.sources.ledger.worker.loading import Ledger

_PERIODS = {
    "day": "daily",
    "week": "weekly",
    "month": "monthly",
    "quarter": "quarterly",
    "year": "yearly",
}
_LEAST_PLACES = 2


@dataclass(frozen=True, slots=True)
class Budget:
    start: datetime.date
    account: str
    period: str
    number: Decimal
    currency: str

    def per_day(self, month: datetime.date) -> Fraction:
        first = (month.month - 1) // 3 * 3 + 1
        days = {
            "daily": 1,
            "weekly": 7,
            "monthly": calendar.monthrange(month.year, month.month)[1],
            "quarterly": sum(calendar.monthrange(month.year, first + n)[1] for n in range(3)),
            "yearly": 365 + calendar.isleap(month.year),
        }
        return Fraction(self.number) / days[self.period]


class _Line(NamedTuple):
    month: datetime.date
    account: str
    currency: str


def read_budgets(ledger: Ledger) -> tuple[list[Budget], list[Note]]:
    """Return the budgets, the oldest first, and a note for each entry that Fava would reject."""
    budgets, notes = [], []
    for entry in (each for each in ledger.of_type(data.Custom) if each.type == "budget"):
        match [each.value for each in entry.values]:
            case [str(name), str(period), Amount(number=number, currency=currency)] if (
                period := _PERIODS.get(period.lower(), period.lower())
            ) in _PERIODS.values():
                budgets.append(Budget(entry.date, name, period, number, currency))
            case _:
                text = (
                    f"{ledger.place(entry.meta)}: This budget is left out. Write it as in "
                    'custom "budget" Expenses:Books "monthly" 20.00 EUR.'
                )
                notes.append(Note("ledger_error", text, "warning", ("budgets",)))
    # Where none could be read, there is no such table to carry the notes.
    return budgets, notes if budgets else [Note(n.kind, n.text, n.weight) for n in notes]


def budget_table(
    budgets: Sequence[Budget],
    postings: Sequence[tuple[datetime.date, Any]],
    converter: Converter,
    today: datetime.date,
) -> pa.Table:
    """List the months to the end of this year, or of the last that has an entry."""
    numbers = [*(budget.number for budget in budgets), *(p.units.number for _, p in postings)]
    places = min(max(places_of(numbers), _LEAST_PLACES), MAX_PLACES)
    last_year = max(today, budgets[-1].start, *(day for day, _ in postings[-1:])).year
    histories: defaultdict[str, dict[str, list[Budget]]] = defaultdict(dict)
    for budget in budgets:
        histories[budget.account].setdefault(budget.currency, []).append(budget)
    planned = {
        _Line(month, budget.account, budget.currency): (share, budget)
        for by_currency in histories.values()
        for history in by_currency.values()
        for month, share, budget in _monthly(history, last_year, places)
    }
    spent = _spent(histories, postings, converter, places)
    lines = sorted({*planned, *spent})
    shares = [planned[line][0] if line in planned else None for line in lines]
    in_force = [planned[line][1] if line in planned else None for line in lines]
    actual = [spent.get(line, Decimal(0)) for line in lines]
    left = [None if s is None else s - a for s, a in zip(shares, actual, strict=True)]
    months = [line.month for line in lines]
    return pa.table(
        {
            "account": [line.account for line in lines],
            "month": [month.isoformat()[:7] for month in months],
            "budget": decimals(shares, places),
            "actual": decimals(actual, places),
            "remaining": decimals(left, places),
            "currency": [line.currency for line in lines],
            "date": months,
            "year": pa.array([month.year for month in months], pa.int32()),
            "quarter": [f"{month.year}-Q{(month.month + 2) // 3}" for month in months],
            "period": [budget and budget.period for budget in in_force],
            "per_period": decimals([budget.number if budget else None for budget in in_force]),
        }
    )


def _monthly(
    history: Sequence[Budget], last_year: int, places: int
) -> Iterator[tuple[datetime.date, Decimal, Budget]]:
    """Round the running total, so that the months of a yearly budget add up to it exactly."""
    starts = [budget.start.toordinal() for budget in history]
    spans = list(zip(history, starts, [*starts[1:], math.inf], strict=True))
    total, given = Fraction(), 0
    first = history[0].start
    for index in range(first.year * 12 + first.month - 1, (last_year + 1) * 12):
        month = datetime.date(index // 12, index % 12 + 1, 1)
        begins = month.toordinal()
        ends = begins + calendar.monthrange(month.year, month.month)[1]
        for budget, start, until in spans:
            if (days := int(min(ends, until)) - max(begins, start)) > 0:
                total += days * budget.per_day(month)
                in_force = budget
        due = math.floor(total * 10**places + Fraction(1, 2))
        yield month, Decimal(due - given).scaleb(-places), in_force
        given = due


def _spent(
    histories: Mapping[str, Mapping[str, Sequence[Budget]]],
    postings: Sequence[tuple[datetime.date, Any]],
    converter: Converter,
    places: int,
) -> dict[_Line, Decimal]:
    """Count each posting once, against the nearest budget at or above its account."""
    spent: defaultdict[_Line, Decimal] = defaultdict(Decimal)
    for day, posting in postings:
        for name in account.parents(posting.account):
            history = histories.get(name, {})
            if not (currencies := [c for c, each in history.items() if each[0].start <= day]):
                continue
            number, currency = posting.units
            for target in () if currency in currencies else currencies:
                if rate := converter.rate_for(posting, target, day):
                    number, currency = round(number * rate.number, places), target
                    break
            spent[_Line(day.replace(day=1), name, currency)] += number
            break
    return spent
