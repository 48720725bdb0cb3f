"""What the tables of a ledger mean, for a person and for a model."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from leadline.core.tables import Column, ForeignKey, Table, table_id

_TABLES = {
    "postings": "The ledger's transactions, one row per account touched: spending, expenses, "
    "income, payments, transfers and trades over time.",
    "accounts": "The ledger's tree of accounts, including the parents that only group others.",
    "balances": "The current balance or holding of each account in each currency: net worth, "
    "assets, debts.",
    "prices": "The ledger's price entries for currencies, shares and funds.",
    "rates": "Exchange rates in both directions, each with the days on which it applies.",
    "assertions": "Balance assertions, which check an account at the start of a day.",
    "budgets": "Each account's budget for each month, beside its actual spending: what is over or "
    "under budget, overspent, planned or left.",
}
_COLUMNS = {
    "account": "full name, parts joined by ':'",
    "account_type": "Assets, Liabilities, Equity, Income or Expenses",
    "metadata": "JSON object",
    "postings.number": "signed amount, in currency",
    "postings.month": "YYYY-MM",
    "postings.quarter": "YYYY-Qn",
    "postings.payee": "shop, employer or person; '' if none",
    "postings.tags": "comma-separated, without #; '' if none",
    "postings.links": "comma-separated, without ^; '' if none",
    "postings.flag": "* cleared, ! pending, P padding",
    "postings.balance": "running balance of the account in this currency",
    "postings.cost_number": "cost of one unit, in cost_currency",
    "postings.price_number": "price of one unit, in price_currency",
    "postings.transaction_id": "shared by the postings of one transaction",
    "accounts.name": "last part of the account",
    "accounts.depth": "1 for a root",
    "accounts.open_date": "NULL for a parent that only groups others",
    "accounts.currencies": "those allowed, comma-separated; '' for any",
    "balances.number": "balance of this account alone, without its children",
    "balances.date": "of the last posting",
    "prices.number": "price of one unit of currency, in quote_currency",
    "rates.rate": "multiplies an amount in currency into target",
    "rates.valid_from": "date of the price",
    "rates.valid_to": "last day before the next price",
    "assertions.difference": "actual minus asserted; NULL if it holds",
    "budgets.month": "YYYY-MM",
    "budgets.quarter": "YYYY-Qn",
    "budgets.date": "first day of the month",
    "budgets.budget": "this month's share of the budget",
    "budgets.actual": "spent this month, with child accounts that have no budget of their own",
    "budgets.remaining": "budget minus actual; negative if over budget",
    "budgets.period": "daily, weekly, monthly, quarterly or yearly",
    "budgets.per_period": "the budget as written, for one period; never sum it",
}
CONVERTED_AT = {"postings": "the price on the transaction's date", "balances": "the latest price"}

# What each table is computed from, so that a policy on the origin covers it too.
_DERIVATIONS = {
    "postings": """SELECT YEAR(date) AS year, MONTH(date) AS month, QUARTER(date) AS quarter,
        account AS account_type, SUM(number) OVER (PARTITION BY account, account_type, currency)
        AS balance{converted} FROM postings""",
    "accounts": """SELECT account AS name, account AS parent, account AS depth,
        account AS account_type FROM postings GROUP BY account, account_type""",
    "balances": """SELECT account AS account_type{converted} FROM postings
        GROUP BY account, account_type, currency""",
    # A plugin may take prices from postings.
    "prices": """SELECT COALESCE(price_number, cost_number) AS number,
        COALESCE(price_currency, cost_currency) AS quote_currency FROM postings""",
    "rates": """SELECT COALESCE(prices.number, price_number, cost_number) AS rate,
        prices.date AS valid_from, prices.date AS valid_to FROM prices, postings""",
    # An assertion covers an account's children too, so no filter on accounts can select it.
    "assertions": "SELECT number AS difference FROM postings",
    # So does a budget.
    "budgets": """SELECT date AS year, date AS month, date AS quarter, number AS budget,
        number AS per_period, number * COALESCE(prices.number, rates.rate, price_number) AS actual,
        number * COALESCE(prices.number, rates.rate, price_number) AS remaining FROM postings""",
}
_CONVERSION = """,
    number * COALESCE(prices.number, rates.rate, price_number) AS "{0.number}",
    currency AS "{0.currency}", COALESCE(prices.date, rates.valid_from, date) AS "{0.rate_date}"
"""

_CONVENTIONS = """\
This is a double-entry ledger: the postings of a transaction sum to zero, so always filter on account.
- Expenses and Assets are positive. Income, Liabilities and Equity are negative: negate them to report income or debt.
- Spending is the sum over Expenses accounts, refunds included. Select an account and its children with account || ':' LIKE 'Expenses:Parent:%'.
- A balance on a date is SUM(number) of all postings up to it. Never sum the running balance column.
- Never add different currencies: group by currency and show it.
- Count transactions with COUNT(DISTINCT transaction_id). Test for a tag with list_contains(string_split(tags, ','), 'name')."""  # noqa: E501
_CONVERTING = """
- "In X" means converted to X, unless the question says paid in X: SUM(number_x) GROUP BY currency_x. An amount with no price stays unconverted, and currency_x says so.
- For another currency or date, LEFT JOIN rates on currency, target and date BETWEEN valid_from AND valid_to (or is_latest). An amount that is already in target, or has no price, finds no row: multiply by COALESCE(rate, 1), and group by COALESCE(target, the amount's currency)."""  # noqa: E501
_BUDGETING = """
- budgets already holds the spending, so needs no join to postings. For a period, sum budget, actual and remaining over its months, by account and currency. If none is named, take the last month with actual <> 0, and show it."""  # noqa: E501


@dataclass(frozen=True, slots=True)
class Converted:
    """The names of the three columns that restate an amount in one currency."""

    target: str
    number: str
    currency: str
    rate_date: str

    @classmethod
    def to(cls, target: str) -> "Converted":
        suffix = re.sub(r"\W", "_", target.lower())
        return cls(target, f"number_{suffix}", f"currency_{suffix}", f"rate_date_{suffix}")


def conventions(filled: Container[str]) -> str:
    """`filled` names the tables that have rows."""
    return _CONVENTIONS + _CONVERTING * ("prices" in filled) + _BUDGETING * ("budgets" in filled)


def describe(
    source: str, name: str, types: Mapping[str, str], rows: int, targets: Sequence[str]
) -> Table:
    meanings = {column: _COLUMNS.get(f"{name}.{column}", _COLUMNS.get(column)) for column in types}
    conversions = list(map(Converted.to, targets if name in CONVERTED_AT else ()))
    for converted in conversions:
        meanings |= {
            converted.number: f"number in {converted.target} at {CONVERTED_AT[name]}",
            converted.currency: f"{converted.target}, or the original currency if it has no price",
            converted.rate_date: "date of the price used",
        }
    to_accounts = ForeignKey(("account",), table_id(source, "accounts"), ("account",))
    return Table(
        id=table_id(source, name),
        columns=tuple(Column(column, types[column], meanings[column] or "") for column in types),
        source=source,
        native=(name,),
        description=_TABLES[name],
        primary_key=("account",) if name == "accounts" else (),
        foreign_keys=(to_accounts,) if "account" in types and name != "accounts" else (),
        view_sql=_DERIVATIONS[name].format(converted="".join(map(_CONVERSION.format, conversions))),
        row_estimate=rows,
    )
