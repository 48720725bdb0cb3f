from decimal import Decimal

import pytest

from leadline import Analyst
from leadline.core.actions import RunPython
from leadline.core.observations import Rows
from leadline.core.policy import Access, Disclosure, Policy
from leadline.gateway.gateway import Gateway
from tests.support import ledgers
from tests.support.scripted import ScriptedModel, fenced

SPENT = "FROM postings WHERE account LIKE 'Expenses:%'"
RATED = "FROM postings p LEFT JOIN rates r ON r.currency = p.currency AND r.target = 'EUR' AND"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("currencies")
    ledgers.write(folder)
    (folder / "budget.csv").write_text(
        "category,planned\nExpenses:Food:Groceries,100\nExpenses:Food:Restaurant,50\n"
    )
    (folder / "fx.csv").write_text("code,factor\nEUR,1\nUSD,2\n")
    return folder


@pytest.fixture(scope="module")
def analyst(folder):
    sources = [folder / name for name in ("main.beancount", "budget.csv", "fx.csv")]
    with Analyst(sources, home=folder / "home") as opened:
        yield opened


def test_conversion_uses_the_price_of_the_day_and_names_its_date(analyst):
    answer = analyst.sql(f"SELECT SUM(number_eur) {SPENT} AND narration = 'Dinner'")

    assert answer.to_dict()["rows"] == [["9.00"]]
    assert "2024-02-01" in answer.text
    assert "EUR" in answer.text


def test_an_amount_without_a_price_is_reported_unconverted(analyst):
    answer = analyst.sql(f"SELECT SUM(number_eur) {SPENT} AND month = '2024-01'")

    assert answer.rows == [(7, "USD")]
    assert "unconverted" in answer.text


def test_the_latest_price_is_used_when_asked_for_and_named(analyst):
    answer = analyst.sql(
        f"SELECT SUM(number * rate) {RATED} is_latest WHERE narration = 'Dinner' AND number > 0"
    )

    assert answer.rows == [(8,)]
    assert "2024-06-01" in answer.text


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT SUM(number) {SPENT}",
        f"SELECT year, ROUND(AVG(ABS(number)) * 1.0, 2) AS mean {SPENT} GROUP BY 1 ORDER BY mean",
        f"SELECT year, median(number) {SPENT} GROUP BY ALL",
        f"SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY number) {SPENT}",
        "SELECT SUM(p.number) FROM main.postings p JOIN accounts USING (account) WHERE depth = 3",
        "SELECT SUM(number) FROM budget JOIN postings ON account = category",
    ],
)
def test_a_plain_total_is_split_by_currency(analyst, sql):
    answer = analyst.sql(sql)

    assert sorted(row[-1] for row in answer.rows) == ["EUR", "USD"], answer.text
    assert analyst.sql(answer.sql).rows in (answer.rows, answer.rows[::-1])


@pytest.mark.parametrize(
    "sql",
    [
        f"WITH t AS (SELECT currency, SUM(number) AS x {SPENT} GROUP BY 1) SELECT SUM(x) FROM t",
        f"SELECT SUM(x) FROM (SELECT 1 AS x UNION ALL SELECT number {SPENT}) AS u",
        f"SELECT SUM(number) OVER (ORDER BY date) {SPENT}",
        f"SELECT currency, SUM(number) {SPENT} GROUP BY ROLLUP (currency)",
        f"SELECT (SELECT SUM(number) {SPENT} AND currency = 'USD')"
        f" + (SELECT SUM(number) {SPENT} AND currency = 'EUR')",
        f"SELECT SUM(number * COALESCE(rate, 1)) {RATED} date BETWEEN valid_from AND valid_to",
        f"SELECT planned - x FROM budget, (SELECT SUM(number) AS x {SPENT}) AS spent",
        f"SELECT SUM(number) FROM (SELECT * FROM (SELECT * EXCLUDE (currency) {SPENT}))",
        f"SELECT SUM(x) FROM (SELECT * FROM (SELECT -number {SPENT})) AS t(x)",
        "SELECT SUM(n) FROM postings AS p(day, name, n) WHERE name LIKE 'Expenses:%'",
    ],
)
def test_any_other_mixed_sum_is_refused(analyst, sql):
    answer = analyst.sql(sql)

    assert answer.status == "refused"
    assert "different currencies" in answer.text


