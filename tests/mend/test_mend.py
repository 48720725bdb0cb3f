import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.agent.mend import mend
from leadline.core.tables import Column, Table
from tests.support.zoo import TABLES, query, stored_values


def mended(sql, dialect="sqlite"):
    return mend(sql, dialect=dialect, tables=TABLES, values=stored_values)


def rows(sql):
    return sorted(query(sql))


@pytest.mark.parametrize(
    ("sql", "expected", "said"),
    [
        ("SELECT species FROM animal WHERE climate = 'polar'", [("bear",)], "Joined Pen"),
        ("SELECT name FROM animal WHERE Pen.climate = 'polar'", [("Björn",)], "Joined Pen"),
        (
            "SELECT DISTINCT animal.name FROM animal WHERE country = 'Ireland'",
            [("Björn",), ("Kiki",)],
            "Joined feeding, keeper",
        ),
        (
            "SELECT p.species FROM animal a JOIN pen p ON a.PenId = p.id WHERE p.id = 1",
            [("bear",)],
            "Read p.species as a.species",
        ),
        ("SELECT animal.species FROM animal AS a WHERE id = 1", [("bear",)], "as a.species"),
        ("SELECT COUNT(*) FROM animals", [(3,)], "Read the table animals as animal"),
        ("SELECT MAX(weight_kg) FROM animal", [(300.0,)], "Weight (kg)"),
        ("SELECT animal_name FROM animal WHERE id = 2", [("Kiki",)], "as animal.name"),
        ("SELECT MIN(climte) FROM pen", [("polar",)], "as pen.climate"),
        ("SELECT COUNT(*) FROM trip WHERE from = 'Vic'", [(2,)], "Quoted the name from"),
        ("SELECT order FROM trip ORDER BY order DESC LIMIT 1", [(3,)], "Quoted the name order"),
        ("SELECT MAX(Weight (kg)) FROM animal", [(300.0,)], "Quoted the name Weight (kg)"),
        ("SELECT Full Name FROM keeper WHERE id = 1", [("Ana Ruiz",)], "Quoted the name Full Name"),
        ("SELECT id FROM animal WHERE name = 'bjorn'", [(1,)], "the stored value 'Björn'"),
        ("SELECT id FROM animal WHERE species IN ('Parrots', 'x')", [(2,), (3,)], "'parrot'"),
        ("SELECT id FROM keeper WHERE country = 'irelnd'", [(1,)], "'Ireland'"),
        ("SELECT COUNT(*) FROM cost WHERE account = 'Expenses:Food'", [(2,)], "Expenses:Food:%"),
        ("SELECT COUNT(*) FROM cost WHERE tags != 'winter'", [(2,)], "one item of the list"),
        ("SELECT SUM(grams) FROM animal WHERE species = 'parrot'", [(100,)], "Joined feeding"),
        ("SELECT COUNT(DISTINCT id) FROM pen WHERE species = 'parrot'", [(1,)], "Joined animal"),
        (
            "SELECT COUNT(*), COUNT(country) FROM pen LEFT JOIN feeding ON grams = 900 * pen.id",
            [(2, 1)],
            "Joined keeper",
        ),
    ],
)
def test_an_evident_slip_is_corrected_and_reported(sql, expected, said):
    result = mended(sql)

    assert rows(result.sql) == expected
    assert said in " ".join(result.corrections)


def test_a_column_of_a_table_that_no_key_reaches_is_not_its_namesake():
    tables = [Table(name, (Column("surname", "TEXT"),)) for name in ("pupils", "teachers")]
    sql = "SELECT 1 FROM pupils WHERE teachers.surname = 'Roe'"

    assert mend(sql, dialect="sqlite", tables=tables, values=lambda table, name: ()).sql == sql


