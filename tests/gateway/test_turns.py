"""Independent queries overlap on a server, and all else is as if they had run one by one."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest.mock import Mock

import duckdb
import pytest

from leadline import Analyst
from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed, SourceUnavailable
from leadline.core.model import Profile
from leadline.core.trail import Trail
from leadline.gateway.turns import Turns
from leadline.sources import duckdb_engine
from leadline.sources.servers import pool
from leadline.sources.servers.base import ServerSource
from tests.support.bare import new_name
from tests.support.scripted import ScriptedModel, act, fenced

PLANS = Profile(narrates=False)
SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, country text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, total int);
CREATE TABLE lines (order_id int REFERENCES orders, units int);
INSERT INTO customers VALUES (1, 'Chile'), (2, 'chile'), (3, NULL);
INSERT INTO orders VALUES (1, 1, 10), (2, 2, 20), (3, NULL, 40);
INSERT INTO lines VALUES (1, 1), (1, 2), (2, 3);
"""
JOINED = """SELECT c.country, SUM(o.total) AS total FROM orders o
JOIN customers c ON c.id = o.customer_id JOIN lines l ON l.order_id = o.id GROUP BY 1 ORDER BY 1"""
QUERIES = [JOINED, "SELECT COUNT(*) AS n FROM lines", "SELECT MAX(total) AS most FROM orders"]


@pytest.fixture
def turns():
    return Turns(Trail("Why?"), threading.Event())


@pytest.fixture(scope="module")
def shop(postgres):
    return postgres.create(new_name(), SHOP)


def explore(url, *queries, **options):
    model = ScriptedModel(act("sql", queries=queries), act("finish", answer="Done"), profile=PLANS)
    with Analyst(url, model) as analyst:
        return analyst.ask("What do customers order?", strategy="explore", **options), model


def test_waits_overlap_but_the_order_of_work_does_not_depend_on_them(turns):
    all_waiting, events = threading.Barrier(3, timeout=30), []

    def work(n):
        events.append(f"start {n}")
        with turns.waiting():
            all_waiting.wait()
            time.sleep(0.05 / n)
        events.append(f"end {n}")
        return -n

    assert turns.map(work, [1, 2, 3], 4) == [-1, -2, -3]
    assert events == ["start 1", "start 2", "start 3", "end 1", "end 2", "end 3"]


def test_steps_are_recorded_by_item_and_shown_on_the_asking_thread():
    seen = []
    trail = Trail("Why?", watcher=lambda step: seen.append(threading.current_thread()))
    turns = Turns(trail, threading.Event())

    def work(name):
        for n in "12":
            with turns.waiting():
                trail.add("check", name + n)

    turns.map(work, "abc", 2)

    assert [step.summary for step in trail.steps] == ["a1", "a2", "b1", "b2", "c1", "c2"]
    assert seen == [threading.current_thread()] * 6


def test_a_failure_stops_the_other_tasks_and_what_they_ran_is_recorded():
    turns = Turns(trail := Trail("Why?"), cancel := threading.Event())

    def work(name):
        with turns.waiting():
            stopped = name == "a" or turns.cancel.wait(30)
        trail.add("check", f"{name} {stopped}")
        raise QueryFailed(name)

    with pytest.raises(QueryFailed, match="a"):
        turns.map(work, "abc", 2)

    assert [step.summary for step in trail.steps] == ["a True", "b True"]
    assert turns.cancel is cancel and not cancel.is_set()


def test_what_several_tasks_need_is_fetched_once(turns):
    fetched = []

    def work(key):
        with turns.alone(key):
            if key not in fetched:
                with turns.waiting():
                    time.sleep(0.01)
                fetched.append(key)

    turns.map(work, "aaba", 4)

    assert fetched == ["a", "b"]


@pytest.mark.parametrize("queries", [[JOINED], QUERIES[1:]], ids=["checks", "planner"])
def test_a_question_has_the_same_trail_and_prompts_as_one_by_one(queries, shop, monkeypatch):
    def outcome():
        answer, model = explore(shop, *queries)
        return [step.summary for step in answer.trail.steps], model.prompts, answer.rows

    together = outcome()
    monkeypatch.setattr(ServerSource, "queries_at_once", 1)

    assert together == outcome()


def test_a_query_may_read_the_one_before_it(shop):
    answer, _ = explore(shop, QUERIES[1], "SELECT n * 2 AS twice FROM r1")

    assert [list(row) for row in answer.rows] == [[6]]


def test_an_account_with_one_connection_is_enough(shop, postgres):
    user, database = new_name(), shop.rpartition("/")[2]
    postgres.execute(f"CREATE USER {user} PASSWORD 'x' CONNECTION LIMIT 1 IN ROLE pg_read_all_data")

    answer, _ = explore(f"postgresql://{user}:x@127.0.0.1:{postgres.port}/{database}", *QUERIES)

    assert answer.status == "answered"
    assert [step.detail.get("error") for step in answer.trail.steps if step.kind == "sql"] == [
        None
    ] * 4
    assert "unchecked" not in {note.kind for note in answer.notes}


@pytest.mark.parametrize("by", ["cancel", "ctrl-c"])
def test_a_planner_s_queries_run_at_once_and_stop_at_once(by, shop, postgres):
    cancel, asking = threading.Event(), threading.get_ident()

    def stop_once_both_wait():
        while len(postgres.running()) < 2:
            time.sleep(0.05)
        cancel.set() if by == "cancel" else signal.pthread_kill(asking, signal.SIGINT)

    def plan(prompt):
        owner.execute("BEGIN; LOCK TABLE lines, orders")
        threading.Thread(target=stop_once_both_wait, daemon=True).start()
        return act("sql", queries=QUERIES[1:])

    with (
        postgres.connect(shop.rpartition("/")[2]) as owner,
        Analyst(shop, ScriptedModel(plan, profile=PLANS)) as analyst,
    ):
        with suppress(KeyboardInterrupt):
            assert analyst.ask("Why?", cancel=cancel).sentence == "Cancelled."

        assert not postgres.running()


def test_a_duckdb_file_is_opened_once_between_model_calls_and_is_free_during_them(
    tmp_path, monkeypatch
):
    with duckdb.connect(path := tmp_path / "shop.duckdb") as connection:
        connection.execute(SHOP)

    def reply(prompt):
        duckdb.connect(path).close()
        return fenced(JOINED)

    with Analyst(path, ScriptedModel(reply)) as analyst:
        analyst.tables()
        roots, connect = [], duckdb_engine._connect
        monkeypatch.setattr(duckdb_engine, "_connect", lambda p: roots.append(p) or connect(p))
        answer = analyst.ask("What is the total of orders in each country?")
        duckdb.connect(path).close()

    calls = answer.usage.calls
    assert answer.rows
    assert len(roots) <= calls + 1 < sum("sql" in step.detail for step in answer.trail.steps)


def test_waiting_for_the_only_connection_is_not_taken_for_an_outage(monkeypatch):
    monkeypatch.setattr(pool, "_RESTART_PATIENCE_S", 0)
    allowed = [Mock(begin=lambda deadline: time.sleep(0.1))]

    def connect(deadline):
        if not allowed:
            raise SourceUnavailable("Too many connections.")
        return allowed.pop()

    def borrow(_):
        with sessions.session(Deadline(60)):
            time.sleep(0.1)

    sessions = pool.SessionPool(connect)
    borrow(0)
    with ThreadPoolExecutor(4) as threads:
        assert len(list(threads.map(borrow, range(4)))) == 4
