"""How tables and columns are found, and what result columns are called."""

import pytest

from leadline.core.errors import InvalidQuery, Refused
from tests.support.guarded import DENIALS, Database, case_guard, guard_over, table

REGIONS = """
CREATE SCHEMA eu; CREATE TABLE eu.sales AS SELECT 5 AS total;
CREATE SCHEMA us; CREATE TABLE us.sales AS SELECT 7 AS total;
CREATE TABLE "order.items" AS SELECT 1 AS "Größe", 2 AS "from";
"""


@pytest.fixture(scope="module")
def regions():
    return Database("duckdb", REGIONS)


@pytest.fixture(scope="module")
def sqlite():
    return Database("sqlite", **DENIALS)


def mistake(guard, sql):
    with pytest.raises(InvalidQuery) as raised:
        guard.check(sql)
    return raised.value


@pytest.mark.parametrize("name", ["eu.sales", "shop.eu.sales", '"SHOP"."Eu"."SALES"'])
def test_any_end_of_an_id_names_a_table(regions, name):
    assert regions.rows(f"SELECT total FROM {name}") == [(5,)]


@pytest.mark.parametrize("name", ["order_items", "shop.order_items", 'main."order.items"'])
def test_the_native_name_works_too(regions, name):
    assert regions.rows(f'SELECT "GRÖßE", "from" FROM {name}') == [(1, 2)]


def test_tables_of_one_name_can_be_joined_without_aliases(regions):
    sql = "SELECT eu.sales.total + shop.us.sales.total FROM eu.sales, us.sales"
    assert regions.rows(sql) == [(12,)]


def test_an_ambiguous_table_lists_the_candidates(regions):
    error = mistake(regions.guard, "SELECT total FROM sales")
    assert error.rule == "ambiguous-table"
    assert "shop.eu.sales, shop.us.sales" in error.remedy


def test_a_denied_table_makes_no_name_ambiguous(regions):
    checked = regions.guard_with(deny_tables=("us.*",)).check("SELECT total FROM sales")
    assert [found.id for found in checked.tables] == ["shop.eu.sales"]


def test_a_whole_id_and_then_exact_case_break_a_tie():
    ids = ["sales", "db.public.sales", "db.public.Items", "db.public.items"]
    guard = guard_over([table(id, "a") for id in ids], {"db": "postgres", "sales": "duckdb"})
    assert guard.check("SELECT a FROM sales").source == "sales"
    assert guard.check('SELECT a FROM "Items"').tables[0].id == "db.public.Items"
    assert guard.check("SELECT a FROM items").tables[0].id == "db.public.items"


def test_mixed_case_names_are_quoted_for_postgres():
    guard = guard_over([table("db.public.Track", "TrackId,user")], {"db": "postgres"})
    assert guard.check("SELECT T.trackid, user FROM track T").sql == (
        'SELECT "t"."TrackId", "user" FROM "public"."Track" AS T'
    )


