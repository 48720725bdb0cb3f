"""Each kind of metric, against SQL written for it and across engines."""

from pathlib import Path

import duckdb
import pytest

from leadline import Analyst
from leadline.core.errors import BadInput
from leadline.knowledge.metrics import Metrics
from tests.support import tea_shop
from tests.support.bare import new_name

BUILT = Path(__file__).with_name("built")
"""What dbt 1.12 makes of the project."""
SOLD = "(SELECT *, ordered_at::DATE AS day FROM orders WHERE status <> 'cancelled')"
CASES = {
    "simple": (
        ("revenue,gross_sales", "channel", ""),
        f"SELECT channel, SUM(subtotal), SUM(subtotal + tax) FROM {SOLD} GROUP BY 1",
    ),
    "two joins away": (
        ("revenue", "quarter", "region = 'Europe' AND metric_time = 2024"),
        f"SELECT DATE_TRUNC('quarter', day), SUM(subtotal) FROM {SOLD} JOIN customers"
        " ON buyer = customer_id WHERE country_code IN ('DE', 'FR') AND day < '2025-01-01'"
        " GROUP BY 1",
    ),
    "by week": (
        ("order_count", "ordered_at__week", "{{ Dimension('purchase__channel') }} = 'app'"),
        "SELECT DATE_TRUNC('week', ordered_at), COUNT(*) FROM orders WHERE channel = 'app'"
        " GROUP BY 1",
    ),
    "filtered by a metric": (
        ("loyal_customers", "", ""),
        "SELECT COUNT(*) FROM (SELECT 1 FROM orders GROUP BY buyer HAVING COUNT(*) >= 10)",
    ),
    "not additive": (
        ("stock_on_hand", "", ""),
        "SELECT SUM(units) FROM stock WHERE counted_on = (SELECT MAX(counted_on) FROM stock)",
    ),
    "ratio": (
        ("cancellation_rate", "year", ""),
        "SELECT DATE_TRUNC('year', ordered_at), AVG((status = 'cancelled')::INT) FROM orders"
        " GROUP BY 1",
    ),
    "derived from two tables": (
        ("net_revenue", "channel", ""),
        "SELECT channel, SUM(IF(status = 'cancelled', 0, subtotal)) - SUM(amount)"
        " FROM orders LEFT JOIN refunds ON sale = order_id GROUP BY 1",
    ),
    "offset": (
        ("revenue_growth", "month", "metric_time = '2024-04'"),
        "SELECT DATE '2024-04-01', 100 * SUM(subtotal) FILTER (MONTH(day) = 4)"
        f" / SUM(subtotal) FILTER (MONTH(day) = 3) - 100 FROM {SOLD} WHERE YEAR(day) = 2024",
    ),
    "cumulative": (
        ("cumulative_revenue", "month", "metric_time < 2025"),
        "SELECT DATE_TRUNC('month', day) AS m, SUM(SUM(subtotal)) OVER (ORDER BY m)"
        f" FROM {SOLD} WHERE YEAR(day) = 2024 GROUP BY 1",
    ),
    "window": (
        ("weekly_active_buyers", "day", "metric_time = '2024-03-02'"),
        "SELECT DATE '2024-03-02', COUNT(DISTINCT buyer) FROM orders"
        " WHERE ordered_at::DATE BETWEEN '2024-02-25' AND '2024-03-02'",
    ),
    "conversion": (
        ("first_month_conversion", "", ""),
        "SELECT COUNT(order_id) / COUNT(DISTINCT customer_id) FROM customers LEFT JOIN orders"
        " ON buyer = customer_id AND ordered_at::DATE BETWEEN joined_on AND joined_on + 29",
    ),
}


def comparable(rows, groups):
    return {
        (*(str(cell)[:10] for cell in row[:groups]), at): float(cell)
        for row in rows
        for at, cell in enumerate(row[groups:])
    }


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect() as connection:
        yield connection.execute(tea_shop.script())


@pytest.fixture(scope="module", params=["built", "duckdb", "sqlite", "postgres", "mysql"])
def analyst(request, shop, shop_in_sqlite, tmp_path_factory):
    if request.param in ("postgres", "mysql"):
        script = tea_shop.script(without=["calendar"] * (request.param == "postgres"))
        source = request.getfixturevalue(request.param).create(new_name(), script)
    else:
        source = shop_in_sqlite if request.param == "sqlite" else shop
    project = BUILT if request.param == "built" else tea_shop.PROJECT
    with Analyst([source], dbt=[project], home=tmp_path_factory.mktemp("home")) as opened:
        yield opened


@pytest.mark.parametrize("case", CASES)
def test_a_metric_has_the_value_of_its_definition(analyst, reference, case):
    (names, by, where), sql = CASES[case]
    answer = analyst.metric(names, by=by, where=where)
    expected = comparable(reference.execute(sql).fetchall(), bool(by))

    assert answer.status == "answered", answer.text
    assert len(answer.rows) * len(names.split(",")) == len(expected) > 0
    assert comparable(answer.rows, bool(by)) == pytest.approx(expected, rel=1e-6)


