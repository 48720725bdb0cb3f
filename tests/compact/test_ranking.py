"""A small model's answer is stated only where it is likely to be right."""

import pytest

from leadline import Analyst
from tests.support.scripted import SMALL, ScriptedModel, likely
from tests.support.shop import purposes, sqlite_file

BY_CITY = "select city, count(*) from customers group by city"
JOINED = BY_CITY.replace("customers", "customers join orders")
ALL, PAID = "select count(*) from orders", "select count(*) from orders where status = 'paid'"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("shop"), ScriptedModel(profile=SMALL)
    with Analyst(sqlite_file(folder / "shop.sqlite"), model, home=folder / "home") as analyst:

        def talk(*replies):
            model.script(*replies)
            return analyst.conversation()

        yield talk


def test_a_likely_reply_that_fits_takes_one_call(shop):
    answer = shop(likely(PAID)).ask("How many paid orders are there?")

    assert (answer.status, answer.rows, answer.usage.calls) == ("answered", [(3,)], 1)


def test_the_order_of_columns_makes_no_rival(shop):
    swapped = BY_CITY.replace("city, count(*)", "count(*), city")

    answer = shop(likely(BY_CITY, 0.5), likely(swapped, 0.45)).ask("Count the customers by city")

    assert answer.status == "answered"


def test_a_top_n_with_other_columns_is_no_rival(shop):
    first, second = (
        f"select {c} from orders order by total desc limit 2" for c in ("*", "id, total")
    )

    answer = shop(likely(first, 0.35), likely(second, 0.33)).ask("Top 2 orders by total")

    assert (answer.status, answer.row_count) == ("answered", 2)


@pytest.mark.parametrize(
    ("other", "status"), [("*", "answered"), ("region", "needs_clarification")]
)
def test_whole_rows_are_no_rival_to_their_names(shop, other, status):
    first, second = (f"select {c} from customers where city = 'Oslo'" for c in ("name", other))

    assert shop(likely(first, 0.45), likely(second, 0.45)).ask("Customers in Oslo").status == status


def test_joins_that_nothing_asked_for_do_not_outvote_a_plain_reply(shop):
    answer = shop(likely(BY_CITY, 0.4), likely(JOINED, 0.5)).ask("Count the customers by city")

    assert answer.rows == [("Oslo", 2), ("Zürich", 1)]


@pytest.mark.parametrize("weigh", [likely, lambda text, chance: text])
def test_a_fitting_candidate_beats_a_likelier_one_that_ignores_a_value(shop, weigh):
    careless, right = weigh(ALL, 0.6), weigh(PAID, 0.35)

    answer = shop(careless, right, careless).ask("How many paid orders are there?")

    assert answer.rows == [(3,)]


@pytest.mark.parametrize("question", ["How many orders were late?", "Count the late orders"])
def test_a_sure_reply_that_ignores_a_word_is_not_stated(shop, question):
    answer = shop(likely(ALL)).ask(question)

    assert answer.status == "needs_clarification"
    assert "does not test for 'late'" in answer.text


def test_rivals_are_offered_best_guess_first_and_chosen_with_no_model(shop):
    first, second = (f"select {figure}(total) from orders" for figure in ("sum", "count"))
    talk = shop(likely(first, 0.25), likely(second, 0.2))

    answer = talk.ask("What do the orders come to?")

    assert (answer.status, answer.rows, answer.sql) == (
        "needs_clarification",
        [(1745.0,)],
        answer.option_queries[0],
    )
    assert len(answer.options) == 2
    assert "1,745" not in answer.text
    chosen = talk.ask(answer.options[1])
    assert (chosen.status, chosen.rows, purposes(chosen)) == ("answered", [(4,)], [])


def test_the_lowest_is_not_a_missing_value(tmp_path):
    (tmp_path / "items.csv").write_text("item,price\nlamp,\ndesk,9\npen,2\n")
    model = ScriptedModel(likely("select item from items order by price limit 1"), profile=SMALL)
    with Analyst(tmp_path / "items.csv", model) as analyst:
        assert analyst.ask("Which item has the lowest price?").rows == [("pen",)]


def test_a_rival_is_held_to_the_rules_too(tmp_path):
    first, second = (f"select {figure}(total) from orders" for figure in ("sum", "count"))
    model = ScriptedModel(likely(first, 0.25), likely(second, 0.2), profile=SMALL)
    with Analyst(sqlite_file(tmp_path / "shop.sqlite"), model) as analyst:
        analyst.memory.add(
            "rule", table="orders", text="No refunds.", filter="status <> 'refunded'"
        )
        talk = analyst.conversation()

        assert talk.ask(talk.ask("What do the orders come to?").options[1]).rows == [(3,)]
