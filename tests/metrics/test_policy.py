import pytest

from leadline import Analyst
from leadline.core.policy import Access, Policy
from tests.support import tea_shop
from tests.support.scripted import ScriptedModel, fenced


@pytest.fixture
def under(shop):
    opened = []

    def analyst(model="tiny", **access):
        policy = Policy(Access(**access))
        opened.append(Analyst([shop], model, dbt=[tea_shop.PROJECT], policy=policy))
        return opened[-1]

    yield analyst
    for each in opened:
        each.close()


@pytest.mark.parametrize(
    ("access", "hidden"),
    [
        ({"deny_columns": ("orders.cost",)}, "cost_of_goods gross_profit gross_margin"),
        ({"deny_columns": ("customers.segment",)}, "business_revenue"),
        ({"deny_columns": ("stock.counted_on",)}, "stock_on_hand"),
        (
            {"deny_tables": ("refunds",)},
            "refunded_amount net_revenue refund_rate refunds_year_to_date",
        ),
        (
            {"deny_columns": ("orders.buyer",)},
            "buyers business_revenue loyal_customers weekly_active_buyers first_month_conversion",
        ),
    ],
)
def test_a_metric_that_reads_what_is_denied_does_not_exist(under, access, hidden):
    model = ScriptedModel(fenced("SELECT COUNT(*) FROM orders"))
    every, analyst = {each.name for each in under().metrics()}, under(model, **access)
    analyst.ask("How is the shop doing with its orders?")

    assert every - {each.name for each in analyst.metrics()} == set(hidden.split())
    for name in hidden.split():
        assert analyst.metric(name).text.count(name) == 1
        assert f"no metric named {name}" in analyst.metric(name).text
        assert f"- {name} " not in model.prompts[0]
    assert "- revenue " in model.prompts[0]


def test_a_denied_column_is_no_dimension(under):
    analyst = under(deny_columns=("customers.email", "orders.subtotal"))

    assert not {"email", "is_large"} & {d.name for m in analyst.metrics() for d in m.dimensions}
    assert "no dimension email" in analyst.metric("order_count", by="email").text
    assert "customer__email" not in analyst.metric("order_count", by="emal").text
    assert analyst.metric("order_count", where="email LIKE 'c1%'").status == "refused"
    assert analyst.metric("order_count", by="segment").status == "answered"


def test_a_description_that_names_what_is_denied_is_left_out(under):
    told = {m.name: m.description for m in under(deny_columns=("orders.tax",)).metrics()}
    assert (told["revenue"], told["net_revenue"]) == ("", "Revenue less refunds.")


def test_a_row_filter_holds(under):
    filtered = under(row_filters={"orders": "channel = 'app'"}).metric("revenue", by="year")
    assert filtered.rows == under().metric("revenue", by="year", where="channel = 'app'").rows
