"""Read huge ClickHouse and Spark catalogs, and run TPC-H on a Spark with two workers.

    python -m benchmarks.distributed clickhouse|spark [--tables 10000]
    python -m benchmarks.distributed workers

Each starts its own server. The target for a catalog is a number of requests that stops growing.
CPU times are this process's; wall times include the server's work.
"""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from unittest import mock

import urllib3

from leadline import Analyst
from leadline.core.policy import Limits, Policy
from leadline.sources.servers import open_server
from leadline.sources.servers.spark.driver import SparkConnectClient
from tests.support.distributed import ClickHouse, Spark
from tests.support.tpch import QUERIES, load_tpch

AS_DEPLOYED = {
    "spark.sql.codegen.wholeStage": "true",
    "spark.sql.parquet.enableVectorizedReader": "true",
}
PER_SCRIPT = 500
COLUMNS = ", ".join(f"c{n} DECIMAL(12, 2)" for n in range(7))
# The server, how it creates tables, and the driver's call that makes one request.
ENGINES = {
    "clickhouse": (ClickHouse, "ENGINE = Log", "{}", (urllib3.PoolManager, "urlopen")),
    "spark": (
        Spark,
        "USING parquet",
        "BEGIN {}; END",
        (SparkConnectClient, "_execute_plan_request_with_metadata"),
    ),
}


def measure(label, work, owner, method):
    with mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method)) as spy:
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"  {label}: {spy.call_count} requests, {wall:.2f} s, {cpu:.2f} s of CPU", flush=True)
    return result


def catalog(engine, most):
    kind, storage, script, request = ENGINES[engine]
    with kind() as server, closing(open_server(server.create("big"))) as source:
        source.fingerprint()
        present = 0
        for size in (10, most // 10, most):
            for start in range(present, size, PER_SCRIPT):
                statements = (
                    f"CREATE TABLE t{n} (id INT COMMENT 'The key', {COLUMNS}) {storage}"
                    for n in range(start, min(start + PER_SCRIPT, size))
                )
                server.execute(script.format("; ".join(statements)), "big")
            present = size
            print(f"{size:,} tables")
            tables = measure("catalog", lambda: list(source.tables()), *request)
            measure("fingerprint", source.fingerprint, *request)
            assert [table.columns[0].description for table in tables] == ["The key"] * size
    return True


def workers():
    policy = Policy(limits=Limits(timeout_s=600))
    with (
        Spark("local-cluster[2,1,1024]", **AS_DEPLOYED) as server,
        tempfile.TemporaryDirectory() as home,
    ):
        with Analyst(load_tpch(server), policy=policy, home=home) as analyst:
            answers = [analyst.sql(sql) for sql in QUERIES]
        tasks = {each["id"]: each["completedTasks"] for each in server.status("executors")}
        same = sum(
            answer.rows == server.execute(sql, "tiny") != []
            for answer, sql in zip(answers, QUERIES, strict=True)
        )
    print(f"{same} of {len(QUERIES)} queries give Spark's own rows. Tasks by executor: {tasks}")
    return same == len(QUERIES) and sum(map(bool, tasks.values())) == 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*ENGINES, "workers"])
    parser.add_argument("--tables", type=int, default=10_000)
    given = parser.parse_args()
    sys.exit(not (workers() if given.what == "workers" else catalog(given.what, given.tables)))
