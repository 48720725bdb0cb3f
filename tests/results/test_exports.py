import csv
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadline.core.errors import BadInput
from leadline.core.policy import Storage
from leadline.core.values import rows_of
from leadline.results import ResultStore, check_export_path, export
from leadline.results.workbook import MOST_ROWS
from leadline.sources import open_sources
from tests.support.databases import stream, typed

EXACT = pa.record_batch(
    [
        [9007199254740993, -7],
        [Decimal("0.10"), Decimal("-1234567890123456.78")],
        [date(2024, 2, 29), date(1850, 1, 1)],
        [datetime(2024, 1, 1, 12, tzinfo=UTC), None],
        ['台北, "x"\ny', ""],
    ],
    names=["id", "id", "day", "at", "note"],
)
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t=1", "{=A1}"]
PLAIN = ["007", "-5", "https://example.com", "<r><t>x</t></r>", "a=b"]


def written(tmp_path, name, batch):
    export([batch], tmp_path / name)
    return tmp_path / name


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_csv_is_exact_and_tells_null_from_empty(tmp_path):
    assert written(tmp_path, "out.CSV", EXACT).read_text("utf-8") == (
        "id,id,day,at,note\n"
        '9007199254740993,0.10,2024-02-29,2024-01-01T12:00:00+00:00,"台北, ""x""\ny"\n'
        '-7,-1234567890123456.78,1850-01-01,,""\n'
    )


def test_csv_defuses_formulas_and_loses_no_row(tmp_path):
    formulas = FORMULAS[:-1]
    path = written(tmp_path, "out.csv", pa.record_batch({"=head": [*formulas, *PLAIN, None]}))
    assert [cell for (cell,) in csv_rows(path)] == [
        *(f"'{text}" for text in ["=head", *formulas]),
        *PLAIN,
        "",
    ]


def test_json_is_exact(tmp_path):
    assert json.loads(written(tmp_path, "out.json", EXACT).read_text("utf-8"))[0] == {
        "id": 9007199254740993,
        "id_2": "0.10",
        "day": "2024-02-29",
        "at": "2024-01-01T12:00:00+00:00",
        "note": '台北, "x"\ny',
    }


def test_parquet_is_exact(tmp_path):
    assert rows_of(pq.read_table(written(tmp_path, "out.parquet", EXACT))) == rows_of(EXACT)


def test_a_sheet_holds_as_text_what_excel_would_change(tmp_path):
    sheet = openpyxl.load_workbook(written(tmp_path, "out.xlsx", EXACT)).active
    assert list(sheet.values)[1:] == [
        (
            "9007199254740993",
            0.1,
            datetime(2024, 2, 29),
            "2024-01-01T12:00:00+00:00",
            '台北, "x"\ny',
        ),
        (-7, "-1234567890123456.78", "1850-01-01", None, ""),
    ]
    assert sheet["B2"].number_format == "0.00"


def test_text_stays_text_in_a_sheet(tmp_path):
    path = written(tmp_path, "out.xlsx", pa.record_batch({"=head": FORMULAS + PLAIN}))
    cells = openpyxl.load_workbook(path).active["A"]
    assert [cell.value for cell in cells] == ["=head", *FORMULAS, *PLAIN]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


@pytest.mark.parametrize("values", [np.arange(MOST_ROWS + 1), ["x" * 40_000]])
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, values):
    with pytest.raises(BadInput, match="does not fit"):
        written(tmp_path, "out.xlsx", pa.record_batch({"v": values}))
    assert not list(tmp_path.iterdir())


def test_an_empty_result_keeps_its_heading(tmp_path):
    empty = EXACT.slice(0, 0)
    assert csv_rows(written(tmp_path, "out.csv", empty)) == [EXACT.schema.names]
    assert json.loads(written(tmp_path, "out.json", empty).read_text()) == []
    assert pq.read_table(written(tmp_path, "out.parquet", empty)).shape == (0, 5)
    assert openpyxl.load_workbook(written(tmp_path, "out.xlsx", empty)).active.max_row == 1


def test_a_mixed_column_survives_the_store_and_every_export(tmp_path, home):
    [source], store = open_sources(["demo"], home=home), ResultStore(home, Storage())
    query = "VALUES (1), (1.5), ('a'), (x'00ff'), ('1')"
    result = store.load(store.save(stream(source, query), inline_rows=0).id)
    paths = [tmp_path / f"out.{suffix}" for suffix in ("json", "xlsx", "csv", "parquet")]
    for path in paths:
        export(store.batches(result), path)
    shown = typed([1, 1.5, "a", "\\x00ff", "1"])
    assert typed(row["column1"] for row in json.loads(paths[0].read_text())) == shown
    assert typed(cell.value for cell in openpyxl.load_workbook(paths[1]).active["A"][1:]) == shown
    assert csv_rows(paths[2])[1:] == [["1"], ["1.5"], ["a"], ["\\x00ff"], ["1"]]
    exact = typed(value for (value,) in rows_of(pq.read_table(paths[3])))
    assert exact == typed([1, 1.5, "a", b"\x00\xff", "1"])


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.txt", r"\.xlsx"), ("missing/out.csv", "no folder"), ("folder.csv", "is a folder")],
)
def test_a_bad_path_is_refused_beforehand(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(BadInput, match=message):
        check_export_path(tmp_path / name)


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (tmp_path / "pay.csv").touch(mode=0o600)
    assert written(tmp_path, "pay.csv", EXACT).stat().st_mode & 0o777 == 0o600


def test_a_float_that_excel_cannot_hold_is_text(tmp_path):
    floats = [1.7976931348623157e308, -1.7976931348623157e308, 5e-324, 1e307, 0.0]
    path = written(tmp_path, "out.xlsx", pa.record_batch({"x": floats}))

    _, *cells = next(openpyxl.load_workbook(path).active.columns)

    assert [float(cell.value) for cell in cells] == floats
    assert [cell.data_type for cell in cells] == list("sssnn")


def test_csv_for_excel_has_one_byte_order_mark(tmp_path):
    cities = pa.record_batch({"city": ["Łódź"]})

    export([cities, cities], tmp_path / "out.csv", for_excel=True)

    assert (tmp_path / "out.csv").read_text("utf-8") == "\ufeffcity\nŁódź\nŁódź\n"
