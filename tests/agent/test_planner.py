"""MACT's mechanisms: each changes the outcome."""

import json
import threading
from decimal import Decimal
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from leadline import Analyst
from leadline.core.errors import ModelFailed
from leadline.core.model import Profile
from leadline.core.policy import Disclosure, Limits, Policy
from tests.support.scripted import ScriptedModel, act, fenced
from tests.support.shop import kinds, purposes, sqlite_file

ABLE = Profile()
SHOPS = ("oslo", "lima", "rome", "kyiv", "pune", "bern", "doha", "riga")
TOTAL = fenced("SELECT SUM(total) AS sales FROM orders")
COUNT = fenced("SELECT COUNT(*) FROM orders")
RETRIEVE = act("retrieve", instruction="Sum the orders")


@pytest.fixture
def explore(ask):
    return partial(ask, profile=ABLE, strategy="explore")


def finish(answer, **more):
    return act("finish", answer=answer, **more)


def test_retrieve_then_finish(explore):
    answer, prompts = explore("Sales?", RETRIEVE, TOTAL, finish("Sales were 1,745.", short=[1745]))
    assert (answer.text, answer.short, answer.rows) == ("Sales were 1,745.", ("1745",), [(1745,)])
    assert purposes(answer) == ["plan", "write SQL", "plan"]
    assert "[1745.0]" in prompts[-1]


def test_the_coder_may_be_another_model(explore):
    coder = ScriptedModel(TOTAL)
    answer, prompts = explore("Sales?", RETRIEVE, finish("1,745."), coder=coder)
    assert (answer.rows, len(prompts), len(coder.prompts)) == ([(1745,)], 2, 1)


def test_a_formula_is_exact_and_needs_no_coder(explore):
    third = act("calculate", instruction="1,745 * 0.1 + 0.2")
    answer, _ = explore("0.1 of sales plus 0.2?", RETRIEVE, TOTAL, third, finish("It is {r2}."))
    assert answer.rows == [(Decimal("174.7"),)]
    assert "write Python" not in purposes(answer)


def test_a_formula_cannot_launder_an_invented_figure(explore):
    answer, prompts = explore("Sales?", act("calculate", instruction="4200 * 1"), finish("4,200."))
    assert answer.status == "unanswered"
    assert "No result or passage holds 4200" in prompts[1]


def test_python_runs_over_results_and_is_repaired_from_its_errors(explore):
    answer, prompts = explore(
        "Median order?",
        RETRIEVE,
        fenced("SELECT total AS cost FROM orders"),
        act("calculate", instruction="The median cost in r1, plus the number of customers"),
        fenced("import pandas", "python"),
        fenced(
            'import statistics\nn = sql("SELECT COUNT(*) AS n FROM customers")[0]["n"]\n'
            'statistics.median(r["cost"] for r in r1) + n  # all regions',
            "python",
        ),
        finish("It is 257.6."),
    )
    assert (answer.text, answer.rows) == ("It is 257.6.", [(257.625,)])
    assert "import pandas" in prompts[-2]


@pytest.mark.parametrize(
    "code", ["while r1: pass", "x = [r1] * 10**10", "open('/etc/passwd').read() + str(r1)"]
)
def test_runaway_python_ends_cleanly_and_the_next_question_works(shop, code):
    replies = [RETRIEVE, TOTAL, act("calculate", instruction="Go on"), fenced(code, "python")]
    model = ScriptedModel(*replies, finish("1,745."), COUNT, profile=Profile(narrates=False))
    with Analyst(shop, model, policy=Policy(limits=Limits(timeout_s=3))) as analyst:
        first = analyst.ask("Sales?", strategy="explore", without=["refiner"])
        assert "error" in next(step.detail for step in first.trail.steps if step.kind == "python")
        assert analyst.ask("How many orders?").rows == [(4,)]


def test_read_cites_its_passages(ask, shop, tmp_path):
    notes = tmp_path / "terms.md"
    notes.write_text("Returns are accepted for 45 days.\n\nShipping is free.")
    replies = [act("read", query="returns"), finish("Within 45 days.")]
    answer, _ = ask("How long are returns accepted?", *replies, sources=[shop, notes], profile=ABLE)
    assert answer.status == "answered"
    assert answer.text.startswith("Within 45 days.") and "¶1" in answer.text


@pytest.fixture
def wikipedia(monkeypatch):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(parse_qs(urlsplit(self.path).query))
            page = {
                "pageid": 1,
                "ns": 0,
                "title": "Oslo",
                "extract": "It has 717,710 people.\nMore.",
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"batchcomplete": True, "query": {"pages": [page]}}).encode()
            )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(
            "LEADLINE_WIKIPEDIA_API", f"http://127.0.0.1:{server.server_port}/w/api.php"
        )
        yield asked
        server.shutdown()


def test_search_sends_nothing_unless_the_policy_allows_it(explore, wikipedia):
    replies = [act("search", topic="Oslo & more"), finish("717,710 people.")]
    assert explore("People in Oslo?", *replies)[0].status == "unanswered"
    assert wikipedia == []
    allowed = Policy(disclosure=Disclosure(allow_search=True))
    answer, _ = explore("People in Oslo?", *replies, policy=allowed)
    assert answer.text.startswith("717,710 people.") and "Wikipedia: Oslo" in answer.text
    assert wikipedia[0]["gsrsearch"] == ["Oslo & more"]


