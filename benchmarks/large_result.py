"""Store a very large result, and compare its memory and time with simply fetching the rows.

    python benchmarks/large_result.py [--rows 1000000 10000000] [--skip-baseline]

Each measurement runs in a fresh process. The targets are a peak under 500 MB, and at most 1.5
times the CPU time of `fetchall` at the largest size.
"""

import argparse
import multiprocessing
import resource
import sqlite3
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import product
from pathlib import Path

import duckdb
from sqlglot import parse_one

from leadline.core.deadline import Deadline
from leadline.core.policy import Storage
from leadline.core.source import CheckedQuery
from leadline.results import ResultStore
from leadline.sources import open_sources

TARGET_MB = 500
TARGET_RATIO = 1.5
QUERY = "SELECT * FROM sales"
COLUMNS = """
    n AS id, n * 7919 % 100003 AS customer, 'order-' || n AS reference,
    CASE n % 5 WHEN 0 THEN NULL WHEN 1 THEN 'late' ELSE 'shipped' END AS status,
    CAST(n * 104729 % 99991 AS DOUBLE) / 100 AS amount
"""


def connect(path):
    if path.suffix == ".sqlite":
        return closing(sqlite3.connect(path))
    return duckdb.connect(path).execute("SET enable_progress_bar = false")


def build(path, rows):
    numbers = f"(SELECT range AS n FROM range({rows}))"
    if path.suffix == ".sqlite":
        step = f"SELECT n + 1 FROM r WHERE n < {rows - 1}"
        numbers = f"(WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL {step}) SELECT n FROM r)"
    with connect(path) as connection:
        connection.execute(f"CREATE TABLE sales AS SELECT {COLUMNS} FROM {numbers}")


def fetch_all(path):
    with connect(path) as connection:
        return len(connection.execute(QUERY).fetchall())


def batches(path, sql):
    [source] = open_sources([path], home=path.parent)
    return source.run(CheckedQuery(sql, sql, source.name, parse_one(sql)), Deadline(3_600))


def store(path):
    return ResultStore(path.parent, Storage()).save(batches(path, QUERY), inline_rows=20).row_count


def small_result_ms(path):
    small = list(batches(path, f"{QUERY} LIMIT 10"))
    results = ResultStore(path.parent, Storage())
    times = []
    for _ in range(200):
        start = time.process_time()
        results.save(small, inline_rows=20)
        times.append(time.process_time() - start)
    return statistics.median(times) * 1_000


def measured(work, path):
    wall, cpu = time.perf_counter(), time.process_time()
    rows = work(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 * (1 if sys.platform == "darwin" else 1_024)
    return rows, megabytes, time.perf_counter() - wall, time.process_time() - cpu


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--skip-baseline", action="store_true", help="it needs about 3 GB")
    options = parser.parse_args()
    missed = False
    print(f"{'engine':8}{'method':10}{'rows':>12}{'peak MB':>9}{'wall s':>8}{'CPU s':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for engine, count in product(("duckdb", "sqlite"), options.rows):
            path = Path(folder, f"data{count}.{engine}")
            apart(build, path, count)
            seconds = {}
            for work in [store] if options.skip_baseline else [store, fetch_all]:
                rows, peak, wall, cpu = apart(measured, work, path)
                print(f"{engine:8}{work.__name__:10}{rows:12,}{peak:9.0f}{wall:8.1f}{cpu:8.1f}")
                missed |= work is store and (peak >= TARGET_MB or rows != count)
                seconds[work] = cpu
            if not options.skip_baseline:
                ratio = seconds[store] / seconds[fetch_all]
                print(f"{engine:8}{ratio:.2f} times the CPU time of fetchall")
                missed |= ratio > TARGET_RATIO and count == max(options.rows)
        print(f"Saving 10 rows of 5 columns: {small_result_ms(path):.2f} ms of CPU (median)")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
