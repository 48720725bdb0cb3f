import pytest

from leadline.core.errors import BadInput
from tests.support.files import load_text

SALES = """<table><caption>Sales by shop</caption>
<thead><tr><th rowspan=2>Region<th rowspan=2>Shop<th colspan=2>Sales<sup><a href=#n>[1]</a></sup>
<tr><th>Q1<th>Q2</thead>
<tfoot><tr><td>Total<td><td>1,212<td>9</tfoot>
<tr><td rowspan=2>North<td>Café<br>Nord<td><span style="display: none">0099</span>1,200<td>4
<tr><td><a href=x>B &amp; B</a><td>12<sup>3</sup><td>5<script>6</script></table>"""
STAFF = (
    "<h2>Staff</h2><table><tr><td>who</td><td>age</td></tr><tr><td>Al</td><td>30</td></tr></table>"
)


@pytest.mark.parametrize("name", ["t.html", "t.xls"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_table_is_read_as_it_is_shown(tmp_path, name, encoding):
    page = f'<html><meta charset="{encoding}"><body>{SALES}'
    loaded = load_text(tmp_path, page, name, encoding)
    assert loaded.ids == ["t", "t_totals"]
    assert loaded.rows(select='Region, Shop, "Sales Q1", "Sales Q2"') == [
        ("North", "Café Nord", 1200, 4),
        ("North", "B & B", 12, 5),
    ]
    assert "Sales by shop" in loaded.table().description


def test_a_page_gives_its_tables_and_its_text(tmp_path):
    page = f"<nav>{STAFF}</nav><table><tr><td>Menu<td><p>We sell pens.{SALES}"
    page += f"<tr><td><td>{STAFF}</table>"
    loaded = load_text(tmp_path, page, "t.htm")
    assert loaded.ids == ["t.table_1", "t.table_1_totals", "t.table_2"]
    assert (loaded.rows("t.table_2"), loaded.table("t.table_2").description) == (
        [("Al", 30)],
        "Staff.",
    )
    assert loaded.documents == {"t text": "Menu\nWe sell pens.\nStaff"}


def test_a_page_without_a_table_is_a_document(tmp_path):
    assert load_text(tmp_path, "<p>Hello</p>", "t.html").documents == {"t": "Hello"}


def test_spans_cannot_make_a_small_page_huge(tmp_path):
    row = "<tr>" + "<td colspan=999999999>x" * 2
    with pytest.raises(BadInput, match="limit"):
        load_text(tmp_path, f"<table>{row}{row}", "t.html").table()
