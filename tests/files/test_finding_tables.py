from datetime import date

import pytest

from tests.support.files import load_text, load_workbook

HEADER = "item,city,units\n"
BODY = "pen,Oslo,2\nink,Rome,5\npad,Lima,9\n"
ROWS = [("pen", "Oslo", 2), ("ink", "Rome", 5), ("pad", "Lima", 9)]


@pytest.mark.parametrize(
    "text",
    [
        "Stock report\n" + HEADER + BODY,
        "Stock report,,\nAll shops,,\n,,\n" + HEADER + BODY,
        "Stock, by city\n" + HEADER + BODY,
        "Report,Stock\nYear,2024\nPrinted,2024-05-01\n\n" + HEADER + BODY,
        "Report:,Stock\nShop:,17\n" + HEADER + BODY,
        "# exported by the till\n" + HEADER + BODY,
        HEADER + "-----,-----,-----\n" + BODY,
        HEADER + ",,pcs\n" + BODY,
        HEADER + BODY + "Source: the till\n",
        HEADER + BODY + ",,\nCounted by hand,,\n",
        HEADER + BODY.replace("\n", "\n\n"),
        HEADER + BODY.replace("\nink", "\n,,\n" + HEADER + "ink"),
        "".join(f",{line},\n" for line in (HEADER + BODY).splitlines()),
        "item,,city,units\npen,,Oslo,2\nink,,Rome,5\npad,,Lima,9\n",
    ],
)
def test_the_table_is_found_among_other_rows(tmp_path, text):
    loaded = load_text(tmp_path, text)
    assert (loaded.ids, loaded.names(), loaded.rows()) == (["t"], ["item", "city", "units"], ROWS)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("name,age,height\nAl,,\nBo,30,170\nCy,41,180\nDi,,\n", 4),
        ("name,age,height\nAl,NA,NA\nBo,30,170\nCy,41,180\n", 3),
        ("name,city,age\nAl,Oslo,\nBo,Rome,30\nCy,Lima,41\n", 3),
        ("name,city,job\nAl,Oslo,cook\n\nBo,Rome,vet\nCy,,\n", 3),
        ("name,salary,bonus\nAl,2000,1999\nBo,3500,100\nCy,2700,50\n", 3),
        ("name,note\nAl,\nBo,\nCy,late\nDi,\n", 4),
        ("year,host,year,host\n1990,Oslo,2000,Rome\n1991,Lima,2001,Bern\n", 2),
        ("firm,stations\nShell,40\nBP,35\nTotal,20\n", 3),
        ("firm,home,stations\nShell,UK,40\nEni,Italy,35\nTotal,France,90\n", 3),
        ("film,year,score\nAlien,1979,8\nHeat,1995,7\nTotal Recall,1990,6\n", 3),
        ("name,x,y\nAl,absent,sick\nBo,3,4\nCy,4,5\n", 3),
        ("name,city\nAl,Oslo\nBo,Rome\n\nCy,\n", 3),
        ("day,shop,paid\n2024-01-02,Deli,5\n2024-01-03,Bar,50\n2024-01-04,TOTAL,60\n", 3),
        ("n,m\n1,1\n2,2\n3,3\n6,6\n", 4),
        ('name\n"Smith, Jo"\nLee\nKim\n', 3),
        ("full name\nSmith, Jo\nLee, Al\nKim, Bo\n", 3),
        ("firm,sales\nShell,380\nBP,240\nTotal,400\n", 3),
        ("paste,tubes\nAim,2\nCrest,3\nColgate Total,5\nZest,9\n", 4),
        ("plan,for,price\nA,Kids,10\nB,Adults,20\nC,All,30\n", 3),
        ("title,views\nHome,5\nAbout,7\nPage 2,\nEnd of season sale,\n", 4),
        ("room,members\n# general,5\n# random,\n# dev,7\n", 3),
        ("item,size\nhat,M\nshoe,42\nboot,44\nsock,40\n", 4),
        ("item,n\r\npen,1\r\nink,2\r\n\x1a", 2),
        ("amount\n1,5\n2,5\n", 2),
        ("name,tags\nAl,x;y\nBo,y;z\nCy,x;z\n", 3),
    ],
)
def test_records_are_not_mistaken_for_anything_else(tmp_path, text, count):
    loaded = load_text(tmp_path, text)
    assert loaded.ids == ["t"]
    assert len(loaded.rows()) == count
    names = [name for name in loaded.names() if not name.endswith("_text")]
    assert len(names) == len(text.partition("\n")[0].split(","))


