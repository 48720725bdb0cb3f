"""Kinds of input that give a wrong figure unless they are read with care."""

import json
import shutil
import subprocess
import sys
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import pytest
import xlsxwriter

from leadline.core.notes import Annotating
from tests.files.test_types import column
from tests.support.files import load, load_text

RETURNS = 'Reason,Parcels,Refunded\nToo small,"1,200",$30K\nDamaged,800,$25K\nLate,500,$9K\n'
RETURNS += "Other,100,$2K\n"
TRADES = "Date,Action,Symbol,Amount\n03/14/2024,Dividend,AAA,$10.00\n03/15/2024,Buy,BBB,-$250.00\n"
TRADES += "04/16/2024,Sell,AAA,$400.50\n05/17/2024,Dividend,BBB,$4.25\n"
PEOPLE = "Area,2023,2024\nFreedonia,1000,1100\nNorth,400,450\nSouth,600,650\n"
PEOPLE += "{0}Ash,150,170\n{0}Birch,250,280\n{0}Cedar,280,300\n{0}Dale,320,350\n"
POLISH = "miasto;województwo\nŁódź;łódzkie\nKraków;małopolskie\nGdańsk;pomorskie\nWrocław;śląskie\n"


def reported(folder, name):
    return load(Path(shutil.copy(Path(__file__).parent / "reported" / name, folder)))


def note(loaded, kind):
    (found,) = (note for note in loaded.notes() if note.kind == kind)
    return found


@pytest.mark.parametrize(
    "lines",
    [
        'Number of Parcels Sent,"52,000",\nParcels with a Reason,"2,600",5% of Total',
        '有理由的包裹,"2,600",',
        "Average,650,\nLargest,1200,",
        "Envoyés,52000,sur un an\nTaux,5,en pour cent",
    ],
)
def test_summary_lines_below_an_empty_row(tmp_path, lines):
    loaded = load_text(tmp_path, f"Returns by reason,,\n,,\n{RETURNS},,\n{lines}\n")
    assert loaded.rows(select="count(*), sum(Parcels)") == [(4, 2600)]
    assert loaded.rows("t_totals")


@pytest.mark.parametrize("lines", ["Lost,70,$1K\nStolen,30,$1K", "Lost,100,", "Lost,70,\nTorn,30,"])
def test_records_below_an_empty_row_stay(tmp_path, lines):
    assert load_text(tmp_path, f"{RETURNS},,\n{lines}\n").rows(select="sum(Parcels)") == [(2700,)]


@pytest.mark.parametrize(
    "lines",
    [
        "Transactions Total,,,$900.00",
        "Keskiarvo,,,$41.19\nLukumäärä,,,4",
        ",Count,,4",
        ",Kokku,,$164.75",
        "Closing balance,,,$5.00",
    ],
)
def test_closing_rows_whose_label_does_not_fit(tmp_path, lines):
    loaded = load_text(tmp_path, f"{TRADES}{lines}\n")
    assert loaded.rows(select="count(*), sum(Amount)") == [(4, Decimal("164.75"))]


def test_statistics_under_a_column_of_years(tmp_path):
    text = "Year,Jan,Feb\n2021,1.5,2\n2022,2.5,4\n2023,5,6\nMeðaltal,3.0,4\nHæst,5 2023,6 2023\n"
    assert load_text(tmp_path, text).rows(select="count(*), sum(Jan)") == [(3, 9)]


@pytest.mark.parametrize("last", ["Pending,Buy,AAA,$5.25", "06/17/2024,Fee,,$5.25", ",Max,,$5.25"])
def test_an_odd_last_record_stays(tmp_path, last):
    assert load_text(tmp_path, f"{TRADES}{last}\n").rows(select="sum(Amount)") == [(170,)]


@pytest.mark.parametrize("indent", [".", "  ", " ", "- ", "\u3000"])
def test_a_whole_its_regions_and_their_parts_get_levels(tmp_path, indent):
    loaded = load_text(tmp_path, PEOPLE.format(indent))
    assert loaded.rows(select="Area, level")[::3] == [("Freedonia", 1), ("Ash", 3), ("Dale", 3)]
    sums = ", ".join(f'sum("2024") FILTER (level = {level})' for level in (1, 2, 3))
    assert loaded.rows(select=sums) == [(1100, 1100, 1100)]
    assert loaded.table().columns[-1].description.startswith("Depth in the outline")


def test_a_territory_may_stand_outside_the_whole(tmp_path):
    loaded = load_text(tmp_path, PEOPLE.format(".") + "\n.Isle,33,35\n")
    assert [level for (level,) in loaded.rows(select="level")] == [1, 2, 2, 3, 3, 3, 3, 3]


