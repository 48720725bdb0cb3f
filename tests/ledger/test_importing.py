import re
from datetime import date
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.analyst import ledger
from leadline.cli.app import app
from leadline.core.errors import BadInput, Refused
from leadline.ledger.bank.matching import match
from leadline.ledger.bank.statement import Line
from leadline.ledger.books import Posting
from tests.support import ledgers

CHECKING, CARD = "Assets:Bank:Checking", "Liabilities:CreditCard"
PLAIN = """Date,Description,Amount
2024-05-13,MERCADO 0231 MADRID,-1204.50
2024-05-14,SOL,-12.00
2024-05-25,ACME PAYROLL,2000.00
"""
POSTED = [
    "2024-05-13 * -1204.50 EUR Expenses:Food:Groceries",
    "2024-05-14 * -12.00 EUR Expenses:Food:Restaurant",
    "2024-05-25 * 2000.00 EUR Income:Salary",
]
EXPORTS = {
    "plain": PLAIN,
    "debit and credit, newest first": """Account:,0012345
Balance,"1,000.00"

Posting date,Value date,Details,Withdrawals (EUR),Deposits (EUR),Balance
25/05/2024,26/05/2024,ACME PAYROLL,,"2,000.00",2783.50
14/05/2024,15/05/2024,SOL,12.00,,783.50
13/05/2024,13/05/2024,MERCADO 0231 MADRID,"1,204.50",,795.50
""",
    "German, with S and H": """Buchungstag;Empfänger;Verwendungszweck;Umsatz;S/H;Währung
13.05.24;Mercado SA;Einkauf;1.204,50;S;EUR
14.05.24;Sol;Kartenzahlung;12,00;S;EUR
25.05.24;Acme;Gehalt;2.000,00;H;EUR
""",
    "French, with negative debits": """Date;Libellé;Débit;Crédit
13/05/2024;CB MERCADO;-1 204,50;
14/05/2024;CB SOL;-12,00;
25/05/2024;VIR ACME;;2 000,00
""",
    "unknown headings and a running balance": """Kuupäev,Selgitus,Raha,Jääk
2024-05-13,MERCADO,-1204.50,795.50
2024-05-14,SOL,-12.00,783.50
2024-05-25,ACME,2000.00,2783.50
""",
    "the holder's name, and a code for the kind": """Naam,Datum,Code,Bedrag,Naam tegenpartij
Sol Smith,2024-05-13,POS,-1204.50,Mercado
Sol Smith,2024-05-14,POS,-12.00,Sol
Sol Smith,2024-05-25,TRF,2000.00,Acme
""",
    "no headings": PLAIN.partition("\n")[2],
    "a card's signs, and a pending line": """Date,Merchant,Amount,Status
2024-05-13,MERCADO,€1204.50,Posted
2024-05-14,SOL,€12.00,Posted
2024-05-25,ACME,-€2000.00,Posted
2024-05-26,SOL,€3.00,Pending
""",
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("importing")
    path = ledgers.write(folder)

    def draft(text, **options):
        bank = ledgers.write(tmp_path_factory.mktemp("bank"), text, "bank.csv")
        return ledger.draft_import(analyst, bank, **{"account": "checking", **options})

    with Analyst([path], home=folder / "home") as analyst:
        yield draft
    assert path.read_text() == ledgers.SMALL


def posted(draft):
    entries = re.findall(r"(\S+ [*!]) .*\n +\S+ +(\S+ \S+)\n.*\n +(\S+)", draft.entry)
    return [" ".join(parts) for parts in entries]


@pytest.mark.parametrize("export", EXPORTS)
def test_every_layout_gives_the_same_entries(imported, export):
    assert posted(imported(EXPORTS[export])) == POSTED


@pytest.mark.parametrize(
    ("text", "said", "options", "first"),
    [
        (
            "Date,Text,Amount,Amount due\n2024-05-13,SOL,-1.50,-2.50\n",
            "--column amount=",
            {"columns": {"amount": "amount due"}},
            "2024-05-13 * -2.50",
        ),
        (
            "Date,Text,Amount\n2024-05-13,Kayak,1.50\n",
            "--spending",
            {"spending": "positive"},
            "2024-05-13 ! -1.50",
        ),
        (
            "Date,Text,Amount\n05/06/2024,SOL,-1.50\n",
            "dates=dmy",
            {"read_options": {"dates": "dmy"}},
            "2024-06-05 * -1.50",
        ),
        (
            "Date;Text;Amount\n2024-05-13;SOL;-1.200\n",
            "decimal=comma",
            {"read_options": {"decimal": "comma"}},
            "2024-05-13 * -1200",
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(
    imported, text, said, options, first
):
    with pytest.raises(BadInput, match=said):
        imported(text)

    assert posted(imported(text, **options))[0].startswith(first)


def test_an_unreadable_amount_is_not_dropped(imported):
    with pytest.raises(BadInput, match="Amount"):
        imported(PLAIN + "2024-05-26,SOL,twelve\n")

    assert "Left out 1 line" in imported(PLAIN + "2024-05-26,SOL,n/a\n").warnings[0]


def test_the_account_is_found_only_from_lines_that_it_has_booked(imported):
    card = "Date,Text,Amount\n2024-03-03,SOL,14.50\n2024-03-04,SOL,40.00\n2024-03-05,SOL,9.00\n"

    draft = imported(card, account="")

    assert f"{CARD}, 2024-03-03 to 2024-03-05: 2 already booked, 1 new" in draft.summary
    assert posted(draft) == ["2024-03-05 * -9.00 EUR Expenses:Food:Restaurant"]
    assert sum("Left out" in warning for warning in draft.warnings) == 2
    with pytest.raises(BadInput, match="--account"):
        imported(PLAIN, account="")


def test_lines_that_would_break_an_assertion_are_refused(imported):
    with pytest.raises(Refused, match="Balance failed"):
        imported(PLAIN.replace("-05-", "-03-"))


def test_the_banks_text_stays_text(imported):
    text = 'Date,Text,Amount\n2024-05-13,"a\\"" b\nplugin ""os""",-1.00\n'

    assert r'! "a\\\" b plugin \"os\""' in imported(text).entry


def days(*numbers, amount=3):
    return [(date(2024, 5, day), Decimal(amount), "EUR") for day in numbers]


@pytest.mark.parametrize(
    ("bank", "booked", "new"),
    [
        (days(10, 10), days(10), [1]),
        (days(10, 10), days(8, 9), []),
        (days(10, 17), days(7), [1]),
        (days(10), days(2, 18), [0]),
        (days(4, 9), days(1, 5), []),
        (days(*range(5, 13)), days(*range(1, 11)), [6, 7]),
        # Another amount shows that this bank is two days late.
        (days(*range(3, 13)) + days(6, amount=7), days(*range(1, 11)) + days(4, amount=7), []),
    ],
)
def test_each_booked_posting_accounts_for_one_line(bank, booked, new):
    lines = [Line(*each) for each in bank]

    matched = match(lines, [Posting(*each) for each in booked], 5, lambda line: "")

    assert [position for position in range(len(lines)) if position not in matched] == new


def test_the_same_amount_to_another_payee_is_not_booked():
    (monday, tuesday) = days(6, 7)

    assert not match([Line(*tuesday)], [Posting(*monday, "Sol")], 5, lambda line: "Mercado")


def test_importing_twice_adds_nothing_and_a_correction_becomes_a_habit(tmp_path):
    path = ledgers.write(tmp_path)
    fares = "Date,Text,Amount\n" + "2024-05-13,CARD 13/05 BVG TICKET,-3.00\n" * 2
    bank = ledgers.write(tmp_path, fares, "bank.csv")
    command = ["ledger", "import", str(bank), "-s", str(path), "--account", CHECKING]

    assert CliRunner().invoke(app, command, input="n\n").exit_code == 1
    assert path.read_text() == ledgers.SMALL
    assert CliRunner().invoke(app, command, input="y\n").exit_code == 0
    once = path.read_text()
    assert "2 already booked, 0 new" in CliRunner().invoke(app, command).stderr
    assert path.read_text() == once
    assert once.count("Expenses:Uncategorized") == 3

    path.write_text(once.replace("  Expenses:Uncategorized", "  Expenses:Travel"))
    bank.write_text(fares + "2024-05-14,CARD 14/05 BVG TICKET,-3.00\n")
    assert CliRunner().invoke(app, [*command, "--yes"]).exit_code == 0
    bank.write_text("Date,Text,Amount\n2024-05-15,CARD 15/05 BVG TICKET,-3.00\n")
    assert CliRunner().invoke(app, [*command, "--yes"]).exit_code == 0
    travel = "SELECT day(date), count(*) WHERE account ~ 'Travel' GROUP BY 1 ORDER BY 1"
    assert ledgers.beanquery_over(path)(travel) == [(13, 2), (14, 1), (15, 1)]
