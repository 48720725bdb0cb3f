"""Take a large result from PostgreSQL to a pointer, beside the bare driver fetching it.

    python -m benchmarks.postgres_rows [--rows 5000000]

It starts its own server, and measures each method in a fresh process. The targets are a peak
under 500 MB, and at most twice the time of the quicker of psycopg's two ways to fetch.
"""

import argparse
import sys

import psycopg

from benchmarks.large_result import TARGET_MB, apart, measured
from leadline import Analyst
from leadline.core.policy import Limits, Policy
from tests.support.servers import Postgres

QUERY = "SELECT * FROM sales"
TABLE = """
CREATE TABLE sales AS
SELECT n AS id, (n * 7919 % 100003)::int AS customer, 'order-' || n AS reference,
       (n * 104729 % 99991 / 100.0)::numeric(9, 2) AS amount,
       timestamptz '2024-01-01 00:00+00' + n * interval '1 second' AS placed
FROM generate_series(1::bigint, {rows}) n;
ANALYZE sales
"""


def fetch_all(place):
    with psycopg.connect(place["url"]) as connection:
        return len(connection.execute(QUERY).fetchall())


def fetch_many(place):
    with psycopg.connect(place["url"]) as connection, connection.cursor("rows") as cursor:
        cursor.execute(QUERY)
        return sum(map(len, iter(lambda: cursor.fetchmany(10_000), [])))


def leadline(place):
    policy = Policy(limits=Limits(timeout_s=3_600))
    with Analyst(place["url"], policy=policy, home=place["home"]) as analyst:
        answer = analyst.sql(QUERY)
    return answer.row_count if answer.link else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    wanted = parser.parse_args().rows
    figures = {}
    with Postgres() as server:
        url = server.create("shop", TABLE.format(rows=wanted))
        server.execute("VACUUM sales", "shop")
        place = {"url": url, "home": server.folder / "home"}
        print(f"{'method':12}{'rows':>12}{'peak MB':>9}{'wall s':>8}{'CPU s':>8}")
        for work in (fetch_all, fetch_many, leadline):
            rows, peak, wall, cpu = figures[work] = apart(measured, work, place)
            print(f"{work.__name__:12}{rows:12,}{peak:9.0f}{wall:8.1f}{cpu:8.1f}", flush=True)
    rows, peak, wall, cpu = figures.pop(leadline)
    wall_ratio = wall / min(figure[2] for figure in figures.values())
    cpu_ratio = cpu / min(figure[3] for figure in figures.values())
    print(f"Against the quicker fetch: {wall_ratio:.2f}x the time, {cpu_ratio:.2f}x the CPU")
    return int(rows != wanted or peak >= TARGET_MB or wall_ratio > 2)


if __name__ == "__main__":
    sys.exit(main())