def test_ask_is_labelled_as_an_assumption(explore):
    assume = act("ask", assumption="Oslo is in Norway.")
    answer, _ = explore(
        "Customers in Norway?", assume, act("count", table="customers"), finish("3.")
    )
    assert "Assumed, not from the data: Oslo is in Norway." in answer.text


def test_find_brings_in_a_table_that_was_missed(explore, tmp_path):
    others = "".join(f"CREATE TABLE sales_{name} ({name} INT);" for name in SHOPS)
    source = sqlite_file(tmp_path / "many.sqlite", f"{others} CREATE TABLE zebra (stripes INT)")
    replies = [act("find", query="zebra stripes"), act("count", table="zebra"), finish("None.")]
    _, prompts = explore("Sales?", *replies, sources=source)
    assert '"stripes" INT' not in prompts[0] and '"stripes" INT' in prompts[1]


def test_the_commonest_action_wins_however_it_is_written(explore):
    customers, orders = act("count", table="customers"), act("count", table="orders")
    reworded = 'I would count.\n{"table": "Orders", "intent": "COUNT"}'
    answer, _ = explore("How many?", customers, orders, reworded, finish("{r1}"), samples=3)
    assert answer.text == "4"
    answer, _ = explore("How many?", customers, orders, finish("{r1}"), samples=2)
    assert answer.text == "3"


def test_the_shortcut_fires_only_when_executed_candidates_agree(explore):
    final = act("retrieve", instruction="Sum the orders", final=True)
    answer, _ = explore("Sales?", final, final, TOTAL, TOTAL, "Sales were 1,745.", samples=2)
    assert purposes(answer) == ["plan", "write SQL", "word the answer"]
    answer, _ = explore("Sales?", final, final, TOTAL, COUNT, finish("1,745."), samples=2)
    assert purposes(answer) == ["plan", "write SQL", "plan"]


@pytest.mark.parametrize(
    ("limits", "reason"), [(Limits(max_steps=2), "2 steps"), (Limits(max_tokens=500), "500 tokens")]
)
def test_a_limit_ends_in_an_honest_partial_answer(explore, limits, reason):
    answer, prompts = explore("Why?", act("count", table="orders"), policy=Policy(limits=limits))
    assert (answer.status, answer.rows) == ("unanswered", [(4,)])
    assert reason in answer.text and len(prompts) <= 2


def test_a_guess_is_not_an_answer(explore):
    answer, _ = explore("Best customer?", finish("Ada Marsh."))
    assert answer.status == "unanswered" and "Ada" not in answer.text


def test_a_simple_question_never_calls_the_planner(ask):
    answer, _ = ask("Sales?", TOTAL, "Sales were 1,745.", profile=ABLE)
    assert purposes(answer) == ["write SQL", "word the answer"]


@pytest.mark.parametrize(
    ("first", "samples", "reason"),
    [
        ([TOTAL, COUNT], 2, "disagree"),
        ([fenced("SELECT id FROM orders WHERE id < 0")] * 2, 1, "empty"),
        (["Missing: refunds"], 1, "missing"),
    ],
)
def test_doubt_escalates_under_auto_but_not_under_direct(ask, first, samples, reason):
    replies = [*first, *[act("count", table="customers")] * samples, finish("There are 3.")]
    answer, _ = ask("How many?", *replies, profile=ABLE, samples=samples)
    assert reason in next(step.summary for step in answer.trail.steps if step.kind == "escalate")
    assert answer.text.startswith("There are 3.")
    answer, _ = ask("How many?", *replies, profile=ABLE, samples=samples, strategy="direct")
    assert "plan" not in purposes(answer)


def test_among_lookalikes_a_probe_finds_the_populated_table(ask, tmp_path):
    script = """CREATE TABLE fct_orders (day DATE, total INT);
        CREATE TABLE fct_orders_v2 (day DATE, total INT);
        INSERT INTO fct_orders VALUES ('2024-03-01', 10);
        INSERT INTO fct_orders_v2 VALUES ('2024-03-01', 10), ('2024-08-01', 32)"""
    quarter = "day >= '2024-07-01' AND day < '2024-10-01'"
    answer, prompts = ask(
        "Order total in Q3 2024?",
        fenced(f"SELECT SUM(total) FROM fct_orders WHERE {quarter}"),
        act("count", table="fct_orders_v2", where=quarter),
        act("retrieve", instruction="Sum Q3 2024", tables=["fct_orders_v2"]),
        fenced(f"SELECT SUM(total) FROM fct_orders_v2 WHERE {quarter}"),
        finish("It was 32."),
        sources=sqlite_file(tmp_path / "warehouse.sqlite", script),
        profile=ABLE,
    )
    assert "ends on 2024-03-01" in prompts[1]
    assert any("Probed fct_orders_v2" in step.summary for step in answer.trail.steps)
    assert (answer.text, answer.rows) == ("It was 32.", [(32,)])


