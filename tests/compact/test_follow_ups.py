"""A small model sees one question, so Leadline carries the last query's filters for it."""

import pytest

from leadline import Analyst
from leadline.core.model import Profile
from tests.support.scripted import ScriptedModel
from tests.support.shop import sqlite_file

SMALL = Profile(plans=False, narrates=False, compact=True)
EARLY = "SELECT COUNT(*) FROM orders WHERE placed_on < '2024-03-01'"


@pytest.fixture
def follow(tmp_path):
    def follow(last, question, reply):
        replies = iter(["select count(*) from orders"])
        model = ScriptedModel(lambda prompt: next(replies, reply), profile=SMALL)
        with Analyst(sqlite_file(tmp_path / "shop.sqlite"), model) as analyst:
            talk = analyst.conversation()
            talk.ask("How many orders?")
            talk.sql(last)
            return talk.ask(question), model.prompts[-1]

    return follow


def test_of_those_keeps_the_last_filter(follow):
    reply = "select count(*) from orders where status = 'paid'"
    answer, prompt = follow(EARLY, "How many of those were paid?", reply)
    assert (answer.rows, answer.warnings) == ([(1,)], [])
    assert "How many orders were paid?" in prompt
    assert "with the last filter on placed on" in answer.text


def test_a_fragment_keeps_an_edit(follow):
    by_status = "select status, count(*) from orders group by status"
    assert follow(EARLY, "by status", by_status)[0].rows == [("paid", 1), ("refunded", 1)]


def test_a_fragment_replaces_the_filter_on_its_own_column(follow):
    paid = "SELECT COUNT(*) FROM orders WHERE status = 'paid'"
    assert follow(paid, "only refunded", paid.replace("paid", "refunded"))[0].rows == [(1,)]


def test_rows_that_no_filter_chose_are_doubted(follow):
    top = "SELECT id FROM orders ORDER BY total DESC LIMIT 2"
    answer, _ = follow(
        top, "How many of those were paid?", "select count(*) from orders where status = 'paid'"
    )
    assert "does not keep to the rows of the last answer" in answer.warnings[0]["text"]


def test_a_whole_question_is_not_glued_to_the_last(follow):
    question = "For each city, how many customers are there?"
    answer, _ = follow(EARLY, question, "select city, count(*) from customers group by city")
    assert (answer.trail.question, answer.row_count) == (question, 2)


def test_joins_that_nothing_asked_for_do_not_outvote_a_plain_reply(tmp_path):
    plain = "select city, count(*) from customers group by city"
    joined = plain.replace("customers", "customers join orders on customer_id = customers.id")
    model = ScriptedModel(plain, joined, profile=SMALL)
    with Analyst(sqlite_file(tmp_path / "shop.sqlite"), model) as analyst:
        assert analyst.ask("Count the customers by city", samples=3).rows == [
            ("Oslo", 2),
            ("Zürich", 1),
        ]