@pytest.mark.parametrize(
    ("sql", "rule", "remedy"),
    [
        ("SELECT id FROM ordrs", "unknown-table", "shop.orders"),
        ("SELECT id FROM other.orders", "unknown-table", "shop.orders"),
        ("SELECT totl FROM orders", "unknown-column", "Try one of: total"),
        ("SELECT o.nme FROM customers o", "unknown-column", "Try one of: name"),
        ("SELECT orders.id FROM orders o", "unknown-table", "Try one of: o"),
        ("SELECT id FROM orders o, customers c", "ambiguous-column", "o.id, c.id"),
        ("SELECT total FROM (SELECT id FROM orders)", "unknown-column", "id"),
        ("SELECT 1 FROM orders JOIN customers USING (customer_id)", "unknown-column", "ON"),
    ],
)
def test_a_wrong_name_gets_its_place_and_near_names(sqlite, sql, rule, remedy):
    error = mistake(sqlite.guard, sql)
    assert error.rule == rule
    assert "(line 1, column " in error.problem
    assert remedy in error.remedy


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM salary",
        "SELECT sn FROM customers",
        "SELECT c.ssm FROM customers c",
        "SELECT sn FROM (SELECT * FROM customers)",
        "SELECT 1 FROM customers JOIN orders USING (sn)",
        "SELECT 1 FROM customers a NATURAL JOIN customers b",
    ],
)
def test_no_error_names_a_denied_thing_that_the_statement_did_not(sqlite, sql):
    with pytest.raises(Refused) as raised:
        sqlite.guard.check(sql)
    assert "ssn" not in str(raised.value)
    assert "salaries" not in str(raised.value)


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT "nmae" FROM customers',
        'SELECT "Full Name" AS who FROM customers',
        "SELECT id FROM customers WHERE \"territory\" = 'north'",
        'SELECT id FROM customers WHERE "territory" = "north"',
        'SELECT id FROM customers WHERE "territory" IS NULL',
        "SELECT id FROM customers WHERE \"territory\" IN ('north')",
        "SELECT id FROM customers WHERE lower(\"territory\") LIKE 'n%'",
        'SELECT id FROM customers ORDER BY "age"',
        'SELECT COUNT(*) FROM customers GROUP BY "territory"',
        'SELECT SUM("price"), id FROM orders',
        'SELECT total * "rate" FROM orders',
        'SELECT upper("surname") FROM customers',
        "SELECT strftime('%Y', \"order_date\") FROM orders",
        'SELECT name || "emial" FROM customers',
        'SELECT 1 FROM orders o JOIN customers c ON c.id = "custmer_id"',
        'SELECT id FROM orders WHERE id > "custmer_id"',
        'SELECT coalesce("discount", total) FROM orders',
        "SELECT id FROM customers WHERE region = [north]",
    ],
)
def test_a_misspelt_quoted_column_is_not_taken_for_a_string(sqlite, sql):
    assert mistake(sqlite.guard, sql).rule == "unknown-column"


def test_a_double_quoted_string_runs_as_a_real_one(sqlite):
    assert "'north'" in sqlite.guard.check('SELECT id FROM customers WHERE region = "north"').sql


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_result_columns_keep_the_engines_names(dialect):
    database = Database(dialect, **DENIALS, row_filters={"customers": "id > 0"})
    sql = """SELECT NAME, c.name, count( * ), SUM(o.total)/2, email IS NOT NULL, 'x', c.id AS Key
        FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.name, email, c.id"""
    assert database.run(sql)[0] == database.raw(sql)[0]


def test_a_result_columns_name_does_not_spell_out_a_row_filter():
    database = Database("duckdb", row_filters={"customers": "ssn = 'SSN-1001'"})
    inner = "(SELECT COUNT(*) FROM customers)"
    assert database.run(f"SELECT {inner}") == ([inner], [(1,)])


def test_full_text_search_is_ordinary():
    script = (
        "CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('late parcel');"
    )
    sql = "SELECT body, bm25(notes) < 0 FROM notes WHERE notes MATCH 'parcel' ORDER BY rank"
    assert Database("sqlite", script).rows(sql) == [("late parcel", 1)]


def test_a_row_id_cannot_stand_in_for_a_denied_key():
    with pytest.raises(Refused, match="denies"):
        Database("sqlite", deny_columns=("customers.id",)).run("SELECT rowid FROM customers")


def test_a_with_entry_never_runs_under_a_tables_name():
    sql = (
        case_guard("postgres").check("WITH pg_stats AS (SELECT 1 AS a) SELECT a FROM pg_stats").sql
    )
    assert 'FROM "_with_1" AS "pg_stats"' in sql


def test_a_misspelt_quoted_name_is_not_suggested_as_its_own_correction():
    with pytest.raises(InvalidQuery) as raised:
        case_guard("sqlite").check('SELECT "nmae" FROM customers')
    assert raised.value.remedy.startswith("Try one of: name,")
    assert "nmae" not in raised.value.remedy
