"""The `demo` source: a small shop whose history is generated from a fixed seed."""

import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from importlib import resources
from itertools import accumulate, product
from pathlib import Path

from leadline.core.errors import StorageFailed
from leadline.core.folders import drafted, private_folder

_VERSION = 1
_SEED = 1_851
_CUSTOMERS = 240
_ORDERS = 2_000
_OPENED = date(2023, 1, 1)
_LAST_DAY = date(2025, 6, 30)
_FIRST_NAMES = (
    "Ada Amir Ana Ben Chloé Daniel Elif Emma Felix Grace Hana Ines Ivan Jonas Kenji Lena Liam "
    "Lucas Maya Mei Noah Olivia Omar Priya Rosa Sam Sofia Tomás Yara Zoe"
)
_LAST_NAMES = (
    "Adams Bauer Brown Chen Costa Dubois Evans Fischer García Haddad Ito Jensen Kim Kowalski "
    "Martin Müller Nguyen Novak O'Brien Okafor Patel Rossi Silva Smith Tanaka Walker"
)
_PLACES = {
    ("New York", "USA"): 9,
    ("Chicago", "USA"): 5,
    ("Seattle", "USA"): 5,
    ("Toronto", "Canada"): 5,
    ("Vancouver", "Canada"): 3,
    ("London", "UK"): 8,
    ("Manchester", "UK"): 3,
    ("Berlin", "Germany"): 6,
    ("Munich", "Germany"): 3,
    ("Paris", "France"): 5,
    ("Lyon", "France"): 2,
    ("São Paulo", "Brazil"): 3,
    ("Tokyo", "Japan"): 4,
    ("Sydney", "Australia"): 3,
}
_SEASON = (7, 7, 9, 10, 12, 13, 13, 11, 9, 9, 14, 16)

_Row = tuple[object, ...]


def demo_database(home: Path) -> Path:
    """Return the shop's file, generating it on first use."""
    path = home / "demo" / f"shop-v{_VERSION}.sqlite"
    if path.exists():
        return path
    try:
        private_folder(path.parent)
        with drafted(path) as draft, closing(sqlite3.connect(draft)) as connection:
            _fill(connection)
    except (OSError, sqlite3.Error) as error:
        raise StorageFailed(
            f"Cannot create the demo database in {path.parent}: {error}.",
            remedy="Free some disk space, or set LEADLINE_HOME to a folder that you can write to.",
        ) from error
    return path


def _fill(connection: sqlite3.Connection) -> None:
    chance = random.Random(_SEED)
    connection.execute("PRAGMA journal_mode = OFF")
    connection.execute("PRAGMA synchronous = OFF")
    connection.executescript((resources.files(__package__) / "demo.sql").read_text("utf-8"))
    days = [_OPENED + timedelta(n) for n in range((_LAST_DAY - _OPENED).days + 1)]
    signups = sorted([_OPENED, *chance.choices(days, range(len(days), 0, -1), k=_CUSTOMERS - 1)])
    prices = dict(connection.execute("SELECT id, price FROM products"))
    with connection:
        connection.executemany(
            "INSERT INTO customers VALUES (?, ?, ?, ?, ?, ?, ?)", _customers(chance, signups)
        )
        connection.executemany(
            "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, 0)", _orders(chance, days, signups)
        )
        connection.executemany(
            "INSERT INTO order_items VALUES (?, ?, ?, ?)", _order_items(chance, prices)
        )
        connection.execute(
            "UPDATE orders SET total = (SELECT round(sum(quantity * unit_price), 2)"
            " FROM order_items WHERE order_id = orders.id)"
        )
        connection.execute(
            "INSERT INTO orders_old SELECT id, customer_id, order_date, status, total"
            " FROM orders WHERE order_date < '2024-01-01'"
        )


def _customers(chance: random.Random, signups: list[date]) -> Iterator[_Row]:
    names = chance.sample(list(product(_FIRST_NAMES.split(), _LAST_NAMES.split())), len(signups))
    for number, ((first, last), signup) in enumerate(zip(names, signups, strict=True), 1):
        city, country = chance.choices(list(_PLACES), list(_PLACES.values()))[0]
        email = f"{first[0].lower()}{number:03}@example.com" if chance.random() < 0.95 else None
        segment = "business" if chance.random() < 0.2 else "consumer"
        yield number, f"{first} {last}", email, city, country, segment, signup.isoformat()


def _orders(chance: random.Random, days: list[date], signups: list[date]) -> Iterator[_Row]:
    demand = [_SEASON[day.month - 1] * (200 + age) for age, day in enumerate(days)]
    loyalty = list(accumulate(chance.lognormvariate(0, 0.9) for _ in signups))
    for number, day in enumerate(sorted(chance.choices(days, demand, k=_ORDERS)), 1):
        known = sum(signup <= day for signup in signups)
        customer = chance.choices(range(1, known + 1), cum_weights=loyalty[:known])[0]
        shipped = day + timedelta(chance.choice((1, 1, 2, 2, 3, 4, 7)))
        if shipped > _LAST_DAY:
            status = "pending"
        elif (_LAST_DAY - shipped).days < 7:
            status = "shipped"
        else:
            status = chance.choices(("delivered", "cancelled", "returned"), (90, 6, 4))[0]
        shipped_date = None if status in ("pending", "cancelled") else shipped.isoformat()
        payment = chance.choices(("card", "paypal", "bank transfer"), (65, 25, 10))[0]
        yield number, customer, day.isoformat(), shipped_date, status, payment


def _order_items(chance: random.Random, prices: dict[int, float]) -> Iterator[_Row]:
    appeal = [chance.uniform(0.5, 2) / price**0.5 for price in prices.values()]
    for order in range(1, _ORDERS + 1):
        basket = chance.choices(list(prices), appeal, k=chance.choice((1, 1, 2, 2, 3, 4, 5)))
        discount = chance.choices((0, 0.1, 0.2), (80, 15, 5))[0]
        for item in sorted(set(basket)):
            quantity = chance.choices((1, 2, 3, 4), (70, 20, 7, 3))[0]
            yield order, item, quantity, round(prices[item] * (1 - discount), 2)
