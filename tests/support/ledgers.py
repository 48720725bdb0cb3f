"""Ledgers for tests and benchmarks, and beanquery as the independent judge of them."""

import datetime
import random
from decimal import Decimal

import beanquery
from beancount import loader

SMALL = """\
option "operating_currency" "EUR"

2024-01-01 open Assets:Bank:Checking EUR
2024-01-01 open Assets:Cash
2024-01-01 open Liabilities:CreditCard
2024-01-01 open Income:Salary
2024-01-01 open Expenses:Food:Restaurant
2024-01-01 open Expenses:Food:Groceries
2024-01-01 open Expenses:Travel

2024-02-01 price USD 0.90 EUR
2024-06-01 price USD 0.80 EUR

2024-01-05 * "Acme" "Salary"
  Assets:Bank:Checking  2000.00 EUR
  Income:Salary

2024-01-20 * "Joe's Diner" "Breakfast before any price"
  Expenses:Food:Restaurant  7.00 USD
  Assets:Cash

2024-02-10 * "Joe's Diner" "Dinner" #trip ^receipt-1
  city: "Boston"
  Expenses:Food:Restaurant  10.00 USD
    guests: 2
  Assets:Cash

2024-03-01 * "Sol" "Lunch"
  Expenses:Food:Restaurant  14.50 EUR
  Liabilities:CreditCard

2024-03-02 * "Sol" "Lunch with a client" #reimbursed #work
  Expenses:Food:Restaurant  40.00 EUR
  Liabilities:CreditCard

2024-03-03 * "Mercado" "Groceries"
  Expenses:Food:Groceries  30.25 EUR
  Assets:Bank:Checking

2024-04-01 balance Assets:Bank:Checking 1969.75 EUR
"""

_FIRST_DAY = datetime.date(2023, 1, 1)
_DAYS = 731
_CHECKING, _CARD, _CASH = "Assets:Bank:Checking", "Liabilities:CreditCard", "Assets:Cash"
_SAVINGS, _FUND = "Assets:Bank:Savings", "Assets:Broker:Fund"
_HABITS = (
    # account, payees, narrations, lowest and highest amount, times a month
    ("Food:Restaurant", ("Sol", "Trattoria Nonna", "Pho Lan"), ("Lunch", "Dinner"), 9, 70, 8),
    ("Food:Groceries", ("Mercado", "Biomarkt"), ("Groceries",), 12, 110, 7),
    ("Food:Coffee", ("Café Olé", "Bean There"), ("Coffee",), 2, 7, 9),
    ("Transport:Taxi", ("City Cabs",), ("Taxi",), 8, 40, 2),
    ("Transport:Train", ("Railways",), ("Train ticket",), 15, 90, 2),
    ("Leisure:Books", ("Page One",), ("Book",), 8, 45, 1),
    ("Leisure:Cinema", ("Odeon",), ("Cinema",), 9, 25, 1),
    ("Health:Pharmacy", ("Green Cross",), ("Medicine",), 4, 35, 1),
)
_BILLS = (
    ("Home:Rent", "Hausmann Estates", "Rent", 950, 950),
    ("Home:Electricity", "Stadtwerke", "Electricity", 45, 95),
    ("Home:Internet", "Fibra", "Internet", 35, 35),
)
_TRIPS = (
    # tag, first day, days, currency, hotel, restaurant
    ("trip-london", datetime.date(2023, 5, 8), 6, "GBP", "The Strand Inn", "The Crown"),
    ("trip-boston", datetime.date(2024, 7, 27), 10, "USD", "Harbor Hotel", "Joe's Diner"),
    ("trip-tokyo", datetime.date(2024, 11, 4), 7, "JPY", "Hotel Sakura", "Ramen Ichi"),
)
_OPENING_PRICES = {"USD": 0.92, "GBP": 1.15, "WRLD": 80.0}  # The yen has no price, on purpose.


