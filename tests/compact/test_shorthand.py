import sqlite3
from datetime import date

import pytest

from leadline.agent.compact.names import plain_name
from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.agent.compact.writing import write_compact
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.tables import Column, Table
from tests.support.zoo import query, shown

TODAY = date(2024, 8, 15)


def read(reply, question=""):
    return read_compact(reply, shown(question), today=TODAY)


def test_the_prompt_is_the_one_that_the_shipped_adapter_learnt():
    question = "What is the weight of parrots in each pen, born last month?"

    system, user = compact_messages(question, shown(question)[:2], today=TODAY)

    assert system.content == (
        "animal(id, name, species, weight_kg, born date, pen_id -> pen)\npen(id, name, climate)"
    )
    assert user.content == (
        f"{question}\npen() animal(species = 'parrot', born, weight_kg) during('last month')"
    )


def test_the_schema_is_the_same_whatever_the_question_and_the_ranking():
    first = compact_messages("Any bear?", shown("Any bear?"), today=TODAY)
    second = compact_messages("Polar pens?", shown("Polar pens?")[::-1], today=TODAY)

    assert first[0] == second[0]


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("UnitPrice", "unit_price"),
        ("Growth %", "growth_percent"),
        ("from", "from_"),
        ("2024", "_2024"),
        ("销售额", "销售额"),
        ("???", "column"),
    ],
)
def test_a_plain_name_needs_no_quotes(name, plain):
    assert plain_name(name) == plain


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("select max(weight_kg) from animal", [(300,)]),
        ("```sql\nselect count(*) from trip where from_ = 'Vic';\n```", [(2,)]),
        ("select pen.climate from animal join pen where animal.id = 1", [("polar",)]),
        ("select keeper.full_name from pen join keeper where pen.id = 1", [("Ana Ruiz",)]),
        ("select count(*) from pen join keeper join feeding join animal", [(3,)]),
        ("select name from animal where during(born, 'last month')", [("Rio",)]),
        ("select name from animal where during(born, 'before 2024')", [("Björn",)]),
        ("select count(*) from animal where year(born) = 2024", [(2,)]),
        ("select name from animal where month(born) = 2", [("Kiki",)]),
        ("select month(born), quarter(born) from animal where id = 3", [("2024-07", "2024-Q3")]),
        ("select week(born), weekday(born) from animal where id = 2", [("2024-02-26", "Thursday")]),
        ("select keeper_id, share(sum(grams)) from feeding group by 1", [(1, 92.5), (2, 7.5)]),
        (
            "select percent(keeper_id = 2), percent(keeper_id = 2, grams) from feeding",
            [(33.33, 7.5)],
        ),
        ("select days(min(born), max(born)) from animal", [(183,)]),
        (
            "select running(sum(grams), keeper_id) from feeding group by keeper_id",
            [(925,), (1000,)],
        ),
        ("select grams / 10 from feeding where animal_id = 2", [(2.5,)]),
        ("select sum(weight_kg > 1.5) / count(*) from animal where id > 1", [(0.5,)]),
        ("select sum(strftime('%m', born) = '02') / count(*) from animal where id > 1", [(0.5,)]),
        ("select (strftime('%m', born) + 2) / 3 from animal where id = 2", [(1,)]),
        ("select 'month(x)' from pen limit 1", [("month(x)",)]),
    ],
)
def test_shorthand_is_read_as_sqlite(reply, expected):
    assert query(read(reply)) == expected


def test_a_left_join_keeps_its_rows_across_a_bridge():
    sql = read("select keeper.id from keeper left join animal")

    assert query(f"WITH feeding AS (SELECT 1 AS animal_id, 1 AS keeper_id) {sql}") == [(1,), (2,)]


def test_computed_columns_get_headings():
    sql = read("select month(born), count(*), avg(weight_kg) from animal group by 1")

    assert all(f"AS {name}" in sql for name in ("month", "count", "average_weight_kg"))


def test_unrelated_tables_are_never_multiplied_together():
    with pytest.raises(sqlite3.OperationalError, match="no_key_links_these_tables"):
        query(read("select trip.from_, cost.tags from trip join cost"))


def test_tables_of_one_name_stay_apart():
    tables = [Table(f"db.{area}.orders", (Column("n"),)) for area in ("eu", "us")]
    both = [ShownTable(t, t.path[1:], (ShownColumn(t.columns[0]),)) for t in tables]

    sql = read_compact("select us_orders.n from us_orders", both)

    assert sql == "SELECT us_orders.n FROM us.orders AS us_orders"


@pytest.mark.parametrize("reply", ["I do not know.", "drop table animal", "select from where"])
def test_what_is_no_query_is_left_for_the_guard(reply):
    assert read(reply) == reply


@pytest.mark.parametrize(
    ("sql", "target"),
    [
        (
            'SELECT T1.name FROM animal T1 JOIN Pen T2 ON T1.PenId = T2.id WHERE climate = "polar"',
            "select animal.name from animal join pen where pen.climate = 'polar'",
        ),
        (
            "SELECT p.name FROM Pen AS p LEFT JOIN transfer AS t ON t.old = p.id",
            "select pen.name from pen left join transfer on transfer.old = pen.id",
        ),
        (
            'SELECT "Full Name" FROM keeper WHERE id NOT IN (SELECT grams FROM feeding)'
            " ORDER BY 1 ASC",
            "select full_name from keeper where id not in (select grams from feeding) order by 1",
        ),
    ],
)
def test_a_target_is_short_and_reads_back_to_the_same_rows(sql, target):
    assert write_compact(sql, shown()) == target
    assert query(read(target)) == query(sql)


def test_a_self_join_makes_no_target():
    assert write_compact("SELECT a.id FROM pen a JOIN pen b ON a.id < b.id", shown()) is None
