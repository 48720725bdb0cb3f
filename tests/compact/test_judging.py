from datetime import date

import pytest

from leadline import Analyst
from leadline.agent.compact.doubts import doubts
from leadline.agent.compact.guesses import guess
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.tables import Column, ForeignKey, Table
from leadline.query import ResolvedQuery
from tests.support.scripted import SMALL, ScriptedModel, likely
from tests.support.shop import sqlite_file
from tests.support.zoo import query, shown, write_zoo

TODAY = date(2024, 8, 15)


def resolved(sql, tables):
    return ResolvedQuery.parse(sql, "sqlite", [each.table for each in tables])


def doubted(question, sql, tables):
    return tuple(doubts(question, resolved(sql, tables), tables, TODAY))


@pytest.mark.parametrize(
    ("question", "sql", "doubt"),
    [
        ("How many parrots?", "SELECT COUNT(*) FROM animal", "ignores 'parrot'"),
        ("List the animals", "SELECT id FROM animal WHERE name = 'Rex'", "tests for 'Rex'"),
        ("Animals with id over 2", "SELECT name FROM animal WHERE id > 20", "the number 2"),
        ("Animals born last month", "SELECT name, born FROM animal", "ignores 'last month'"),
        ("Name and species of animals", "SELECT name FROM animal", "does not use 'species'"),
        ("Average grams", "SELECT SUM(grams) FROM feeding", "does not take an average"),
        ("The fewest grams", "SELECT MAX(grams) FROM feeding", "look for the lowest"),
        ("Which pens aren't polar?", "SELECT id FROM pen WHERE climate = 'polar'", "exclude"),
        ("Total grams per keeper", "SELECT SUM(grams) FROM feeding", "not one for each"),
        ("List the pens", "SELECT name FROM pen LIMIT 1", "only the first rows"),
        ("The highest grams?", "SELECT id FROM feeding ORDER BY grams DESC LIMIT 1", "shows whose"),
        ("Animals by species", "SELECT born, COUNT(*) FROM animal GROUP BY species", "any one row"),
        ("The full name of each keeper", "SELECT id FROM keeper", "does not use 'full name'"),
        (
            "Total grams of both keepers",
            "SELECT SUM(grams) FROM feeding INTERSECT SELECT SUM(grams) FROM feeding",
            "combines figures",
        ),
        ("How many sick animals?", "SELECT COUNT(*) FROM animal", "does not test for 'sick'"),
    ],
)
def test_a_query_that_misses_the_question_is_doubted(question, sql, doubt):
    assert doubt in " ".join(doubted(question, sql, shown(question)))


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        ("How many parrots?", "SELECT COUNT(*) FROM animal WHERE species = 'parrot'"),
        ("Top three feedings by grams", "SELECT * FROM feeding ORDER BY grams DESC LIMIT 3"),
        ("Feedings of at least 1,000 grams", "SELECT animal_id FROM feeding WHERE grams >= 1000"),
        ("Animals born in May 2024", "SELECT name FROM animal WHERE born LIKE '2024-05%'"),
        ("What did I spend?", "SELECT tags FROM cost WHERE account LIKE 'Expenses%'"),
        ("The typical feeding grams", "SELECT AVG(grams) FROM feeding"),
        ("How many animal feedings are there?", "SELECT COUNT(*) FROM feeding"),
        ("Count the pens named Not Used", "SELECT COUNT(*) FROM pen WHERE name = 'Not Used'"),
        ("Show 5 pens", "SELECT name FROM pen LIMIT 5"),
        ("No. of animals", "SELECT COUNT(*) FROM animal"),
        ("有多少动物", "SELECT COUNT(*) FROM animal"),
    ],
)
def test_a_fitting_query_is_not(question, sql):
    assert doubted(question, sql, shown(question)) == ()


