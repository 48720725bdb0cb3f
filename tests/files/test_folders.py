"""A folder is reread file by file, and its like files are also one table."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadline import Analyst
from leadline.sources.files import FileSource, updater
from tests.support.files import Loaded, load

SALES = "day,shop,paid\n2024-0{0}-15,Deli,{0}.50\n2024-0{0}-16,Bar,10\n"


def folder_of(tmp_path, files):
    for name, text in files.items():
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text(text)
    return load(tmp_path / "shop")


def everything(loaded):
    return [
        (name, loaded.table(name).columns, loaded.rows(name), loaded.notes(name))
        for name in loaded.ids
    ], loaded.source.notices()


def test_only_what_changed_is_read_again(tmp_path, monkeypatch):
    loaded = folder_of(tmp_path, {f"sales_{n}.csv": SALES.format(n) for n in (1, 2, 3)})
    assert loaded.rows("shop.sales_all", "count(*)") == [(6,)]
    read, load_file = [], updater.load_file
    monkeypatch.setattr(updater, "load_file", lambda *a: read.append(a[1].name) or load_file(*a))
    (tmp_path / "shop" / "sales_1.csv").unlink()
    folder_of(tmp_path, {"sales_2.csv": SALES.format(7)})
    assert loaded.rows("shop.sales_all", "sum(paid)") == [(31,)]
    assert (read, loaded.ids) == (
        ["sales_2.csv"],
        ["shop.sales_2", "shop.sales_3", "shop.sales_all"],
    )


def test_a_changed_folder_reads_as_a_new_one_would(tmp_path):
    steps = [
        {"a.tsv": "x\ty\np\t1\n", "a_totals.csv": "k,n\nq,2\n", "bad.csv": ""},
        {"a.csv": "k,n\np,100\nq,200\nTotal,300\n"},
        {"d1.csv": "on,n\n01/02/2024,1\n", "d2.csv": "on,n\n25/02/2024,2\n"},
        {"d2.csv": "on,n\n02/25/2024,2\n", "bad.csv": "u,v\nw,1\n"},
        {"a.csv": None, "d2.csv": "on,n\n02/03/2024,2\n"},
    ]
    for number, step in enumerate(steps):
        loaded = folder_of(tmp_path, {name: text or "" for name, text in step.items()})
        for name in (name for name, text in step.items() if text is None):
            (tmp_path / "shop" / name).unlink()
        fresh = Loaded(FileSource(tmp_path / "shop", name="shop", home=tmp_path / str(number)))
        assert everything(loaded) == everything(fresh)


@pytest.mark.parametrize(
    ("names", "union"),
    [
        (["sales-2023.csv", "sales-2024.csv"], "shop.sales_all"),
        (["sales2023.csv", "sales2024.csv"], "shop.sales_all"),
        (["Jan report.csv", "Feb report.csv"], "shop.report_all"),
        (["states/Ohio.csv", "states/Utah.csv"], "shop.states_all"),
        (["north/sales.csv", "south/sales.csv"], "shop.sales_all"),
        (["2023/12.csv", "2024/01.csv"], "shop.all_files"),
    ],
)
def test_like_files_are_also_one_table(tmp_path, names, union):
    files = {name: SALES.format(n) for n, name in enumerate(sorted(names), start=1)}
    loaded = folder_of(tmp_path, files | {"staff.csv": "who,age\nAl,30\n"})
    assert loaded.ids[3:] == [union]
    assert loaded.rows(union)[0] == (date(2024, 1, 15), "Deli", Decimal("1.5"), min(names))
    assert loaded.rows(union, "count(DISTINCT file), sum(paid)") == [(2, 24)]
    assert not loaded.notes(union)


def test_like_columns_alone_do_not_join_files(tmp_path):
    files = {"budget.csv": SALES.format(1), "refunds.csv": SALES.format(2)}
    files |= {"staff.csv": "who,age\nAl,30\n", "towns.csv": "town,size\nEly,3\n"}
    files |= {
        f"{kind}/{state}.csv": SALES.format(3) for kind in ("fraud", "theft") for state in "AB"
    }
    assert folder_of(tmp_path, files).ids[8:] == ["shop.fraud_all", "shop.theft_all"]


def test_files_settle_and_complete_each_other(tmp_path):
    loaded = folder_of(
        tmp_path,
        {
            "day1.csv": "on;paid;tip\n01/02/2024;1.200;NA\n",
            "day2.csv": "Paid;on;tip;till\n2,5;25/02/2024;1;A\n3,5;25/02/2024;2;A\n"
            "some;25/02/2024;;A\n",
        },
    )
    assert loaded.rows("shop.day_all", 'min("on"), sum(paid), sum(tip)') == [
        (date(2024, 2, 1), 1206, 3)
    ]
    kinds = {(note.kind, note.columns) for note in loaded.notes("shop.day_all")}
    assert kinds == {("unread_cells", ("paid",)), ("missing_column", ("till",))}


@pytest.mark.parametrize(
    ("second", "kind"),
    [("$5", "identical_files"), ("€5", "mixed_units"), ("five", "mixed_types")],
)
def test_what_would_spoil_a_sum_over_files_is_a_warning(tmp_path, second, kind):
    loaded = folder_of(tmp_path, {"a1.csv": "k,n,m\nx,$5,1\n", "a2.csv": f"k,n,m\nx,{second},1\n"})
    assert [(note.kind, note.weight) for note in loaded.notes("shop.a_all")] == [(kind, "warning")]


def test_the_policy_on_a_file_holds_for_the_joined_table(tmp_path):
    folder_of(
        tmp_path, {f"sales_{n}.csv": SALES.format(n) + "2024-05-01,Inn,3 (4)\n" * 2 for n in (1, 2)}
    )
    policy = tmp_path / "policy.toml"
    policy.write_text('version = 1\n[access]\ndeny_columns = ["shop.sales_1.paid"]\n')
    with Analyst(tmp_path / "shop", policy=policy) as analyst:
        assert analyst.sql("SELECT count(shop) FROM sales_all").rows == [(8,)]
        assert analyst.sql("SELECT paid FROM sales_all").status == "refused"
        assert list(analyst.sql("SELECT * FROM sales_all").columns) == ["day", "shop", "file"]


@pytest.mark.parametrize(
    ("rule", "seen"),
    [
        ('deny_tables = ["{}"]', []),
        ('deny_columns = ["{}.paid"]', [("Bar", {"ssn": 1, "age": 2})]),
        ('deny_columns = ["{}.who.ssn"]', [("Bar", 5, {"age": 2})]),
        ('row_filters."{}" = "paid > 9"', []),
    ],
)
def test_a_rule_on_the_joined_table_alone_is_refused(tmp_path, rule, seen):
    (shop := tmp_path / "shop").mkdir()
    for number in (1, 2):
        rows = [{"shop": "Bar", "paid": 5, "who": {"ssn": 1, "age": 2}}]
        pq.write_table(pa.Table.from_pylist(rows), shop / f"sales_{number}.parquet")
    policy = tmp_path / "policy.toml"
    policy.write_text(f"[access]\n{rule.format('sales_all')}")
    with Analyst(shop, policy=policy) as analyst:
        answer = analyst.sql("SELECT * FROM sales_2")
        assert not answer.rows and "covers shop.sales_all but not shop.sales_1" in answer.text
    policy.write_text(f"[access]\n{rule.format('sales_*')}")
    with Analyst(shop, policy=policy) as analyst:
        assert list(analyst.sql("SELECT * FROM sales_2").rows) == seen
