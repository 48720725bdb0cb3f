"""Read a huge PostgreSQL catalog beside SQLAlchemy, and answer a question in it.

    python -m benchmarks.postgres_catalog [--compare-at 10000] [--tables 50000]

It starts its own server, and grows one database from 12 tables. The targets are a catalog read
ten times quicker than MetaData.reflect, and a prompt that does not grow with the catalog.
CPU times are this process's; wall times include the server's work.
"""

import argparse
import random
import sys
import time
from contextlib import closing

import sqlalchemy

from leadline import Analyst
from leadline.sources.servers import open_server
from tests.support.scripted import ScriptedModel, fenced
from tests.support.servers import Postgres

FEWEST = 12
TABLES_PER_TRANSACTION = 250
MOST_PROMPT_GROWTH = 1.25
QUESTION = "What is the total of each customer's orders?"
SQL = """SELECT c.name, sum(o.total) FROM customers c JOIN orders o ON o.customer_id = c.id
GROUP BY c.name"""
SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, name text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, total numeric(9, 2));
INSERT INTO customers VALUES (1, 'Ada');
INSERT INTO orders VALUES (1, 1, 0.10), (2, 1, 0.20)
"""
WORDS = (
    *("asset", "audit", "batch", "campaign", "claim", "contract", "device", "event", "invoice"),
    *("lease", "meter", "payment", "policy", "route", "sensor", "shift", "ticket", "vendor"),
)
TYPES = ("int", "bigint", "varchar(40)", "date", "numeric(12, 2)", "boolean")


def table_sql(number):
    """Eight columns and a primary key; every tenth table has a comment."""
    draw = random.Random(number)
    name = "_".join([*draw.sample(WORDS, 2), str(number)])
    columns = ", ".join(f"{word}_code {draw.choice(TYPES)}" for word in draw.sample(WORDS, 7))
    comment = f"COMMENT ON TABLE {name} IS 'Daily {draw.choice(WORDS)} records';"
    return f"CREATE TABLE {name} (id int PRIMARY KEY, {columns});{'' if number % 10 else comment}"


def grow(server, present, wanted):
    with server.connect("shop") as connection:
        for start in range(present, wanted, TABLES_PER_TRANSACTION):
            numbers = range(start, min(start + TABLES_PER_TRANSACTION, wanted))
            connection.execute("".join(map(table_sql, numbers)))
        connection.execute(
            "VACUUM ANALYZE pg_class, pg_attribute, pg_constraint, pg_index, pg_depend"
        )


def timed(label, work):
    wall, cpu = time.perf_counter(), time.process_time()
    value = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"  {label:28}{wall:8.2f} s{cpu:8.2f} s of CPU", flush=True)
    return value, wall


def reflect(url):
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine)
    engine.dispose()
    return len(metadata.tables)


def read_catalog(url, count):
    with closing(open_server(url)) as source:
        tables, seconds = timed("Leadline's catalog", lambda: list(source.tables()))
        timed("fingerprint", source.fingerprint)
    assert len(tables) == count
    return seconds


def prompt_characters(url, home):
    model = ScriptedModel(fenced(SQL))
    with Analyst(url, model, home=home) as analyst:
        timed("index", lambda: analyst.find(QUESTION))
        answer, _ = timed("question", lambda: analyst.ask(QUESTION, strategy="direct", samples=1))
    assert answer.to_dict()["rows"] == [["Ada", "0.30"]], answer.text
    assert "customer_id" in model.prompts[-1]
    characters = sum(map(len, model.prompts))
    print(f"  prompts: {len(model.prompts)}, of {characters:,} characters in all", flush=True)
    return characters


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compare-at", type=int, default=10_000)
    parser.add_argument("--tables", type=int, default=50_000)
    options = parser.parse_args()
    sizes, present = [], 2
    with Postgres() as server:
        url = server.create("shop", SHOP)
        for count in sorted({FEWEST, options.compare_at, options.tables}):
            grow(server, present, count)
            present = count
            print(f"{count:,} tables")
            ours = read_catalog(url, count)
            if count == options.compare_at:
                reflected, theirs = timed("MetaData.reflect", lambda: reflect(url))
                assert reflected == count
                speedup = theirs / ours
                print(f"  {speedup:.1f}x quicker")
            if count in (FEWEST, options.tables):
                sizes.append(prompt_characters(url, server.folder / f"home-{count}"))
    return int(speedup < 10 or sizes[-1] > sizes[0] * MOST_PROMPT_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
