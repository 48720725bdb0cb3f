from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.core.errors import BadInput
from leadline.sources.files.dates import parse_date
from leadline.sources.files.numbers import parse_number
from tests.support.files import load_text, load_workbook


def column(folder, cells, name="value", separator="\t", options=None):
    lines = [f"row{separator}{name}", *(f"r{n}{separator}{cell}" for n, cell in enumerate(cells))]
    loaded = load_text(folder, "\n".join(lines) + "\n", options=options)
    return loaded, [row[1] for row in loaded.rows()]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.50", "1234.5"),
        ("1.234,50", "1234.5"),
        ("1\u202f234,5", "1234.5"),
        ("1'234.5", "1234.5"),
        ("1,23,456", "123456"),
        ("$  1,452.4", "1452.4"),
        ("$(89.7)", "-89.7"),
        ("($89.70)", "-89.7"),
        ("(5)%", "-5"),
        ("89.7-", "-89.7"),
        ("−4", "-4"),
        ("12,50 €", "12.5"),
        ("CHF 12.-", "12"),
        ("$1.2 million", "1200000"),
        ("£3k", "3000"),
        ("3 m", "3"),
        ("1.5E+03", "1500"),
        ("1.2345678E7", "12345678"),
        ("１２３", "123"),
        ("12²", "12"),
        ("17[3]", "17"),
        ("**19.2**", "19.2"),
        ("*8,097,880", "8097880"),
        ("3rd", "3"),
        ("6.5 b", "6.5"),
    ],
)
def test_number_spellings(text, value):
    number = parse_number(text)
    assert {number.point, number.comma} - {None} == {Decimal(value)}


@pytest.mark.parametrize(
    "text", ["1-2", "12E3", "*1234", "1,2,3", "(12", "1.2.3", "10 Downing", "<5"]
)
def test_lookalikes_are_not_numbers(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25",
        "2024/3/25",
        "25.03.2024",
        "3/25/2024",
        "25 March 2024",
        "Mon, Mar 25th, 2024",
        "25-Mar-24",
        "25. März 2024",
        "25 de marzo de 2024",
        "2024年3月25日",
        "25MAR2024",
    ],
)
def test_date_spellings(text):
    moment = parse_date(text)
    assert {moment.dmy, moment.mdy} - {None} == {datetime(2024, 3, 25)}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("0123456789.,-+()/:eE %$T'²٣"))
def test_parsers_accept_any_text(text):
    number, moment = parse_number(text), parse_date(text)
    assert number is None or number.point is not None or number.comma is not None
    assert moment is None or moment.dmy or moment.mdy or moment.ymd


def test_money_stays_decimal_and_keeps_its_unit(tmp_path):
    loaded, values = column(tmp_path, ["$0.10", "$0.20", "-", "($1,000.05)"])
    assert values == [Decimal("0.10"), Decimal("0.20"), None, Decimal("-1000.05")]
    assert loaded.table().columns[1].description == "In $."
    assert not loaded.notices


def test_round_money_is_still_decimal(tmp_path):
    assert column(tmp_path, ["5.00", "95.00"])[0].types()[1] == "DECIMAL"
    assert column(tmp_path, ["5.0", "95.0"])[0].types()[1] == "BIGINT"


def test_large_amounts_can_be_multiplied(tmp_path):
    loaded, _ = column(tmp_path, ["123456789012.50", "1.25"])
    assert loaded.rows(select="max(value * value)") == [(Decimal("123456789012.5") ** 2,)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("value", ["10115", "01067", "80331"]),
        ("value", ["12345678901234567890123", "5", "6"]),
        ("value", ["+442071234567", "+14155550123"]),
        ("value", ["+34 612 345 678", "+34 699 111 222"]),
        ("tel2", ["612 345 678", "699 111 222"]),
        ("value", ["$5 CAD", "$7 USD"]),
        ("version", ["1.1", "1.10", "1.2"]),
        ("order_id", ["101", "102", "103A"]),
        ("country", ["NA", "ZA", "None"]),
        ("record", ["1-2-10", "3-4-11"]),
    ],
)
def test_codes_stay_exact(tmp_path, name, cells):
    assert column(tmp_path, cells, name)[1] == cells


