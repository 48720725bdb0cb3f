"""Load a clean CSV with Leadline and with DuckDB's own read_csv, each into a database file.

    python benchmarks/files_large_csv.py [--megabytes 1000]

Each step runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb

from leadline.sources.files import FileSource

BYTES_PER_ROW = 76
ROWS = """
    SELECT i AS id,
        DATE '2015-01-01' + (hash(i, 1) % 3650)::INT AS day,
        'customer ' || hash(i, 2) % 100000 AS customer,
        ['north', 'south', 'east', 'west'][(hash(i, 3) % 4)::INT + 1] AS region,
        hash(i, 4) % 50 + 1 AS quantity,
        (hash(i, 5) % 1000000)::DECIMAL(12, 0) * 0.01 AS amount,
        'order note number ' || hash(i, 6) % 1000000 AS note
    FROM range({count}) AS numbers(i)
"""


def write_csv(path, megabytes):
    rows = ROWS.format(count=megabytes * 1_000_000 // BYTES_PER_ROW)
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({rows}) TO '{path}'")


def with_duckdb(path):
    with duckdb.connect(path.with_suffix(".duckdb")) as connection:
        connection.execute("SET enable_progress_bar = false")
        created = connection.execute(f"CREATE TABLE t AS FROM read_csv('{path}')")
        return created.fetchall()[0][0]


def with_leadline(path):
    source = FileSource(path, name="orders", home=path.parent / "home")
    (table,) = source.tables()
    source.close()
    return table.row_estimate


def timed(step, path):
    started, cpu_before = time.perf_counter(), time.process_time()
    rows = step(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return rows, time.perf_counter() - started, time.process_time() - cpu_before, peak


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    megabytes = parser.parse_args().megabytes
    steps = {"read_csv": with_duckdb, "Leadline": with_leadline, "Leadline again": with_leadline}
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "orders.csv")
        apart(write_csv, path, megabytes)
        print(f"{path.stat().st_size / 1e6:,.0f} MB")
        for name, step in steps.items():
            rows, wall, cpu, peak = apart(timed, step, path)
            results.append((wall, cpu))
            print(
                f"{name:15} {rows:,} rows {wall:6.2f} s wall {cpu:6.2f} s CPU {peak:5.0f} MB peak"
            )
    (base_wall, base_cpu), (wall, cpu), _ = results
    print(f"ratio: {wall / base_wall:.2f} wall, {cpu / base_cpu:.2f} CPU (target: at most 2)")


if __name__ == "__main__":
    main()