def write(folder, text=SMALL, name="main.beancount"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def beanquery_over(path):
    """Return a function that runs BQL on the ledger as Beancount itself loads it."""
    entries, errors, options = loader._load([(str(path), True)], None, None, None)
    assert not errors, errors[:3]
    connection = beanquery.connect("beancount:", entries=entries, errors=errors, options=options)
    return lambda query: connection.execute(query).fetchall()


def generate(folder, *, seed=2, busyness=1):
    """Write two years of a household's books, with about 1,900 postings per unit of `busyness`."""
    books = _Books(random.Random(seed))
    for offset in range(_DAYS):
        books.live(_FIRST_DAY + datetime.timedelta(offset), busyness)
    for year, entries in books.years.items():
        write(folder, "\n".join(entries), f"years/{year}.beancount")
    write(folder, "".join(books.price_lines), "prices.beancount")
    opened = "".join(f"2022-12-31 open {account}\n" for account in sorted(books.accounts))
    includes = 'include "prices.beancount"\ninclude "years/*.beancount"\n'
    return write(folder, f'option "operating_currency" "EUR"\n{includes}\n{opened}')


class _Books:
    def __init__(self, rng):
        self.rng = rng
        self.years = {}
        self.price_lines = []
        self.prices = dict(_OPENING_PRICES)
        self.accounts = set()
        self.owed = Decimal(0)

    def live(self, day, busyness):
        if day.weekday() == 6:
            self._quote(day)
        if day.day == 1:
            self._start_month(day)
        if day.day == 25:
            self._get_paid(day)
        for account, payees, narrations, low, high, monthly in _HABITS * busyness:
            if self.rng.random() < monthly / 30:
                for_work = account.endswith(("Restaurant", "Taxi")) and self.rng.random() < 0.2
                self._spend(
                    day,
                    account,
                    self.rng.choice(payees),
                    self.rng.choice(narrations),
                    self._amount(low, high),
                    paid_from=self.rng.choice((_CARD, _CARD, _CHECKING)),
                    tags=" #reimbursed" * for_work,
                )
        for tag, start, days, currency, hotel, restaurant in _TRIPS:
            if 0 <= (day - start).days < days:
                scale = 150 if currency == "JPY" else 1
                abroad = {"currency": currency, "paid_from": _CASH}
                night, meal = self._amount(90, 160) * scale, self._amount(15, 60) * scale
                self._spend(day, "Travel:Hotel", hotel, "Hotel", night, tags=f" #{tag}", **abroad)
                tags = f" #{tag}" + " #reimbursed" * (day.day % 3 == 0)
                self._spend(day, "Food:Restaurant", restaurant, "Dinner", meal, tags=tags, **abroad)

    def _quote(self, day):
        for currency in self.prices:
            self.prices[currency] *= self.rng.uniform(0.99, 1.012)
            self.price_lines.append(f"{day} price {currency} {self.prices[currency]:.4f} EUR\n")

    def _start_month(self, day):
        self.years.setdefault(day.year, []).append(f"{day} balance {_CARD} {-self.owed} EUR\n")
        if self.owed:
            self._add(day, "Bank", "Pay off the card", {_CARD: f"{self.owed} EUR", _CHECKING: ""})
        self.owed = Decimal(0)
        for account, payee, narration, low, high in _BILLS:
            self._spend(day, account, payee, narration, self._amount(low, high), _CHECKING)
        self._add(day, "Bank", "Savings", {_SAVINGS: "200.00 EUR", _CHECKING: ""})
        cost = f"3 WRLD {{{self.prices['WRLD']:.2f} EUR}}"
        self._add(day, "Broker", "Buy fund", {_FUND: cost, _CHECKING: ""})

    def _get_paid(self, day):
        gross = 4200 + 200 * (day.year - _FIRST_DAY.year)
        salary = {"Income:Salary": f"-{gross}.00 EUR", "Expenses:Tax": f"{gross * 0.25:.2f} EUR"}
        self._add(day, "Acme", "Salary", salary | {_CHECKING: ""})
        if day.month % 3 == 0:
            interest = {"Income:Interest": f"-{self._amount(3, 20)} EUR", _SAVINGS: ""}
            self._add(day, "Bank", "Interest", interest)

    def _amount(self, low, high):
        return Decimal(self.rng.randint(low * 100, high * 100)).scaleb(-2)

    def _spend(self, day, account, payee, narration, number, paid_from, tags="", currency="EUR"):
        self.owed += number if paid_from == _CARD else 0
        postings = {f"Expenses:{account}": f"{number} {currency}", paid_from: ""}
        self._add(day, payee, narration, postings, tags)

    def _add(self, day, payee, narration, postings, tags=""):
        self.accounts.update(postings)
        lines = [f"  {account}  {amount}".rstrip() for account, amount in postings.items()]
        entry = "\n".join([f'{day} * "{payee}" "{narration}"{tags}', *lines, ""])
        self.years.setdefault(day.year, []).append(entry)
