"""Print a result of 2,000 columns as a table, beside the same result as JSON.

    python benchmarks/wide_table.py [--columns 200 2000] [--runs 3]

Each run is a whole `leadline sql` in a fresh process. The target is 1.5 times the time of --json.
"""

import argparse
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from processes import measured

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
    """Return a fresh process's CPU time, wall time and peak memory in MB."""
    command = [sys.executable, "-m", "leadline", "sql", "SELECT * FROM wide", "-s", path, *options]
    return measured(command, LEADLINE_HOME=str(path.parent / "home"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, nargs="+", default=[200, 2_000])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    missed = False
    for columns in options.columns:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "wide.sqlite")
            build(path, columns)
            timed(path, "--json")  # The first run builds the index.
            runs = [(timed(path), timed(path, "--json")) for _ in range(options.runs)]
        table, as_json = map(min, zip(*runs, strict=True))
        for name, (cpu, wall, peak) in (("table", table), ("--json", as_json)):
            print(f"{name:8}{cpu:6.2f} s of CPU{wall:7.2f} s wall{peak:6.0f} MB")
        print(f"{columns:,} columns: {table[0] / as_json[0]:.2f} times the CPU time of --json")
        missed |= table[0] / as_json[0] > TARGET_RATIO
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