@pytest.mark.parametrize(
    ("question", "sql", "expected"),
    [
        ("Who is the bear?", "SELECT name FROM animal WHERE name = 'bear'", [("Björn",)]),
        ("Who is in Ice Bay?", "SELECT name FROM animal WHERE species = 'Ice Bay'", [("Björn",)]),
        ("", "SELECT name FROM animal JOIN pen ON PenId = pen.id WHERE pen.id = 1", [("Björn",)]),
        ("", "SELECT name FROM pen WHERE climate NOT IN (SELECT climate FROM animal)", []),
        ("Names that contain o", "SELECT name FROM animal WHERE name LIKE 'o%'", [("Rio",)]),
        (
            "",
            'SELECT name FROM animal EXCEPT SELECT "Full Name" FROM keeper WHERE id = 1',
            [("Rio",)],
        ),
        ("", "SELECT COUNT(*) FROM pen WHERE species = 'bear'", [(1,)]),
        ("", "SELECT name FROM keeper WHERE id = 2", [("Li Wei",)]),
        ("", "SELECT name FROM pen WHERE name NOT IN (SELECT PenId FROM animal)", []),
        (
            "Which pen has the most animals?",
            "SELECT name, COUNT(*) FROM pen GROUP BY name ORDER BY COUNT(*) DESC LIMIT 1",
            [("Canopy", 2)],
        ),
        ("Pens with id at or below 1", "SELECT id FROM pen WHERE id < 1", [(1,)]),
        ("Pens with an id of 2 or more", "SELECT id FROM pen WHERE id > 2", [(2,)]),
        ("Count the pens", "SELECT COUNT(*) FROM animal JOIN pen ON PenId = pen.id", [(2,)]),
        ("", "SELECT name FROM animal GROUP BY species ORDER BY born DESC LIMIT 1", [("Rio",)]),
    ],
)
def test_a_usual_slip_is_read_as_it_was_meant(question, sql, expected):
    guessed = resolved(sql, shown(question))

    assert guess(guessed, question, shown(question))
    assert query(guessed.sql()) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT SUM(qty) FROM line", ("does not multiply quantity by price",)),
        (
            "SELECT SUM(paid) FROM bill JOIN line ON bill = id",
            (
                "adds paid once for each row of line",
                "joins line, which the question does not mention",
            ),
        ),
    ],
)
def test_a_sum_of_the_wrong_thing_is_doubted(sql, expected):
    def table(name, columns, *keys):
        described = tuple(Column(column, "REAL") for column in columns.split())
        whole = Table(name, described, foreign_keys=keys)
        return ShownTable(whole, whole.path, tuple(map(ShownColumn, described)))

    key = ForeignKey(("bill",), "bill", ("id",))
    tables = [table("bill", "id paid"), table("line", "bill qty price", key)]

    assert doubted("Revenue?", sql, tables) == expected


def ask(tmp_path, question, *replies):
    with Analyst(write_zoo(tmp_path), ScriptedModel(*replies, profile=SMALL)) as analyst:
        return analyst.ask(question)


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        ("How many pens are used?", "SELECT COUNT(*) FROM pen JOIN animal ON PenId = pen.id"),
        ("Pens with id at least 2", "SELECT id FROM pen WHERE id > 1"),
        ("Pens with id over 1 and under 3", "SELECT id FROM pen WHERE id > 1 AND id < 3"),
        ("Pens that do not have an id of at least 2", "SELECT id FROM pen WHERE id < 2"),
    ],
)
def test_what_the_words_may_call_for_stays(question, sql):
    assert guess(resolved(sql, shown(question)), question, shown(question)) == []


@pytest.mark.parametrize(
    ("question", "reply", "rows"),
    [
        (
            "How many flights depart from Oslo?",
            "count(*) from flights where origin = 'Oslo'",
            [(0,)],
        ),
        (
            "How many flights have the crew Oslo?",
            "count(*) from flights where crew = 'Oslo'",
            [(0,)],
        ),
        (
            "Count the flights by ten seats",
            "seats / 10 * 10, count(*) from flights group by 1",
            [(20, 6)],
        ),
    ],
)
def test_a_right_reply_is_not_taken_for_a_slip(tmp_path, question, reply, rows):
    script = "CREATE TABLE flights (origin TEXT, destination TEXT, crew TEXT, seats INT);" + 2 * (
        "INSERT INTO flights VALUES ('Rome', 'Oslo', 'red', 21), ('Bern', 'Rome', 'red', 25),"
        " ('Rome', 'Bern', 'blue', 28);"
    )
    model = ScriptedModel(likely(f"select {reply}"), profile=SMALL)
    with Analyst(sqlite_file(tmp_path / "air.sqlite", script), model) as analyst:
        assert analyst.ask(question).rows == rows


def test_a_sorting_order_is_not_the_table_of_orders(tmp_path):
    reply = likely("select name, count(*) from customers group by name order by name desc")
    with Analyst(
        sqlite_file(tmp_path / "s.sqlite"), ScriptedModel(reply, profile=SMALL)
    ) as analyst:
        answer = analyst.ask("Count the customers by name, in descending order")

    assert [count for _, count in answer.rows] == [1, 1, 1]


def test_a_doubt_that_remains_is_told(tmp_path):
    answer = ask(tmp_path, "How many parrots?", "select count(*) from animal")

    assert "may not answer the question: the query ignores 'parrot'" in answer.text


def test_a_true_empty_result_beats_a_loosened_query(tmp_path):
    loose = likely("select name from animal where id > 1", 0.5)

    answer = ask(
        tmp_path,
        "Name animals with id over 50",
        loose,
        likely("select name from animal where id > 50", 0.45),
        loose,
    )

    assert (answer.rows, answer.sql) == ([], "SELECT name FROM animal WHERE id > 50")


def test_an_untuned_model_is_told_to_write_sql(tmp_path):
    def reply(prompt):
        return "select count(*) from pen" if "SQLite" in prompt else "There are many pens."

    answer = ask(tmp_path, "How many pens?", reply)

    assert (answer.status, answer.rows) == ("answered", [(2,)])
