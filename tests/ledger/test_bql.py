import json
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.analyst import ledger
from leadline.analyst.replay import replay
from leadline.cli.app import app
from leadline.core.deadline import Deadline
from leadline.core.policy import Access, Disclosure, Limits, Policy
from tests.support import ledgers
from tests.support.scripted import ScriptedModel, fenced

RESTAURANTS = "WHERE account ~ 'Restaurant'"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return ledgers.write(tmp_path_factory.mktemp("bql"))


def opened(path, *model, **options):
    return Analyst([path], *model, home=path.parent / "home", **options)


@pytest.fixture(scope="module")
def analyst(path):
    with opened(path) as analyst:
        yield analyst


@pytest.mark.parametrize(
    ("bql", "first_row"),
    [
        (f"SELECT sum(position) {RESTAURANTS}", ("17.00 USD, 54.50 EUR",)),
        (f"SELECT currency, sum(number), count(*) {RESTAURANTS};", ("USD", Decimal(17), 2)),
        ("SELECT sum(n) FROM (SELECT number AS n WHERE payee = 'Sol' AND number > 0)", (54.5,)),
        ("SELECT tags, any_meta('city') WHERE 'receipt-1' IN links", ("trip", "Boston")),
        (f"SELECT number {RESTAURANTS} AND currency = 'EUR' ORDER BY number DESC LIMIT 1", (40,)),
        ("SELECT payee, count(*) AS n GROUP BY payee ORDER BY n DESC, payee", ("Joe's Diner", 4)),
        ("SELECT year, count(*) GROUP BY year ORDER BY year LIMIT 1", (2024, 12)),
        ("BALANCES WHERE account ~ 'Card'", ("Liabilities:CreditCard", "-54.50 EUR")),
        ("PRINT FROM year = 2024 AND month = 6", ("2024-06-01 price USD 0.80 EUR",)),
    ],
)
def test_statements_that_read_run(analyst, bql, first_row):
    answer = ledger.query(analyst, bql)

    spaced = [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in answer.rows[0]]
    assert tuple(spaced) == first_row


def test_an_empty_result_keeps_its_columns(analyst):
    answer = ledger.query(analyst, "SELECT date, number WHERE year = 1999")

    assert (answer.status, answer.columns, answer.rows) == ("answered", ("date", "number"), [])


def test_a_conversion_says_which_price_it_used(analyst):
    dinner = f"{RESTAURANTS} AND narration = 'Dinner'"

    then = ledger.query(analyst, f"SELECT convert(position, 'EUR', date) {dinner}")
    now = ledger.query(analyst, f"SELECT convert(position, 'EUR') {dinner}")

    assert (then.rows, now.rows) == ([("9.0000 EUR",)], [("8.0000 EUR",)])
    assert "transaction's date" in then.text
    assert "latest price" in now.text


def test_a_sum_over_looked_up_prices_says_what_it_leaves_out(analyst):
    bql = f"SELECT sum(number * getprice(currency, 'EUR', date)) {RESTAURANTS}"

    assert "leaves out any amount with no price" in ledger.query(analyst, bql).text


@pytest.mark.parametrize(
    ("bql", "said"),
    [
        ("CREATE TABLE t USING 'csv:budget.csv'", "Only BQL that reads"),
        ("INSERT INTO postings (account) VALUES ('x')", "Only BQL that reads"),
        ("SELECT 1;\nCREATE TABLE t (x int)", "syntax error"),
        ("SELECT date\nWHERE account LIKE 'x'", "line 2, column 15"),
        ("SELECT date, acount", "Try one of: account"),
        (f"SELECT sum(number) {RESTAURANTS}", "different currencies"),
        (f"SELECT sum(abs(number(units(position)))) {RESTAURANTS}", "different currencies"),
        (f"SELECT sum(n) FROM (SELECT currency, sum(number) AS n {RESTAURANTS})", "different cur"),
        (f"SELECT sum(n) FROM (SELECT * FROM (SELECT number AS n {RESTAURANTS}))", "different cur"),
        (f"SELECT max(number) {RESTAURANTS}", "different currencies"),
        (f"SELECT payee, number {RESTAURANTS} ORDER BY 2 DESC LIMIT 1", "rank amounts"),
        (f"SELECT * {RESTAURANTS} ORDER BY position LIMIT 1", "rank amounts"),
        (f"SELECT payee, sum(position) AS n {RESTAURANTS} ORDER BY n LIMIT 1", "rank amounts"),
        (f"SELECT currency, sum(number) {RESTAURANTS} GROUP BY 1 ORDER BY 2 LIMIT 1", "rank amou"),
    ],
)
def test_anything_else_is_refused(analyst, bql, said):
    answer = ledger.query(analyst, bql)

    assert answer.status == "refused"
    assert said in answer.text


