"""How often `why` names a planted cause, how often it invents one, and what it costs.

python -m benchmarks.why accuracy [--count 100] [--seed 0]
python -m benchmarks.why speed [--rows 10000000]
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import duckdb

from leadline import Analyst
from tests.cases.planted import CAUSES, warehouse

PERIODS = {"time": "sold_on", "period": "2025-04", "against": "2025-03"}
SIZES = (2, 3, 4, 5, 6, 8, 10, 12, 20, 30, 50, 100)


def first_driver(made, folder):
    path = folder / "sales.duckdb"
    path.unlink(missing_ok=True)
    with duckdb.connect(path) as database:
        for name in ("sales", "stores"):
            database.from_arrow(getattr(made, name)).create(name)
    with Analyst(path, home=folder) as analyst:
        answer = analyst.why("sales", made.measure, **PERIODS)
    assert answer.status == "answered", answer.text
    return answer.drivers[0].segment if answer.drivers else {}


def accuracy(arguments, folder):
    right, invented = Counter(), 0
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        cause = CAUSES[seed % len(CAUSES)]
        made = warehouse(seed, cause)
        found = first_driver(made, folder)
        right[cause] += found == made.cause
        if found != made.cause:
            print(f"seed {seed}, {cause}, {made.measure}: {found} for {made.cause}", flush=True)
        if found := first_driver(warehouse(seed + 10**6), folder):
            invented += 1
            print(f"seed {seed}, no cause: {found}", flush=True)
    print(f"named first: {right.total()} of {arguments.count} {dict(right)}")
    print(f"named without a cause: {invented} of {arguments.count}")


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def speed(arguments, folder):
    """Every row lies in the two periods, and a pair of values from far apart is the cause."""
    path, names = folder / "large.duckdb", [f"d{at}" for at in range(len(SIZES))]
    columns = (f"'v' || hash(i * 31 + {at}) % {n} AS d{at}" for at, n in enumerate(SIZES))
    with duckdb.connect(path) as database:
        database.execute(f"""
            CREATE TABLE sales AS SELECT * REPLACE (
              amount * IF(d2 = 'v1' AND d5 = 'v2' AND sold_on >= '2025-04-01', 0.4, 1) AS amount)
            FROM (SELECT DATE '2025-03-01' + (i * 61 // {arguments.rows})::INT AS sold_on,
              1 + hash(i * 31 + 20) % 10000 / 100 AS amount, {", ".join(columns)}
              FROM range({arguments.rows}) t(i))""")
    sets = ", ".join(f"(month, {name})" for name in names)
    by_hand = f"""
        SELECT date_trunc('month', sold_on) AS month, {", ".join(names)}, SUM(amount) FROM sales
        WHERE sold_on >= '2025-03-01' AND sold_on < '2025-05-01' GROUP BY GROUPING SETS ({sets})"""

    def baseline():
        with duckdb.connect(path, read_only=True) as database:
            return database.execute(by_hand).fetchall()

    with Analyst(path, home=folder) as analyst:
        analyst.sql("SELECT 1 FROM sales LIMIT 1")
        for _ in range(4):  # The first `why` also imports what it needs.
            _, wall, cpu = timed(baseline)
            answer, own, own_cpu = timed(lambda: analyst.why("sales", "SUM(amount)", **PERIODS))
            print(
                f"GROUPING SETS {wall:.2f} s, {cpu:.2f} CPU s; why {own:.2f} s, {own_cpu:.2f} CPU s"
            )
            print(f"  ratio: {own / wall:.2f} by the clock, {own_cpu / cpu:.2f} by CPU")
    print(answer.text)
    for step in answer.trail.steps:
        print(f"  {step.seconds:5.2f} s  {step.summary}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("accuracy", "speed"))
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=10_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"accuracy": accuracy, "speed": speed}[arguments.what](arguments, Path(folder))


if __name__ == "__main__":
    main()