def test_many_decimal_places_stay_exact(tmp_path):
    cells = ["1.123456789012345678", "2.5"]
    assert column(tmp_path, cells)[1] == list(map(Decimal, cells))


def test_a_cell_that_does_not_fit_stays_reachable(tmp_path):
    loaded, values = column(tmp_path, ["1", "2*", "3", "retired"])
    assert values == [1, 2, 3, None]
    assert loaded.rows(select="value_text") == [("1",), ("2*",), ("3",), ("retired",)]
    assert '"value_text"' in loaded.notices
    assert "retired" not in loaded.notices + repr(loaded.table()) + repr(loaded.source.layout("t"))


def test_currencies_are_not_added_together(tmp_path):
    loaded, values = column(tmp_path, ["$5", "€7"])
    assert values == ["$5", "€7"]
    assert "--read value.type=number" in loaded.notices


def test_percentages_agree_with_stored_fractions(tmp_path):
    assert column(tmp_path, ["12.5%", "80%"])[1] == [Decimal("12.5"), 80]
    mixed = load_workbook(tmp_path, {"S": [["who", "share"], ["a", 0.25], ["b", "12.5%"]]})
    assert mixed.rows(select="share") == [(Decimal("0.25"),), (Decimal("0.125"),)]


def test_one_late_value_decides_the_whole_column(tmp_path):
    assert column(tmp_path, ["1.200", "3.400", "5,5"])[1] == [1200, 3400, Decimal("5.5")]
    assert column(tmp_path, ["01/02/2024", "01/13/2024"])[1][0] == date(2024, 1, 2)


def test_another_column_settles_a_doubt(tmp_path):
    loaded = load_text(tmp_path, "a;b;from;to\n1.200;2,5;01/02/2024;25/02/2024\n")
    assert loaded.rows() == [(1200, Decimal("2.5"), date(2024, 2, 1), date(2024, 2, 25))]
    assert not loaded.notices


@pytest.mark.parametrize(
    ("cells", "separator", "option", "settled"),
    [
        (["01/02/2024", "03/04/2024"], ",", ("dates", "mdy"), date(2024, 1, 2)),
        (["13/02/2024", "02/14/2024"], ",", ("dates", "dmy"), date(2024, 2, 13)),
        (["1.200", "950"], ",", ("decimal", "comma"), 1200),
        (["1,200"], ";", ("decimal", "comma"), Decimal("1.2")),
    ],
)
def test_an_ambiguous_column_stays_text_until_settled(tmp_path, cells, separator, option, settled):
    loaded, values = column(tmp_path, cells, separator=separator)
    assert values == cells
    assert '"value"' in loaded.notices
    assert "--read {}={}".format(*option) in loaded.notices
    assert column(tmp_path, cells, separator=separator, options=dict([option]))[1][0] == settled


def test_the_likely_reading_is_never_silent(tmp_path):
    loaded, values = column(tmp_path, ["5,732", "12,514"])
    assert values == [5732, 12514]
    assert "--read decimal=" in loaded.notices


def test_times_and_zones(tmp_path):
    assert column(tmp_path, ["3/25/2024 1:05 PM"])[1] == [datetime(2024, 3, 25, 13, 5)]
    zoned = column(tmp_path, ["2024-03-25T10:00:00+05:30", "2024-03-25T10:00:00Z"])[1]
    assert zoned == [datetime(2024, 3, 25, *at, tzinfo=UTC) for at in [(4, 30), (10, 0)]]


def test_serial_dates_need_a_sign(tmp_path):
    loaded, values = column(tmp_path, ["45292", "45293"], "Hire date")
    assert values == [date(2024, 1, 1), date(2024, 1, 2)]
    assert "type=number" in loaded.notices
    assert column(tmp_path, ["45292", "45293"], "Sales to date")[1] == [45292, 45293]


def test_a_setting_can_name_a_file_and_a_column(tmp_path):
    options = {"dates": "dmy", "t.csv.B.dates": "mdy", "other.dates": "mdy", "c.type": "text"}
    loaded = load_text(tmp_path, "a,b,c\n01/02/2024,01/02/2024,7\n", options=options)
    assert loaded.rows() == [(date(2024, 2, 1), date(2024, 1, 2), "7")]


