"""A policy also covers what is computed from the data that it names, as a ledger's balances are."""

from decimal import Decimal

import pytest

from leadline import Analyst
from leadline.core.policy import Access, Policy
from tests.support import ledgers
from tests.support.guarded import guard_over, table


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return ledgers.write(tmp_path_factory.mktemp("books")).parent


def opened(folder, **access):
    return Analyst(folder / "main.beancount", policy=Policy(Access(**access)), home=folder / "home")


def columns_seen(folder, **access):
    with opened(folder, **access) as analyst:
        return {table.name: set(table.column_names) for table in analyst.tables()}


def test_denying_postings_denies_the_whole_ledger(folder):
    assert columns_seen(folder, deny_tables=("postings",)) == {}


def test_a_filter_on_accounts_carries_over_to_their_balances(folder):
    with opened(folder, row_filters={"postings": "account LIKE 'Expenses:Food:G%'"}) as analyst:
        groceries = [("Expenses:Food:Groceries", Decimal("30.25"))]
        balances = analyst.sql("SELECT account, number FROM balances")
        assert balances.rows == groceries
        assert "filtered" in balances.text
        assert analyst.sql("SELECT account, balance FROM postings").rows == groceries
        assert analyst.sql("SELECT name FROM accounts").rows == [("Groceries",)]
        assert analyst.sql("SELECT * FROM assertions").status == "refused"


def test_any_other_filter_withholds_what_adds_up_hidden_rows(folder):
    seen = columns_seen(folder, row_filters={"postings": "payee <> 'Acme'"})
    assert set(seen) == {"postings"}
    assert "balance" not in seen["postings"]
    assert {"number", "number_eur"} <= seen["postings"]


def test_naming_a_withheld_summary_does_not_withhold_the_question(folder):
    with opened(folder, row_filters={"postings": "payee <> 'Acme'"}) as analyst:
        analyst.tables()
        resources = analyst.runtime
        (accounts,) = resources.catalog.named("accounts")
        assert not resources.guard.withheld("What did I spend per account?", accounts)


def test_a_denial_follows_a_chain_of_computed_columns():
    people = table(
        "db.people", "id,ssn,tail,code", view_sql="SELECT tail AS code, ssn AS tail FROM people"
    )
    guard = guard_over([people], {"db": "sqlite"}, deny_columns=("people.ssn",))
    seen = guard.visible(people)
    assert (seen.column_names, seen.view_sql) == (("id",), "")


@pytest.mark.parametrize(
    ("access", "lost"),
    [
        ({"deny_columns": ("postings.payee",)}, "postings.payee"),
        ({"deny_tables": ("balances",)}, "balances.*"),
        (
            {"deny_columns": ("postings.number",)},
            "postings.number postings.number_eur postings.balance balances.number "
            "balances.number_eur assertions.number assertions.difference prices.number",
        ),
        (
            {"deny_tables": ("prices",)},
            "prices.* rates.* postings.number_eur postings.rate_date_eur balances.number_eur "
            "balances.rate_date_eur",
        ),
    ],
)
def test_a_denial_takes_what_is_computed_from_it_and_nothing_else(folder, access, lost):
    whole, seen = columns_seen(folder), columns_seen(folder, **access)
    missing = {f"{table}.*" for table in whole.keys() - seen.keys()}
    missing |= {f"{table}.{name}" for table in seen for name in whole[table] - seen[table]}
    assert {name for name in missing if "_usd" not in name} == set(lost.split())
