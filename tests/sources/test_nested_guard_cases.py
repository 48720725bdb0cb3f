"""The guard's cases for ClickHouse and Spark, through the real source and its own catalog."""

import pytest

from leadline import Analyst
from leadline.core.policy import Access, Policy
from tests.support.warehouses import DENIED, warehouse_cases

pytestmark = pytest.mark.usefixtures("unchanging_catalogs")

ORDERS = "(1, 1, 10, 'new', DATE '2024-01-01'), (2, 1, 20, 'paid', DATE '2024-01-09')"
SHOPS = {
    "clickhouse": f"""
CREATE TABLE customers (
  id Int32, name String, email String, ssn String, region String, tags Array(String),
  profile Tuple(city String, secret String), contacts Array(Tuple(kind String, secret String)),
  payload String, visits Nested(page String, secret String)) ORDER BY id;
CREATE TABLE orders (id UInt32, customer_id Int32, total Float64, status String, created_at Date)
  ENGINE = ReplacingMergeTree ORDER BY id SAMPLE BY id;
CREATE TABLE salaries (employee_id Int32, amount Int32) ENGINE = Memory;
INSERT INTO customers VALUES (1, 'Ada', 'a', 'LEAK', 'north', ['a', 'b'], ('Oslo', 'LEAK'),
  [('mail', 'LEAK')], '{{"k": "v"}}', ['home'], ['LEAK']);
INSERT INTO orders VALUES {ORDERS}""",
    "spark": f"""
CREATE TABLE customers (
  id INT, name STRING, email STRING, ssn STRING, region STRING, tags ARRAY<STRING>,
  profile STRUCT<city STRING, secret STRING>, contacts ARRAY<STRUCT<kind STRING, secret STRING>>,
  payload STRING);
CREATE TABLE orders (id INT, customer_id INT, total DOUBLE, status STRING, created_at DATE);
CREATE TABLE salaries (employee_id INT, amount INT);
INSERT INTO customers VALUES (1, 'Ada', 'a', 'LEAK', 'north', array('a', 'b'), ('Oslo', 'LEAK'),
  array(('mail', 'LEAK')), '{{"k": "v"}}');
INSERT INTO orders VALUES {ORDERS}""",
}


@pytest.fixture(scope="module", params=SHOPS)
def served(request):
    url = request.getfixturevalue(request.param).create("shop", SHOPS[request.param])
    return request.param, url


@pytest.fixture(scope="module")
def shop(served, tmp_path_factory):
    engine, url = served
    policy = Policy(Access(**DENIED, row_filters={"customers": "profile.secret <> ''"}))
    with Analyst(url, policy=policy, home=tmp_path_factory.mktemp("shop")) as analyst:
        yield engine, analyst


def test_honest_statements_run_and_leak_nothing(shop):
    engine, analyst = shop
    cases = [*warehouse_cases(engine, "allow"), "SELECT * FROM customers"]

    answers = {sql: analyst.sql(sql) for sql in cases}

    assert {sql: a.text for sql, a in answers.items() if a.status != "answered"} == {}
    assert "LEAK" not in repr([answer.rows for answer in answers.values()])
    assert "Oslo" in repr(answers[cases[-1]].rows)


def test_an_error_does_not_show_a_row_that_a_filters_subquery_hides(served, tmp_path):
    hiding = Access(row_filters={"customers": "id IN (SELECT id FROM orders WHERE total > 10)"})

    with Analyst(served[1], policy=Policy(hiding), home=tmp_path) as filtered:
        answer = filtered.sql("SELECT id FROM customers WHERE CAST(name AS INT) > 0")

    assert (answer.status, answer.rows) == ("answered", [])


def test_hostile_statements_are_refused(shop):
    engine, analyst = shop

    passed = [s for s in warehouse_cases(engine, "refuse") if analyst.sql(s).status != "refused"]

    assert passed == []