def test_a_month_before_the_31st_is_the_end_of_february(shop, shop_in_sqlite):
    def growth(source):
        with Analyst([source], dbt=[tea_shop.PROJECT]) as analyst:
            days = "metric_time BETWEEN '2024-02-01' AND '2025-04-30'"
            rows = analyst.metric("revenue_growth", by="day", where=days).rows
        return comparable([row for row in rows if row[1] is not None], 1)

    assert growth(shop_in_sqlite) == pytest.approx(growth(shop))


def test_an_engine_without_a_median_says_so(shop_in_sqlite):
    with Analyst([shop_in_sqlite], dbt=[tea_shop.PROJECT]) as analyst:
        assert "has no median" in analyst.metric("median_order").text


@pytest.fixture(scope="module")
def plain(shop, tmp_path_factory):
    with Analyst([shop], dbt=[tea_shop.PROJECT], home=tmp_path_factory.mktemp("home")) as opened:
        yield opened


def test_an_answer_is_ordered_and_names_its_definition(plain):
    answer = plain.metric("Gross margin", by=["customer.segment", "region"], order="-gross_margin")
    margins = [row[2] for row in answer.rows]

    assert answer.columns == ("customer__segment", "customer__country__region", "gross_margin")
    assert margins == sorted(margins, reverse=True)
    assert "gross_margin = gross_profit / revenue" in answer.text
    assert answer.reading == (
        "This is the team's metric gross_margin, for each customer.segment and region, "
        "sorted by gross_margin (highest first)."
    )
    assert plain.sql(answer.sql).rows == answer.rows
    assert len(plain.metric("revenue", by="month", limit=2).rows) == 2


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"by": "chanel"}, "Try one of: purchase__channel"),
        ({"by": "channel__month"}, "is not a time"),
        ({"by": "hour"}, "kept by the day"),
        ({"order": "channel"}, "Group by it too"),
        ({"where": "1 = 1) OR (1 = 1"}, "cannot be read"),
        ({"where": "1 = 1; DROP TABLE orders"}, "one SQL condition"),
        ({"where": "{{ cycler.__init__ }} = 1"}, "one SQL condition"),
        ({"where": "customer IN (SELECT 1)"}, "cannot hold a query"),
        ({"where": "subtotal > 5"}, "no dimension subtotal"),
        ({"where": "getenv('HOME') = channel"}, "getenv"),
        ({"limit": -1}, "number of rows"),
    ],
)
def test_a_mistake_gets_a_remedy(plain, arguments, told):
    answer = plain.metric("revenue", **arguments)
    assert (answer.status, told in answer.text) == ("refused", True), answer.text


def test_names_and_times_are_checked(plain):
    assert "Try one of: revenue" in plain.metric("reveune").text
    assert "no metric named refund_count" in plain.metric("refund_count").text
    assert "no metric named" in plain.metric("cost_without_goods").text
    assert "Group it by metric_time" in plain.metric("revenue_growth").text


@pytest.mark.parametrize("text", ["{{ 7 * 7 }}", "{% if", "{# x", "{{ Dimension(''a__b'') }}"])
def test_text_in_a_condition_stays_text(plain, text):
    answer = plain.metric("order_count", where=f"channel = '{text}' OR channel = 'app'")
    assert f"'{text}'" in answer.sql
    assert answer.rows == plain.metric("order_count", where="channel = 'app'").rows


def test_the_listed_dimensions_are_those_that_compile(plain):
    (revenue,) = (each for each in plain.metrics() if each.name == "revenue")
    names = [each.name for each in revenue.dimensions]

    assert {"metric_time", "status", "customer", "segment", "region"} < set(names)
    assert len(plain.metric("revenue", by=names).columns) == len(names) + 1


@pytest.mark.parametrize("name", ["revenue", "buyers", "median_order", "gross_margin"])
def test_a_metric_as_one_aggregate_has_the_same_value(plain, name):
    ((expected,),) = plain.metric(name).rows
    aggregate = Metrics(plain.runtime).aggregate(name)
    ((value,),) = plain.sql(f"SELECT {aggregate.sql} FROM {aggregate.table.id}").rows

    assert (value, aggregate.time) == (pytest.approx(expected), "ordered_at")


def test_a_metric_is_explained_by_its_own_definition_and_time(plain):
    (first, before), (second, after) = plain.metric("revenue", by="month").rows[:2]
    table = Metrics(plain.runtime).aggregate("revenue").table.id
    rows = plain.why(table, "revenue", period=str(second)[:7], against=str(first)[:7]).rows

    assert sum(row[3] for row in rows) == pytest.approx(float(after - before))


@pytest.mark.parametrize("name", ["business_revenue", "revenue_growth", "stock_on_hand"])
def test_other_metrics_are_no_single_aggregate(plain, name):
    plain.runtime.prepare()
    with pytest.raises(BadInput, match="not one aggregate"):
        Metrics(plain.runtime).aggregate(name)