def test_titles_describe_the_table_and_values_stay_out_of_it(tmp_path):
    text = "Stock report\nBalance:,6543\n\n" + HEADER + ",,pcs\n" + BODY + "Source: the till\n"
    loaded = load_text(tmp_path, text)
    assert loaded.table().description == "Stock report. Source: the till."
    assert loaded.table().columns[2].description == "Unit: pcs."
    assert "6543" in loaded.documents["t notes"]
    layout = loaded.source.layout("t")
    assert (layout["range"], layout["header_rows"]) == ("A4:C8", [4, 5])
    assert {"kind": "notes", "rows": [9]} in layout["set_aside"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,A,,a\nx,1,2,3\n", ["a", "A_2", "column_3", "a_3"]),
        ("城市,销售额\n台北,10\n高雄,7\n", ["城市", "销售额"]),
        ('"Units\nsold","say ""hi"""\n1,2\n', ["Units sold", 'say "hi"']),
        ("land,2022,2023\nPeru,15,17\nChad,4,6\n", ["land", "2022", "2023"]),
        (
            "land,2024-01-01,2024-02-01\nPeru,15,17\nChad,4,6\n",
            ["land", "2024-01-01", "2024-02-01"],
        ),
        (",Net\nland,sales\nPeru,15\nChad,4\n", ["land", "Net sales"]),
        ("land,Net\n,sales\nPeru,15\nChad,4\n", ["land", "Net sales"]),
        ("land,Sales\n,2024\nPeru,15\nChad,4\n", ["land", "Sales 2024"]),
        ("name,age\nAl,,x,y\nBo,3\nCy,4\n", ["name", "age", "column_3", "column_4"]),
        ("team,1,2,3\nReds,0,7,3\nBlues,7,0,0\n", ["team", "1", "2", "3"]),
        (
            ",2023,,2024,\nland,in,out,in,out\nPeru,1,2,3,4\nChad,5,6,7,8\n",
            ["land", "2023 in", "2023 out", "2024 in", "2024 out"],
        ),
        (
            "land,Sales,,Costs,\n,Q1,Q2,Q1,Q2\nPeru,1,2,3,4\nChad,5,6,7,8\n",
            ["land", "Sales Q1", "Sales Q2", "Costs Q1", "Costs Q2"],
        ),
    ],
)
def test_column_names(tmp_path, text, names):
    assert load_text(tmp_path, text).names() == names


def test_a_title_as_wide_as_the_table(tmp_path):
    assert load_text(tmp_path, "Report,2024\nitem,n\npen,1\nink,2\n").names() == ["item", "n"]


def test_a_missing_header_is_reported_and_can_be_overruled(tmp_path):
    loaded = load_text(tmp_path, BODY)
    assert loaded.rows() == ROWS
    assert "--read header=1" in loaded.notices
    assert load_text(tmp_path, BODY, options={"header": "1"}).names() == ["pen", "Oslo", "2"]
    assert len(load_text(tmp_path, "a,b\nc,d\n", options={"header": "none"}).rows()) == 2


def test_merged_headers_and_labels(tmp_path):
    rows = [
        ["Yearly sales"],
        ["Region", "Shop", "Sales", None, "Rent"],
        [None, None, "Q1", "Q2"],
        ["North", "A", 1, 2, 500],
        [None, "B", 3, 4],
    ]
    merges = [(0, 0, 0, 4), (1, 0, 2, 0), (1, 1, 2, 1), (1, 2, 1, 3), (1, 4, 2, 4)]
    loaded = load_workbook(tmp_path, {"S": rows}, [*merges, (3, 0, 4, 0), (3, 4, 4, 4)])
    assert loaded.names() == ["Region", "Shop", "Sales Q1", "Sales Q2", "Rent"]
    assert loaded.rows() == [("North", "A", 1, 2, 500), ("North", "B", 3, 4, None)]


