"""Seeded properties over queries that are nested at random."""

import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.core.errors import Refused
from tests.support.guarded import DENIALS, Database, case_guard, listed_cases

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

# Each takes a query with one column, v, and is such a query itself. `@` keeps its names apart.
NESTINGS = [
    "SELECT v FROM ({}) t@",
    "SELECT t@.* FROM ({}) t@",
    "WITH c@ AS ({}) SELECT v FROM c@",
    "WITH c@(w) AS ({}) SELECT a.w AS v FROM c@ a JOIN c@ b ON a.w = b.w",
    "SELECT id AS v FROM orders WHERE customer_id IN ({})",
    "SELECT id AS v FROM customers WHERE id NOT IN (SELECT v FROM ({}) t@ WHERE v IS NOT NULL)",
    "SELECT o.id AS v FROM orders o WHERE EXISTS (SELECT 1 FROM ({}) t@ WHERE v = o.customer_id)",
    "SELECT (SELECT MAX(v) FROM ({}) t@) AS v",
    "SELECT id AS v FROM customers UNION SELECT v FROM ({}) t@",
    "SELECT v FROM ({}) t@ EXCEPT SELECT id FROM customers WHERE name LIKE 'A%'",
    "SELECT c.id AS v FROM ({}) t@ LEFT JOIN customers c ON c.id = v",
    "SELECT v FROM customers c LEFT JOIN ({}) t@ ON c.id = v",
    "SELECT COUNT(*) AS v FROM orders GROUP BY status HAVING COUNT(*) IN ({})",
    "SELECT CASE WHEN id IN ({}) THEN id END AS v FROM customers",
    "SELECT id AS v FROM orders ORDER BY id IN ({}), id LIMIT 3",
    "SELECT RANK() OVER (ORDER BY v) AS v FROM ({}) t@",
    "WITH salaries AS ({}) SELECT v FROM salaries",
]
DENIED = [
    "SELECT amount AS v FROM shop.salaries",
    "SELECT COUNT(*) AS v FROM orders, shop.SALARIES",
    "SELECT LENGTH(ssn) AS v FROM customers",
    "SELECT id AS v FROM customers c WHERE c.SSN LIKE '%1'",
    "SELECT id AS v FROM (SELECT * FROM customers) everyone ORDER BY ssn",
    "SELECT (SELECT COUNT(*) FROM orders WHERE status = ssn) AS v FROM customers",
]
PERMITTED = [
    "SELECT id AS v FROM customers",
    "SELECT COUNT(*) AS v FROM main.customers",
    "SELECT customer_id AS v FROM orders",
    "SELECT c.id AS v FROM orders o LEFT JOIN customers c ON c.id = o.customer_id",
    "SELECT id AS v FROM (SELECT * FROM customers) everyone WHERE region = 'south' OR 1 = 1",
    "SELECT n AS v FROM order_counts",
]
VIEW = """CREATE VIEW order_counts AS
    SELECT COUNT(*) AS n FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY region;"""
FILTERS = [
    {"customers": "region = 'north'"},
    {"customers": "region <> 'north' OR email IS NULL", "orders": "total > 50"},
    {"customers": "ssn > 'SSN-1002'", "orders": "status = 'none'"},
]
DIALECTS = ["sqlite", "duckdb", "postgres", "mysql", "trino"]


@st.composite
def nested(draw, cores, most):
    sql = draw(st.sampled_from(cores))
    for depth, nesting in enumerate(draw(st.lists(st.sampled_from(NESTINGS), max_size=most))):
        sql = nesting.replace("@", str(depth)).format(sql)
    return sql


@cache
def guarded_and_copy(dialect, choice):
    filters = FILTERS[choice]
    deletes = "".join(
        f"DELETE FROM {name} WHERE ({condition}) IS NOT TRUE;"
        for name, condition in filters.items()
    )
    guarded = Database(dialect, VIEW, **DENIALS, row_filters=filters)
    return guarded, Database(dialect, VIEW + deletes)


@seeded
@given(sql=nested(DENIED, 8), dialect=st.sampled_from(DIALECTS))
def test_a_denied_reference_is_refused_however_it_is_nested(sql, dialect):
    sql = sql.replace("shop.", "public.") if dialect in ("postgres", "trino") else sql
    assert case_guard(dialect).check(sql)
    with pytest.raises(Refused) as raised:
        case_guard(dialect, **DENIALS).check(sql)
    assert raised.value.rule in ("denied-table", "denied-column")


@seeded
@given(
    sql=nested(PERMITTED, 3),
    dialect=st.sampled_from(DIALECTS[:2]),
    choice=st.integers(0, len(FILTERS) - 1),
)
def test_a_filtered_query_equals_the_same_query_on_a_filtered_copy(sql, dialect, choice):
    guarded, copy = guarded_and_copy(dialect, choice)
    assert sorted(guarded.rows(sql), key=repr) == sorted(copy.raw(sql)[1], key=repr)


@settings(seeded, max_examples=400)
@given(case=st.sampled_from(listed_cases("guard-honest.sql")), random=st.randoms())
def test_a_mangled_statement_is_refused_or_passed_but_never_crashes(case, random):
    dialect, sql = case
    words = re.findall(r"\w+|\S", sql)
    for _ in range(random.randint(1, 3)):
        words[random.randrange(len(words))] = random.choice(["", "ssn", *words])
    try:
        checked = case_guard(dialect, **DENIALS).check(" ".join(words))
    except Refused as error:
        assert error.remedy
    else:
        assert '"customers"."ssn"' not in checked.sql
