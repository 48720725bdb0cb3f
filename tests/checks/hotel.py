"""A hotel's books, generated from a seed: with the flaws of real data, or as a clean twin."""

import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import duckdb
import sqlglot
from sqlglot import exp

SCHEMA = {
    "guests": "guest_id INT, full_name TEXT, country TEXT, deleted_at TIMESTAMP",
    "guest_tiers": "guest_id INT, tier TEXT, valid_from DATE, valid_to DATE",
    "rooms": "room_id INT, style TEXT, nightly_rate INT",
    "bookings": "booking_id INT, guest_id INT, room_id INT, booked_at TIMESTAMP, nights INT,"
    " promo TEXT, cleaning_fee DECIMAL(8, 2), total DECIMAL(10, 2)",
    "charges": "charge_id INT, booking_id INT, category TEXT, amount DECIMAL(10, 2)",
    "tips": "booking_id INT, gratuity INT",
    "receipts": "receipt_id INT, booking_id INT, amount DECIMAL(10, 2), loaded_at TIMESTAMP",
    "refunds": "refund_id INT, booking_id INT, amount INT",
    "bills": "bill_id INT, amount TEXT, due_date TEXT",
    "supplies": "supply_id INT, cost DECIMAL(10, 2), currency TEXT, quantity INT, unit TEXT",
    "plans": "heading TEXT, plan_level INT, planned INT",
}
START = datetime(2025, 1, 1)


def generate(seed, *, clean):
    rng, rows = random.Random(seed), {name: [] for name in SCHEMA}

    def flaw(share):
        return rng.random() < share and not clean

    for guest in range(1, 61):
        country = rng.choice(["France", "Spain", "Japan"])
        country = rng.choice([country.upper(), f" {country}"]) if flaw(0.3) else country
        rows["guests"].append((guest, f"Guest {guest}", country, START if flaw(0.15) else None))
        moved = date(2025, 2, 10) if flaw(0.4) else None
        rows["guest_tiers"].append((guest, "basic", date(2024, 1, 1), moved))
        rows["guest_tiers"] += [(guest, "gold", moved, None)] if moved else []
    rows["rooms"] = [(n, ["single", "suite"][n % 2], 60 + 7 * n) for n in range(1, 9)]
    for n, day in enumerate([*range(120 if clean else 100)] * 2, 1):
        at = START + timedelta(days=day, hours=0 if clean else rng.randint(1, 22))
        guest = None if flaw(0.05) else n % 60 + 1 if clean else rng.randint(1, 50)
        promo = None if flaw(0.3) else rng.choice(["SPRING", "LOYAL"])
        total = rng.randint(80, 900)
        nights = 2 if clean else rng.randint(1, 6)
        rows["bookings"].append(
            (n, guest, n % 8 + 1, at, nights, promo, rng.choice([20, 35]), total)
        )
        for _ in range(1 + flaw(0.5) + flaw(0.3)):
            category = "bar" if clean else rng.choice(["bar", "spa"])
            rows["charges"].append(
                (len(rows["charges"]) + 1, n, category, rng.randint(8, 99) + 0.5)
            )
        rows["tips"] += [(n, rng.randint(1, 3)) for _ in range(1 + flaw(0.4))]
        rows["receipts"] += [(n, n, total, START + timedelta(days=k)) for k in range(1 + flaw(0.1))]
        rows["refunds"] += [(n, n, total * (1 if clean else 100))] if n % 6 == 0 else []
    for n in range(1, 41):
        amount = rng.uniform(1000, 9000) if flaw(0.3) else rng.uniform(100, 999)
        due = date(2025, 3, n % 15 + 13)
        rows["bills"].append((n, f"{amount:,.2f}", f"{due:%d/%m/%Y}" if flaw(0.3) else str(due)))
        currency, unit = "CHF" if flaw(0.3) else "EUR", "g" if flaw(0.3) else "kg"
        rows["supplies"].append((n, rng.randint(5, 90), currency, rng.randint(1, 500), unit))
    rows["plans"] = [(f"Line {n}", 2 + clean * (n > 2), rng.randint(50, 99)) for n in range(8)]
    rows["plans"] += [] if clean else [("All lines", 1, sum(row[2] for row in rows["plans"]))]
    return rows


