"""A streamed file must come out exactly as it would if it were small."""

import json

import pytest

from leadline.sources.files import limits, runs, spool, vectors
from tests.support.files import load_text

HEADER = "id,day,who,amount,ok\n"
BODY = "".join(f"{n},2024-01-{n % 28 + 1:02},name {n},{n}.25,true\n" for n in range(1, 400))
EUROPEAN = "".join(f"{n};{n % 28 + 1}.01.2024;Zoë;1.{n:03},50 €;NA\n" for n in range(1, 400))
LINES = [{"id": n, "who": {"name": f"n{n}"}, "cost": n / 4, "at": 10**17 + n} for n in range(2500)]


def groups(head="", label="", total="Subtotal,,,{total}\n", count=12, size=45):
    """Write groups of records, each between a heading and a total."""
    lines, whole = ["Sales report\n\nregion,shop,day,amount\n"], 0
    for group in range(count):
        cents = [(group * size + n) * 791 % 400_000 + 100 for n in range(size)]
        name = f"Area {chr(65 + group % 26)}{chr(65 + group // 26)}"
        lines.append(head.format(name=name))
        for n, amount in enumerate(cents):
            first = name if n == 0 else label.format(name=name)
            lines.append(f'{first},s{n},{n % 12 + 1}/{n % 28 + 1}/2024,"${amount / 100:,.2f}"\n')
        lines.append(total.format(name=name, total=f'"${sum(cents) / 100:,.2f}"'))
        whole += sum(cents)
    return "".join(lines) + f'Grand total,,,"${whole / 100:,.2f}"\n\nSource: the till\n'


def spelt(*spellings):
    """Write a column of many cells, which take turns at these spellings."""
    cells = (spellings[n % len(spellings)] for n in range(600))
    parts = [{"n": n * 37, "d": n % 28 + 1, "h": n % 24, "m": n % 60} for n in range(600)]
    lines = (f"r\t{cell.format(**part)}\n" for cell, part in zip(cells, parts, strict=True))
    return "row\tvalue\n" + "".join(lines)


def by_sex(whole):
    rows = [(town, 100 + 7 * town, 150 + 3 * town) for town in range(250)]
    blocks = {"F": lambda f, m: f, "M": lambda f, m: m, "X": lambda f, m: 9}
    blocks[whole] = lambda f, m: f + m + 9
    lines = (f"{s},town {t},{of(f, m)}\n" for s, of in blocks.items() for t, f, m in rows)
    return "sex,town,people\n" + "".join(lines)


