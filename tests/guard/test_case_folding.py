"""A name means what its engine would take it for. Another case is only a last resort."""

import pytest

from leadline.core.errors import Refused
from tests.support.guarded import DENIALS, Database, case_guard, guard_over, table


def read(guard, sql):
    return [each.name for each in guard.check(sql).tables]


@pytest.mark.parametrize(
    ("dialect", "entry", "name", "reads_table"),
    [
        ("postgres", '"Salaries"', "Salaries", True),
        ("postgres", '"Salaries"', '"Salaries"', False),
        ("postgres", "Salaries", '"salaries"', False),
        ("clickhouse", "Salaries", "salaries", True),
        ("duckdb", '"Salaries"', "salaries", False),
        ("sqlite", '"Salaries"', "SALARIES", False),
        ("trino", '"Salaries"', "salaries", False),
    ],
)
def test_a_with_entry_hides_a_table_only_as_it_would_in_the_engine(
    dialect, entry, name, reads_table
):
    sql = f"WITH {entry} AS (SELECT 1 AS amount) SELECT amount FROM {name}"

    assert read(case_guard(dialect), sql) == ["salaries"] * reads_table
    if reads_table:
        with pytest.raises(Refused, match="denies"):
            case_guard(dialect, **DENIALS).check(sql)


def test_sqlite_folds_only_ascii():
    database = Database("sqlite", "CREATE TABLE été (n); INSERT INTO été VALUES (7);")

    assert database.rows("WITH Été AS (SELECT 1 AS n) SELECT n FROM été") == [(7,)]


def test_entries_that_differ_in_case_are_two_and_a_near_one_still_serves():
    guard = case_guard("postgres")

    twins = guard.check('WITH "A" AS (SELECT 1 x), a AS (SELECT 2 y) SELECT x, y FROM "A", A').sql
    assert twins.endswith('FROM "_with_1" AS "A", "_with_2" AS "a"')
    assert read(guard, 'WITH "Top" AS (SELECT 1 x) SELECT x FROM Top') == []


def test_postgres_takes_the_folded_table_column_and_alias_first():
    tables = [table("db.Sales", "id"), table("db.sales", "id,total")]
    guard = guard_over(tables, {"db": "postgres"})

    assert read(guard, "SELECT id FROM Sales") == ["sales"]
    assert read(guard, 'SELECT id FROM "Sales"') == ["Sales"]
    assert guard.check('SELECT -total AS "Total" FROM sales ORDER BY Total').sql.endswith('"total"')
    nested = guard.check('SELECT (SELECT MAX(T.id) FROM "Sales" AS "T") FROM sales AS t').sql
    assert 'MAX("t"."id")' in nested