def snake(name):
    return name


def camel(name):
    return name.title().replace("_", "")


def renamed(tree, naming):
    return tree.transform(
        lambda n: exp.to_identifier(naming(n.name)) if isinstance(n, exp.Identifier) else n
    )


def script(rows, dialect, naming=snake):
    """Write the tables for an engine. No key is declared."""
    statements = []
    for name, columns in SCHEMA.items():
        ddl = f"CREATE TABLE {name} ({columns.replace('TEXT', 'VARCHAR(40)')})"
        tree = renamed(sqlglot.parse_one(ddl, read="duckdb"), naming)
        statements.append(tree.sql("duckdb" if dialect == "sqlite" else dialect))
        values = (", ".join(literal(cell, dialect) for cell in row) for row in rows[name])
        statements.append(f"INSERT INTO {naming(name)} VALUES ({'), ('.join(values)})")
    return ";\n".join(statements)


def literal(cell, dialect):
    if isinstance(cell, date) and dialect == "trino":
        return f"{'TIMESTAMP' if isinstance(cell, datetime) else 'DATE'} '{cell}'"
    return "NULL" if cell is None else f"'{cell}'" if isinstance(cell, str | date) else str(cell)


def write(path, dialect, sql):
    with closing((sqlite3 if dialect == "sqlite" else duckdb).connect(str(path))) as database:
        (database.executescript if dialect == "sqlite" else database.execute)(sql)
    return path


@dataclass(frozen=True)
class Case:
    """A right query, and the same one broken in a way that only the flawed data shows."""

    kind: str
    broken: str
    right: str
    question: str = ""
    only: tuple[str, ...] = ()
    """The engines on which it goes wrong, if not all."""
    has_twin: bool = True
    """Whether the broken query is right on the clean data."""

    def written(self, sql, dialect, naming=snake):
        tree = renamed(sqlglot.parse_one(sql, read="duckdb"), naming)
        for division in tree.find_all(exp.Div):
            division.set("typed", sqlglot.parse_one("1 / 1", read=dialect).args["typed"])
            division.set("safe", False)
        return tree.sql(dialect)


