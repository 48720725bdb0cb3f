"""Queries over earlier results and several sources, and text written in another dialect."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest

from leadline.core.errors import Refused
from leadline.core.source import WORKBENCH
from leadline.core.tables import Column, Table
from tests.support.guarded import DENIALS, Database, guard_over, table

R1 = Table("r1", (Column("customer_id"), Column("SUM(total)")), WORKBENCH)
TARGETS = table("targets", "region,goal")
SERVER = table("erp.public.parts", "PartId")
DIALECTS = {"shop": "sqlite", "targets": "duckdb", "erp": "postgres"}


@pytest.fixture
def shop():
    return Database("sqlite")


@pytest.fixture
def guard(shop):
    tables = [*shop.tables, TARGETS, SERVER]
    return guard_over(tables, DIALECTS, **DENIALS, row_filters={"customers": "id < 4"})


def run_on_workbench(checked, shop):
    assert checked.source == WORKBENCH
    targets, bench = duckdb.connect(), duckdb.connect()
    targets.execute("CREATE TABLE targets AS SELECT 'north' AS region, 100 AS goal")
    bench.register("r1", pa.table({"customer_id": [1, 4], "SUM(total)": [155.5, 250.0]}))
    for name, fetch in checked.inputs:
        cursor = (shop.connection if fetch.source == "shop" else targets).execute(fetch.sql)
        names = [column[0] for column in cursor.description]
        rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
        bench.register(name, pa.Table.from_pylist(rows))
    return bench.execute(checked.sql).fetchall()


def test_results_are_queried_under_their_ids(guard, shop):
    checked = guard.check('SELECT median("SUM(total)") FROM R1', results=[R1])
    assert (checked.inputs, checked.tables) == ((), (R1,))
    assert run_on_workbench(checked, shop) == [(202.75,)]


def test_each_table_is_fetched_once_with_only_the_needed_and_permitted_data(guard, shop):
    sql = """SELECT c.name, goal FROM customers c JOIN targets USING (region)
        WHERE c.id IN (SELECT id FROM shop.customers) ORDER BY 1"""
    checked = guard.check(sql)
    fetch = checked.inputs[0][1]
    assert [each.source for _, each in checked.inputs] == ["shop", "targets"]
    assert shop.raw(fetch.sql)[0] == ["id", "name", "region"]
    assert fetch.filtered == checked.filtered == ("shop.customers",)
    assert run_on_workbench(checked, shop) == [("Ada Marsh", 100), ("Cleo Drop", 100)]


def test_a_star_or_a_count_across_sources_sees_only_what_is_permitted(guard, shop):
    starred = guard.check("SELECT c.* FROM customers c JOIN r1 ON customer_id = id", results=[R1])
    assert run_on_workbench(starred, shop) == [(1, "Ada Marsh", "ada_inbox", "north")]
    assert run_on_workbench(guard.check("SELECT COUNT(*) FROM customers, targets"), shop) == [(3,)]
    with pytest.raises(Refused, match="ssn"):
        guard.check("SELECT ssn FROM customers, targets")


def test_a_real_table_wins_over_a_result(guard):
    rival = Table("orders", (Column("a"),), WORKBENCH)
    assert guard.check("SELECT id FROM orders", results=[rival]).source == "shop"


@pytest.mark.parametrize(
    ("sql", "source"),
    [
        ("SELECT 1", "shop"),
        ('SELECT `id` FROM orders WHERE status = "paid"', "shop"),
        ("FROM targets SELECT list_transform([goal], lambda x: x + 1)", "targets"),
        ("SELECT to_char(partid, '999') FROM parts WHERE partid::text ~* $$1$$", "erp"),
    ],
)
def test_the_dialect_follows_the_tables(guard, sql, source):
    assert guard.check(sql).source == source


def test_sqlite_text_is_translated_for_the_workbench(guard, shop):
    sql = """SELECT IIF(goal > 1, "high", "low"), COUNT(*) FROM customers c, targets t
        WHERE c.region = t.region AND name LIKE 'ada%' GROUP BY 1"""
    checked = guard.check(sql, dialect="sqlite")
    assert run_on_workbench(checked, shop) == [("high", 1)]
    assert guard.check(checked.display_sql).sql == checked.sql


def test_translated_text_is_checked_again(guard):
    assert '"PartId"' in guard.check("SELECT partid FROM parts", dialect="sqlite").sql
    with pytest.raises(Refused, match="pg_sleep"):
        guard.check("SELECT pg_sleep(1) FROM parts", dialect="sqlite")


def test_one_guard_serves_many_threads(guard):
    statements = [f"SELECT name, {n} FROM customers" for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        at_once = [checked.sql for checked in pool.map(guard.check, statements)]
    assert at_once == [guard.check(sql).sql for sql in statements]
