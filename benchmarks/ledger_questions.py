"""Score a model on 30 model-labelled questions about a generated ledger.

Each answer is computed by beanquery from the BQL beside the question. A reply is right if one of
its columns, or its only row, holds just those values, to the cent.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

from beancount.core.inventory import Inventory

from leadline import Analyst

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support import ledgers

_TOTAL = "SELECT sum(position) WHERE "
_EARNED = "SELECT neg(sum(position)) WHERE "
_IN_EUR = "sum(convert(position, 'EUR', date))"
_RESTAURANTS = "account = 'Expenses:Food:Restaurant'"
QUESTIONS = {
    "What did I spend on restaurants in EUR in Q3 2024, excluding reimbursed transactions, by "
    "month?": f"SELECT month, {_IN_EUR} WHERE {_RESTAURANTS} AND date >= 2024-07-01 "
    "AND date < 2024-10-01 AND 'reimbursed' NOT IN tags GROUP BY month",
    "How much did I spend on groceries in 2024?": _TOTAL + "account ~ 'Groceries' AND year = 2024",
    "How much rent have I paid in total?": _TOTAL + "account ~ ':Rent$'",
    "What did I spend on coffee in March 2023?": _TOTAL
    + "account ~ 'Coffee' AND year = 2023 AND month = 3",
    "How much went on transport in 2023?": _TOTAL + "account ~ ':Transport:' AND year = 2023",
    "What did I spend on food in February 2024?": _TOTAL
    + "account ~ ':Food:' AND year = 2024 AND month = 2",
    "What did electricity cost me each year?": "SELECT year, sum(position) "
    "WHERE account ~ 'Electricity' GROUP BY year",
    "Show my grocery spending for each quarter of 2023.": "SELECT quarter(date), sum(position) "
    "WHERE account ~ 'Groceries' AND year = 2023 GROUP BY 1",
    "How much have I spent at Trattoria Nonna?": _TOTAL
    + "payee = 'Trattoria Nonna' AND account ~ '^Expenses'",
    "How many times did I go to the cinema in 2024?": "SELECT count(*) "
    "WHERE account ~ 'Cinema' AND year = 2024",
    "How many transactions do I have with Mercado?": "SELECT count(*) "
    "FROM #transactions WHERE payee = 'Mercado'",
    "What was my largest grocery bill?": "SELECT max(number) WHERE account ~ 'Groceries'",
    "What is my average taxi fare?": "SELECT sum(number) / count(*) WHERE account ~ 'Taxi'",
    "When did I last buy a book?": "SELECT max(date) WHERE account ~ 'Books'",
    "At which shop did I spend most on groceries?": "SELECT payee FROM (SELECT payee, sum(number) "
    "AS total WHERE account ~ 'Groceries' GROUP BY payee) ORDER BY total DESC LIMIT 1",
    "Which three expense accounts were the largest in Q1 2024?": "SELECT account FROM (SELECT "
    "account, sum(number) AS total WHERE account ~ '^Expenses' AND year = 2024 AND month <= 3 "
    "GROUP BY account) ORDER BY total DESC LIMIT 3",
    "What was my gross salary in 2024?": _EARNED + "account = 'Income:Salary' AND year = 2024",
    "How much interest did I earn in 2023?": _EARNED + "account ~ 'Interest' AND year = 2023",
    "How much tax did I pay in 2023?": _TOTAL + "account = 'Expenses:Tax' AND year = 2023",
    "What is the balance of my savings account?": _TOTAL + "account ~ 'Savings'",
    "What was my checking balance at the end of 2023?": _TOTAL
    + "account ~ 'Checking' AND date <= 2023-12-31",
    "How much do I owe on my credit card?": _EARNED + "account = 'Liabilities:CreditCard'",
    "How many units of WRLD do I hold?": "SELECT sum(number) WHERE currency = 'WRLD'",
    "What is my fund worth in EUR at the latest price?": "SELECT convert(sum(position), 'EUR') "
    "WHERE account = 'Assets:Broker:Fund'",
    "What is the latest price of USD in EUR?": "SELECT amount.number FROM #prices "
    "WHERE currency = 'USD' ORDER BY date DESC LIMIT 1",
    "How much have I spent on hotels, in each currency?": _TOTAL + "account ~ 'Hotel'",
    "What did the Boston trip cost in EUR?": f"SELECT {_IN_EUR} "
    "WHERE 'trip-boston' IN tags AND account ~ '^Expenses'",
    "What did I spend on hotels in 2024, in EUR?": f"SELECT {_IN_EUR} "
    "WHERE account ~ 'Hotel' AND year = 2024",
    "How much of my taxi spending was reimbursed?": _TOTAL
    + "account ~ 'Taxi' AND 'reimbursed' IN tags",
    "By how much did my income exceed my expenses in January 2024?": _EARNED
    + "account ~ '^(Income|Expenses)' AND year = 2024 AND month = 1",
}


def expected_values(rows):
    """Take the last column, with each currency of an inventory as a value of its own."""
    cells = [row[-1] for row in rows]
    if isinstance(cells[0], Inventory):
        return [position.units.number for cell in cells for position in cell]
    return cells


def is_right(rows, expected):
    def alike(given, wanted):
        if isinstance(wanted, int | Decimal):
            is_number = isinstance(given, int | float | Decimal)
            return is_number and abs(Decimal(given) - wanted) <= Decimal("0.0051")
        return str(given) == str(wanted)

    def holds(cells):
        return all(any(alike(cell, wanted) for cell in cells) for wanted in expected)

    if len(rows) == 1 and len(expected) > 1:
        return holds(rows[0])
    return len(rows) == len(expected) and any(map(holds, zip(*rows, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="tiny", metavar="SPEC")
    parser.add_argument("--workers", type=int, default=1, help="questions to ask at once")
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--model-timeout", type=float, metavar="SECONDS")
    parser.add_argument("--limit", type=int, help="ask only the first N questions")
    options = parser.parse_args()
    questions = list(QUESTIONS)[: options.limit]
    right = 0
    with tempfile.TemporaryDirectory() as scratch:
        path = ledgers.generate(Path(scratch, "books"))
        judge = ledgers.beanquery_over(path)
        settings = {"home": Path(scratch, "home"), "model_timeout_s": options.model_timeout}
        with (
            Analyst([path], options.model, **settings) as analyst,
            ThreadPoolExecutor(options.workers) as pool,
        ):
            answers = pool.map(lambda text: analyst.ask(text, strategy=options.strategy), questions)
            for question, answer in zip(questions, answers, strict=True):
                expected = expected_values(judge(QUESTIONS[question]))
                passed = answer.status == "answered" and is_right(answer.rows, expected)
                right += passed
                print("right" if passed else "WRONG", question, flush=True)
                if not passed:
                    print(f"      {answer.status}: {' '.join((answer.sql or answer.text).split())}")
                    print(f"      gave {answer.rows[:3]}, expected {list(map(str, expected))}")
    print(f"{options.model}: {right} of {len(questions)} right")


if __name__ == "__main__":
    main()
