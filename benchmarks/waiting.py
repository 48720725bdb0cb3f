"""Time questions whose database and model are far away, with their waits overlapped and in turn.

    python -m benchmarks.waiting [--round-trip-ms 50] [--reply-s 4]

It starts PostgreSQL behind a relay that delays every packet, and a model's endpoint that delays
every reply, both on loopback. Each question has a new analyst, and so no sample or fact cached.
"""

import argparse
import os
import tempfile
import time
from contextlib import closing, suppress
from unittest.mock import patch

from leadline import Analyst
from leadline.core.model import Message, Profile
from leadline.models import open_model
from leadline.sources.servers.base import ServerSource
from tests.support.model_servers import anthropic_reply, serving
from tests.support.relay import Relay
from tests.support.scripted import ScriptedModel, act, fenced
from tests.support.servers import Postgres

SAMPLES = 5
SHOP = """
CREATE TABLE regions AS SELECT n AS id, 'Region ' || n AS name FROM generate_series(1, 5) n;
CREATE TABLE customers AS SELECT n AS id, 'Customer ' || n AS name, n % 5 + 1 AS region_id
    FROM generate_series(1, 50) n;
CREATE TABLE products AS SELECT n AS id, 'Product ' || n AS name FROM generate_series(1, 30) n;
CREATE TABLE orders AS SELECT n AS id, n % 50 + 1 AS customer_id, DATE '2024-01-01' + n AS day,
    CASE n % 9 WHEN 0 THEN 'cancelled' ELSE 'paid' END AS status FROM generate_series(1, 300) n;
CREATE TABLE order_lines AS SELECT n AS id, n % 300 + 1 AS order_id, n % 30 + 1 AS product_id,
    n % 7 + 0.5 AS amount FROM generate_series(1, 900) n;
ANALYZE
"""
QUESTION = "What do paid orders come to in each region?"
SQL = """SELECT r.name, SUM(l.amount) AS amount FROM order_lines l
JOIN orders o ON o.id = l.order_id JOIN customers c ON c.id = o.customer_id
JOIN regions r ON r.id = c.region_id WHERE o.status = 'paid' GROUP BY 1 ORDER BY 1"""
PROBES = [
    "SELECT status, COUNT(*) FROM orders GROUP BY 1 ORDER BY 1",
    "SELECT MIN(day), MAX(day) FROM orders",
    "SELECT AVG(amount) FROM order_lines",
    "SELECT COUNT(*) FROM customers",
]
SCRIPTS = {
    "direct": [fenced(SQL)],
    "explore": [act("sql", queries=PROBES), act("sql", query=SQL), act("finish", answer="Done.")],
}


class SlowRelay(Relay):
    def __init__(self, server, one_way_s):
        self._one_way_s = one_way_s
        super().__init__(server)

    def _pass(self, sender, receiver):
        with suppress(OSError):
            while data := sender.recv(2**20):
                time.sleep(self._one_way_s)
                receiver.sendall(data)


def ask(url, strategy, home):
    model = ScriptedModel(*SCRIPTS[strategy], profile=Profile(narrates=False))
    with Analyst(url, model, home=home) as analyst:
        analyst.tables()
        wall, cpu = time.perf_counter(), time.process_time()
        answer = analyst.ask(QUESTION, strategy=strategy)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert answer.row_count == 5, answer.sentence
    queries = sum(bool({"sql", "code"} & set(step.detail)) for step in answer.trail.steps)
    return f"{wall:.1f} s ({cpu:.1f} s of CPU), {queries} queries"


def database(round_trip_s):
    with Postgres() as server, tempfile.TemporaryDirectory() as home:
        near = server.create("shop", SHOP)
        ask(near, "explore", home)  # Imports and templates are paid for here.
        with closing(SlowRelay(server, round_trip_s / 2)) as relay:
            for strategy in SCRIPTS:
                print(f"{strategy}, overlapped: {ask(relay.reroute(near), strategy, home)}")
                with patch.object(ServerSource, "queries_at_once", 1):
                    print(f"{strategy}, in turn: {ask(relay.reroute(near), strategy, home)}")


def model(reply_s):
    with serving() as server:
        os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY="dummy")
        server.routes["/v1/messages"] = lambda _: time.sleep(reply_s) or anthropic_reply("3")
        with closing(open_model("anthropic:scripted")) as hosted:
            for name, calls, n in (("overlapped", 1, SAMPLES), ("in turn", SAMPLES, 1)):
                started = time.perf_counter()
                for _ in range(calls):
                    hosted.sample([Message("user", QUESTION)], n=n, temperature=1, max_tokens=9)
                print(f"{SAMPLES} samples, {name}: {time.perf_counter() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--round-trip-ms", type=float, default=50)
    parser.add_argument("--reply-s", type=float, default=4)
    options = parser.parse_args()
    os.environ["LEADLINE_EMBEDDINGS"] = "off"
    database(options.round_trip_ms / 1_000)
    model(options.reply_s)


if __name__ == "__main__":
    main()
