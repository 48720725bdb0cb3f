from datetime import date
from decimal import Decimal

import pytest

from leadline.core.errors import BadInput
from leadline.ledger import habits, sentence
from leadline.ledger.books import Habit, LedgerHistory

FRIDAY = date(2024, 5, 10)
CARD, BANK, CASH, SAVINGS = "Liabilities:Visa", "Assets:Checking", "Assets:Cash", "Assets:Savings"
MEALS, SHOPPING, PAY = "Expenses:Food:EatingOut", "Expenses:Food:Groceries", "Income:Salary"
BOOKS, RENT, LETTING = "Expenses:Books", "Expenses:Rent", "Income:Rent"
INTEREST, TAX = "Income:Interest", "Income:TaxRefund"
CATEGORIES = (MEALS, SHOPPING, PAY, BOOKS, RENT, LETTING, INTEREST, TAX)
HISTORY = LedgerHistory(
    {name: name.split(":")[0] for name in (CARD, BANK, CASH, SAVINGS, *CATEGORIES)},
    (
        Habit("Café Olé", "Tapas", MEALS, CARD, "EUR", 5),
        Habit("Mercado", "", SHOPPING, BANK, "EUR", 9),
        Habit("Acme", "Payroll", BANK, PAY, "EUR", 3),
    ),
)


@pytest.mark.parametrize(
    ("text", "day", "number", "currency"),
    [
        ("lunch, 14.50 EUR, yesterday", "2024-05-09", "14.50", "EUR"),
        ("2 coffees for €7,20 on Monday", "2024-05-06", "7.20", "EUR"),
        ("rent 1,200 eur last Friday", "2024-05-03", "1200", "EUR"),
        ("1.234,56 euros on 3 March", "2024-03-03", "1234.56", "EUR"),
        ("Dec 24th, gifts, $2,000.50", "2023-12-24", "2000.50", "USD"),
        ("laptop on March 3, 2000 CHF", "2024-03-03", "2000", "CHF"),
        ("7-Eleven 3.10, 3 days ago", "2024-05-07", "3.10", None),
        ("2024-01-31 taxi 12", "2024-01-31", "12", None),
        ("lunch at KFC 14.50", "2024-05-10", "14.50", None),
        ("Studio 54, 120 EUR", "2024-05-10", "120", "EUR"),
        ("gas fee 1.200 ETH", "2024-05-10", "1.200", "ETH"),
    ],
)
def test_dates_and_amounts_are_read(text, day, number, currency):
    read = sentence.read(text, FRIDAY, {"EUR"})

    assert (str(read.date), read.number, read.currency) == (day, Decimal(number), currency)


@pytest.mark.parametrize(
    ("text", "heading", "debit", "credit"),
    [
        ("lunch at Sol, 14.50 EUR, by card", '"Sol" "Lunch"', MEALS, CARD),
        ("14.50 at cafe ole, cash #work", '"Café Olé" "" #work', MEALS, CASH),
        ("Mercado 14.50", '"Mercado" "Mercado"', SHOPPING, BANK),
        ('the book "Dune" for 14.50 in cash', r'"The book \"Dune\""', BOOKS, CASH),
        ("salary from Acme, 14.50", '"Acme" "Salary"', BANK, PAY),
        ("refund from Mercado, 14.50", '"Mercado" "Refund"', BANK, SHOPPING),
        ("moved 14.50 from checking to savings", '"Moved"', SAVINGS, BANK),
        ("paid off the card, 14.50, from checking", '"Paid off the card"', CARD, BANK),
        ("Paid 14.50 for a book", '"A book"', BOOKS, BANK),
        ("groceries 14.50 with my debit card", '"Groceries"', SHOPPING, BANK),
        ("paid rent 14.50", '"Paid rent"', RENT, BANK),
        ("received rent 14.50", '"Received rent"', BANK, LETTING),
        ("sold a book, 14.50", '"Sold a book"', BANK, BOOKS),
        ("received the book, 14.50", '"Received the book"', BOOKS, BANK),
        ("tax refund 14.50", '"Tax refund"', BANK, TAX),
        ("refund to Acme, 14.50", '"Acme" "Refund"', PAY, BANK),
    ],
)
def test_history_supplies_what_a_sentence_leaves_out(text, heading, debit, credit):
    first, *postings = habits.draft(text, HISTORY, FRIDAY).splitlines()

    assert first == f"{FRIDAY} * {heading}"
    assert [line.split() for line in postings] == [
        [debit, "14.50", "EUR"],
        [credit, "-14.50", "EUR"],
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lunch", "no amount"),
        ("lunch 10 EUR and a book 5 EUR", "several amounts"),
        ("lunch 10 EUR on 03/04/2024", "unclear"),
        ("lunch 10 EUR on 30 February", "not a date"),
        ("lunch 10 EUR by PayPal", "No open account"),
        ("a kayak, 300 EUR", "which account"),
        ("paid interest, 12 EUR", "which account"),
        ("lunch -14.50 EUR", "negative"),
        ("lunch 10 EUR next Monday", "unclear"),
        ("rent 1 200 EUR", "unclear"),
        ("rent EUR 1 200", "unclear"),
        ("rent 1'200.50 CHF", "unclear"),
        ("rent 1,20,000 INR", "unclear"),
        ("rent 1.200 EUR", "unclear"),
        ("rent $1.5k", "unclear"),
        ("rent 1.5k EUR", "unclear"),
        ("rent ₹500", "unclear"),
        ("books UPS 12.40", "unclear"),
    ],
)
def test_nothing_is_guessed_at(text, said):
    with pytest.raises(BadInput, match=said):
        habits.draft(text, HISTORY, FRIDAY)