@pytest.mark.parametrize("options", [{"date": "dmy"}, {"dates": "us"}, {"encoding": "hex"}])
def test_unknown_settings_are_refused(tmp_path, options):
    with pytest.raises(BadInput, match="--read"):
        load_text(tmp_path, "a\n1\n", options=options)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1234567.1234567891", "0.5"], "DECIMAL"),
        (["9,007,199,254,740,993", "0.3333333333"], "DECIMAL"),
        (["0.30000000000000004", "2.5"], "DOUBLE"),
    ],
)
def test_a_column_is_double_only_if_no_digit_changes(tmp_path, cells, kind):
    loaded, values = column(tmp_path, cells)
    assert loaded.types()[1] == kind
    assert [Decimal(str(value)) for value in values] == [Decimal(c.replace(",", "")) for c in cells]


def test_two_digit_years_are_not_silently_put_in_the_future(tmp_path):
    born = column(tmp_path, ["15/03/62", "20/07/05"], "Date of birth")[1]
    assert born == [date(1962, 3, 15), date(2005, 7, 20)]
    assert "two-digit years" in column(tmp_path, ["15/03/62"], "Built")[0].notices
    assert not column(tmp_path, ["15/03/31"], "Due")[0].notices


def test_a_percent_sign_in_some_rows_is_reported(tmp_path):
    assert "percent sign" in column(tmp_path, ["50%", "0.25", "10%"])[0].notices


@pytest.mark.parametrize(
    ("cells", "values", "other"),
    [
        (["1,250.00 CR", "89.70 DR", "0.00"], ["1250", "-89.7", "0"], "negative"),
        (["₹500Cr", "₹20 Dr."], ["500", "-20"], "negative"),
        (["12,50 € (Cr)", "3,00 € (Dr)"], ["12.5", "-3"], "negative"),
        (["40.00", "15.50 DR"], ["40", "-15.5"], "negative"),
        (["-40.00", "15.50 CR"], ["-40", "15.5"], "negative"),
        (["(40.00) DR", "15.50 CR"], ["-40", "15.5"], "negative"),
        (["0.00", "15.50 CR"], ["0", "15.5"], "negative"),
        (["40.00", "9.99", "15.50CR"], ["40", "9.99", "-15.5"], "positive"),
    ],
)
def test_credits_and_debits_get_a_sign(tmp_path, cells, values, other):
    loaded, read = column(tmp_path, cells)
    assert read == list(map(Decimal, values))
    assert loaded.rows(select="value_text") == [(cell,) for cell in cells]
    assert f"--read value.credits={other}" in loaded.notices
    settled, read = column(tmp_path, cells, options={"credits": other})
    assert read[1:] != list(map(Decimal, values[1:]))
    assert not settled.notices


@pytest.mark.parametrize("cells", [["2DR", "4DR"], ["₹5 Cr", "₹1.2 Cr"], ["5.00 DR", "-2.00 DR"]])
def test_doubtful_credits_and_debits_stay_text(tmp_path, cells):
    loaded, values = column(tmp_path, cells)
    assert values == cells
    assert "CR or DR" in loaded.notices


def test_a_total_has_the_sign_of_its_column(tmp_path):
    text = "day,what,paid\n2024-01-05,tea,4.00\n2024-01-06,refund,9.00 CR\n,Total,5.00 CR\n"
    loaded = load_text(tmp_path, text)
    assert loaded.rows(select="sum(paid)") == loaded.rows("t_totals", "paid") == [(-5,)]


def test_dates_that_may_start_with_the_year_stay_text(tmp_path):
    cells = ["24/01/05", "24/02/06", "24/03/17"]
    loaded, values = column(tmp_path, cells)
    assert (values, "--read dates=ymd" in loaded.notices) == (cells, True)
    assert column(tmp_path, ["31/12/21", "31/12/22"])[1][0] == date(2021, 12, 31)
    loaded, values = column(tmp_path, cells, options={"dates": "ymd"})
    assert (values[0], loaded.notices) == (date(2024, 1, 5), "")
    assert not column(tmp_path, ["05/01/24", "06/02/24", "17/03/24"])[0].notices


def test_numbers_that_may_be_dates_are_reported(tmp_path):
    loaded, values = column(tmp_path, ["45316", "45325"], "ordered")
    assert values == [45316, 45325]
    assert "--read ordered.type=date" in loaded.notices
    assert not column(tmp_path, ["5", "45325"], "ordered")[0].notices
