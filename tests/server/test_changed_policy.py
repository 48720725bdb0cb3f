"""Stored answers follow today's policy, on every face."""

import json
from functools import partial

import duckdb
import pytest
from mcp import Client

from leadline import Analyst
from leadline.distill.export import from_trails
from leadline.server.mcp import stdio_server
from leadline.server.tenants import Tenants
from tests.server.test_mcp import call, error
from tests.server.test_serve_commands import run
from tests.support.scripted import ScriptedModel
from tests.support.serving import SALES, by_question

OPEN = "[access]\n"
NO_CITY = OPEN + 'deny_columns = ["customers.city"]'
NO_CUSTOMERS = OPEN + 'deny_tables = ["customers"]'
NORTH = OPEN + """row_filters = { customers = "region = 'north'" }"""
SOUTH = NORTH.replace("north", "south")
PAID = OPEN + """row_filters = { orders = "status = 'paid'" }"""
REPLIES = {
    "How many customers?": "SELECT COUNT(*) FROM customers",
    "Where are the customers?": "SELECT city, COUNT(*) FROM customers GROUP BY 1",
    "Label the customers": "SELECT name, 'Oslo' AS label FROM customers",
    "And the orders?": "SELECT COUNT(*) FROM orders",
}


@pytest.fixture
def policy(tmp_path):
    (path := tmp_path / "policy.toml").write_text(OPEN)
    return path


@pytest.fixture
def model():
    return ScriptedModel(by_question(REPLIES))


@pytest.fixture
def start(start):
    return partial(start, roles={SALES: None})


def sql(api, query, follows=None):
    return api.post("/api/sql", json={"query": query, "follows": follows}).json()


def ask(api, question, follows=None):
    return api.post("/api/ask", json={"question": question, "follows": follows}).json()


def reopened(api, answer):
    return api.get(f"/api/answers/{answer['trail_id']}")


def forget_rules(home):
    """Make each trail what the first release wrote: no rules, and no released values."""
    for path in (home / "trails").glob("*.json"):
        trail = json.loads(path.read_bytes())
        del trail["setup"]["access"]
        for step in trail["steps"]:
            for release in step["detail"].get("released", ()):
                release.pop("values", None)
        path.write_text(json.dumps(trail))


CHANGES = [
    (OPEN, NO_CITY, "SELECT city FROM customers", False),
    (OPEN, NO_CITY, "SELECT * FROM customers", False),
    (OPEN, NO_CITY, "SELECT name FROM customers ORDER BY city", False),
    (OPEN, NO_CITY, "SELECT CAST(json(city) AS TEXT) FROM customers", False),
    (OPEN, NO_CITY, "SELECT name FROM customers", True),
    (OPEN, NO_CITY, "SELECT COUNT(*) FROM customers", True),
    (NO_CITY, NO_CITY + '\ndeny_tables = ["notes"]', "SELECT * FROM customers", True),
    (OPEN, NO_CUSTOMERS, "SELECT COUNT(*) FROM customers", False),
    (OPEN, NO_CUSTOMERS, "SELECT * FROM orders", True),
    (OPEN, NORTH, "SELECT name FROM customers", False),
    (NORTH, SOUTH, "SELECT name FROM customers", False),
    (NORTH, NORTH + '\ndeny_tables = ["notes"]', "SELECT name FROM customers", True),
    (NORTH, OPEN, "SELECT name FROM customers", True),
    (OPEN, PAID.replace("paid", "refunded"), "SELECT id FROM paid_orders", False),
    (OPEN, OPEN + 'deny_columns = ["salaries.pay"]', "SELECT * FROM pay_per_order", False),
]


@pytest.mark.parametrize("has_rules", [True, False])
def test_an_answer_stays_open_only_while_the_role_may_read_all_it_read(
    start, policy, home, has_rules
):
    with start() as api:
        answers = []
        for before, _, query, _ in CHANGES:
            policy.write_text(before)
            answers.append(sql(api, query))
        if not has_rules:
            forget_rules(home)
        for answer, (_, after, query, is_open) in zip(answers, CHANGES, strict=True):
            policy.write_text(after)
            again = reopened(api, answer)
            assert (again.json() == answer, again.status_code) == (
                (True, 200) if is_open else (False, 403)
            ), (after, query)


def test_no_route_gives_a_withheld_answer_before_or_after_a_restart(start, policy, model):
    def attempts(api):
        path = f"/api/answers/{answer['trail_id']}"
        gets = [api.get(path + part) for part in ("", "/rows", "/chart")]
        tried = [*gets, *(api.post(path + part) for part in ("/link", "/verify"))]
        assert {each.status_code for each in tried} == {403}
        assert answer["question"] not in api.get("/api/answers").text
        assert sql(api, "SELECT * FROM r1", answer["trail_id"])["status"] == "refused"
        assert ask(api, "And the orders?", answer["trail_id"])["rows"] == [[4]]
        assert "GROUP BY 1" not in model.prompts[-1]

    with start() as api:
        answer = ask(api, "Where are the customers?")
        link = api.post(f"/api/answers/{answer['trail_id']}/link").json()["url"]
        derived = sql(api, "SELECT MAX(city) FROM r1", answer["trail_id"])
        assert "Oslo" in api.get(link).text
        policy.write_text(NO_CITY)
        assert api.get(link).status_code == reopened(api, derived).status_code == 403
        attempts(api)
    with start() as api:
        attempts(api)
        policy.write_text(OPEN)
        assert reopened(api, derived).json() == derived