CASES = {
    "subtotals": groups(label="{name}"),
    "named subtotals and gaps": groups(label="{name}", total="{name} Total,,,{total}\n\n"),
    "many named subtotals": groups(
        label="{name}", total="Total {name},,,{total}\n", count=150, size=4
    ),
    "unnamed subtotals": groups(label="{name}", total=",,,{total}\n"),
    "subtotals under a numbered group": "group,shop,n\n"
    + "".join(f"{g},Deli,{g}\n" * 150 + f"{g},,{150 * g}\n" for g in range(1, 9)),
    "labels written once": groups(),
    "sections": groups(head="{name} SHOPS:\n", label="{name}"),
    "totals in a block": by_sex("Total"),
    "a last block that sums the others": by_sex("Persons"),
    "outline": "cost,eur\n"
    + "".join(f"Staff {n},{20 * n}\n" + f"  Pay,{n}\n" * 20 for n in range(1, 60)),
    "wrapped text": "day,what,paid\n" + ("2024-01-05,CARD,1.50\n" * 9 + ",shop,\n") * 60,
    "a table above": f"shop,staff,tills\nOslo,12,3\nRome,9,2\n\n{HEADER}{BODY}",
    "a table below": f"{HEADER}{BODY}\nshop,staff\n" + "Oslo,12\nRome,9\n" * 200,
    "a table beside": "a,b,,city,staff\n" + "x,1,,Oslo,2\n" * 300 + "y,2,,,\n" * 700,
    "a sparse first column": HEADER + ",2024-01-05,x,1,true\n2,2024-01-05,y,3,true\n" * 300,
    "a column filled once": "a,b,\n" + "x,1,\n" * 900 + "y,2,late\n" + "x,1,\n" * 900,
    "line breaks in cells": "a,b\n" + '"one\ntwo ""2""\nthree",5\n' * 900,
    "inch marks": "a,b\n" + '5" pipe,1\n"x, y",2\n' * 900,
    "late stray quotes": "a\tb\n" + "x\t1\n" * 60_000 + '"Big" Al\t2\n' + "x\t1\n" * 99,
    "amounts": spelt(
        "${n:,}.{m:02}", "(${n:,}.50)", "-${n}", "$0.00", "${h}k", "{n}[3]", "n/a", ""
    ),
    "both marks": spelt("{n}.25", "{n}.5", "{n},75", "{h}½"),
    "exponents": spelt("1.{m}e-0{h:01}", "{n}.5", "2.{m}E+03"),
    "one late fraction": spelt("{n}.0") + "r\t500.5\n" + "r\t999.0\n" * 99,
    "two numbers": spelt("{h}.{d} ({n})"),
    "durations": spelt("{d}:{m:02}.{h:02}", "{m}.5"),
    "local times": spelt(
        "3/{d}/2024 {h}:{m:02}",
        "3/{d}/2024 12:{m:02}:07 AM",
        "3/{d}/2024 1:05 pm",
        "3/{d}/2024",
        "3/{d}/2024 25:{m:02}",
    ),
    "zoned times": spelt(
        "2024-03-{d:02}T{h:02}:{m:02}:01.25Z", "2024-03-{d:02} {h:02}:00:00+05:30"
    ),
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
    "json array": json.dumps(LINES, indent=1),
    "json lines": "".join(json.dumps(line) + "\n" for line in [*LINES, {"late": "x"}]),
}


def stream(monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(spool, "_BATCH_CHARS", 6000)
    monkeypatch.setattr(runs, "_HEAD_CELLS", 100)
    monkeypatch.setattr(runs, "_ROWS_PER_BATCH", 5)
    monkeypatch.setattr(vectors, "_SAMPLED", 10)


def everything(loaded):
    return {
        name: (loaded.names(name), loaded.types(name), loaded.rows(name), loaded.notes(name))
        for name in loaded.ids
    }


@pytest.mark.parametrize("case", CASES)
def test_streaming_changes_nothing(tmp_path, monkeypatch, case):
    name = "t.jsonl" if case.startswith("json") else "t.csv"
    encoding = "utf-16" if case == "european" else "utf-8"
    (tmp_path / "small").mkdir()
    expected = everything(load_text(tmp_path / "small", CASES[case], name, encoding))
    stream(monkeypatch)
    assert everything(load_text(tmp_path, CASES[case], name, encoding)) == expected


@pytest.mark.parametrize("total", ["Subtotal,,,{total}\n", "{name} Total,,,{total}\n"])
def test_subtotals_do_not_double_a_sum_at_any_size(tmp_path, total):
    text = groups(label="{name}", total=total, count=600, size=220)
    assert len(text) > 4 * limits.MEGABYTE
    loaded = load_text(tmp_path, text)
    ((totals, whole),) = loaded.rows("t_totals", "count(*), max(amount)")
    assert (totals, loaded.rows(select="count(*), sum(amount)")) == (601, [(132_000, whole)])


@pytest.mark.parametrize(("end", "reported"), [("", True), ("\n", False)])
def test_a_streamed_file_that_is_cut_short_is_reported(tmp_path, monkeypatch, end, reported):
    stream(monkeypatch)
    loaded = load_text(tmp_path, f"{HEADER}{BODY}400,2024-01-01,na{end}")
    assert ("middle of row 401" in loaded.notices) == reported
