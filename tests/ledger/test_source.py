import datetime
import json
import os
import pickle
from decimal import Decimal

import pytest

from leadline import Analyst
from leadline.analyst import ledger
from leadline.core.errors import BadInput
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.process import Worker
from tests.support import ledgers
from tests.support.scripted import ScriptedModel, fenced

LUNCH = '2024-05-01 * "Sol" ""\n  Expenses:Food:Restaurant  1.00 EUR\n  Assets:Cash\n'


@pytest.fixture(scope="module")
def household(tmp_path_factory):
    folder = tmp_path_factory.mktemp("household")
    path = ledgers.generate(folder / "books")
    model = ScriptedModel(fenced("SELECT COUNT(*) FROM postings"))
    with Analyst([path], model, home=folder / "home") as analyst:
        yield analyst, ledgers.beanquery_over(path), model


def source_of(path, home):
    return LedgerSource(path, name="main", home=home)


def notices_of(source):
    return [note.text for note in source.notes("main.balances")]


def postings_in(source):
    return next(source.tables()).row_estimate


def test_balances_equal_beanquerys(household):
    analyst, beanquery, _ = household
    summed = "SELECT account, currency, sum(number) FROM postings GROUP BY account, currency"

    expected = sorted(beanquery(summed))

    assert sorted(analyst.sql(summed).rows) == expected
    assert sorted(analyst.sql("SELECT account, currency, number FROM balances").rows) == expected


def test_conversions_equal_beanquerys(household):
    analyst, beanquery, _ = household
    for target in ("EUR", "USD"):
        converted = f"SELECT convert(position, '{target}', date) WHERE account ~ 'Hotel|Fund'"
        expected = sorted((amount.currency, amount.number) for (amount,) in beanquery(converted))

        found = analyst.sql(
            f"SELECT currency_{target}, number_{target} FROM postings "
            "WHERE account LIKE '%Hotel' OR account LIKE '%Fund' ORDER BY 1, 2"
        ).rows

        assert found == [(currency, round(number, 6)) for currency, number in expected]


def test_the_model_gets_the_conventions_and_only_relevant_values(household):
    analyst, _, model = household

    analyst.ask("What did I spend on hotels and at Pho Lan on the Boston trip, if not reimbursed?")

    meant = " ".join(line for line in model.prompts[-1].splitlines() if "may mean" in line)
    for value in ("Expenses:Travel:Hotel", "Pho Lan", "trip-boston", "'reimbursed'"):
        assert value in meant
    assert "Income, Liabilities and Equity are negative" in model.prompts[-1]
    assert "Green Cross" not in model.prompts[-1]


def test_postings_and_accounts_carry_their_details(tmp_path):
    with Analyst([ledgers.write(tmp_path)]) as analyst:
        (posting,) = analyst.sql(
            "SELECT date, number, payee, tags, links, flag, balance, location, metadata "
            "FROM postings WHERE narration = 'Dinner' AND account_type = 'Expenses'"
        ).rows
        tree = analyst.sql("SELECT account, parent, depth FROM accounts WHERE name LIKE 'Food'")

    assert posting[:-1] == (
        *(datetime.date(2024, 2, 10), Decimal("10.00"), "Joe's Diner", "trip", "receipt-1", "*"),
        *(Decimal("17.00"), "main.beancount:22"),
    )
    assert json.loads(posting[-1]) == {"city": "Boston", "guests": "2"}
    assert tree.rows == [("Expenses:Food", "Expenses", 2)]


def test_renamed_roots_and_long_decimals_survive(tmp_path):
    text = """option "name_assets" "Aktiva"\nplugin "beancount.plugins.auto_accounts"
2024-01-01 * "Börse"\n  Aktiva:Münzen  0.123456789012345678 ETH\n  Equity:Start\n"""
    with Analyst([ledgers.write(tmp_path, text)]) as analyst:
        answer = analyst.sql("SELECT account, number FROM postings WHERE account_type = 'Assets'")

    assert answer.rows == [("Aktiva:Münzen", Decimal("0.123456789012345678"))]
    assert not any("error" in notice for notice in answer.notices)


