import csv
import gzip
import io
import json
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadline.core.errors import BadInput
from leadline.core.layout import LaidOut
from leadline.sources.files import holds_data, limits, loader
from leadline.sources.files.updater import Updater
from tests.support.files import load, load_text, load_workbook

CELLS = [
    ["name", "day", "amount"],
    ['José "Pepe" Gómez', "2024-01-25", "1250.5"],
    ["Müller, Köln;\nSüd", "2024-02-03", "-3"],
]
ROWS = [
    ('José "Pepe" Gómez', date(2024, 1, 25), Decimal("1250.5")),
    ("Müller, Köln;\nSüd", date(2024, 2, 3), Decimal(-3)),
]
ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><office:body><office:spreadsheet>
<table:table table:name="S"><table:table-row><table:table-cell office:value-type="string"
office:string-value="n"/></table:table-row><table:table-row><table:table-cell
office:value-type="float" office:value="2.5"/></table:table-row></table:table>
</office:spreadsheet></office:body></office:document-content>"""


@pytest.mark.parametrize(
    ("encoding", "dialect"),
    [
        ("utf-8", {}),
        ("utf-8-sig", {"quoting": csv.QUOTE_ALL}),
        ("cp1252", {"delimiter": ";"}),
        ("utf-16", {"delimiter": "\t"}),
        ("utf-16-le", {"delimiter": "|", "lineterminator": "\n"}),
        ("utf-8", {"lineterminator": "\r", "quoting": csv.QUOTE_ALL}),
        ("utf-8", {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, encoding, dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(CELLS)
    loaded = load_text(tmp_path, text.getvalue(), encoding=encoding)
    assert (loaded.names(), loaded.rows()) == (CELLS[0], ROWS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", 'sep=;\na;b\n"x, y";2\n'),
        ("t.csv", '"a" , "b"\n"x, y" , 2\n'),
        ("t.csv", "Sales, net\nShops, all\na;b\nx, y;2,0\n"),
        ("t.csv", 'a,b\n"=""x, y""",="2"\n'),
        ("t.csv", 'a,b\n"x, y\0",2\n'),
        ("t.txt", "a\tb\nx, y\t2\n"),
        ("t.xls", "a\tb\nx, y\t2\n"),
        ("t.JSON", '[{"a": "x, y", "b": 2}]'),
        ("t.json", '{"count": 1, "result": {"items": [{"a": "x, y", "b": 2}]}}'),
        ("t.json", '{"a": ["x, y"], "b": [2]}'),
        ("t.jsonl", '{"a": "x, y", "b": 2}\n\n'),
    ],
)
def test_other_shapes_of_one_table(tmp_path, name, text):
    loaded = load_text(tmp_path, text, name)
    assert (loaded.ids, loaded.names(), loaded.rows()) == (["t"], ["a", "b"], [("x, y", 2)])


def test_a_guessed_encoding_is_reported_and_can_be_named(tmp_path):
    text = "miasto,n\nŁódź,1\n"
    assert "--read encoding=" in load_text(tmp_path, text, encoding="cp1250").notices
    named = load_text(tmp_path, text, encoding="cp1250", options={"encoding": "cp1250"})
    assert named.rows() == [("Łódź", 1)]


def test_valid_utf8_is_never_read_as_something_else(tmp_path):
    assert load_text(tmp_path, "a,b\n†‡§™,−5\n").rows() == [("†‡§™", -5)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "gb18030"])
@pytest.mark.parametrize("shift", range(3))
def test_a_sample_that_ends_inside_a_character(tmp_path, monkeypatch, encoding, shift):
    monkeypatch.setattr(loader, "_SAMPLED_BYTES", 1000)
    words = "我们的销售额在北京和上海都有很大的增长" * 5
    text = " " * shift + json.dumps([{"a": words}] * 20, ensure_ascii=False)
    assert load_text(tmp_path, text, "t.json", encoding).rows() == [(words,)] * 20


def test_json_keeps_what_stands_beside_its_rows(tmp_path):
    document = {"columns": ["n"], "index": ["p", "q"], "data": [[1], [2]], "unit": "kg"}
    loaded = load_text(tmp_path, json.dumps(document), "t.json")
    assert (loaded.rows(), loaded.documents) == ([(1, "p"), (2, "q")], {"t notes": "unit: kg"})
    numbered = load_text(tmp_path, json.dumps(document | {"index": [0, 1]}), "t.json")
    assert numbered.names() == ["n"]


def test_nested_json_is_flattened_exactly(tmp_path):
    text = '[{"id": 9007199254740993, "who": {"name": "Al"}, "paid": [0.10]}, {"id": 2, "x": 0.1}]'
    loaded = load_text(tmp_path, text, "t.json")
    assert loaded.names() == ["id", "who_name", "paid", "x"]
    assert loaded.rows() == [
        (9007199254740993, "Al", "[0.10]", None),
        (2, None, None, Decimal("0.1")),
    ]


def test_sheets_are_tables_or_text(tmp_path):
    sheets = {
        "Readme": [["These are the pens that we sold."]],
        "Jan": [["item", "sold"], ["pen", 2]],
        "2月.v2": [["item", "sold"], ["pen", 5]],
        "Empty": [],
    }
    loaded = load_workbook(tmp_path, sheets)
    assert loaded.ids == ["t.Jan", "t.2月_v2"]
    assert loaded.rows("t.Jan") + loaded.rows("t.2月_v2") == [("pen", 2), ("pen", 5)]
    assert loaded.documents == {"t.Readme": "These are the pens that we sold."}
    assert isinstance(loaded.source, LaidOut)
    assert json.loads(json.dumps(loaded.source.layout("t.Jan")))["sheet"] == "Jan"


