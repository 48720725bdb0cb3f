"""The guard's rewrites on real servers: honest SQL keeps its meaning, and views leak nothing."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from leadline.core.deadline import Deadline
from leadline.core.values import jsonable, rows_of
from leadline.sources.servers import open_server
from tests.support.bare import PATIENT_S, new_name
from tests.support.guarded import DENIALS, SCHEMA, guard_over, listed_cases

VIEWS = """CREATE VIEW everyone AS SELECT * FROM customers;
CREATE VIEW coded AS SELECT name AS who, lower(ssn) AS code FROM customers;
CREATE VIEW spend AS SELECT c.name, SUM(o.total) AS spent FROM customers c
    LEFT JOIN orders o ON o.customer_id = c.id AND o.status IN ('paid', 'open') GROUP BY c.name;
CREATE VIEW pay AS SELECT amount FROM salaries"""
NORTH = {"customers": "region = 'north'"}


@pytest.fixture(scope="module", params=["postgres", "mysql", "trino"])
def shop(request):
    dialect, name = request.param, new_name()
    script = SCHEMA[SCHEMA.index("\nCREATE") :] + VIEWS
    if dialect == "trino":
        script = script.replace(" PRIMARY KEY", "").replace("'2024-", "DATE '2024-")
    server = request.getfixturevalue(dialect)
    with closing(open_server(server.create(name, script), name="shop")) as source:
        yield SimpleNamespace(
            source=source,
            dialect=dialect,
            tables=list(source.tables()),
            raw=lambda sql: sorted(map(repr, server.execute(sql, name))),
        )


def guarded_rows(source, guard, sql):
    batches = source.run(guard.check(sql), Deadline(PATIENT_S))
    return [jsonable(row) for batch in batches for row in rows_of(batch)]


def guard_for(shop, row_filters):
    return guard_over(shop.tables, {"shop": shop.dialect}, **DENIALS, row_filters=row_filters)


def test_honest_statements_mean_the_same_after_the_guard(shop):
    guard = guard_for(shop, {"customers": "ssn <> ''"})
    changed = [
        sql
        for _, sql in listed_cases("guard-honest.sql", shop.dialect)
        if shop.raw(guard.check(sql).sql) != shop.raw(sql)
    ]
    assert changed == []


def test_views_give_only_permitted_columns_and_rows(shop):
    guard = guard_for(shop, NORTH)

    def rows(view):
        return guarded_rows(shop.source, guard, f"SELECT * FROM {view} ORDER BY 1")

    assert [list(row) for row in rows("coded")] == [["Ada Marsh"], ["Cleo Drop"]]
    assert [list(row) for row in rows("spend")] == [["Ada Marsh", "120.50"], ["Cleo Drop", "99.99"]]
    assert rows("everyone") == rows("customers")
    assert {table.name for table in shop.tables if not guard.visible(table)} == {"pay", "salaries"}


def test_a_predicate_never_sees_a_hidden_row(shop):
    condition = "id IN (SELECT customer_id FROM orders WHERE status = 'deleted')"
    trap = "EXP(1000 * id)" if shop.dialect == "mysql" else "CAST(name AS INTEGER)"
    sql = f"SELECT id FROM customers WHERE CASE WHEN id = 2 THEN {trap} ELSE 1 END = 1"
    rows = guarded_rows(shop.source, guard_for(shop, {"customers": condition}), sql)
    assert [list(row) for row in rows] == [[3]]
