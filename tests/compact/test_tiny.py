"""The real `tiny` on the demo: the page's starter questions, and conversations."""

import sqlite3
from contextlib import closing

import pytest

from leadline import Analyst

IN_2024 = "FROM orders WHERE order_date LIKE '2024%'"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with Analyst("demo", "tiny", home=home) as analyst:
        analyst.tables()
        with closing(sqlite3.connect(next(home.glob("demo/*.sqlite")))) as database:
            yield analyst, database


def assert_stated(answer, database, sql):
    assert answer.status == "answered", answer.text
    assert sorted(answer.rows) == sorted(database.execute(sql)), answer.sql


@pytest.mark.parametrize(
    ("table", "column"), [("orders", "status"), ("customers", "country"), ("products", "category")]
)
def test_the_starter_questions(demo, table, column):
    analyst, database = demo
    answer = analyst.ask(f"Count the {table} by {column}")

    assert_stated(answer, database, f"SELECT {column}, COUNT(*) FROM {table} GROUP BY 1")


def test_a_conversation(demo):
    analyst, database = demo
    talk = analyst.conversation()
    for question, sql in {
        "How many orders were placed in 2024?": f"SELECT COUNT(*) {IN_2024}",
        "How many of those were cancelled?": f"SELECT COUNT(*) {IN_2024} AND status = 'cancelled'",
        "For each country, how many suppliers are there?": (
            "SELECT country, COUNT(*) FROM suppliers GROUP BY 1"
        ),
    }.items():
        assert_stated(talk.ask(question), database, sql)


def test_a_follow_up_keeps_an_edit(demo):
    analyst, database = demo
    talk, edited = analyst.conversation(), f"{IN_2024} AND id % 2 = 0"
    talk.sql(f"SELECT COUNT(*) {edited}")

    answer = talk.ask("Break that down by status")

    assert_stated(answer, database, f"SELECT status, COUNT(*) {edited} GROUP BY 1")