@pytest.mark.parametrize("has_rules", [True, False])
def test_an_allowed_answer_loses_only_the_values_of_its_prompts(start, policy, home, has_rules):
    with start() as api:
        count, label = ask(api, "How many customers?"), ask(api, "Label the customers")
        assert "Oslo" in json.dumps(count)
        if not has_rules:
            forget_rules(home)
        policy.write_text(NO_CITY)
        again = reopened(api, count)
        assert (again.json()["rows"], "Oslo" in again.text) == ([[3]], False)
        assert reopened(api, label).status_code == 403, "its SQL repeats an example value"
        assert [each["question"] for each in api.get("/api/answers").json()] == [count["question"]]
        assert sql(api, "SELECT * FROM r1", count["trail_id"])["rows"] == [[3]]


def test_a_trail_without_rules_is_whole_while_the_file_is_untouched(start, policy, home):
    policy.write_text(NORTH)
    with start() as api:
        answer = ask(api, "How many customers?")
        forget_rules(home)
        assert "Ada Marsh" in json.dumps(reopened(api, answer).json()["trail"])


def test_a_policy_that_tightens_during_a_question_withholds_its_answer(start, policy, monkeypatch):
    def tightening():
        policy.write_text(NO_CITY)
        return REPLIES["Where are the customers?"]

    monkeypatch.setitem(REPLIES, "Customers by town?", tightening)
    with start() as api:
        assert "Oslo" not in json.dumps(ask(api, "Customers by town?"))


@pytest.mark.parametrize("text", ["[access", "", OPEN + 'deny_columns = ["customers.citty"]'])
def test_a_faulty_policy_refuses_everything_until_it_is_mended(start, policy, text):
    policy.write_text(NO_CITY)
    with start() as api:
        answer = sql(api, "SELECT name FROM customers")
        link = api.post(f"/api/answers/{answer['trail_id']}/link").json()["url"]
        policy.write_text(text)
        paths = (link, "/api/answers", "/api/tables", f"/api/answers/{answer['trail_id']}/rows")
        for refusal in map(api.get, paths):
            assert (refusal.status_code, "citty" in refusal.text) == (403, False)
        assert "Ada" not in json.dumps(sql(api, "SELECT name FROM customers"))
        policy.write_text(NO_CITY)
        assert reopened(api, answer).json() == answer


@pytest.mark.anyio
async def test_an_mcp_client_keeps_only_the_results_and_cells_that_are_still_allowed(shop, policy):
    with Tenants({"sources": [shop], "policy": policy}, [None]) as tenants:
        async with Client(stdio_server(tenants.by_role[None], renew_s=0)) as client:
            await call(client, "sql", query="SELECT name FROM customers")
            await call(client, "sql", query="SELECT city FROM customers")
            await call(client, "sql", query="SELECT MAX(city) FROM r2")
            policy.write_text(NO_CITY)
            later = await call(client, "sql", query="SELECT MIN(name) FROM r1")
            assert (later["name"], later["rows"]) == ("r4", [["Ada Marsh"]])
            for name in ("r2", "r3"):
                assert "no table" in await error(client, "preview", table=name)
            policy.write_text(NO_CITY + "\n[disclosure]\nmax_cells = 2")
            spent = await call(client, "preview", table="r4")
            assert (spent["rows"], spent["cells_left"]) == (None, 0)
            policy.write_text("[access")
            assert "policy" in await error(client, "find_tables", question="orders")


def test_the_command_line_and_training_records_follow_the_policy(shop, policy, model, home):
    with Analyst(shop, model, policy=policy) as analyst:
        count = analyst.ask("How many customers?").trail_id
        thread = analyst.conversation()
        towns = thread.sql("SELECT city FROM customers WHERE city = 'Oslo'").trail_id
        derived = thread.sql("SELECT MAX(city) FROM r1").trail_id
    assert "Oslo" in str(list(from_trails([count], compact=False, home=home)))
    policy.write_text(NO_CITY)
    rows = policy.with_name("rows.csv")
    for id in (towns, derived):
        for flags in ((), ("--prompts",), ("--json",), ("--out", rows)):
            assert "withholds" in run("trail", id, *flags, status=3).stderr
        replayed = run("trail", id, "--replay", status=1).stdout
        assert ("now fails" in replayed, "Oslo" in replayed) == (True, False)
    assert not rows.exists()
    assert "Oslo" not in run("trail").stdout + run("trail", count, "--prompts").stdout
    assert "Wrote 1 row" in run("trail", count, "--out", rows).stderr
    records = str(list(from_trails([count, towns], compact=False, home=home)))
    assert ("How many customers?" in records, "Oslo" in records) == (True, False)
    policy.unlink()
    assert "--policy" in run("trail", count, status=2).stderr


def test_a_field_that_is_denied_inside_a_column_closes_what_read_it(start, policy, tmp_path):
    with duckdb.connect(path := tmp_path / "people.duckdb") as connection:
        connection.execute("CREATE TABLE people AS SELECT 1 AS id, {'ssn': 7, 'age': 9} AS profile")
    queries = {"profile": 403, "profile.ssn": 403, "*": 403, "id": 200}
    with start([path]) as api:
        answers = [sql(api, f"SELECT {each} FROM people") for each in queries]
        policy.write_text(OPEN + 'deny_columns = ["people.profile.ssn"]')
        assert [reopened(api, each).status_code for each in answers] == list(queries.values())
