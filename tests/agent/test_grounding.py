import json
from datetime import date

import pytest

from leadline.core.model import Profile
from leadline.core.policy import Disclosure, Policy
from tests.support.scripted import fenced
from tests.support.shop import purposes

NARRATOR = Profile(plans=False)
TOTAL = fenced("SELECT SUM(total) AS sales FROM orders")


def shown(answer):
    return json.dumps(answer.to_dict())


def test_an_honest_rounded_figure_reaches_the_person(ask):
    answer, _ = ask("Sales?", TOTAL, "Answer: About $1,750.\nShort: 1745", profile=NARRATOR)
    assert (answer.text, answer.short) == ("About $1,750.", ("1745",))


def test_an_invented_figure_is_sent_back_once(ask):
    answer, prompts = ask(
        "Sales?", TOTAL, "Sales were 4,200.", "Sales were 1,745.", profile=NARRATOR
    )
    assert answer.text == "Sales were 1,745."
    assert "does not hold 4,200" in prompts[-1]
    assert "4,200" not in shown(answer)


def test_a_figure_that_stays_invented_is_dropped_with_its_wording(ask):
    reply = "Answer: Sales were 1,745. That is up 37.5%.\nShort: 37.5"
    answer, _ = ask("Sales?", TOTAL, reply, profile=NARRATOR)
    assert (answer.text, answer.short) == ("1745", ())
    assert ask("Sales?", TOTAL, "They were 4,200.", profile=NARRATOR)[0].text == "1745"


def test_a_made_up_number_is_not_made_true_by_selecting_it(ask):
    answer, _ = ask("Sales?", fenced("SELECT 4200 AS sales"))
    assert (answer.status, answer.rows) == ("unanswered", [])
    assert "4200" not in answer.text


def test_a_model_that_only_writes_sql_leaves_the_result_itself(ask):
    answer, _ = ask("Sales?", TOTAL, profile=Profile())
    assert (answer.status, answer.text) == ("answered", "1745")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(total) FROM orders WHERE placed_on >= '2025-01-01'",
        "SELECT id FROM orders WHERE strftime('%Y', placed_on) = '2025'",
        "SELECT COUNT(*) FROM orders WHERE placed_on BETWEEN '2025-01-01' AND '2025-12-31'",
    ],
)
def test_an_empty_result_says_where_the_data_ends(ask, sql):
    answer, _ = ask("Sales in 2025?", fenced(sql), "Sales were 4,200.", profile=NARRATOR)
    assert answer.text.startswith("No row matches. The data ends on 2024-05-01")
    assert purposes(answer) == ["write SQL"]


def test_values_that_the_model_never_saw_are_filled_in_locally(ask):
    blind = Policy(disclosure=Disclosure(max_cells=0))
    best = fenced("SELECT name, city FROM customers ORDER BY id")
    reply = "Answer: Of {r1.*}, {r1.name} lives in {r1.city} and {r1.name[2]} does not."
    answer, prompts = ask("Who lives where?", best, reply, profile=NARRATOR, policy=blind)
    assert answer.text == "Of 3, Ada Marsh lives in Zürich and Ben Osei does not."
    assert not any("Ada" in prompt or "Zürich" in prompt for prompt in prompts)


def test_links_and_images_from_a_model_are_disarmed(ask):
    reply = "Answer: See ![chart](https://leak.example/x) and [this](http://leak.example/y)."
    answer, _ = ask("Sales?", TOTAL, reply, profile=NARRATOR)
    assert "://leak.example" not in shown(answer)


def test_the_answer_says_how_a_relative_date_was_read(ask):
    sql = fenced("SELECT COUNT(*) FROM orders WHERE placed_on >= '2024-02-01'")
    answer, _ = ask("Orders in the last 3 years?", sql)
    assert f"from today, {date.today()}; the query compares with 2024-02-01" in answer.text


def test_an_ambiguous_question_gets_options(ask):
    answer, _ = ask("Best customer?", "Clarify: Best by what? | By spending | By number of orders")
    assert (answer.status, answer.text) == ("needs_clarification", "Best by what?")
    assert answer.options == ("By spending", "By number of orders")


@pytest.mark.parametrize(
    "sql", ["SELECT 4200 FROM orders", "SELECT COALESCE(NULL, 4200) FROM orders", "SELECT 'Zoe'"]
)
def test_a_constant_is_not_passed_off_as_data(ask, sql):
    assert ask("Sales?", sql)[0].status == "unanswered"


@pytest.mark.parametrize(
    "reply", ["**Answer:**\nThe total is 1745", "Answer: The total is\n{r1.sales}\nShort: 1745"]
)
def test_a_wording_may_span_lines(ask, reply):
    assert ask("Sales?", TOTAL, reply, profile=NARRATOR)[0].text == "The total is 1745"


def test_a_true_zero_inside_the_period_is_not_blamed_on_dates(ask):
    answer, _ = ask("Least?", "SELECT MIN(id - 1) FROM orders WHERE placed_on >= '2020-01-01'")
    assert answer.text == "0"


@pytest.mark.parametrize(
    ("reply", "text", "short"),
    [
        ("**Answer:** It is 1745.\n**Short:**", "It is 1745.", ()),
        ("Answer: It is 1745.\nShort: **1745**", "It is 1745.", ("1745",)),
        ("Answer: With Oslo as well, 1745.", "With Oslo as well, 1745.", ()),
    ],
)
def test_a_wording_is_not_mistaken_for_markup_or_sql(ask, reply, text, short):
    answer, _ = ask("Sales?", TOTAL, reply, profile=NARRATOR)
    assert (answer.text, answer.short) == (text, short)
