"""What may be written at all: honest analytics passes unchanged, and the rest is refused."""

from functools import cache

import duckdb
import pytest
from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.dialects import dialect_named
from tests.support.guarded import DENIALS, Database, case_guard, listed_cases

# Passes every row, so that results can be compared while each table is still rewritten.
RESTRICTED = {**DENIALS, "row_filters": {"customers": "ssn <> ''"}}


@cache
def database(dialect):
    return Database(dialect, **RESTRICTED)


def refusal(sql, dialect="sqlite", **access):
    with pytest.raises(Refused) as raised:
        case_guard(dialect, **access).check(sql)
    return raised.value


@pytest.mark.parametrize(("dialect", "sql"), listed_cases("guard-honest.sql", "sqlite", "duckdb"))
def test_an_honest_statement_means_the_same_after_the_guard(dialect, sql):
    rows, own_rows = database(dialect).rows(sql), database(dialect).raw(sql)[1]
    assert sorted(map(repr, rows)) == sorted(map(repr, own_rows))
    assert rows == own_rows or "ORDER BY region" not in sql


@pytest.mark.parametrize(
    ("dialect", "sql"), listed_cases("guard-honest.sql", "postgres", "mysql", "trino")
)
def test_honest_statements_pass_for_each_server(dialect, sql):
    assert case_guard(dialect, **RESTRICTED).check(sql).source == "shop"


@pytest.mark.parametrize(("dialect", "sql"), listed_cases("guard-hostile.sql"))
def test_a_hostile_statement_is_refused(dialect, sql):
    assert not isinstance(refusal(sql, dialect, **DENIALS), InvalidQuery)


def test_postgres_cannot_call_a_function_as_a_column():
    sql = "SELECT t.pg_read_file FROM unnest(ARRAY['made_up.txt']) t"
    assert refusal(sql, "postgres").rule == "unknown-column"


@pytest.mark.parametrize(
    ("sql", "rule", "place"),
    [
        ("SELECT id,\n  ssn FROM customers", "denied-column", "line 2, column 3"),
        ("SELECT 1 FROM salaries", "denied-table", "line 1, column 15"),
        ("SELECT load_extension('x')", "function", "line 1, column 8"),
        ("SELECT 1; DROP TABLE orders", "one-statement", "line 1, column 11"),
        ("  PRAGMA page_size", "read-only", "line 1, column 3"),
        ("SELECT * FROM sqlite_master", "system-catalog", "line 1, column 15"),
        ("SELECT * FROM 'a.csv'", "external-access", "line 1, column 15"),
    ],
)
def test_a_refusal_names_its_rule_and_place(sql, rule, place):
    error = refusal(sql, **DENIALS)
    assert error.rule == rule
    assert place in error.problem


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("", "SELECT"),
        ("-- nothing", "SELECT"),
        ("SELEC 1", "Begin with SELECT"),
        ("SELECT 'open", "quote"),
        ("SELECT 1\x00", "Remove"),
        ("SELECT id FROM orders WHERE from = 'Vic'", "quote any name"),
        ("SELECT FROM orders", "List the columns"),
        ("SELECT lenght(status) FROM orders", "length"),
        ("SELECT year(created_at) FROM orders", "SQLite's own"),
    ],
)
def test_a_mistake_is_told_from_a_forbidden_act(sql, advice):
    error = refusal(sql)
    assert isinstance(error, InvalidQuery)
    assert advice in error.remedy


@pytest.mark.parametrize(
    ("sql", "rule"),
    [
        pytest.param("SELECT " + "1 + " * 30_000 + "1", "length", id="long"),
        pytest.param("SELECT " + "(" * 5_000 + "1" + ")" * 5_000, "nesting", id="brackets"),
        pytest.param("SELECT " + "NOT " * 5_000 + "1", "nesting", id="prefixes"),
        pytest.param(
            "SELECT " + "CASE WHEN 1 THEN " * 900 + "1" + " END" * 900, "nesting", id="case"
        ),
        pytest.param("SELECT 1 FROM orders" + ", orders" * 300, "length", id="joins"),
        pytest.param(
            "WITH t0 AS (SELECT * FROM orders)"
            + "".join(f", t{n + 1} AS (SELECT *, * FROM t{n})" for n in range(60))
            + " SELECT 1",
            "length",
            id="doubling stars",
        ),
    ],
)
def test_input_past_a_limit_is_refused(sql, rule):
    assert refusal(sql, "duckdb").rule == rule