def test_a_star_keeps_its_columns_when_a_table_is_joined():
    result = mended("SELECT * FROM animal WHERE climate = 'polar'")

    assert rows(result.sql) == rows("SELECT * FROM animal WHERE id = 1")


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("sqlite", "select  name from ANIMAL -- a note"),
        ("sqlite", "SELECT species AS climate FROM animal ORDER BY climate"),
        ("sqlite", "SELECT rowid FROM animal"),
        ("sqlite", "WITH animals AS (SELECT 1 AS climate) SELECT climate FROM animals"),
        ("sqlite", "SELECT climate FROM (SELECT species AS climate FROM animal)"),
        ("sqlite", "SELECT id FROM pen WHERE EXISTS (SELECT 1 FROM animal WHERE climate > name)"),
        ("sqlite", "SELECT id FROM pen UNION SELECT id FROM animal ORDER BY id"),
        ("sqlite", "SELECT COUNT(*) FROM animal JOIN pen"),
        ("sqlite", "SELECT id FROM animal JOIN pen USING (id)"),
        ("sqlite", "SELECT id FROM keeper WHERE country = 'Iceland'"),
        ("sqlite", "SELECT id FROM animal WHERE name = 'a Full Name from here'"),
        ("sqlite", 'SELECT id FROM animal WHERE species = "climate"'),
        ("sqlite", "SELECT SUM(species = 'bear'), SUM(species = 'Bear') FROM animal"),
        ("mysql", "SELECT UPPER(country) AS country FROM keeper HAVING country = 'CHINA'"),
        ("duckdb", "SELECT list_transform([1], lambda climate: climate + 1) FROM animal"),
        ("duckdb", "SELECT * EXCLUDE (name) FROM animal"),
        ("duckdb", "SELECT climate FROM animal AS a(climate)"),
        ("postgres", "SELECT to_json(animal), EXTRACT(YEAR FROM born) FROM zoo.animal"),
        ("postgres", "SELECT climate FROM animal, unnest(ARRAY[1]) AS u(climate)"),
    ],
)
def test_a_right_query_is_left_alone(dialect, sql):
    result = mended(sql, dialect)

    assert (result.sql, result.corrections) == (sql, ())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM animal JOIN pen ON PenId = pen.id",
        "SELECT climate FROM transfer",
        "SELECT salary FROM keeper",
        "SELECT name FROM keeper",
        "SELECT climate FROM trip",
        "SELECT COUNT(*) FROM pen WHERE species = 'parrot'",
        "SELECT SUM(id) FROM pen WHERE species = 'parrot'",
        "DELETE FROM animals",
        "SELECT 1; SELECT climate FROM animal",
        "SELECT " + "(" * 3000 + "1" + ")" * 3000,
        "SELECT climate FROM animal WHERE " + " OR ".join(["id = 1"] * 1500),
    ],
    ids=lambda sql: sql[:40],
)
def test_what_has_no_single_reading_is_left_for_the_guard(sql):
    assert mended(sql).sql == sql


@pytest.mark.parametrize(
    ("written", "real"),
    [
        ("minimum_salary", "maximum_salary"),
        ("import_amount", "export_amount"),
        ("unpaid_invoices", "paid_invoices"),
        ("employer_id", "employee_id"),
        ("sales_jun", "sales_jan"),
        ("price_b", "price"),
        ("state", "estate"),
        ("county", "country"),
        ("ship_country", "ShipCounty"),
        ("contact_id", "contract_id"),
        ("plant", "planet"),
        ("trial_id", "trail_id"),
    ],
)
def test_another_word_is_no_typo(written, real):
    sql, tables = f"SELECT {written} FROM t", [Table("t", (Column(real, "REAL"),))]

    assert mend(sql, dialect="sqlite", tables=tables, values=stored_values).sql == sql


def test_a_value_that_the_sample_missed_is_not_respelt():
    sql = "SELECT id FROM animal WHERE name IN ('Kikis', 'rio')"

    result = mend(
        sql,
        dialect="sqlite",
        tables=TABLES,
        values=stored_values,
        may_hold=lambda table, column, text: (column, text) == ("name", "Kikis"),
    )

    assert result.sql.endswith("IN ('Kikis', 'Rio')")


def mended_on(column, values, sql):
    tables = [Table("t", (column,))]
    return mend(sql, dialect="duckdb", tables=tables, values=lambda table, name: values).sql


def test_a_tag_does_not_match_inside_another():
    lists = ["art,food", "party", "food, art", "cart,food"]
    sql = mended_on(Column("tags", "VARCHAR"), lists, "SELECT tags FROM t WHERE tags = 'art'")

    found = duckdb.execute(f"WITH t AS (SELECT unnest(?) AS tags) {sql}", [lists]).fetchall()

    assert found == [("art,food",), ("food, art",)]


def test_an_enum_holds_text_whatever_its_labels_spell():
    column = Column("step", "ENUM('printed', 'updated')")

    sql = mended_on(column, ["printed", "updated"], "SELECT 1 FROM t WHERE step = 'Printed'")

    assert sql.endswith("'printed'")


WORDS = (
    "SELECT FROM WHERE JOIN ON AS IN UNION GROUP BY ORDER LATERAL VALUES ( ) , . * = 'x' 1 animal "
    "pen pens keeper climate name id from count a"
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12))
def test_no_text_makes_it_raise(words):
    sql = "SELECT " + " ".join(words)

    result = mended(sql)

    assert result.corrections or result.sql == sql
