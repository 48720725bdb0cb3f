"""A streamed file must come out exactly as it would if it were small."""

import json

import pytest

from leadline.sources.files import limits, text_tables
from tests.support.files import load_text

HEADER = "id,day,who,amount,ok\n"
BODY = "".join(f"{n},2024-01-{n % 28 + 1:02},name {n},{n}.25,true\n" for n in range(1, 400))
EUROPEAN = "".join(f"{n};{n % 28 + 1}.01.2024;Zoë;1.{n:03},50 €;NA\n" for n in range(1, 400))
LINES = [{"id": n, "who": {"name": f"n{n}"}, "cost": n / 4} for n in range(2500)]

CASES = {
    "clean": HEADER + BODY,
    "late decimal": HEADER + BODY + "1.6,2024-01-01,x,0.125,false\n" + BODY,
    "late code": HEADER + BODY + "007,2024-01-01,x,1,false\n" + BODY,
    "late misfits": HEADER + BODY + "401,2024-02-31, x ,about 5,NA\n" + BODY,
    "late spellings": HEADER + BODY + '401,5 March 2024,x,"(1,000.5)",TRUE\n' + BODY,
    "empty rows": HEADER + BODY + "\n,,,,\n" + BODY,
    "short row": HEADER + BODY + "401,2024-01-01,x\n" + BODY,
    "long row": HEADER + BODY + "401,2024-01-01,x,1,true,more\n" + BODY,
    "mixed line ends": HEADER + BODY + BODY.replace("\n", "\r\n"),
    "title and notes": "Orders\n\n" + HEADER + BODY + "\nSource: the till\n",
    "total": HEADER + BODY + ",,Total,79899.75,\n",
    "joined files": HEADER + BODY + HEADER + BODY + "\ufeff" + HEADER + BODY,
    "padding": HEADER + BODY + "401,2024-01-01,\tx\0,1,true\n1,2024-01-01,\u200by,1,true\n" + BODY,
    "ruled lines": HEADER + "---,---,---,---,---\n" + BODY + "===,===,===,===,===\n" + BODY,
    "formulas": HEADER + '="007",2024-01-01,x,1,true\n' + BODY,
    "late credit": HEADER + BODY + "401,2024-01-01,x,7.50 CR,true\n" + BODY,
    "no header": "Al,Sales,Oslo\nBo,Legal,Rome\nCy,Sales,Oslo\n" * 100,
    "european": HEADER.replace(",", ";") + EUROPEAN,
    "json lines": "".join(json.dumps(line) + "\n" for line in [*LINES, {"late": "x"}]),
}


def stream(monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(text_tables, "_HEAD_CELLS", 100)


def everything(loaded):
    return {
        name: (loaded.names(name), loaded.types(name), loaded.rows(name)) for name in loaded.ids
    }


@pytest.mark.parametrize("case", CASES)
def test_streaming_changes_nothing(tmp_path, monkeypatch, case):
    name = "t.jsonl" if case == "json lines" else "t.csv"
    encoding = "utf-16" if case == "european" else "utf-8"
    (tmp_path / "small").mkdir()
    expected = everything(load_text(tmp_path / "small", CASES[case], name, encoding))
    stream(monkeypatch)
    assert everything(load_text(tmp_path, CASES[case], name, encoding)) == expected


@pytest.mark.parametrize(
    ("row", "reported"),
    [
        (",,Subtotal,5.25,", True),
        (",,North total,5.25,", True),
        ("TOTAL:,,,5.25,", True),
        ("400,2024-01-01,Totally,5.25,true", False),
    ],
)
def test_totals_that_stay_in_a_streamed_table_are_reported(tmp_path, monkeypatch, row, reported):
    stream(monkeypatch)
    loaded = load_text(tmp_path, f"{HEADER}{BODY}{row}\n{BODY}")
    assert loaded.rows(select="count(*)") == [(799,)]
    assert ("labelled as totals among its data (1)" in loaded.notices) == reported


def test_a_table_above_a_streamed_one_is_kept(tmp_path, monkeypatch):
    stream(monkeypatch)
    loaded = load_text(tmp_path, f"shop,staff,tills\nOslo,12,3\nRome,9,2\n\n{HEADER}{BODY}")
    assert loaded.rows(select="count(*)") == [(399,)]
    assert "Rome 9 2" in loaded.documents["t notes"]
    assert "another table above row 5" in loaded.notices


@pytest.mark.parametrize(("end", "reported"), [("", True), ("\n", False)])
def test_a_streamed_file_that_is_cut_short_is_reported(tmp_path, monkeypatch, end, reported):
    stream(monkeypatch)
    loaded = load_text(tmp_path, f"{HEADER}{BODY}400,2024-01-01,na{end}")
    assert ("middle of row 401" in loaded.notices) == reported