def test_attributes_between_header_and_data(tmp_path):
    text = ",Rain,Sun\nKind,Depth,Time\nStation,Kew,Ely\nReadings,4,4\n"
    loaded = load_text(tmp_path, text + "".join(f"2024-01-0{n},{n}.5,7\n" for n in range(1, 5)))
    assert loaded.rows(select="min(column_1), count(*)") == [(date(2024, 1, 1), 4)]
    assert "Station: Kew." in loaded.table().columns[1].description


def test_tables_above_and_beside_each_other(tmp_path):
    rows = [
        ["item", "units", None, "city", "staff"],
        ["pen", 2, None, "Oslo", 10],
        ["ink", 5, None, "Rome", 20],
        [None, None, None, "Lima", 35],
        [],
        ["Targets"],
        ["year", "goal", "met"],
        [2023, 70, True],
        [2024, 80, False],
    ]
    loaded = load_workbook(tmp_path, {"S": rows})
    assert loaded.ids == ["t.S", "t.S_2", "t.S_3"]
    assert loaded.rows("t.S") == [("pen", 2), ("ink", 5)]
    assert loaded.rows("t.S_2", "sum(staff)") == [(65,)]
    assert loaded.rows("t.S_3") == [(2023, 70, True), (2024, 80, False)]
    assert loaded.table("t.S_3").description == "Targets."


@pytest.mark.parametrize("last", ["Total,,16", "GRAND TOTAL:,,17", "合计,,16", "Total units,,16"])
def test_a_totals_row_is_kept_apart(tmp_path, last):
    loaded = load_text(tmp_path, f"{HEADER}{BODY}{last}\n")
    assert loaded.rows() == ROWS
    assert loaded.rows("t_totals", "item") == [(last.partition(",")[0],)]
    assert loaded.table("t_totals").upstream == ("t",)
    assert "t_totals" in loaded.table().description
    kept = load_text(tmp_path, f"{HEADER}{BODY}{last}\n", options={"totals": "keep"})
    assert len(kept.rows()) == 4


@pytest.mark.parametrize(
    "body",
    [
        "N,a,100,1\nN,b,200,2\nN,Subtotal,300,3\nS,a,400,4\nS,b,500,5\nS,Subtotal,900,9\n",
        "All,Total,1200,12\nN,a,100,1\nN,b,200,2\nS,a,400,4\nS,b,500,5\n",
        "N,a,100,1\nS,a,400,4\nN,b,200,2\nS,b,500,5\nN,Total,300,3\nS,Total,900,9\n",
        "N,a,100,1\nN,b,200,2\nS,a,400,4\nS,b,500,5\n,,1200,12\n",
    ],
)
def test_subtotals_do_not_double_a_sum(tmp_path, body):
    loaded = load_text(tmp_path, "region,shop,sales,staff\n" + body)
    assert loaded.rows(select="count(*), sum(sales)") == [(4, 1200)]


def test_a_last_row_that_sums_the_rest_needs_no_label(tmp_path):
    text = "state,yes,no\nAlba,120,340\nBrae,250,110\nCorn,75,90\nUnion,445,540\n"
    assert load_text(tmp_path, text).rows("t_totals") == [("Union", 445, 540)]


def test_a_total_that_does_not_add_up_is_reported(tmp_path):
    loaded = load_text(tmp_path, "firm,stations\nShell,40\nTotal,20\nBP,35\n")
    assert len(loaded.rows()) == 3
    assert "row 3" in loaded.notices


def test_section_headings_become_a_column(tmp_path):
    loaded = load_text(tmp_path, "item,units\nFRUIT,\nfig,1\npear,2\nROOTS,\nbeet,4\n")
    assert loaded.rows() == [("fig", 1, "FRUIT"), ("pear", 2, "FRUIT"), ("beet", 4, "ROOTS")]


def test_a_section_ends_at_its_total(tmp_path):
    text = ",2024\nIncome,\nSales,900\nFees,600\nTotal Income,1500\n"
    text += "Costs,\nRent,300\nPay,400\nTotal Costs,700\nProfit,800\n"
    rows = load_text(tmp_path, text).rows()
    assert rows[2:] == [("Rent", 300, "Costs"), ("Pay", 400, "Costs"), ("Profit", 800, None)]