def test_stored_numbers_and_dates_are_not_in_doubt(tmp_path):
    rows = [["day", "n"], [date(2024, 2, 1), 1.234], [date(2024, 3, 1), 0.1 + 0.2]]
    loaded = load_workbook(tmp_path, {"S": rows})
    assert loaded.ids == ["t"]
    assert loaded.rows(select="min(day), sum(n)") == [(date(2024, 2, 1), Decimal("1.534"))]
    assert not loaded.notices


def test_formulas_without_a_value_are_reported(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1, "=A2*2"], [2, "#N/A"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    notices = load(tmp_path / "t.xlsx").notices
    assert "never calculated (1)" in notices
    assert "error cells" in notices


def test_opendocument(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr("content.xml", ODS)
    assert load(tmp_path / "t.ods").rows() == [(Decimal("2.5"),)]


def test_a_folder_loads_what_it_can(tmp_path):
    folder = tmp_path / "shop"
    (folder / "2024").mkdir(parents=True)
    (folder / "2024" / "sales.csv.gz").write_bytes(gzip.compress(b"id,n\n1,5\n"))
    pq.write_table(pa.table({"id": ["007"]}), folder / "it's [new].parquet")
    (folder / "about.md").write_text("# Shop")
    (folder / "broken.xlsx").write_bytes(b"PK\x03\x04")
    (folder / "~$open.xlsx").write_bytes(b"lock")
    loaded = load(folder)
    assert loaded.ids == ["shop.2024_sales", "shop.it's [new]"]
    assert loaded.rows("shop.it's [new]") == [("007",)]
    assert loaded.documents == {"shop.about": "# Shop"}
    assert loaded.notices.startswith("Not read: broken.xlsx is truncated")
    assert holds_data(folder)
    assert not holds_data(tmp_path / ".home")


def test_a_partitioned_folder_is_one_table(tmp_path):
    table = pa.table({"year": [2023, 2024], "n": [1, 2]})
    pq.write_to_dataset(table, tmp_path / "events", partition_cols=["year"])
    loaded = load(tmp_path / "events")
    assert (loaded.ids, loaded.rows()) == (["events"], [(1, 2023), (2, 2024)])


def test_a_file_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    first = load_text(tmp_path, "Title\na,b\nx,1\ny,2\n")
    before = (first.table(), first.source.layout("t"), first.source.fingerprint())
    with monkeypatch.context() as patch:
        patch.delattr(Updater, "update")
        again = load(tmp_path / "t.csv")
        assert (again.table(), again.source.layout("t"), again.source.fingerprint()) == before
        assert again.rows(select="rowid, a") == [(0, "x"), (1, "y")]
    (tmp_path / "t.csv").write_text("a,b\nz,3\n")
    assert first.rows() == [("z", 3)]
    assert first.source.fingerprint() != before[2]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\xef\xbb\xbf\n,,\n", "is empty"),
        ("t.csv", b'a,b\n1,"half a', "truncated"),
        ("t.csv", bytes(range(256)) * 4 + bytes(500), "text"),
        ("t.csv", b"a," * 5000, "the limit is 4,000"),
        ("t.json", b'[{"a": 1}, {"a"', "truncated at line 1"),
        ("t.json", b"[]", "is empty"),
        ("t.json", b"[" * 100_000, "nested too deeply"),
        ("t.xlsx", b"PK\x03\x04 and no more", "truncated"),
        ("t.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("t.parquet", b"PAR1 and no more", "truncated"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "truncated"),
        ("t.xls", b"<html><table></table></html>", "web page"),
        ("t.pdf", b"%PDF", "cannot read .pdf"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        load(tmp_path / name).table()


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("a,b,c\nx,y,1\nx,y, z,2\nx,y,3\n", "more cells than headings in row 3"),
        ("a,b,c\n1,2,3\n4,5", "may be truncated"),
        ("a,b,c\n", "no rows"),
        ('"a,b"\n"x,1"\n"y,2"\n', "read as one column"),
    ],
)
def test_suspect_rows_are_reported(tmp_path, text, notice):
    assert notice in load_text(tmp_path, text).notices


def test_a_workbook_that_would_not_fit_is_refused_unread(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(BadInput, match="stray cell"):
        load(tmp_path / "t.xlsx").table()
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(BadInput, match="unpacked size"):
        load(tmp_path / "t.xlsx").table()


@pytest.mark.parametrize(
    "document",
    [
        [["a", "b"], ["x", "1"], ["y", "2"], ["z", "3"]],
        {"columns": ["a", "b"], "data": [["x", 1], ["y", 2], ["z", 3]]},
        {"a": {"0": "x", "1": "y", "2": "z"}, "b": {"0": 1, "1": 2, "2": 3}},
        {"p": {"a": "x", "b": 1}, "q": {"a": "y", "b": 2, "c": 0}, "r": {"a": "z", "b": 3}},
        [{"page": 1}, [{"a": "x", "b": 1}, {"a": "y", "b": 2}, {"a": "z", "b": 3}]],
        [[{"a": "x", "b": 1}, {"a": "y", "b": 2}], [{"a": "z", "b": 3}]],
    ],
)
def test_the_usual_layouts_of_a_table_in_json(tmp_path, document):
    loaded = load_text(tmp_path, json.dumps(document), "t.json")
    assert loaded.rows(select="a, b") == [("x", 1), ("y", 2), ("z", 3)]