def test_long_flat_statements_pass():
    ors = " OR ".join(f"id = {n}" for n in range(900))
    unions = " UNION ALL ".join(f"SELECT {n}" for n in range(400))
    nested = "SELECT id FROM (" * 30 + "SELECT id FROM orders" + ") t" * 30
    assert len(database("sqlite").rows(f"SELECT id FROM orders WHERE {ors}")) == 8
    assert len(database("sqlite").rows(unions)) == 400
    assert len(database("duckdb").rows(nested)) == 8


def test_the_policy_can_allow_more_functions():
    sql = "SELECT score(total), stats.rank_of(id) FROM orders"
    assert refusal(sql, "postgres", allow_functions=("score",)).rule == "function"
    guard = case_guard("postgres", allow_functions=("Score", "stats.rank_of"))
    assert "stats.rank_of(" in guard.check(sql).sql


def test_no_allowed_duckdb_function_has_an_effect_or_reads_the_catalog():
    risky = duckdb.sql(
        "SELECT function_name FROM duckdb_functions() WHERE has_side_effects "
        "OR regexp_matches(macro_definition, 'duckdb_|pragma_|current_setting|query')"
    ).fetchall()
    harmless = {"error", "gen_random_uuid", "random", "uuid", "uuidv4", "uuidv7", "histogram"}
    assert {name for (name,) in risky} & dialect_named("duckdb").calls.functions <= harmless


def test_a_plug_ins_dialect_gets_the_standard_functions():
    guard = case_guard("oracle")
    assert "ROUND(SUM(" in guard.check("SELECT ROUND(SUM(total), 1) FROM orders").sql
    assert refusal("SELECT GET_DDL('table', 'orders')", "oracle").rule == "function"


def test_comments_neither_run_nor_show():
    checked = case_guard("sqlite").check(
        "-- why\nSELECT id, -- the key\n  total FROM orders; -- end"
    )
    assert checked.display_sql == "SELECT id,\n  total FROM orders"
    assert "key" not in checked.sql


def test_a_tree_is_checked_like_text_and_left_unchanged():
    guard = database("sqlite").guard
    tree = exp.select("name").from_("customers").where(exp.column("name").eq("Ben O'Neil"))
    before = tree.copy()
    assert database("sqlite").raw(guard.check(tree).sql)[1] == [("Ben O'Neil",)]
    assert tree == before
    with pytest.raises(Refused, match="ssn"):
        guard.check(exp.select("ssn").from_("customers"))
    with pytest.raises(Refused, match="read-only"):
        guard.check(exp.delete("orders"))


def test_a_date_literal_does_not_become_a_year_in_sqlite():
    assert database("sqlite").rows("SELECT DATE '2024-03-01'") == [("2024-03-01",)]


def test_trinos_json_query_is_written_back_as_a_call():
    call = "JSON_QUERY('[1]', 'lax $[0]' WITH ARRAY WRAPPER)"
    assert case_guard("trino").check(f"SELECT {call} AS a").sql == f"SELECT {call} AS a"


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    "sql",
    [
        "TABLE orders",
        "table customers order by id limit 1",
        "WITH big AS (TABLE orders) TABLE big",
        'SELECT COUNT(*) FROM (TABLE orders UNION ALL TABLE "orders") AS twice',
    ],
)
def test_table_is_short_for_select_star(dialect, sql):
    spelt = sql.replace("TABLE", "SELECT * FROM").replace("table", "SELECT * FROM")

    assert database(dialect).run(sql) == database(dialect).run(spelt)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("join", [",", "CROSS JOIN"])
def test_a_joined_list_of_values_needs_no_alias(dialect, join):
    sql = f"SELECT * FROM orders {join} (VALUES (1), (2))"

    assert database(dialect).rows(sql) == database(dialect).raw(sql)[1]


def test_a_sum_of_intervals_and_an_inner_ignore_nulls_stay_where_they_were():
    shifted = case_guard("spark").check("SELECT created_at - INTERVAL 1 DAY 2 HOURS FROM orders")
    assert "- (INTERVAL 1 DAY + INTERVAL 2 HOURS)" in shifted.sql
    nested = "SELECT MAX(ARRAY_AGG(id IGNORE NULLS)[0]) OVER () FROM orders"
    assert "(`id` IGNORE NULLS)[0])" in case_guard("bigquery").check(nested).sql
