"""Print a result of 2,000 columns as a table, beside the same result as JSON.

    python benchmarks/wide_table.py [--columns 2000] [--runs 3]

Each run is a whole `leadline sql` in a fresh process. The target is 1.5 times the time of --json.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

TARGET_RATIO = 1.5
ROWS = 100


def build(path, columns):
    names = ", ".join(f"measure_{n}" for n in range(columns))
    kinds = (lambda n: n, lambda n: n / 7, lambda n: f"item {n}", lambda n: n % 3 or None)
    rows = [[kinds[n % 4](row * n) for n in range(columns)] for row in range(ROWS)]
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE wide ({names})")
        connection.executemany(f"INSERT INTO wide VALUES ({', '.join('?' * columns)})", rows)


def timed(path, *options):
    command = [sys.executable, "-m", "leadline", "sql", "SELECT * FROM wide", "-s", path, *options]
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    environment = os.environ | {"LEADLINE_HOME": str(path.parent / "home")}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return sum(os.times()[2:4]) - cpu, time.perf_counter() - wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=2_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wide.sqlite")
        build(path, options.columns)
        timed(path, "--json")  # The first run builds the index.
        runs = [(timed(path), timed(path, "--json")) for _ in range(options.runs)]
    table, as_json = map(min, zip(*runs, strict=True))
    for name, (cpu, wall) in (("table", table), ("--json", as_json)):
        print(f"{name:8}{cpu:6.2f} s of CPU{wall:7.2f} s wall")
    print(f"{table[0] / as_json[0]:.2f} times the CPU time of --json")
    return int(table[0] / as_json[0] > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
