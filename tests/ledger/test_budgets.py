from decimal import Decimal

import pytest

from leadline import Analyst
from leadline.core.policy import Access, Policy
from tests.support import ledgers

BUDGETS = """
2024-01-01 custom "budget" Expenses:Food "yearly" 100.00 EUR
2024-01-01 custom "budget" Expenses:Food:Restaurant "monthly" 31.00 EUR
2024-03-11 custom "budget" Expenses:Food:Restaurant "Week" 7.00 EUR
2024-01-01 custom "budget" Expenses:Travel "quarterly" 91.00 EUR
2024-01-01 custom "budget" Expenses:Travel "daily" 2.00 USD
2024-01-01 custom "budget" Expenses:Travel "fortnightly" 5.00 EUR
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return ledgers.write(tmp_path_factory.mktemp("budgets"), ledgers.SMALL + BUDGETS)


@pytest.fixture(scope="module")
def analyst(path):
    with Analyst([path], home=path.parent / "home") as opened:
        yield opened


def figures(analyst, where):
    rows = analyst.sql(
        f"SELECT currency, budget, actual FROM budgets WHERE {where} ORDER BY 1"
    ).rows
    return [" ".join(map(str, row)) for row in rows]


def test_what_is_over_budget(analyst):
    over = analyst.sql("SELECT account, month, remaining FROM budgets WHERE remaining < 0")

    assert over.rows == [
        ("Expenses:Food", "2024-03", Decimal("-21.78")),
        ("Expenses:Food:Restaurant", "2024-03", Decimal("-23.50")),
    ]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        # Ten days of the monthly budget, then 21 of the weekly one.
        ("account LIKE '%Restaurant' AND month = '2024-03'", ["EUR 31.00 54.50"]),
        ("account LIKE '%Restaurant' AND month = '2024-04'", ["EUR 30.00 0.00"]),
        ("account LIKE '%Travel' AND month = '2024-02'", ["EUR 29.00 0.00", "USD 58.00 0.00"]),
        # Dollars count at the day's price; before any price, they stand apart.
        ("account LIKE '%Restaurant' AND month = '2024-02'", ["EUR 31.00 9.00"]),
        ("account LIKE '%Restaurant' AND month = '2024-01'", ["EUR 31.00 0.00", "USD None 7.00"]),
    ],
)
def test_a_budget_is_spread_over_its_days(analyst, where, expected):
    assert figures(analyst, where) == expected


def test_months_add_up_to_the_year_and_no_posting_counts_twice(analyst):
    food = "FROM budgets WHERE year = 2024 AND currency = 'EUR' AND account LIKE 'Expenses:Food"

    assert analyst.sql(f"SELECT SUM(budget) {food}'").rows == [(100,)]
    assert analyst.sql(f"SELECT SUM(actual) {food}%'").rows == [(Decimal("93.75"),)]


def test_budgets_keep_their_currencies_apart(analyst):
    answer = analyst.sql("SELECT SUM(budget) FROM budgets WHERE month = '2024-02'")

    assert sorted(row[-1] for row in answer.rows) == ["EUR", "USD"]


def test_an_unreadable_budget_is_reported_with_its_line(analyst):
    notices = analyst.sql("SELECT COUNT(*) FROM budgets").notices

    assert any("main.beancount:47: This budget is left out" in text for text in notices)


@pytest.mark.parametrize(
    "access",
    [Access(deny_columns=("postings.number",)), Access(row_filters={"postings": "payee = 'Sol'"})],
)
def test_a_policy_on_postings_covers_the_spending(path, access):
    with Analyst([path], policy=Policy(access), home=path.parent / "home") as analyst:
        for column in ("actual", "remaining"):
            assert analyst.sql(f"SELECT {column} FROM budgets").status == "refused"
