"""A loaded ledger as Arrow tables."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from beancount.core import account, data, getters
from beancount.core.amount import Amount

from leadline.core.notes import Note
from leadline.sources.ledger.messages import Tabulated
from leadline.sources.ledger.worker.budgets import budget_table, read_budgets
from leadline.sources.ledger.worker.columns import MAX_PLACES, decimals, metadata_text, unit_prices
from leadline.sources.ledger.worker.conversion import Converter
from leadline.sources.ledger.worker.loading import Ledger

_ACCOUNT_TYPES = ("Assets", "Liabilities", "Equity", "Income", "Expenses")


def tabulate(ledger: Ledger) -> Tabulated:
    transactions = ledger.of_type(data.Transaction)
    rows = [
        (index, posting)
        for index, transaction in enumerate(transactions)
        for posting in transaction.postings
        # A posting that Beancount could not complete has no amount, and an error of its own.
        if isinstance(getattr(posting.units, "number", None), Decimal)
    ]
    owners = [index for index, _ in rows]
    postings = [posting for _, posting in rows]
    converter = Converter(ledger, postings)
    posted = _postings(ledger, transactions, owners, postings, converter)
    places = posted["number"].type.scale
    tables = {
        "postings": posted,
        "accounts": _accounts(ledger),
        "balances": _balances(ledger, [transactions[i].date for i in owners], postings, converter),
        "prices": _prices(ledger, places),
        "rates": converter.rates(),
        "assertions": _assertions(ledger),
    }
    budgets, unreadable = read_budgets(ledger)
    if budgets:
        dated = [(transactions[index].date, posting) for index, posting in rows]
        tables["budgets"] = budget_table(budgets, dated, converter, ledger.version.today)
    notes = [*ledger.notes(), *unreadable]
    if places == MAX_PLACES:
        text = f"Amounts in {ledger.version.main.name} are kept to {MAX_PLACES} places."
        notes.append(Note("rounded", text))
    if transactions and (last := transactions[-1].date) > ledger.version.today:
        text = f"As in Beancount, balances include transactions dated after today, up to {last}."
        notes.append(Note("future_entries", text, "warning", ("balances",)))
    return Tabulated(tables, converter.targets, tuple(notes))


def _postings(
    ledger: Ledger,
    transactions: Sequence[Any],
    owners: Sequence[int],
    postings: Sequence[Any],
    converter: Converter,
) -> pa.Table:
    owner = pa.array(owners, pa.int32())

    def shared(texts: Iterable[str]) -> pa.Array:
        return _texts(texts).take(owner)

    days = [transactions[index].date for index in owners]
    dates = _dates(days)
    accounts = [posting.account for posting in postings]
    numbers = decimals([posting.units.number for posting in postings])
    places = numbers.type.scale
    costs = [posting.cost if isinstance(posting.cost, data.Cost) else None for posting in postings]
    prices = [posting.price for posting in postings]
    pairs = list(zip((transactions[index] for index in owners), postings, strict=True))
    return pa.table(
        {
            "date": dates,
            "account": _texts(accounts),
            "number": numbers,
            "currency": _texts(posting.units.currency for posting in postings),
            "payee": shared(entry.payee or "" for entry in transactions),
            "narration": shared(entry.narration or "" for entry in transactions),
            "tags": shared(_listed(entry.tags) for entry in transactions),
            "year": pc.year(dates).cast(pa.int32()),
            "month": shared(entry.date.isoformat()[:7] for entry in transactions),
            "quarter": shared(f"{e.date.year}-Q{(e.date.month + 2) // 3}" for e in transactions),
            **converter.columns(postings, days),
            "account_type": _account_types(ledger, accounts),
            "balance": decimals(_running(postings), places),
            "flag": _texts(posting.flag or entry.flag for entry, posting in pairs),
            "links": shared(_listed(entry.links) for entry in transactions),
            "metadata": _texts(metadata_text(entry.meta, posting.meta) for entry, posting in pairs),
            "cost_number": unit_prices([cost and cost.number for cost in costs], places),
            "cost_currency": _texts(cost and cost.currency for cost in costs),
            "cost_date": _dates(cost and cost.date for cost in costs),
            "price_number": unit_prices([getattr(p, "number", None) for p in prices], places),
            "price_currency": _texts(getattr(price, "currency", None) for price in prices),
            "transaction_id": pc.add(owner, 1),
            "location": shared(ledger.place(entry.meta) for entry in transactions),
        }
    )


def _running(postings: Sequence[Any]) -> list[Decimal]:
    totals: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)
    running = []
    with localcontext(prec=MAX_PREC):
        for posting in postings:
            key = posting.account, posting.units.currency
            totals[key] += posting.units.number
            running.append(totals[key])
    return running


def _balances(
    ledger: Ledger, days: Sequence[datetime.date], postings: Sequence[Any], converter: Converter
) -> pa.Table:
    last = {(posting.account, posting.units.currency): n for n, posting in enumerate(postings)}
    lines = [last[key] for key in sorted(last)]
    running = _running(postings)
    totals = [
        postings[n]._replace(units=Amount(running[n], postings[n].units.currency), price=None)
        for n in lines
    ]
    accounts = [total.account for total in totals]
    return pa.table(
        {
            "account": _texts(accounts),
            "number": decimals([total.units.number for total in totals]),
            "currency": _texts(total.units.currency for total in totals),
            **converter.columns(totals, [ledger.version.today] * len(totals)),
            "account_type": _account_types(ledger, accounts),
            "date": _dates(days[n] for n in lines),
        }
    )


def _accounts(ledger: Ledger) -> pa.Table:
    opened = {entry.account: entry for entry in reversed(ledger.of_type(data.Open))}
    closed = {entry.account: entry.date for entry in ledger.of_type(data.Close)}
    used = getters.get_accounts(ledger.entries)
    names = sorted({parent for name in used for parent in account.parents(name)})
    opens = [opened.get(name) for name in names]
    return pa.table(
        {
            "account": _texts(names),
            "name": _texts(map(account.leaf, names)),
            "parent": _texts(account.parent(name) or None for name in names),
            "depth": pa.array([len(account.split(name)) for name in names], pa.int32()),
            "account_type": _account_types(ledger, names),
            "open_date": _dates(entry and entry.date for entry in opens),
            "close_date": _dates(map(closed.get, names)),
            "currencies": _texts(_listed(entry and entry.currencies) for entry in opens),
            "metadata": _texts(metadata_text(entry and entry.meta) for entry in opens),
        }
    )


def _prices(ledger: Ledger, amount_places: int) -> pa.Table:
    entries = ledger.of_type(data.Price)
    return pa.table(
        {
            "date": _dates(entry.date for entry in entries),
            "currency": _texts(entry.currency for entry in entries),
            "number": unit_prices([entry.amount.number for entry in entries], amount_places),
            "quote_currency": _texts(entry.amount.currency for entry in entries),
        }
    )


def _assertions(ledger: Ledger) -> pa.Table:
    entries = ledger.of_type(data.Balance)
    return pa.table(
        {
            "date": _dates(entry.date for entry in entries),
            "account": _texts(entry.account for entry in entries),
            "number": decimals([entry.amount.number for entry in entries]),
            "currency": _texts(entry.amount.currency for entry in entries),
            "difference": decimals([getattr(e.diff_amount, "number", None) for e in entries]),
        }
    )


def _account_types(ledger: Ledger, accounts: Iterable[str]) -> pa.Array:
    """Name each account's type in English, whatever the ledger calls its five roots."""
    types = {ledger.options[f"name_{kind.lower()}"]: kind for kind in _ACCOUNT_TYPES}
    return _texts(types.get(name.partition(":")[0]) for name in accounts)


def _listed(names: Iterable[str] | None) -> str:
    return ",".join(sorted(names)) if names else ""


def _texts(values: Iterable[str | None]) -> pa.Array:
    return pa.array(list(values), pa.string())


def _dates(values: Iterable[datetime.date | None]) -> pa.Array:
    return pa.array(list(values), pa.date32())
