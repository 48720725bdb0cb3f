"""Leadline's own cost: time a question, time to `--help`, and prompt size as things grow.

    python benchmarks/overhead.py [--tables 12 1000 50000] [--rows 100 10000000]

The model is scripted. Targets: under 50 ms a warm question beyond the engine's own time; `--help`
under 0.3 s; prompts within 25% over catalog sizes, and the same size for any large result.
"""

import argparse
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb

from leadline import Analyst
from leadline.core.model import Completion, Model, Profile, Reply, Usage

QUESTION = "What is the total amount of orders for customers in each country?"
SQL = """SELECT c.country, SUM(o.amount) AS amount
FROM orders AS o JOIN customers AS c ON c.id = o.customer_id GROUP BY 1 ORDER BY 2 DESC"""
SUBJECTS = "invoice shipment ticket campaign vendor asset payroll session device claim order lead"
ASPECTS = "events history lines daily summary audit notes status metrics mapping snapshot queue"
FIELDS = "name code status owner region amount quantity created_at updated_at score notes kind"


class Parrot(Model):
    name = "parrot"
    profile = Profile()

    def __init__(self, sql):
        self.sql, self.sent = sql, []

    def sample(self, messages, *, n, temperature, max_tokens):
        self.sent.append(sum(len(message.content) for message in messages))
        return Completion((Reply(f"```sql\n{self.sql}\n```"),) * n, Usage(1))


def build_catalog(path, count):
    """Write customers, orders and `count - 2` other tables with plausible names."""
    chance = random.Random(0)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
            CREATE TABLE orders (id INTEGER PRIMARY KEY, amount REAL, placed_on DATE,
                customer_id INTEGER REFERENCES customers (id));"""
        )
        countries = ["Norway", "Chile", "Kenya"]
        people = [(n, f"Customer {n}", countries[n % 3]) for n in range(100)]
        database.executemany("INSERT INTO customers VALUES (?, ?, ?)", people)
        sales = [(n, n % 97 + 0.5, f"2024-{n % 12 + 1:02}-01", n % 100) for n in range(1_000)]
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", sales)
        # Each CREATE TABLE rereads the schema, so many empty tables are written straight into it.
        database.execute("CREATE TABLE blank (id INTEGER PRIMARY KEY)")
        (page,) = database.execute("SELECT MAX(rootpage) FROM sqlite_master").fetchone()
        database.execute("PRAGMA writable_schema = ON")
        database.execute("DELETE FROM sqlite_master WHERE name = 'blank'")
        for number in range(count - 2):
            name = f"{chance.choice(SUBJECTS.split())}_{chance.choice(ASPECTS.split())}_t{number}"
            columns = ", ".join(f"{field} TEXT" for field in chance.sample(FIELDS.split(), 6))
            database.execute(
                "INSERT INTO sqlite_master VALUES ('table', ?, ?, ?, ?)",
                (name, name, page, f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {columns})"),
            )
        database.commit()
    return path


def median_ms(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1_000)
    return statistics.median(times)


def start_up():
    def run(*words):
        return median_ms(lambda: subprocess.run([sys.executable, *words], capture_output=True), 9)

    bare, own = run("-c", "pass"), run("-m", "leadline", "--help")
    print(f"leadline --help: {own:.0f} ms (Python alone: {bare:.0f} ms)")


def by_catalog(folder, count):
    path, model = build_catalog(folder / f"catalog{count}.sqlite", count), Parrot(SQL)
    with Analyst(path, model, home=folder) as analyst, closing(sqlite3.connect(path)) as database:
        answer = analyst.ask(QUESTION)
        found = next(step.detail["tables"] for step in answer.trail.steps if step.kind == "find")
        both = {"orders", "customers"} <= {table.rpartition(".")[2] for table in found}
        sent = sum(model.sent)
        whole = median_ms(lambda: analyst.ask(QUESTION), 31)
        engine = median_ms(lambda: database.execute(SQL).fetchall(), 31)
    print(
        f"{count:>7,} tables: {sent:,} characters in {answer.usage.calls} calls, both tables "
        f"found: {both}; {whole - engine:.1f} ms a question beyond the engine's {engine:.1f} ms"
    )


def by_result(folder, rows):
    path, model = folder / f"rows{rows}.duckdb", Parrot("SELECT id, amount, note FROM sales")
    with duckdb.connect(path) as database:
        database.execute(
            "CREATE TABLE sales AS SELECT i AS id, i % 97 AS amount, 'note ' || i % 50 AS note "
            f"FROM range({rows}) t(i)"
        )
    with Analyst(path, model, home=folder) as analyst:
        answer = analyst.ask("Give me every sale.")
    print(f"{answer.row_count:>11,} rows: {sum(model.sent):,} characters")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs="*", default=[12, 1_000, 50_000])
    parser.add_argument("--rows", type=int, nargs="*", default=[100, 10_000_000])
    options = parser.parse_args()
    start_up()
    with tempfile.TemporaryDirectory() as folder:
        for count in options.tables:
            by_catalog(Path(folder), count)
        for rows in options.rows:
            by_result(Path(folder), rows)


if __name__ == "__main__":
    main()
