import json

import pytest

from leadline import Analyst
from leadline.core.model import Profile
from tests.support import tea_shop
from tests.support.scripted import ScriptedModel, fenced

SMALL = Profile(plans=False, narrates=False, compact=True)
WITH_TAX = "SELECT SUM(subtotal + tax) FROM orders"


@pytest.fixture
def asking(shop):
    opened = []

    def analyst(model, project=tea_shop.PROJECT):
        opened.append(Analyst([shop], model, dbt=[project]))
        return opened[-1]

    yield analyst
    for each in opened:
        each.close()


def kinds(answer):
    return [note.kind for note in answer.notes if "metric" in note.kind]


@pytest.mark.parametrize("wrap", ["{}", "Revenue fits.\n```json\n{}\n```", "```sql\n{}\n```"])
def test_the_model_picks_a_metric_and_the_answer_names_it(asking, wrap):
    picked = {"metrics": ["revenue"], "by": ["year"], "where": "region = 'Asia'"}
    model = ScriptedModel(wrap.format(json.dumps(picked)))
    analyst = asking(model)
    answer = analyst.ask("What did we take in Asia, year on year?")

    assert "- revenue = SUM(subtotal) of orders where" in model.prompts[0]
    assert answer.rows == analyst.metric("revenue", by="year", where="region = 'Asia'").rows
    assert kinds(answer) == ["metric"]
    assert [each["kind"] for each in answer.warnings] == ["partial_period"]
    assert "revenue = SUM(subtotal)" in answer.text


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        ({"metrics": ["revenue"], "by": ["chanel"]}, "Try one of: purchase__channel"),
        ({"metrics": ["takings"]}, "no metric named takings"),
        ({"metrics": ["revenue"], "having": "x"}, "Use metrics, by, where"),
        ({"metrics": [{"name": "revenue"}]}, "neither text nor a list"),
    ],
)
def test_a_wrong_pick_goes_to_repair(asking, wrong, told):
    model = ScriptedModel(json.dumps(wrong), '{"metric": "revenue", "group_by": "channel"}')
    answer = asking(model).ask("Revenue by channel?")

    assert told in model.prompts[1]
    assert answer.columns == ("purchase__channel", "revenue")


def test_a_follow_up_sees_the_pick(asking):
    model = ScriptedModel('{"metrics": ["revenue"]}')
    talk = asking(model).conversation()
    talk.ask("Revenue?")
    talk.ask("And by month?")
    assert 'by: {"metrics": ["revenue"]}' in model.prompts[1]


def test_sql_in_place_of_a_named_metric_is_warned_of(asking):
    reply = f'Not {{"metrics": ["revenue"]}}, but:\n{fenced(WITH_TAX)}'
    answer = asking(ScriptedModel(reply)).ask("What is the revenue?")

    assert [each["kind"] for each in answer.warnings] == ["unused_metric"]
    assert "`leadline metric revenue`" in answer.text


@pytest.mark.parametrize(
    ("question", "names", "by", "where"),
    [
        ("What is our total revenue?", "revenue", "", ""),
        ("net revenue by channel", "net_revenue", "channel", ""),
        ("What was the cost of goods in March 2024?", "cost_of_goods", "", "month = '2024-03-01'"),
        ("Monthly revenue and buyers for 2025", "revenue,buyers", "month", "year = 2025"),
        ("Gross margin per region and year", "gross_margin", "region,year", ""),
        ("Show the orders month to date by day", "orders_month_to_date", "day", ""),
    ],
)
def test_a_small_model_is_not_asked_what_plainly_names_a_metric(asking, question, names, by, where):
    model = ScriptedModel(WITH_TAX, profile=SMALL)
    analyst = asking(model)
    answer = analyst.ask(question)

    assert answer.rows == analyst.metric(names, by=by, where=where).rows
    assert (set(kinds(answer)), model.prompts) == ({"metric"}, [])


@pytest.mark.parametrize(
    "question",
    [
        "What was the revenue before 2025?",
        "Revenue not in 2024",
        "What is the average revenue per month?",
        "Revenue from the app",
        "Revenue by weekday",
    ],
)
def test_otherwise_its_reader_is_told_of_the_metric(asking, question):
    answer = asking(ScriptedModel(WITH_TAX, profile=SMALL)).ask(question)
    assert kinds(answer) == ["unused_metric"]


def test_the_prompt_does_not_grow_with_the_project(asking, tmp_path):
    def prompt(count):
        many = [
            {"name": f"kpi_{n}", "description": "Sales.", "type_params": {"measure": "tax"}}
            for n in range(count)
        ]
        (project := tmp_path / str(count)).mkdir()
        (project / "sales.yml").write_bytes((tea_shop.PROJECT / "sales.yml").read_bytes())
        (project / "many.yml").write_text(json.dumps({"metrics": many}))
        model = ScriptedModel('{"metrics": ["gross_sales"]}')
        assert asking(model, project).ask("What were the sales, with tax?").status == "answered"
        return model.prompts[0]

    assert "gross_sales" in (large := prompt(1000))
    assert len(large) < 1.02 * len(prompt(50))