@pytest.mark.parametrize(
    ("sql", "first"),
    [
        (f"SELECT SUM(number), currency {SPENT} GROUP BY currency ORDER BY 2 DESC", "17"),
        (f"SELECT SUM(number) {SPENT} AND currency = 'USD'", "17"),
        (f"SELECT SUM(number) {SPENT} AND payee = 'Sol' AND tags NOT LIKE '%reimbursed%'", "14.5"),
        (f"SELECT SUM(number) FILTER (WHERE currency = 'USD') {SPENT}", "17"),
        (f"SELECT SUM(CASE WHEN currency = 'USD' THEN number ELSE 0 END) {SPENT}", "17"),
        (f"SELECT SUM(CASE currency WHEN 'USD' THEN number * 2 ELSE number END) {SPENT}", "118.75"),
        (f"SELECT SUM(number) OVER (PARTITION BY currency) {SPENT} ORDER BY date", "17"),
        (f"SELECT MAX(number), COUNT(number) {SPENT} AND currency = 'EUR'", "40"),
        (
            f"SELECT SUM(number) FROM (SELECT * {SPENT}) "
            "JOIN (SELECT 'USD' AS currency) USING (currency)",
            "17",
        ),
        (
            f"WITH t(m, x) AS (SELECT month, SUM(number) {SPENT} AND currency = 'USD' GROUP BY 1) "
            "SELECT AVG(x) FROM t",
            "8.5",
        ),
        (
            "SELECT SUM(number * COALESCE((SELECT number FROM prices r WHERE r.currency = "
            "p.currency ORDER BY date DESC LIMIT 1), 1)) FROM postings p "
            "WHERE account LIKE 'Exp%'",
            "98.35",
        ),
        (
            "SELECT planned - SUM(number) FROM budget JOIN postings ON account = category "
            "WHERE category LIKE '%Groceries' GROUP BY planned",
            "69.75",
        ),
        (
            "SELECT SUM(number * f) FROM postings JOIN (SELECT code AS currency, factor AS f "
            "FROM fx) AS x USING (currency) WHERE account LIKE 'Exp%'",
            "118.75",
        ),
        (
            "SELECT SUM(number * COALESCE(r, 1)) FROM postings p LEFT JOIN LATERAL (SELECT rate "
            "AS r FROM rates WHERE currency = p.currency AND target = 'EUR' AND is_latest) AS x "
            "ON TRUE WHERE account LIKE 'Exp%'",
            "98.35",
        ),
        (
            "SELECT SUM(number * factor) FROM postings JOIN fx ON code = currency "
            "WHERE account LIKE 'Exp%'",
            "118.75",
        ),
    ],
)
def test_sums_of_one_currency_pass(analyst, sql, first):
    answer = analyst.sql(sql)

    assert answer.status == "answered", answer.text
    assert (Decimal(answer.rows[0][0]), answer.sql) == (Decimal(first), sql)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        (f"SELECT SUM(number * rate) {RATED} is_latest WHERE number > 0", "leave out"),
        (
            f"SELECT SUM(x) FROM (SELECT number * rate AS x {RATED} is_latest) AS converted",
            "leave out",
        ),
        (
            f"SELECT SUM(number / rate) {RATED} is_latest WHERE p.currency = 'USD'",
            "price of another currency",
        ),
        (
            "SELECT number * (SELECT MAX(number) FROM prices) FROM balances WHERE currency = 'EUR'",
            "price of another currency",
        ),
        (
            f"SELECT SUM(x) FROM (SELECT number AS x, 0 AS y {SPENT} AND currency = 'EUR' "
            f"UNION ALL BY NAME SELECT 0 AS y, number AS x {SPENT} AND currency = 'USD') AS u",
            "cannot be shown",
        ),
        (f"SELECT SUM(number) FROM (SELECT * REPLACE (-number AS number) {SPENT})", "cannot be"),
    ],
)
def test_a_conversion_that_loses_or_misprices_amounts_is_refused(analyst, sql, said):
    answer = analyst.sql(sql)

    assert answer.status == "refused"
    assert said in answer.text


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        ("SUM(number * COALESCE(r.rate, 1))", "98.35"),
        ("SUM(COALESCE(number * r.rate, number))", "98.35"),
        ("SUM(number * CASE p.currency WHEN 'USD' THEN usd.rate ELSE 1 END)", "98.35"),
        ("SUM(number * usd.rate) FILTER (WHERE p.currency = 'USD')", "13.6"),
        ("SUM(number * (usd.rate / usd.rate)) FILTER (WHERE p.currency = 'EUR')", "84.75"),
    ],
)
def test_a_conversion_that_accounts_for_every_amount_passes(analyst, total, expected):
    answer = analyst.sql(
        f"SELECT {total} {RATED} is_latest CROSS JOIN rates usd "
        "WHERE usd.currency = 'USD' AND usd.is_latest AND account LIKE 'Expenses:%'"
    )

    assert answer.status == "answered", answer.text
    assert round(Decimal(answer.rows[0][0]), 2) == Decimal(expected)
    assert answer.text.endswith("Amounts are in EUR.")