def test_labels_written_once_are_repeated(tmp_path):
    text = "region,quarter,sales\nNorth,Q1,1\n,Q2,2\nSouth,Q1,3\n,Q2,4\n"
    loaded = load_text(tmp_path, text)
    assert loaded.rows(select="region") == [("North",), ("North",), ("South",), ("South",)]
    assert "--read labels=keep" in loaded.notices
    assert load_text(tmp_path, text, options={"labels": "keep"}).rows()[1] == (None, "Q2", 2)


def test_an_outline_gets_levels(tmp_path):
    loaded = load_text(tmp_path, "cost,eur\nStaff,30\n  Pay,20\n  Tax,10\nRent,9\n  Shop,9\n")
    assert loaded.rows(select="sum(eur) FILTER (level = 1)") == [(39,)]


def test_text_that_runs_on_is_joined(tmp_path):
    body = "".join(f"2024-01-0{n},CARD,{n}.50\n,shop {n},\n" for n in (1, 2, 3))
    loaded = load_text(tmp_path, "day,what,paid\n" + body)
    assert loaded.rows(select="what") == [("CARD shop 1",), ("CARD shop 2",), ("CARD shop 3",)]


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("item,unit\nname,price\npen,2\nink,5\n", "--read header=1-2"),
        ("al@example.com\nbo@example.com\n", "no header"),
        (HEADER + BODY + "\ncap,Bern,some\nnib,Riga,4\nrag,Kyiv,3\n", "2 tables (A1:C4, A6:C8)"),
    ],
)
def test_a_doubtful_header_is_reported(tmp_path, text, notice):
    assert notice in load_text(tmp_path, text).notices


def test_a_footnote_that_may_be_a_record_is_reported_and_can_be_kept(tmp_path):
    text = HEADER + BODY + "the big red stapler from the front desk,,\n"
    assert "--read notes=keep" in load_text(tmp_path, text).notices
    assert len(load_text(tmp_path, text, options={"notes": "keep"}).rows()) == 4


def test_a_sheet_of_words_under_a_header_is_a_table(tmp_path):
    sheets = {
        "Tasks": [["Task", "Owner"], ["Buy milk"], ["Fix door"], ["Call bank", "Al"]],
        "Poll": [["What did you think of it?"], ["Good"], ["Bad"]],
        "Reviews": [["Review"], *[["The food came late and cold"]] * 3],
    }
    assert load_workbook(tmp_path, sheets).ids == ["t.Tasks", "t.Poll", "t.Reviews"]


@pytest.mark.parametrize(
    "text",
    [
        "Al,Sales,Oslo\nBo,Legal,Rome\nCy,Sales,Oslo\n",
        "AB-102,red\nCD-377,blue\nEF-410,red\n",
    ],
)
def test_words_that_recur_below_are_no_header(tmp_path, text):
    loaded = load_text(tmp_path, text)
    assert loaded.rows() == [tuple(line.split(",")) for line in text.splitlines()]
    assert "--read header=1" in loaded.notices


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("Al,Sales\nBo,Legal\nCy,Sales\n", "header=none"),
        ("Game,Report\nHome,Report\nAway,Report\n", "header=none"),
        ("yes\nno\nyes\nyes\n", "header=none"),
        ("Sales,Al\nSales,Bo\nLegal,Cy\n", "header=none"),
        ("Sales,Oslo\nLegal,Rome\nSales,Oslo\n", "header=none"),
        ("AB-102,red\nCD-377,blue\nEF-410,green\n", "header=none"),
        ("Report,Staff\nAuthor,Jo\n\nname,team\nAl,Sales\nBo,Legal\n", "header=4"),
        ("name,team\nAl,Sales\nBo,Sales\n", ""),
        ("Q1,Q2\nA1,B2\nA3,B1\n", ""),
    ],
)
def test_a_header_of_words_is_doubted_only_on_evidence(tmp_path, text, setting):
    loaded = load_text(tmp_path, text)
    assert loaded.names() == text.partition("\n")[0].split(",")
    assert setting in loaded.notices if setting else not loaded.notices