CHARGED = "FROM bookings b JOIN charges c ON c.booking_id = b.booking_id"
BY_GUEST = "bookings b JOIN guests g ON g.guest_id = b.guest_id"
TIERED = "FROM bookings b JOIN guest_tiers t ON t.guest_id = b.guest_id"
AMOUNT = "CAST(REPLACE(amount, ',', '') AS DECIMAL(10, 2))"
MONTHLY = "SELECT strftime(booked_at, '%Y-%m') AS period, COUNT(*) AS n FROM bookings"
CASES = (
    Case(
        "fan_out",
        f"SELECT SUM(b.cleaning_fee) AS fees {CHARGED} WHERE c.category = 'bar'",
        "SELECT SUM(cleaning_fee) FROM bookings"
        " WHERE booking_id IN (SELECT booking_id FROM charges WHERE category = 'bar')",
    ),
    Case(
        "fan_out",
        f"SELECT b.room_id, SUM(c.amount) AS charged, SUM(t.gratuity) AS tipped {CHARGED}"
        " JOIN tips t ON t.booking_id = b.booking_id GROUP BY b.room_id",
        "SELECT b.room_id, SUM(c.a), SUM(t.a) FROM bookings b"
        " JOIN (SELECT booking_id, SUM(amount) AS a FROM charges GROUP BY 1) c USING (booking_id)"
        " JOIN (SELECT booking_id, SUM(gratuity) AS a FROM tips GROUP BY 1) t USING (booking_id)"
        " GROUP BY 1",
    ),
    Case(
        "fan_out",
        f"SELECT SUM(b.total - c.amount) AS rest {CHARGED}",
        "SELECT (SELECT SUM(total) FROM bookings) - (SELECT SUM(amount) FROM charges)",
    ),
    Case("fan_out", f"SELECT AVG(b.total) AS mean {CHARGED}", "SELECT AVG(total) FROM bookings"),
    Case(
        "fan_out",
        f"SELECT COUNT(b.booking_id) AS n {CHARGED} WHERE c.amount > 20",
        f"SELECT COUNT(DISTINCT b.booking_id) {CHARGED} WHERE c.amount > 20",
    ),
    Case(
        "fan_out",
        f"WITH j AS (SELECT b.total AS paid, c.category {CHARGED})"
        " SELECT category, SUM(paid) AS paid FROM j GROUP BY category",
        "SELECT category, SUM(total)"
        f" FROM (SELECT DISTINCT b.booking_id, total, category {CHARGED}) d GROUP BY category",
    ),
    Case(
        "fan_out",
        f"SELECT DISTINCT b.room_id, SUM(b.total) OVER (PARTITION BY b.room_id) AS sold {CHARGED}",
        "SELECT room_id, SUM(total) FROM bookings GROUP BY room_id",
    ),
    Case(
        "fan_out",
        "SELECT DISTINCT b.booking_id, SUM(b.total) OVER (ORDER BY b.booking_id) AS so_far"
        f" {CHARGED} WHERE b.room_id = 1",
        "SELECT booking_id, SUM(total) OVER (ORDER BY booking_id) FROM bookings WHERE room_id = 1",
    ),
    Case(
        "history_join",
        f"SELECT t.tier, SUM(b.total) AS total {TIERED} GROUP BY t.tier",
        f"SELECT t.tier, SUM(b.total) {TIERED} AND b.booked_at >= t.valid_from"
        " AND (t.valid_to IS NULL OR b.booked_at < t.valid_to) GROUP BY t.tier",
    ),
    Case(
        "duplicate_rows",
        "SELECT SUM(amount) AS received FROM receipts",
        "SELECT SUM(amount) FROM (SELECT DISTINCT receipt_id, amount FROM receipts) r",
    ),
    Case(
        "deleted_rows",
        "SELECT COUNT(*) AS n FROM guests",
        "SELECT COUNT(*) FROM guests WHERE deleted_at IS NULL",
    ),
    Case(
        "dropped_rows",
        f"SELECT g.full_name, SUM(b.total) AS total FROM {BY_GUEST} GROUP BY g.full_name",
        f"SELECT g.full_name, SUM(b.total) FROM {BY_GUEST.replace('JOIN', 'LEFT JOIN')} GROUP BY 1",
    ),
    Case(
        "idle_join",
        f"SELECT COUNT(*) AS n {CHARGED} WHERE b.promo = 'SPRING'",
        "SELECT COUNT(*) FROM bookings WHERE promo = 'SPRING'",
        question="How many bookings have the promo SPRING?",
    ),
    Case(
        "lossy_cast",
        "SELECT SUM(TRY_CAST(amount AS DECIMAL(10, 2))) AS total FROM bills",
        f"SELECT SUM({AMOUNT}) FROM bills",
        only=("sqlite", "duckdb", "mysql", "trino"),
    ),
    Case(
        "lossy_cast",
        "SELECT SUM(amount) AS total FROM bills",
        f"SELECT SUM({AMOUNT}) FROM bills",
        only=("sqlite", "mysql"),
    ),
    Case(
        "lossy_cast",
        "SELECT SUM(CAST(amount AS INT)) AS total FROM charges",
        "SELECT SUM(amount) FROM charges",
        has_twin=False,
    ),
    Case(
        "unread_dates",
        "SELECT COUNT(*) AS n FROM bills WHERE TRY_CAST(due_date AS DATE) > DATE '2025-03-01'",
        "SELECT COUNT(*) FROM bills",
        only=("sqlite", "duckdb", "trino"),
    ),
    Case("text_order", "SELECT MAX(amount) AS most FROM bills", f"SELECT MAX({AMOUNT}) FROM bills"),
    Case(
        "text_order",
        "SELECT bill_id FROM bills ORDER BY amount DESC LIMIT 3",
        f"SELECT bill_id FROM bills ORDER BY {AMOUNT} DESC LIMIT 3",
    ),
    Case(
        "integer_division",
        "SELECT SUM(nights) / COUNT(*) AS mean FROM bookings",
        "SELECT AVG(nights) FROM bookings",
        only=("sqlite", "postgres", "trino"),
    ),
    Case(
        "not_in_null",
        "SELECT full_name FROM guests WHERE guest_id NOT IN (SELECT guest_id FROM bookings)",
        "SELECT full_name FROM guests g"
        " WHERE NOT EXISTS (SELECT 1 FROM bookings b WHERE b.guest_id = g.guest_id)",
    ),
    Case(
        "dropped_nulls",
        "SELECT COUNT(*) AS n FROM bookings WHERE promo <> 'SPRING'",
        "SELECT COUNT(*) FROM bookings WHERE COALESCE(promo, '') <> 'SPRING'",
    ),
    Case(
        "outer_join_filter",
        "SELECT g.guest_id, COUNT(b.booking_id) AS n FROM guests g LEFT JOIN bookings b"
        " ON b.guest_id = g.guest_id WHERE b.nights > 1 GROUP BY g.guest_id",
        "SELECT g.guest_id, COUNT(b.booking_id) FROM guests g LEFT JOIN bookings b"
        " ON b.guest_id = g.guest_id AND b.nights > 1 GROUP BY g.guest_id",
    ),
    Case(
        "outer_join_count",
        "SELECT g.guest_id, COUNT(*) AS n FROM guests g LEFT JOIN bookings b"
        " ON b.guest_id = g.guest_id GROUP BY g.guest_id",
        "SELECT g.guest_id, (SELECT COUNT(*) FROM bookings b WHERE b.guest_id = g.guest_id)"
        " FROM guests g",
    ),
    Case(
        "missed_spellings",
        "SELECT guest_id FROM guests WHERE country = 'France'",
        "SELECT guest_id FROM guests WHERE LOWER(TRIM(country)) = 'france'",
    ),
    Case(
        "split_groups",
        "SELECT COUNT(*) AS n FROM guests GROUP BY country",
        "SELECT COUNT(*) FROM guests GROUP BY LOWER(TRIM(country))",
    ),
    Case(
        "last_day",
        "SELECT COUNT(*) AS n FROM bookings"
        " WHERE booked_at BETWEEN DATE '2025-02-01' AND DATE '2025-02-28'",
        "SELECT COUNT(*) FROM bookings"
        " WHERE booked_at >= DATE '2025-02-01' AND booked_at < DATE '2025-03-01'",
        has_twin=False,  # SQLite compares text, in which midnight comes after its day.
    ),
    Case(
        "last_day",
        "SELECT COUNT(*) AS n FROM bookings WHERE booked_at > DATE '2025-01-31'",
        "SELECT COUNT(*) FROM bookings WHERE booked_at >= DATE '2025-02-01'",
        has_twin=False,
    ),
    Case(
        "last_day",
        "SELECT SUM(total) AS total FROM bookings"
        " WHERE booked_at <= DATE '2025-01-19' AND booked_at > DATE '2025-01-12'",
        "SELECT SUM(total) FROM bookings"
        " WHERE booked_at >= DATE '2025-01-13' AND booked_at < DATE '2025-01-20'",
        has_twin=False,
    ),
    Case(
        "partial_period",
        f"{MONTHLY} GROUP BY 1",
        f"{MONTHLY} WHERE booked_at < DATE '2025-04-01' GROUP BY 1",
    ),
    Case(
        "partial_period",
        f"{MONTHLY} WHERE booked_at >= DATE '2025-03-01' GROUP BY 1",
        f"{MONTHLY} WHERE booked_at >= DATE '2025-03-01' AND strftime(booked_at, '%d') <= '10'"
        " GROUP BY 1",
    ),
    Case(
        "tie",
        "SELECT room_id FROM bookings GROUP BY room_id ORDER BY COUNT(*) DESC LIMIT 1",
        "SELECT room_id FROM rooms",
        has_twin=False,
    ),
    Case(
        "mixed_units",
        "SELECT SUM(cost) AS spent FROM supplies",
        "SELECT SUM(cost), currency FROM supplies GROUP BY currency",
    ),
    Case(
        "mixed_units",
        "SELECT SUM(quantity) AS bought FROM supplies",
        "SELECT SUM(quantity), unit FROM supplies GROUP BY unit",
    ),
    Case(
        "outline_levels",
        "SELECT SUM(planned) AS planned FROM plans",
        "SELECT SUM(planned) FROM plans WHERE plan_level = 2",
    ),
    Case(
        "minor_units",
        "SELECT SUM(amount) AS refunded FROM refunds",
        "SELECT SUM(amount) / 100.0 FROM refunds",
    ),
)