def test_a_functions_failure_is_a_failure_not_a_crash(analyst):
    assert "beanquery failed" in ledger.query(analyst, "SELECT date WHERE payee ~ '('").text


def test_an_endless_query_is_stopped_and_the_next_one_runs(path):
    with opened(path, policy=Policy(limits=Limits(timeout_s=0.3))) as analyst:
        endless = ledger.query(analyst, f"SELECT date WHERE '{'a' * 60}' ~ '(a+)+b'")
        source = analyst.runtime.sources["main"]
        report = source.run_native("SELECT count(*)", lambda: Deadline(60))

    assert "ran past the limit" in endless.text
    assert report.rows.column(0).to_pylist() == [12]


@pytest.mark.parametrize(
    "access",
    [
        Access(deny_tables=("prices",)),
        Access(deny_columns=("postings.payee",)),
        Access(row_filters={"postings": "payee = 'Sol'"}),
    ],
)
def test_bql_cannot_get_round_a_policy(path, access):
    model = ScriptedModel(fenced("SELECT payee", "bql"))
    with opened(path, model, policy=Policy(access)) as analyst:
        answers = ledger.query(analyst, "SELECT payee"), analyst.ask("Who?", strategy="bql")

    assert [answer.status for answer in answers] == ["refused", "refused"]
    assert not model.prompts


def test_a_models_bql_is_repaired_from_beanquerys_error_and_can_be_replayed(path):
    good = f"SELECT sum(position) {RESTAURANTS} AND currency = 'EUR'"
    model = ScriptedModel(fenced("SELECT sum(amount)", "bql"), fenced(good, "bql"))
    with opened(path, model) as analyst:
        answer = analyst.ask("What did I pay in EUR at restaurants?", strategy="bql")
        replayed = replay(analyst.runtime, answer.trail)

    assert (answer.sql, answer.rows) == (good, [("54.50 EUR",)])
    assert "Expenses:Food:Restaurant" in model.prompts[0]
    assert 'column "amount" not found' in model.prompts[1]
    assert [step.same for step in replayed] == [True]
    stored = [step.detail for step in answer.trail.steps if step.kind == "bql"][-1]
    assert (stored["intent"], stored["arguments"]) == ("bql", {"bql": good})


def test_no_value_reaches_the_model_when_the_policy_allows_none(path):
    model = ScriptedModel(fenced("SELECT parse_date(payee, '%Y')", "bql"))
    with opened(path, model, policy=Policy(disclosure=Disclosure(max_cells=0))) as analyst:
        analyst.ask("What did I spend at restaurants?", strategy="bql")

    assert len(model.prompts) > 1
    assert not any("Acme" in prompt or "Expenses:Food" in prompt for prompt in model.prompts)


def test_a_pivots_headings_reach_the_person_but_not_the_model(path):
    bql = "SELECT year, payee, count(*) WHERE year > 0 GROUP BY 1, 2 PIVOT BY year, payee"
    model = ScriptedModel(fenced(bql, "bql"))
    with opened(path, model, policy=Policy(disclosure=Disclosure(max_cells=0))) as analyst:
        answer = analyst.ask("How many postings by year and payee?", strategy="bql")

    assert "Mercado" in answer.columns
    assert not any("Mercado" in prompt for prompt in model.prompts)


def test_the_bql_flag_reaches_the_model(path, monkeypatch):
    model = ScriptedModel(fenced("SELECT count(*)", "bql"))
    monkeypatch.setattr("leadline.models.spec.open_model", lambda *_, **__: model)

    done = CliRunner().invoke(
        app, ["ask", "How many postings?", "--bql", "-s", str(path), "--json"]
    )

    assert json.loads(done.stdout)["rows"] == [[12]]
    assert "BQL" in model.prompts[0]