def test_a_list_of_symbols_may_have_no_header(tmp_path):
    genes = "DHX15\nSSB\nFUS\nPARP1\nCBX3\n"
    assert len(load_text(tmp_path, f"BRD8\n{genes}").rows()) == 6
    assert load_text(tmp_path, f"HGNC\n{genes}").names() == ["HGNC"]


def test_a_json_object_may_be_a_lookup_table(tmp_path):
    text = json.dumps({f"k{n}": n for n in range(30)})
    assert load_text(tmp_path, text, "t.json").rows(select="count(key), sum(value)") == [(30, 435)]


def test_a_dot_that_is_part_of_a_name_stays(tmp_path):
    loaded = load_text(tmp_path, "kind,n\nREADME,7\n.csv,20\n.txt,31\n.md,4\n")
    assert loaded.rows()[1] == (".csv", 20)


def test_a_workbooks_formats_give_levels_and_percentages(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        inside, percent = book.add_format({"indent": 1}), book.add_format({"num_format": "0.0%"})
        sheet.write_row(0, 0, ["cost", "eur", "share"])
        rows = [("Staff", 30), ("Pay", 20), ("Tax", 10), ("Rent", 9), ("Shop", 9)]
        for at, (label, amount) in enumerate(rows, start=1):
            sheet.write(at, 0, label, None if at in (1, 4) else inside)
            sheet.write(at, 1, amount)
            sheet.write(at, 2, amount / 40, percent)
        sheet.set_row(5, options={"hidden": True})
    loaded = load(tmp_path / "t.xlsx")
    assert loaded.rows(select="sum(eur) FILTER (level = 1)") == [(39,)]
    assert loaded.table().columns[2].description == "A fraction: 0.5 means 50%."
    assert "1 hidden row" in note(loaded, "hidden_rows").text


@pytest.mark.parametrize(
    ("more", "counts"),
    [("", (3, 1)), (",k3,1.0.3,9\n,k4,1.0.4,2\n", (5, 1)), ("queued,,,\n,k3,1.0.3,9\n", (5, 2))],
)
def test_a_sparse_row_is_no_section_heading(tmp_path, more, counts):
    loaded = load_text(
        tmp_path, f"state,unit,rev,secs\nqueued,,,\n,k1,1.0.1,5\n,k2,1.0.2,7\n{more}"
    )
    assert loaded.names() == ["state", "unit", "rev", "secs"]
    assert loaded.rows(select="count(*), count(state)") == [counts]


def test_a_placeholder_header_above_a_preamble(tmp_path):
    loaded = reported(tmp_path, "wallet.xlsx")
    assert (loaded.names(), len(loaded.rows())) == (["day", "shop", "kind", "amount"], 20)


@pytest.mark.parametrize(
    "top", ["列1,列2,列3\n", "Veerg 1,Veerg 2,Veerg 3\nStock,,\n", "Stock,Unnamed: 1,Unnamed: 2\n"]
)
def test_placeholders_in_any_language(tmp_path, top):
    loaded = load_text(tmp_path, f"{top}item,city,units\npen,Oslo,2\nink,Rome,5\n")
    assert (loaded.names(), len(loaded.rows())) == (["item", "city", "units"], 2)


def test_a_header_below_its_table(tmp_path):
    loaded = load_text(tmp_path, "pen,1,2\nink,7,5\npad,3,9\nitem,in,out\n")
    assert (loaded.names(), len(loaded.rows())) == (["item", "in", "out"], 3)


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
def test_columns_lined_up_with_spaces(tmp_path, name):
    text = "Stock\nitem      city     units\n------------------------\nred pen   Oslo     1,200\n"
    text += "ink                    5\npad       Lima         9\n"
    assert load_text(tmp_path, text, name).rows() == [
        ("red pen", "Oslo", 1200),
        ("ink", None, 5),
        ("pad", "Lima", 9),
    ]


def test_durations_in_a_workbook(tmp_path):
    loaded = reported(tmp_path, "hours.xlsx")
    assert loaded.rows(select="sum(worked), arg_max(job, worked)") == [(168.75, "b")]
    assert "in hours" in loaded.table().columns[1].description


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("工作", ["8:30", "120:00", "-0:15"], ["8.5", "120", "-0.25"]),
        ("Dauer", ["08:30", "07:45", "7.5"], ["8.5", "7.75", "7.5"]),
        ("Time", ["59.87", "58.10", "57.99", "1:03.49"], ["59.87", "58.10", "57.99", "63.49"]),
        ("Time", ["54:00", "1:30:00"], ["0.9", "1.5"]),
        ("Length", ["3:45", "12:05"], ["225", "725"]),
        ("call", ["00:03:12", "00:00:09"], ["192", "9"]),
        ("value", ["1h 30m", "45 min", "2h"], ["1.5", "0.75", "2"]),
    ],
)
def test_durations_are_numbers(tmp_path, name, cells, values):
    loaded, read = column(tmp_path, cells, name)
    assert [Decimal(str(value)) for value in read] == list(map(Decimal, values))
    assert [row[2] for row in loaded.rows()] == cells


