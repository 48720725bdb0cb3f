"""Whether each metric equals what MetricFlow returns, on a project that real dbt builds.

    python -m benchmarks.metrics_dbt VENV [--keep FOLDER]

VENV has dbt-duckdb, dbt-postgres and dbt-metricflow. dbt builds `tests/metrics/project` on DuckDB
and on PostgreSQL. `mf query` gives the reference, and Leadline reads the project twice: from dbt's
semantic manifest, and from the YAML alone.
"""

import argparse
import csv
import json
import math
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb

from leadline import Analyst
from tests.support import tea_shop
from tests.support.servers import HOST, PASSWORD, Postgres

MONTH, DAY = "metric_time__month", "metric_time__day"
IN_EUROPE = "{{ Dimension('country__region', entity_path=['customer']) }} = 'Europe'"
CASES = [
    ("simple", "revenue gross_sales order_count buyers median_order", "", ""),
    ("simple", "revenue tax_collected", f"{MONTH} purchase__channel", IN_EUROPE),
    ("simple", "business_revenue", "metric_time__week", ""),
    ("simple", "loyal_customers new_customers", "customer__segment", ""),
    ("simple", "stock_on_hand", "stock_count__warehouse", ""),
    ("ratio", "average_order_value cancellation_rate gross_margin", "purchase__channel", ""),
    ("ratio", "refund_rate", "metric_time__quarter", ""),
    ("derived", "gross_profit net_revenue", "purchase__channel", ""),
    ("derived", "revenue_growth", MONTH, ""),
    ("cumulative", "cumulative_revenue refunds_year_to_date", MONTH, ""),
    ("cumulative", "weekly_active_buyers orders_month_to_date", DAY, IN_EUROPE),
    ("conversion", "first_month_conversion", "metric_time__year", ""),
]
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "PYTHONPATH": ""}


def run(program, folder, *arguments):
    done = subprocess.run(
        [program, *arguments], cwd=folder, env=os.environ | QUIET, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def build(venv, folder, target):
    shutil.copytree(tea_shop.PROJECT, folder / "models", dirs_exist_ok=True)
    for name in tea_shop.COLUMNS:
        (folder / "models" / f"{name}.sql").write_text(f"select * from raw.{name}")
    settings = {"name": "shop", "profile": "shop", "models": {"+materialized": "table"}}
    (folder / "dbt_project.yml").write_text(json.dumps(settings))
    profile = {"target": "dev", "outputs": {"dev": target | {"schema": "marts"}}}
    (folder / "profiles.yml").write_text(json.dumps({"shop": profile}))
    run(venv / "bin" / "dbt", folder, "run")


def reference(venv, folder, names, by, where):
    options = ["--group-by", ",".join(by)] * bool(by) + ["--where", where] * bool(where)
    run(
        venv / "bin" / "mf",
        folder,
        "query",
        "--metrics",
        ",".join(names),
        *options,
        "--csv",
        "mf.csv",
    )
    with (folder / "mf.csv").open() as file:
        return [[row[column] for column in (*by, *names)] for row in csv.DictReader(file)]


def agree(ours, theirs, groups):
    def keyed(rows):
        return {
            tuple(str(cell or "")[:10] for cell in row[:groups]): [
                None if cell in (None, "") else float(cell) for cell in row[groups:]
            ]
            for row in rows
        }

    left, right = keyed(ours), keyed(theirs)
    return (
        len(ours) == len(theirs) > 0
        and left.keys() == right.keys()
        and all(
            a is b if None in (a, b) else math.isclose(a, b, rel_tol=1e-9)
            for key in left
            for a, b in zip(left[key], right[key], strict=True)
        )
    )


def compare(engine, venv, folder, source):
    readings = {"manifest": folder, "YAML": tea_shop.PROJECT}
    for kind, names, by, where in ((k, n.split(), b.split(), w) for k, n, b, w in CASES):
        theirs = reference(venv, folder, names, by, where)
        for reading, project in readings.items():
            with Analyst([source], dbt=[project], home=folder / "home") as analyst:
                answer = analyst.metric(names, by=by, where=where)
            equal = answer.status == "answered" and agree(answer.rows, theirs, len(by))
            verdict = "equal" if equal else f"DIFFERENT: {answer.text}"
            print(
                engine, reading, kind, ",".join(names), f"{len(theirs)} rows", verdict, flush=True
            )
            yield equal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("--keep", type=Path, help="build the projects here")
    options = parser.parse_args()
    venv, raw = options.venv.absolute(), f"CREATE SCHEMA raw;\n{tea_shop.script('raw.')}"
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        root = (options.keep or Path(scratch)).absolute()
        root.mkdir(exist_ok=True)
        file = root / "shop.duckdb"
        with duckdb.connect(file) as connection:
            connection.execute(raw)
        login = {"host": HOST, "port": postgres.port, "user": postgres.user, "password": PASSWORD}
        engines = {
            "duckdb": (file, {"path": str(file)}),
            "postgres": (postgres.create("shop", raw), login | {"dbname": "shop"}),
        }
        results = []
        for engine, (source, target) in engines.items():
            build(venv, root / engine, target | {"type": engine})
            results += compare(engine, venv, root / engine, source)
    print(f"{sum(results)} of {len(results)} equal")


if __name__ == "__main__":
    main()