def test_a_named_result_joins_a_database_to_a_spreadsheet(explore, shop, tmp_path):
    targets = tmp_path / "targets.csv"
    targets.write_text("region,target\nnorth,1000\nsouth,900\n")
    answer, _ = explore(
        "Which region's customers missed their target for orders?",
        act("retrieve", instruction="Sales by region", tables=["orders", "customers"]),
        "SELECT region, SUM(total) sales FROM orders, customers c WHERE c.id = customer_id "
        "GROUP BY 1",
        act("retrieve", instruction="Regions in r1 below target", tables=["targets"]),
        "SELECT region FROM r1 JOIN targets USING (region) WHERE sales < target",
        finish("The south."),
        sources=[shop, targets],
    )
    assert answer.rows == [("south",)]


def test_a_claim_gets_a_verdict_only_on_evidence(shop):
    verdict = finish("There are 4.", verdict="refuted")
    model = ScriptedModel(verdict, act("count", table="orders"), verdict, profile=ABLE)
    with Analyst(shop, model) as analyst:
        answer = analyst.check("There are 9 orders.")
    assert (answer.verdict, answer.text, kinds(answer).count("probe")) == (
        "refuted",
        "There are 4.",
        1,
    )


def test_a_model_that_only_writes_sql_still_answers_when_told_to_explore(explore):
    assert explore("Sales?", TOTAL)[0].rows == [(1745,)]


def test_a_model_that_cannot_plan_says_so(ask):
    answer, _ = ask("Sales?", TOTAL, strategy="explore")
    assert answer.status == "failed" and "--model" in answer.text


@pytest.mark.parametrize(
    "reply",
    [
        'Action: count {"table": "orders"}',
        '{"action": "count", "table": "orders"}',
        '{"intent": "count", "arguments": {"table": "orders"}}',
    ],
)
def test_an_action_is_read_in_the_shapes_that_models_give(explore, reply):
    assert explore("How many?", reply, finish("{r1}"))[0].text == "4"


def test_the_rows_shown_are_those_that_the_answer_rests_on(ask):
    empty = fenced("SELECT SUM(total) FROM orders WHERE placed_on >= '2025-01-01'")
    probe = act("aggregate", table="orders", function="sum", column="total")
    answer, _ = ask("Sales?", empty, probe, finish("They were 1,745."), profile=ABLE)
    assert (answer.text, answer.rows) == ("They were 1,745.", [(1745,)])


def test_a_model_that_fails_midway_loses_no_result(explore):
    def fail(prompt):
        raise ModelFailed("Rate limited.")

    answer, _ = explore("Sales?", RETRIEVE, TOTAL, fail)
    assert (answer.status, answer.rows) == ("failed", [(1745,)])


def test_without_a_planner_a_missing_table_is_searched_for_once(ask, tmp_path):
    others = "".join(f"CREATE TABLE sales_{name} ({name} INT);" for name in "abcdefghijkl")
    source = sqlite_file(tmp_path / "many.sqlite", f"{others} CREATE TABLE zebra (stripes INT)")
    answer, prompts = ask("Sales?", "Missing: zebras", "SELECT COUNT(*) FROM zebra", sources=source)
    assert ("stripes" in prompts[0], "stripes" in prompts[1], answer.rows) == (False, True, [(0,)])


def test_a_name_that_only_resembles_a_result_launders_no_figure(explore):
    replies = [RETRIEVE, TOTAL, act("calculate", instruction="Go"), "year1 = 4200\nyear1"]
    _, prompts = explore("Sales?", *replies, finish("1,745."), without=["refiner"])
    assert "No result or passage holds 4200" in prompts[-1]


def test_a_filter_is_asked_for_in_its_tables_dialect(explore, shop, tmp_path):
    (tmp_path / "targets.csv").write_text("region,target\nnorth,1000\n")
    _, prompts = explore("Orders and targets?", TOTAL, sources=[shop, tmp_path / "targets.csv"])
    assert "dialect marked on its table" in prompts[0] and "-- dialect sqlite" in prompts[0]
    assert 'A "where" is a sqlite condition.' in explore("Orders?", TOTAL)[1][0]


def test_a_search_that_names_a_table_is_a_probe(explore):
    replies = [act("search", table="customers", text="zür"), finish("{r1.name}")]
    assert explore("Who?", *replies)[0].text == "Ada Marsh"


@pytest.mark.parametrize(
    "reply",
    [
        act("sql", query="SELECT 1"),
        act("ask"),
        act("ask", assumption="Half an emoji: \ud83d"),
        act("clarify", question="Which?", options="Either"),
        act("preview", table="orders", limit="9" * 5_000),
        act("count", table="orders\ud83d"),
        act("count", table={"name": None}, where=["a", 1]),
        "Thought: \ud83d\n" + act("find", query=None),
    ],
    ids=range(8),
)
def test_an_odd_action_costs_a_step_and_no_more(explore, reply):
    answer, _ = explore("Sales?", reply, RETRIEVE, TOTAL, finish("1,745."))
    assert (answer.status, answer.rows) == ("answered", [(1745,)])
