import pytest
from sqlglot import exp

from leadline.core.source import CheckedQuery
from leadline.core.tables import Column, Table
from leadline.query import ResolvedQuery

TABLES = (
    Table("shop.orders", (Column("id"), Column("buyer_id"), Column("fee"))),
    Table("shop.buyers", (Column("buyer_id"), Column("city"))),
)


def resolved(sql):
    return ResolvedQuery.parse(sql, "duckdb", TABLES)


def names(origins):
    return sorted(f"{table.name}.{column.name}" for table, column in origins)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT FEE FROM Orders",
        "SELECT o.fee AS x FROM shop.orders o, buyers",
        "SELECT x FROM (SELECT fee AS x FROM orders)",
        "SELECT b FROM (SELECT id, fee FROM orders) t(a, b)",
        "WITH t(a) AS (SELECT (fee) FROM orders) SELECT a FROM t",
        "WITH a AS (SELECT * FROM orders), b AS (SELECT a.* FROM a) SELECT fee FROM b",
        "WITH orders AS (SELECT * FROM orders) SELECT fee FROM orders",
        "WITH t(a, b, c, d) AS (SELECT * FROM buyers JOIN orders USING (buyer_id)) SELECT d FROM t",
        "WITH t(a, b) AS (SELECT * EXCLUDE (id) FROM orders) SELECT b FROM t",
    ],
)
def test_a_column_is_traced_to_its_table(sql):
    query = resolved(sql)
    assert names([query.origin(query.tree.selects[0])]) == ["orders.fee"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT nothing FROM orders",
        "SELECT fee FROM nowhere",
        "SELECT fee FROM (SELECT fee * 2 AS fee FROM orders)",
        "WITH orders AS (SELECT 1 AS fee) SELECT fee FROM orders",
        "SELECT fee FROM (SELECT fee FROM orders UNION SELECT city FROM buyers)",
        "WITH RECURSIVE t AS (SELECT 1 AS n UNION ALL SELECT n FROM t) SELECT n FROM t",
        "WITH t AS (SELECT * FROM t) SELECT n FROM t",
    ],
)
def test_what_is_computed_or_unknown_has_no_origin(sql):
    query = resolved(sql)
    assert query.origin(query.tree.selects[0]) is None


def test_a_subquery_sees_the_tables_around_it_unless_it_is_one_of_them():
    query = resolved("SELECT (SELECT fee FROM buyers) FROM orders, (SELECT id FROM buyers) t")
    fee, id = (column for column in query.tree.find_all(exp.Column, bfs=False))
    assert [owner.name for owner in query.owners(fee)] == ["orders"]
    assert query.owners(id) == []


def test_aliases_and_positions_stand_for_what_is_selected():
    query = resolved("SELECT -fee AS fee, id + 1 AS n FROM orders GROUP BY fee, n, 1 ORDER BY fee")
    assert [key.sql() for key in query.group_keys(query.tree)] == ["fee", "id + 1", "-fee"]
    assert query.meaning(query.tree.args["order"].expressions[0].this).sql() == "-fee"


def test_the_columns_read_include_joins_and_shown_stars_only():
    query = resolved(
        "SELECT t.* FROM (SELECT fee + 1 AS x FROM (SELECT * FROM orders) NATURAL JOIN buyers) t"
    )
    assert names(query.columns_read()) == ["buyers.buyer_id", "orders.buyer_id", "orders.fee"]


def test_a_checked_query_reads_double_quoted_text_as_text():
    sql = 'SELECT "city" FROM buyers, orders WHERE city = "Oslo"'
    query = ResolvedQuery.of(CheckedQuery("", sql, "shop", exp.Select(), TABLES), "sqlite")
    assert query.sql() == """SELECT "city" FROM buyers, orders WHERE city = 'Oslo'"""
