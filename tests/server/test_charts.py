from xml.etree import ElementTree

import pyarrow as pa
import pytest

from leadline import Analyst, LeadlineError
from leadline.analyst.charts import choose_chart, draw_svg
from leadline.core.policy import Storage
from leadline.results import ResultStore

MONTHS = [f"2024-{month:02}" for month in range(1, 7)]


@pytest.fixture
def chart_of(home):
    def chart(columns, **options):
        result = ResultStore(home, Storage()).save([pa.record_batch(columns)], inline_rows=20)
        return choose_chart(result, **options)

    return chart


@pytest.mark.parametrize(
    ("columns", "description"),
    [
        ({"city": ["a", "b"], "n": [2, 1]}, "Bar chart of n by city"),
        ({"id": [7, 9], "name": ["a", "b"], "n": [2, 1]}, "Bar chart of n by name"),
        ({"month": MONTHS, "n": [3, 1, None, 4, 1, 5]}, "Line chart of n by month"),
        ({"year": [2020, 2021, 2022, 2023], "n": [3, 1, 4, 1]}, "Line chart of n by year"),
        ({"day": ["2024-01-01", "2024-01-02"], "n": [3, 1]}, "Bar chart of n by day"),
        (
            {"k": ["a", "b"] * 6, "month": sorted(MONTHS * 2), "n": [1] * 12},
            "Line chart of n by month",
        ),
        ({"k": ["a", "b"], "plan": [5, 6], "done": [7, 4]}, "Bar chart of plan, done by k"),
        ({"k": list("abc"), "sum": [900, 800, 700], "n": [1, 3, 2]}, "Bar chart of sum by k"),
        ({"stars": [1, 2, 3], "n": [5, 9, 2]}, "Bar chart of n by stars"),
        ({"x": [0.5, 1.5, float("inf")], "y": [2, 1, 3]}, "Scatter plot of y against x"),
        ({"price": list(range(30))}, "Histogram of price"),
        ({"k": ["a", "b"], "orders_per_year": [2010, 90]}, "Bar chart of orders_per_year by k"),
        ({"k": ["a", "b"], "sales_year": [52_000, 9]}, "Bar chart of sales_year by k"),
        ({"k": ["a", "b"], "avg_rank": [1.5, 3.0]}, "Bar chart of avg_rank by k"),
    ],
)
def test_the_shape_chooses_the_chart(chart_of, columns, description):
    spec = chart_of(columns)
    assert spec["description"] == description
    assert "role-mark" in draw_svg(spec)


@pytest.mark.parametrize(
    "columns",
    [
        {"n": [4]},
        {"name": ["a", "b"]},
        {"name": ["a", "b"], "CustomerId": [1, 2]},
        {"city": ["a", "a"], "n": [1, 2]},
        {"city": pa.array([], pa.string()), "n": pa.array([], pa.int64())},
        {"price": list(range(1_001))},
    ],
)
def test_a_table_says_some_things_better(chart_of, columns):
    assert chart_of(columns) is None


def test_a_chart_of_some_rows_says_so(chart_of):
    spec = chart_of({"name": [f"n{number}" for number in range(40)], "n": list(range(40))})
    assert spec["title"] == "The first 25 of 40 rows"
    assert len(chart_of({"a": [1], "b": [2]}, insist=True)["data"]["values"]) == 2


def test_names_and_values_are_only_text(chart_of):
    name = 'a.b[0] "x" </text>'
    svg = draw_svg(chart_of({"k": ["<image href='x'/>", "bell\a"], name: [1, 2]}))
    texts = {element.text for element in ElementTree.fromstring(svg).iter()}
    assert {name, "<image href='x'/>", "bell"} <= texts


def test_a_notebook_gets_escaped_html_with_a_chart(shop):
    with Analyst(shop) as analyst:
        html = analyst.sql(
            "SELECT '<b>' || note AS \"<i>\", id AS n FROM notes LIMIT 22"
        )._repr_html_()
        refusal = analyst.sql("DROP TABLE notes")._repr_html_()
    assert not any(tag in html for tag in ("<b>", "<i>"))
    assert all(part in html for part in ("&lt;b&gt;canary-20", "20 of 22", "data:image/svg+xml"))
    assert "Refused" in refusal


def test_a_chart_is_saved_by_its_suffix(shop, tmp_path):
    with Analyst(shop) as analyst:
        answer, names = map(analyst.sql, ("SELECT * FROM orders", "SELECT name FROM customers"))
    answer.save_chart(tmp_path / "orders.png")
    assert (tmp_path / "orders.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(LeadlineError, match="no numbers"):
        names.save_chart(tmp_path / "names.svg")