def test_a_long_amount_can_be_multiplied_by_its_long_price(tmp_path):
    text = """plugin "beancount.plugins.auto_accounts"\n2024-01-01 * "Buy"
  Assets:Coins  1.123456789012345678 ETH @@ 3000.00 USD\n  Assets:Bank  -3000.00 USD\n"""
    with Analyst([ledgers.write(tmp_path, text)]) as analyst:
        answer = analyst.sql("SELECT ROUND(SUM(number * price_number), 6) FROM postings")

    assert answer.rows == [(3000,)]


def test_a_price_dated_in_the_future_is_not_the_latest(tmp_path):
    text = """option "operating_currency" "USD"\nplugin "beancount.plugins.auto_accounts"
2022-01-02 * "car"\n  Assets:Car 1 CAR {1000 USD}\n  Equity:Opening
2022-01-02 price CAR 1000 USD\n2025-06-01 price CAR 600 USD\n2140-01-01 price CAR 100 USD\n"""
    with Analyst([ledgers.write(tmp_path, text)]) as analyst:
        balance = analyst.sql("SELECT SUM(number_usd) FROM balances WHERE account = 'Assets:Car'")
        rate = analyst.sql("SELECT rate FROM rates WHERE currency = 'CAR' AND is_latest")
        valued = ledger.query(analyst, "BALANCES AT value WHERE account ~ 'Car'")
        converted = ledger.query(analyst, "SELECT convert(position, 'USD') WHERE account ~ 'Car'")

    assert balance.rows == rate.rows == [(600,)]
    assert valued.rows[0][-1] == converted.rows[0][-1] == "600 USD"


def test_a_ledger_is_parsed_again_only_when_one_of_its_files_changes(tmp_path, home, monkeypatch):
    path = ledgers.write(tmp_path, ledgers.SMALL + 'include "parts/*.bean"\n')
    part = ledgers.write(tmp_path, "; later\n".ljust(len(LUNCH)), "parts/a.bean")
    source = source_of(path, home)
    assert postings_in(source) == 12
    with monkeypatch.context() as patched:
        patched.setattr(Worker, "call", lambda *_: pytest.fail("parsed again"))
        assert postings_in(source_of(path, home)) == 12

    stamp = part.stat().st_mtime_ns
    part.write_text(LUNCH)
    os.utime(part, ns=(stamp, stamp))
    assert postings_in(source) == 14
    ledgers.write(tmp_path, LUNCH, "parts/b.bean")
    assert postings_in(source) == 16


def test_errors_are_reported_with_file_and_line(tmp_path, home):
    path = ledgers.write(tmp_path, 'include "sub/x.bean"\ninclude "gone.bean"\n' + ledgers.SMALL)
    ledgers.write(tmp_path, "\n" + LUNCH.replace("Assets:Cash", "Assets:Cash -2 EUR"), "sub/x.bean")

    notices = "\n".join(notices_of(source_of(tmp_path / "sub" / ".." / path.name, home)))

    assert "\nsub/x.bean:2: Transaction does not balance" in notices
    assert 'main.beancount:2: include "gone.bean" matches no file' in notices


def test_a_file_that_is_no_ledger_is_bad_input(tmp_path, home):
    with pytest.raises(BadInput, match=r"main\.beancount:1"):
        postings_in(source_of(ledgers.write(tmp_path, "date,amount\n1,2\n"), home))


def test_an_empty_ledger_has_empty_tables(tmp_path, home):
    tables = list(source_of(ledgers.write(tmp_path, ""), home).tables())

    assert {table.row_estimate for table in tables} == {0}


def test_a_ledger_runs_no_code_unless_its_plugin_is_trusted(tmp_path, home, monkeypatch):
    ran = tmp_path / "ran"

    class Touching:
        def __reduce__(self):
            return open, (str(ran), "w")

    cache = tmp_path / ".main.beancount.picklecache"
    cache.write_bytes(pickle.dumps(Touching()))
    (tmp_path / "mine.py").write_text(f"print('noise'); open({str(ran)!r}, 'w')")
    path = ledgers.write(
        tmp_path,
        'option "insert_pythonpath" "TRUE"\nplugin "mine"\n'
        f"plugin \"beancount.plugins.commodity_attr\" \"open('{ran}', 'w')\"\n" + ledgers.SMALL,
    )

    notices = notices_of(source_of(path, home))
    assert not ran.exists()
    assert cache.exists()
    assert sum("was not run" in notice for notice in notices) == 2

    monkeypatch.setenv("LEADLINE_LEDGER_PLUGINS", "mine")
    assert postings_in(source_of(path, home)) == 12
    assert ran.exists()
