"""Each query must give on every engine the rows that it gives on SQLite."""

import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal

import duckdb
import pytest

from leadline.agent.mend import Mended, to_dialect
from leadline.core.tables import Column, Table
from leadline.query import ResolvedQuery
from tests.support.bare import new_name

COLUMNS = {
    "id": "INTEGER",
    "Shop Name": "VARCHAR(20)",
    "code": "VARCHAR(5)",
    "Sold": "DATE",
    "units": "INTEGER",
    "price": "DECIMAL(8,2)",
    "paid": "BOOLEAN",
    "note": "VARCHAR(9)",
}
TABLES = [Table("db.sale", tuple(Column(*column) for column in COLUMNS.items()))]
ROWS = [
    (1, "North", "7", "2024-01-07", 7, 2.5, True, "'gift'"),
    (2, "North", "12", "2024-02-29", 2, 10.75, False, "NULL"),
    (3, "South", "7", "2024-11-18", 5, 4.0, True, "'late'"),
    (4, "South", "30", "2025-03-01", 0, 1.25, True, "'void'"),
]
QUERIES = [
    "SELECT strftime('%Y-%m', sold) AS m, SUM(units * price) FROM sale GROUP BY m ORDER BY m",
    "SELECT id FROM sale WHERE strftime('%Y', sold) = '2024' AND strftime('%m', sold) >= '02'",
    "SELECT (strftime('%m', sold) + 2) / 3, COUNT(*) FROM sale GROUP BY 1",
    "SELECT strftime('%Y', sold) || '-Q' || (CAST(strftime('%m', sold) AS INT) / 3) FROM sale",
    "SELECT id, strftime('%w', sold) FROM sale",
    "SELECT id, date(sold, '-6 days', 'weekday 1') FROM sale",
    "SELECT id, date(sold, 'start of month', '+1 month', '-1 day') FROM sale",
    "SELECT id, strftime('%Y', sold, '+1 year') FROM sale",
    "SELECT id FROM sale WHERE sold < date('now', 'start of year', '+1 year')",
    "SELECT id FROM sale WHERE date(sold) = '2024-02-29'",
    "SELECT julianday(MAX(sold)) - julianday(MIN(sold)) FROM sale",
    "SELECT id FROM sale WHERE sold LIKE '2024-0%'",
    "SELECT id FROM sale WHERE sold >= '2024-02-01' AND sold < '2025-01-01'",
    "SELECT id FROM sale WHERE sold BETWEEN '2024-02' AND '2024-12'",
    "SELECT substr(sold, 1, 7), COUNT(*) FROM sale GROUP BY substr(sold, 1, 7)",
    "SELECT id FROM sale WHERE \"shop name\" LIKE 'nor%'",
    "SELECT id FROM sale WHERE \"shop name\" NOT LIKE 'NOR%'",
    "SELECT id, units / 2, price / 2, id / units FROM sale",
    "SELECT SUM(units) / COUNT(*), SUM(units) * 1.0 / COUNT(*), AVG(units) FROM sale",
    "SELECT CAST(price AS INTEGER), CAST(units AS REAL) / 3 FROM sale",
    "SELECT ROUND(100.0 * SUM(units) / SUM(SUM(units)) OVER (), 2) FROM sale GROUP BY code",
    "SELECT id FROM sale WHERE code = 7 OR units = '2'",
    "SELECT SUM(code), SUM(units > 2), total(units) FROM sale",
    "SELECT COUNT(*) FROM sale WHERE paid = 1",
    'SELECT "Shop Name", COUNT(*) FROM sale GROUP BY id',
    "SELECT code, MAX(price) FROM sale",
    "SELECT note, MAX(price) FROM sale",
    "SELECT id FROM sale WHERE (',' || replace(note, ', ', ',') || ',') LIKE '%,late,%'",
    'SELECT "Shop Name", code, MIN(units) FROM Sale GROUP BY SALE."shop name"',
    "SELECT code, SUM(units) AS n FROM sale GROUP BY code HAVING n > 1 ORDER BY n + 1 DESC",
    "SELECT max(units, 3), iif(units > 2, 'many', 'few') FROM sale",
]


def script(dialect):
    quote = "`" if dialect == "mysql" else '"'
    columns = ", ".join(f"{quote}{name}{quote} {kind}" for name, kind in COLUMNS.items())
    day = "" if dialect == "sqlite" else "DATE"
    rows = ", ".join(
        f"({a}, '{b}', '{c}', {day} '{d}', {e}, {f}, {g}, {h})" for a, b, c, d, e, f, g, h in ROWS
    )
    real = columns.replace("DECIMAL(8,2)", "REAL") if dialect == "sqlite" else columns
    return f"CREATE TABLE sale ({real});\nINSERT INTO sale VALUES {rows}"


@pytest.fixture(scope="module", params=["duckdb", "postgres", "mysql", "trino"])
def engine(request):
    dialect = request.param
    if dialect == "duckdb":
        with duckdb.connect() as connection:
            connection.execute(script(dialect))
            yield dialect, lambda sql: connection.execute(sql).fetchall()
        return
    server, database = request.getfixturevalue(dialect), new_name()
    server.create(database, script(dialect))
    yield dialect, lambda sql: server.execute(sql, database)


def carried(sql, dialect):
    return to_dialect(Mended(sql, ResolvedQuery.parse(sql, "sqlite", TABLES)), dialect)


def comparable(rows):
    def plain(cell):
        if isinstance(cell, int | float | Decimal):
            return round(float(cell), 3)
        return str(cell) if isinstance(cell, date) else cell

    return sorted((tuple(map(plain, row)) for row in rows), key=repr)


@pytest.mark.parametrize("sql", QUERIES)
def test_a_query_means_the_same_on_every_engine(engine, sql):
    dialect, run = engine
    with closing(sqlite3.connect(":memory:")) as reference:
        reference.executescript(script("sqlite"))
        expected = reference.execute(sql).fetchall()

    assert expected
    assert comparable(run(carried(sql, dialect))) == comparable(expected)


@pytest.mark.parametrize("sql", ["SELECT FROM WHERE", "DROP TABLE sale", "SELECT 1; SELECT 2"])
def test_what_is_not_one_query_is_left_for_the_guard(sql):
    assert carried(sql, "duckdb") == sql
