"""A loosely typed SQLite file, with flaws and with honest data that resembles them."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta


def day(number):
    return str(date(2024, 1, 1) + timedelta(number))


def deal(number, rng):
    small, large = rng.randint(10, 999), f"{rng.randint(1, 9)}.{rng.randint(100, 999)}"
    return (
        number,
        rng.choice([f"€ {large},50", f"€ {small},00", "n/a"]),
        rng.choice(["CA", "California", "NY", "N.Y.", "TX"]),
        rng.choice(["cancelled", "canceled", "won", "deleted"]),
        f"{rng.randint(1, 12)}/{rng.randint(1, 28)}/2024",
    )


def tables(rng):
    paid = [(f"T{n}", rng.randint(1, 99), f"{day(n)} 10:00:00") for n in range(300)]
    moved = [("A", "2020-01-01", "2024-05-31"), ("B", "2024-06-01", "9999-12-31")]
    stayed = [("A", "2020-01-01", "9999-12-31")]
    staff = range(90)
    return {
        "repairs (id, cost, opened)": [(n, rng.randint(50, 500), day(n)) for n in range(366)],
        "repair_items (repair_id, part, qty)": [
            (n, rng.choice("xyz"), rng.randint(1, 3)) for n in range(366) for _ in range(n % 3 + 1)
        ],
        "items (id INTEGER, name TEXT, price REAL)": [(n, f"n{n}", n + 0.5) for n in range(10)],
        "sales (sale_date TEXT, item_id INTEGER, store TEXT)": [
            (day(rng.randrange(366)), rng.randrange(10), rng.choice("AB")) for _ in range(3000)
        ],
        "ledger_tx (id INTEGER, external_id TEXT, amount REAL, booked TEXT)": [
            (n, *row) for n, row in enumerate(paid + paid[:20])
        ],
        "transactions (txn_id TEXT, amount REAL, ts TEXT)": paid + paid[100:130],
        "donations (donation_id TEXT, amount REAL, received_at TEXT)": paid
        + [(*row[:2], "2025-01-01 00:00:01") for row in paid[150:170]],
        "readings (sensor TEXT, taken_at TEXT, kwh REAL)": 2
        * [(f"s{n % 3}", f"{day(n // 3)} 08:00:00", rng.random()) for n in range(300)],
        "staff (emp_no INTEGER, dept TEXT, is_deleted TEXT, hired DATE)": [
            (n, rng.choice(["Sales", "sales", "Ops"]), rng.choice("NNNY"), day(n)) for n in staff
        ],
        "dept_history (emp_no INTEGER, dept TEXT, start_date TEXT, end_date TEXT)": [
            (n, *row) for n in staff for row in (moved if n % 2 else stayed)
        ],
        "payslips (emp_no INTEGER, pay_date TEXT, gross REAL)": [
            (n, f"2024-{month:02}-25", 1000 + n) for n in staff for month in range(1, 13)
        ],
        "leave (emp_no INTEGER, start_date TEXT, end_date TEXT, days INTEGER)": [
            (n, day(start + n), day(start + n + 3), 3) for n in staff for start in (0, 60, 120)
        ],
        "deals (id INTEGER, value TEXT, state TEXT, status TEXT, closed TEXT)": [
            deal(n, rng) for n in range(200)
        ],
        "staff_teams (emp_no INTEGER PRIMARY KEY, team_id INTEGER)": [(n, n % 7) for n in staff],
        "cart_coupons (cart_id, line_no, coupon_id, saved REAL, PRIMARY KEY (cart_id, line_no))": [
            (n, line, n, 2) for n in range(20) for line in (1, 2)
        ],
        "refunds (refund_sk INTEGER PRIMARY KEY, refund_id TEXT, amount REAL, booked TEXT)": [
            (n, *row) for n, row in enumerate(paid + paid[:20])
        ],
        "carts (id INTEGER, currency TEXT)": [(n, rng.choice(["USD", "EUR"])) for n in range(20)],
        "cart_lines (cart_id INTEGER, line_no INTEGER, amount REAL)": [
            (n, line, 5) for n in range(20) for line in (1, 2)
        ],
        "staff_costs (id INTEGER, job_level INTEGER, salary REAL, zip TEXT, app_version TEXT)": [
            (n, n % 3, 100, str(rng.randint(1000, 99999)), f"1.{n}") for n in range(30)
        ],
    }


def build(path):
    with closing(sqlite3.connect(path)) as database:
        for definition, rows in tables(random.Random(1)).items():
            database.execute(f"CREATE TABLE {definition}")
            slots = ", ".join("?" * len(rows[0]))
            database.executemany(f"INSERT INTO {definition.split()[0]} VALUES ({slots})", rows)
        database.commit()
    return path