def test_times_of_day_and_scores_are_no_durations(tmp_path):
    assert column(tmp_path, ["09:30", "14:05"])[1] == ["09:30", "14:05"]
    assert column(tmp_path, ["9:30", "14:05"])[1] == [time(9, 30), time(14, 5)]
    assert column(tmp_path, ["1990s", "2000s", "5M"])[1] == ["1990s", "2000s", "5M"]
    assert column(tmp_path, ["45:30", "38:7"])[1] == ["45:30", "38:7"]
    assert column(tmp_path, ["09:30"], options={"type": "duration"})[1] == [9.5]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("交易订单", ["100000000011", "100000000012", "KD100000000013", "100000000014"]),
        ("Tilaus", ["5011", "5012", "5013-B"]),
        ("Kundennummer", ["1.10", "1.1", "2.3"]),
    ],
)
def test_identifiers_under_any_header(tmp_path, name, cells):
    assert column(tmp_path, cells, name)[1] == cells


def test_both_decimal_marks_in_a_column(tmp_path):
    loaded, values = column(tmp_path, ["10.25", "5.50", "7,75", "9.00"])
    assert sum(values) == Decimal("32.50")
    assert {note.weight for note in loaded.notes()} == {"info"}
    loaded, values = column(tmp_path, ["10.25", "5.5", "1.000,1234", "1,200"])
    assert values[2:] == [Decimal("1000.1234"), 1200]
    assert note(loaded, "ambiguous_number").weight == "warning"


def test_both_halves_of_a_cell_are_read(tmp_path):
    loaded, values = column(tmp_path, ["12.9 (81)", "8.11 (59)", "5½"], "score")
    assert values == [Decimal("12.9"), Decimal("8.11"), Decimal("5.5")]
    assert loaded.rows(select="sum(score_bracketed)") == [(140,)]


def test_a_column_says_how_many_cells_a_sum_would_lose(tmp_path):
    loaded, _ = column(tmp_path, ["1", "2", "3", "NA", "<5", "secret"])
    assert isinstance(loaded.source, Annotating)
    assert not loaded.source.notices()
    found = note(loaded, "unread_cells")
    assert (found.weight, found.tables, found.columns) == ("warning", ("t",), ("value",))
    assert "2 cells" in found.text
    assert "secret" not in found.text


def test_two_digit_years_keep_to_the_century_of_their_column(tmp_path):
    assert column(tmp_path, ["15/03/55", "20/07/85"], "Built")[1][0] == date(1955, 3, 15)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (POLISH, "cp1250"),
        ("πόλη;νομός\nΑθήνα;Αττικής\nΘεσσαλονίκη;Μακεδονίας\n", "cp1253"),
        ("город;область\nМосква;Московская\nТверь;Тверская\n", "koi8-r"),
        (POLISH, "utf-32"),
    ],
)
def test_encodings(tmp_path, text, encoding):
    loaded = load_text(tmp_path, text, encoding=encoding)
    assert loaded.rows() == [tuple(line.split(";")) for line in text.splitlines()[1:]]


@pytest.mark.parametrize("name", ["Müller", "Señor", "Françoise", "Straße", "Noël", "Åsa", "£5"])
def test_one_western_letter_in_a_short_file(tmp_path, name):
    text = f"id;customer;city;total\n0;{name};Madrid;12,50\n1;Smith;Madrid;12,50\n"
    assert load_text(tmp_path, text, encoding="cp1252").rows()[0][1] == name


def test_one_western_sign_is_not_taken_for_a_rare_code_page(tmp_path):
    text = "item;dose\n" + "".join(f"pen;{n} µg\n" for n in range(30))
    assert "read as cp1252" in load_text(tmp_path, text, encoding="cp1252").notices


def test_letters_that_first_come_late_in_a_file(tmp_path):
    text = "town;region\n" + f"{'x' * 1000};y\n" * 5000 + POLISH
    assert load_text(tmp_path, text, encoding="cp1250").rows()[-4] == ("Łódź", "łódzkie")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_full_disk_is_named(tmp_path, suffix):
    program = f"""
import duckdb, pathlib, resource
from leadline.core.errors import StorageFailed
from leadline.sources.files import FileSource
duckdb.sql("COPY (SELECT md5(i::TEXT) AS a, i FROM range(20000) r(i)) TO 't.{suffix}'")
for size in (1_000, 50_000, 300_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    try:
        FileSource(pathlib.Path("t.{suffix}"), name="t", home=pathlib.Path("home")).tables()
    except StorageFailed as error:
        print(error.remedy)
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.stdout.count("Free some disk space") == 3, ran.stderr
