"""Load a clean CSV, and the same rows as people export them, beside DuckDB's own read_csv.

    python benchmarks/files_large_csv.py [--megabytes 100 1000] [--group 500]

The export has a title, US dates, amounts like $1,234.50, a subtotal after every group of rows, a
grand total and a footnote. Each step runs in a process of its own, so that its peak memory is its
own, and writes a database file.
"""

import argparse
import multiprocessing
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import duckdb

from leadline.core.deadline import Deadline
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
EXPORTED = """
    SELECT label AS id, strftime(day, '%m/%d/%Y') AS day, customer, region, quantity,
        format('${{:,}}.{{:02}}', cents // 100, cents % 100) AS amount, note
    FROM (
        SELECT id AS place, id::VARCHAR AS label, day, customer, region, quantity,
            (amount * 100)::BIGINT AS cents, note
        FROM orders
        UNION ALL BY NAME
        SELECT max(id) + 0.5 + grouping(id // {group}) AS place,
            if(grouping(id // {group}), 'Grand total', 'Subtotal') AS label,
            sum(quantity)::BIGINT AS quantity, sum(amount * 100)::BIGINT AS cents
        FROM orders GROUP BY ROLLUP (id // {group})
    ) ORDER BY place
"""
CHECK = "SELECT count(*), sum(amount)::DECIMAL(38, 2), max(day) FROM {}"


def write_files(folder, megabytes, group):
    rows = ROWS.format(count=megabytes * 1_000_000 // BYTES_PER_ROW)
    duckdb.execute(f"SET enable_progress_bar = false; CREATE VIEW orders AS {rows}")
    duckdb.execute(f"COPY (FROM orders) TO '{folder / 'clean.csv'}'")
    duckdb.execute(f"COPY ({EXPORTED.format(group=group)}) TO '{folder / 'body.csv'}'")
    with (folder / "export.csv").open("wb") as export, (folder / "body.csv").open("rb") as body:
        export.write(b"Orders by customer,,,,,,\nAll regions,,,,,,\n\n")
        shutil.copyfileobj(body, export)
        export.write(b"\nSource: the order book\n")
    (folder / "body.csv").unlink()
    return duckdb.sql(CHECK.format("orders")).fetchall()[0]


def with_duckdb(path):
    with duckdb.connect(path.with_suffix(".duckdb")) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"CREATE TABLE orders AS FROM read_csv('{path}')")
        return connection.sql(CHECK.format("orders")).fetchall()[0]


def with_leadline(path):
    source = FileSource(path, name="orders", home=path.parent / "home")
    (batch,) = source.run(SimpleNamespace(sql=CHECK.format("orders")), Deadline(3600))
    source.close()
    return tuple(column[0].as_py() for column in batch.columns)


def timed(step, path):
    started, cpu_before = time.perf_counter(), time.process_time()
    figures = step(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return figures, time.perf_counter() - started, time.process_time() - cpu_before, peak


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(folder, megabytes, group):
    truth = apart(write_files, folder, megabytes, group)
    print(f"{(folder / 'clean.csv').stat().st_size / 1e6:,.0f} MB, {truth[0]:,} rows")
    steps = {
        "read_csv, clean": (with_duckdb, "clean.csv"),
        "Leadline, clean (target: 2)": (with_leadline, "clean.csv"),
        "Leadline, export (target: 4)": (with_leadline, "export.csv"),
        "Leadline, next question": (with_leadline, "export.csv"),
    }
    base = None
    for name, (step, file) in steps.items():
        figures, wall, cpu, peak = apart(timed, step, folder / file)
        base = base or (wall, cpu)
        print(
            f"{name:29}{wall:7.2f} s wall ({wall / base[0]:.2f} times){cpu:7.2f} s CPU "
            f"({cpu / base[1]:.2f} times){peak:6.0f} MB peak",
            "" if figures[::2] == truth[::2] and abs(figures[1] - truth[1]) < 1 else "WRONG",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--group", type=int, default=500, help="rows between subtotals")
    arguments = parser.parse_args()
    for megabytes in arguments.megabytes:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), megabytes, arguments.group)


if __name__ == "__main__":
    main()
