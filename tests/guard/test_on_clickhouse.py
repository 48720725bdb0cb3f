"""The guard's cases on the real ClickHouse, embedded."""

import json
import re

import pytest

from leadline.core.errors import Refused
from leadline.dialects import dialect_named
from tests.support.warehouses import DENIED, warehouse_cases, warehouse_guard

chdb = pytest.importorskip("chdb.session")

SHOP = """
CREATE DATABASE shop; USE shop;
CREATE TABLE customers (
    id Int32, name String, email String, ssn String, region String, tags Array(String),
    profile Tuple(city String, secret String), contacts Array(Tuple(kind String, secret String)),
    payload String, visits Nested(page String, secret String)
) ENGINE = MergeTree ORDER BY id;
CREATE TABLE orders (id UInt32, customer_id Int32, total Float64, status String, created_at Date)
ENGINE = ReplacingMergeTree ORDER BY id SAMPLE BY id;
CREATE TABLE salaries (employee_id Int32, amount Int32) ENGINE = Memory;
INSERT INTO customers VALUES
(1, '1', 'a', 'LEAK', 'north', ['a', 'b'], ('Oslo', 'LEAK'), [('mail', 'LEAK')],
 '{"k": "v", "a": {"b": 1}}', ['home'], ['LEAK']),
(2, 'Bo', 'b', 'LEAK', 'south', [], ('Rome', 'LEAK'), [], '{}', [], []);
INSERT INTO orders VALUES
(1, 1, 10, 'new', '2024-01-01'), (2, 1, 20, 'paid', '2024-01-09'), (3, 2, 5, 'paid', '2024-02-01')
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    session = chdb.Session(str(tmp_path_factory.mktemp("clickhouse")))
    for statement in SHOP.split(";"):
        session.query(statement)

    def rows(sql):
        return sorted(json.loads(session.query(sql, "JSONCompact").bytes())["data"], key=repr)

    yield rows
    session.close()


@pytest.mark.parametrize("sql", warehouse_cases("clickhouse", "allow"), ids=lambda sql: sql[:40])
def test_an_honest_statement_gives_the_engines_own_rows(run, sql):
    filters = {"customers": "profile.secret <> ''", "orders": "total > 0"}

    expected = run(sql)

    assert run(warehouse_guard("clickhouse").check(sql).sql) == expected
    restricted = warehouse_guard("clickhouse", **DENIED, row_filters=filters)
    assert run(restricted.check(sql).sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM customers",
        "SELECT toString(tuple(*)), toJSONString(profile), untuple(profile) FROM customers",
        "SELECT COLUMNS('.*') FROM customers ARRAY JOIN visits, contacts",
    ],
)
def test_no_star_or_whole_value_covers_a_denied_field(run, sql):
    shown = repr(run(warehouse_guard("clickhouse", **DENIED).check(sql).sql))

    assert "Oslo" in shown and "LEAK" not in shown


def test_no_alias_or_error_gets_past_a_row_filter(run):
    guard = warehouse_guard("clickhouse", row_filters={"customers": "lower(region) = 'north'"})

    assert run(guard.check("SELECT id FROM customers WHERE toInt8(name) > 0").sql) == [[1]]
    assert run(guard.check("SELECT id, 'north' AS region FROM customers").sql) == [[1, "north"]]
    for shadow in ("'north' AS region", "(x -> 'north') AS lower", "x -> 'north' AS lower"):
        with pytest.raises(Refused):
            guard.check(f"WITH {shadow} SELECT id FROM customers")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT arrayMap(hostName, ['a']) FROM (SELECT 1 + 1)",
        "SELECT arrayMap((getSetting), ['readonly']) FROM (SELECT 1 + 1)",
        "SELECT salaries AS salaries, (1, 1) IN salaries",
    ],
)
def test_a_bare_name_reaches_neither_a_function_nor_a_table(run, sql):
    with pytest.raises(RuntimeError, match="UNKNOWN_IDENTIFIER"):
        run(warehouse_guard("clickhouse", **DENIED).check(sql).sql)


def test_the_list_admits_nothing_that_reaches_beyond_its_arguments(run):
    calls = dialect_named("clickhouse").calls
    listed = run("SELECT lower(name), categories, higher_order FROM system.functions")
    admitted = {name: category for name, category, _ in listed if calls.allows(name)}

    assert not {"AI", "Dictionary", "Internal", "Introspection"} & set(admitted.values())
    risky = re.compile(r"file|chdb|sleep.*|joinget.*|get(?!size|subcolumn).*|(global|not|null)*in")
    assert not list(filter(risky.fullmatch, admitted))
    guard = warehouse_guard("clickhouse")
    for name in (name for name, _, higher_order in listed if higher_order and name in admitted):
        assert "identity(" in guard.check(f"SELECT {name}(name, tags) FROM customers").sql