@pytest.mark.parametrize(
    "joined",
    [
        "postings p JOIN rates r ON r.currency = p.currency WHERE",
        "postings p JOIN rates r USING (currency) WHERE",
        "rates r JOIN postings p ON r.currency = p.currency WHERE",
        "postings p, rates r WHERE r.currency = p.currency AND",
        "postings p ASOF JOIN (SELECT * FROM rates WHERE is_latest) r "
        "ON r.currency = p.currency AND p.date <= r.valid_to WHERE",
    ],
)
def test_an_inner_join_to_the_rates_is_refused_if_it_loses_amounts(analyst, joined):
    sql = f"SELECT SUM(number * rate) FROM {joined} target = 'EUR' AND is_latest AND number > 0"

    assert "would leave out amounts" in analyst.sql(sql).text
    for side in "pr":
        (total,) = analyst.sql(f"{sql} AND {side}.currency = 'USD'").rows[0]
        assert round(total, 2) == Decimal("13.6")


def test_currencies_are_kept_apart_across_ledgers(folder):
    other = ledgers.write(folder, ledgers.SMALL.replace("EUR", "GBP"), "other.beancount")
    lunches = "SELECT number FROM {}.postings WHERE payee = 'Sol' AND number > 0"
    both = f"{lunches.format('main')} UNION ALL {lunches.format('other')}"
    with Analyst([folder / "main.beancount", other], home=folder / "home") as analyst:
        answer = analyst.sql(f"SELECT SUM(number) FROM ({both}) AS lunches")

    assert "different currencies" in answer.text


def test_each_check_is_a_step_of_the_trail(analyst):
    steps = analyst.sql(f"SELECT SUM(number) {SPENT}").trail.steps

    assert [step.kind for step in steps[:3]] == ["currencies", "currencies", "sql"]
    assert "GROUP BY" not in steps[0].detail["sql"]
    assert "GROUP BY" in steps[1].detail["sql"]


def test_a_querys_own_error_is_not_blamed_on_currencies(analyst):
    answer = analyst.sql(f"SELECT SUM(number) {SPENT} AND CAST(payee AS INT) = 1")

    assert "Conversion Error" in answer.text


def test_an_earlier_result_keeps_its_currencies(folder):
    model = ScriptedModel(
        fenced(f"SELECT currency, SUM(number) AS total {SPENT} GROUP BY 1"),
        fenced("SELECT SUM(total) FROM r1"),
    )
    with Analyst([folder / "main.beancount"], model, home=folder / "home") as analyst:
        conversation = analyst.conversation()
        conversation.ask("What did I spend in each currency?")
        answer = conversation.ask("And what did I spend in all?")

    assert answer.status == "unanswered"
    assert "different currencies" in model.prompts[-1]


@pytest.mark.parametrize(("where", "passes"), [("TRUE", False), ("currency = 'USD'", True)])
def test_python_is_given_one_currency_only(analyst, where, passes):
    code = f"""result = sum(float(r["number"]) for r in sql("SELECT number {SPENT} AND {where}"))"""

    with Gateway(analyst.runtime, "Add it up") as gateway:
        outcome = gateway.perform(RunPython(code))

    assert isinstance(outcome, Rows) if passes else "different units" in str(outcome.error)


@pytest.mark.parametrize("denied", ["currency", "date"])
def test_a_hidden_column_does_not_stop_a_listing(folder, denied):
    policy = Policy(Access(deny_columns=(f"postings.{denied}",)))
    with Analyst([folder / "main.beancount"], policy=policy, home=folder / "home") as analyst:
        assert len(analyst.sql("SELECT * FROM postings").rows) == 12


def test_the_check_sees_only_the_rows_that_the_role_sees(folder):
    policy = Policy(Access(row_filters={"postings": "payee = 'Sol'"}), Disclosure(max_cells=0))
    with Analyst([folder / "main.beancount"], policy=policy, home=folder / "home") as analyst:
        answer = analyst.sql(f"SELECT SUM(number) {SPENT}")

    assert answer.rows == [(Decimal("54.50"),)]
    assert "USD" not in answer.text
