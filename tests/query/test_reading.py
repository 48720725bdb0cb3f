import pytest

from leadline.core.tables import Column, ForeignKey, Table
from leadline.query import ResolvedQuery
from leadline.query.reading import reading

TABLES = (
    Table(
        "orders",
        tuple(map(Column, ("id", "customer_id", "ShipFee", "status", "day"))),
        foreign_keys=(ForeignKey(("customer_id",), "customers", ("id",)),),
    ),
    Table("customers", tuple(map(Column, ("id", "name", "status", "boss_id")))),
)
READINGS = {
    "SELECT COUNT(*) FROM orders WHERE status = 'paid' AND day < '2024-02-01'": (
        "The number of rows in orders, where status is “paid” and day is before “2024-02-01”."
    ),
    "SELECT name, SUM(ShipFee * 2) s FROM orders o LEFT JOIN customers c ON c.id = customer_id"
    " WHERE c.status <> 'gone' GROUP BY 1 HAVING s > 9 ORDER BY s DESC LIMIT 3": (
        "The sum of (ship fee times 2) for each name in orders, joined to customers on customer id"
        " (keeping rows that have no match), where customers’ status is not “gone”, keeping only"
        " the groups where the sum of (ship fee times 2) is more than 9, sorted by the sum of"
        " (ship fee times 2) (highest first), only the first 3."
    ),
    "SELECT DISTINCT name FROM customers"
    " WHERE id NOT IN (1, 2) OR (name NOT LIKE 'A%' AND id > 5)": (
        "Each different name from customers, where id is none of 1 or 2 or (name does not start"
        " with “A” and id is more than 5)."
    ),
    "SELECT name FROM customers c"
    " WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)": (
        "Name from customers, where (there is no row in orders, where customer id is the id of"
        " that row of customers)."
    ),
    "WITH big AS (SELECT MAX(ShipFee) AS top FROM orders) SELECT top FROM big": (
        "Top from “big”. Here “big” is the highest ship fee (called top) in orders."
    ),
    "SELECT w.name FROM customers w JOIN customers b ON w.boss_id = b.id"
    " WHERE b.name IS NOT NULL": (
        "W’s name from customers (as w), joined to customers (as b) on w’s boss id = b’s id, where"
        " b’s name is not missing."
    ),
    "SELECT id FROM orders EXCEPT SELECT id FROM customers": (
        "(Id from orders), except what is also in (id from customers), without repeats."
    ),
    "SELECT COUNT(DISTINCT status), LAG(id, 3) OVER (ORDER BY day) FROM orders": (
        "The number of different values of status and (`LAG(id, 3)` over all rows in order of day)"
        " in orders."
    ),
    "SELECT CAST(date_trunc('month', day) AS DATE) FROM orders": "The month of day from orders.",
}


@pytest.mark.parametrize(("sql", "expected"), READINGS.items(), ids=range(len(READINGS)))
def test_a_query_is_read_back(sql, expected):
    assert reading(ResolvedQuery.parse(sql, "duckdb", TABLES)) == expected
