"""Time the checks beside the queries that they test: TPC-H at scale 1, in DuckDB.

    tpchgen-cli parquet -s 1 --output-dir FOLDER
    python benchmarks/checks_tpch.py FOLDER

The targets: the checks add at most the query's own time at the median, and under 30 ms where they
run no counter-query. No key is declared. `Cold` is with no fact cached, as for a lone
`leadline sql`. `In turn` asks all 22 in one session, and `Again` repeats them there.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb

from leadline import Analyst
from leadline.checks import CheckBudget, run_checks
from leadline.core.actions import RunSql
from leadline.core.policy import Limits, Policy
from leadline.gateway.gateway import Gateway

# A busy machine must not cut a check short.
POLICY, BUDGET = Policy(limits=Limits(timeout_s=600)), CheckBudget(seconds=600)

QUERIES = (Path(__file__).parents[1] / "tests/cases/tpch.sql").read_text().strip(";\n").split(";\n")


def load(folder):
    """Drop the prefixes, as in `l_orderkey`, since the queries use Trino's names."""
    path = folder / "tpch.duckdb"
    if not path.exists():
        with duckdb.connect(str(path)) as database:
            for file in folder.glob("*.parquet"):
                columns = r"""COLUMNS('^[a-z]+_(.*)') AS '\1'"""
                database.execute(f"CREATE TABLE {file.stem} AS SELECT {columns} FROM '{file}'")
    return path


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def measure(analyst, sql):
    """Return the query's wall and CPU time, those of its checks, and what they did."""
    with Gateway(analyst.runtime, sql) as gateway:
        gateway.perform(RunSql(sql))
        rows, *own = timed(lambda: gateway.perform(RunSql(sql)))
        notes, *added = timed(
            lambda: run_checks(gateway.resolve(rows.query), rows, gateway, budget=BUDGET)
        )
        counters = sum(step.kind == "check" for step in gateway.trail.steps)
    return own, added, counters, [note.kind for note in notes]


def report(title, runs):
    for at, clock in enumerate(("wall", "CPU")):
        ratio = median(added[at] / own[at] for own, added, *_ in runs)
        quiet = [added[at] * 1000 for _, added, counters, _ in runs if not counters]
        print(
            f"{title}, {clock}: median query {median(own[at] for own, *_ in runs) * 1000:.0f} ms;"
            f" checks add {ratio:.2f} times that at the median; {len(quiet)} need no counter-query"
            f" and add {median(quiet or [0]):.0f} ms (at most {max(quiet or [0]):.0f})"
        )


def main():
    path = load(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as home:
        cold = []
        for number, sql in enumerate(QUERIES, 1):
            with Analyst(path, policy=POLICY, home=home) as analyst:
                own, added, counters, kinds = run = measure(analyst, sql)
            cold.append(run)
            print(f"Q{number}: {own[1]:.3f} s + {added[1]:.3f} s of CPU, {counters} {kinds}")
        report("Cold", cold)
        with Analyst(path, policy=POLICY, home=home) as analyst:
            report("In turn", [measure(analyst, sql) for sql in QUERIES])
            report("Again", [measure(analyst, sql) for sql in QUERIES])


if __name__ == "__main__":
    main()
