"""1,000 JPY is not more than 900 EUR."""

import pytest

from leadline import Analyst
from tests.support import ledgers

SPENT = "FROM postings WHERE account LIKE 'Expenses:%'"
PURCHASES = [
    ("Ramen", "1000 JPY"),
    ("Tea", "200 JPY"),
    ("Rent", "900 EUR"),
    ("Books", "200 EUR"),
    ("Bread", "3 EUR"),
]
PAIRS = "FROM postings a JOIN postings b ON a.number > b.number WHERE b.number > 0"


@pytest.fixture(scope="module")
def analyst(tmp_path_factory):
    text = 'plugin "beancount.plugins.auto_accounts"\n2024-01-01 price JPY 0.006 EUR\n' + "".join(
        f'2024-01-0{day} * "{payee}" ""\n  Expenses:{payee}  {amount}\n  Assets:Cash\n'
        for day, (payee, amount) in enumerate(PURCHASES, 1)
    )
    path = ledgers.write(tmp_path_factory.mktemp("ranking"), text)
    with Analyst([path], home=path.parent / "home") as opened:
        yield opened


@pytest.mark.parametrize(
    ("sql", "euros", "yen"),
    [
        (f"SELECT MAX(number) {SPENT}", 900, 1000),
        (f"SELECT MIN(ABS(number)) {SPENT}", 3, 200),
        (f"SELECT ARG_MAX(payee, number) {SPENT}", "Rent", "Ramen"),
        (f"SELECT FIRST(payee ORDER BY number) {SPENT}", "Bread", "Tea"),
        (f"SELECT payee {SPENT} ORDER BY number DESC LIMIT 1", "Rent", "Ramen"),
        (f"SELECT * FROM (SELECT number, currency {SPENT}) ORDER BY 1 LIMIT 1", 3, 200),
        (f"SELECT -number AS n {SPENT} ORDER BY n LIMIT 1", -900, -1000),
        (f"SELECT payee, SUM(number) {SPENT} GROUP BY ALL ORDER BY 2 LIMIT 1", "Bread", "Tea"),
        (f"SELECT year, SUM(number) AS n {SPENT} GROUP BY 1 ORDER BY -n LIMIT 1", 2024, 2024),
        (
            f"WITH t AS (SELECT payee, currency, SUM(number) AS n {SPENT} GROUP BY ALL) "
            "SELECT payee FROM t ORDER BY n DESC LIMIT 1",
            "Rent",
            "Ramen",
        ),
    ],
)
def test_each_currency_gets_its_own_extreme(analyst, sql, euros, yen):
    answer = analyst.sql(sql)

    assert sorted((row[-1], row[0]) for row in answer.rows) == [("EUR", euros), ("JPY", yen)]
    assert analyst.sql(answer.sql).sql == answer.sql


@pytest.mark.parametrize("order", ["number DESC", "year, number DESC LIMIT 9"])
def test_a_list_is_sorted_within_each_currency(analyst, order):
    answer = analyst.sql(f"SELECT payee {SPENT} ORDER BY {order}")

    assert [row[0] for row in answer.rows] == ["Rent", "Books", "Bread", "Ramen", "Tea"]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT payee, RANK() OVER (ORDER BY number DESC) {SPENT}",
        f"SELECT payee {SPENT} QUALIFY ROW_NUMBER() OVER (ORDER BY number DESC) = 1",
        f"SELECT MAX(number) OVER () {SPENT}",
        f"SELECT payee {SPENT} AND number = (SELECT MAX(number) {SPENT})",
        f"SELECT payee {SPENT} AND number >= (SELECT number {SPENT} AND payee = 'Rent')",
        f"SELECT payee {SPENT} AND number IN (SELECT number {SPENT} ORDER BY 1 DESC LIMIT 1)",
        f"SELECT COUNT(*) {PAIRS}",
        f"SELECT COUNT(*) {PAIRS.replace('>', '=', 1)}",
        "SELECT GREATEST(a.number, b.number) FROM postings a, postings b",
        f"SELECT DISTINCT ON (year) payee {SPENT} ORDER BY year, number DESC",
        f"SELECT payee {SPENT} ORDER BY number LIMIT 1 OFFSET 1",
        f"SELECT number {SPENT} AND payee = 'Rent' UNION ALL SELECT number {SPENT} "
        "AND payee = 'Ramen' ORDER BY number DESC LIMIT 1",
    ],
)
def test_any_other_comparison_across_currencies_is_refused(analyst, sql):
    answer = analyst.sql(sql)

    assert answer.status == "refused"
    assert "different currencies" in answer.text


@pytest.mark.parametrize(
    ("sql", "first"),
    [
        (f"SELECT MAX(number_eur) {SPENT}", 900),
        (f"SELECT payee {SPENT} ORDER BY number_eur DESC LIMIT 1", "Rent"),
        (f"SELECT payee {SPENT} ORDER BY currency DESC, number", "Tea"),
        (f"SELECT RANK() OVER (PARTITION BY currency ORDER BY number) {SPENT} ORDER BY date", 2),
        (f"SELECT COUNT(*) {PAIRS} AND a.currency = b.currency", 4),
        (f"SELECT COUNT(*) {SPENT} AND number > 0", 5),
        (f"SELECT COUNT(*) {SPENT} AND number_eur BETWEEN 5 AND 500", 2),
        (
            f"SELECT COUNT(*) {SPENT} AND (currency = 'JPY' AND number > 500 "
            "OR currency = 'EUR' AND number > 5)",
            3,
        ),
        (
            "SELECT COUNT(*) FROM postings p WHERE number = "
            "(SELECT number FROM postings WHERE currency = p.currency ORDER BY number LIMIT 1) "
            "AND currency = 'EUR'",
            1,
        ),
        (
            f"SELECT payee, SUM(number) AS number {SPENT} AND currency = 'EUR' GROUP BY 1 "
            "HAVING SUM(number) > 5 ORDER BY number DESC",
            "Rent",
        ),
    ],
)
def test_comparisons_within_one_currency_pass(analyst, sql, first):
    answer = analyst.sql(sql)

    assert answer.status == "answered", answer.text
    assert (answer.rows[0][0], answer.sql) == (first, sql)
    assert "different currencies" not in answer.text


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT COUNT(*) {SPENT} AND number > 950",
        f"SELECT payee {SPENT} AND NOT number < 950",
        f"SELECT payee {SPENT} GROUP BY payee HAVING SUM(number) > 950",
        f"SELECT COUNT(*) FILTER (WHERE number > 950) {SPENT}",
        f"SELECT x FROM (SELECT number AS x {SPENT}) ORDER BY x",
    ],
)
def test_a_bare_threshold_and_an_unlabelled_order_are_warned_of(analyst, sql):
    answer = analyst.sql(sql)

    assert answer.status == "answered"
    assert "in different currencies" in answer.text
