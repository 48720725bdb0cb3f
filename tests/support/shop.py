"""Small real databases for tests that go through the whole analyst."""

import sqlite3
from contextlib import closing

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT, region TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id),
    total REAL, status TEXT, placed_on DATE
);
INSERT INTO customers VALUES
    (1, 'Ada Marsh', 'Zürich', 'north'), (2, 'Ben Osei', 'Oslo', 'south'),
    (3, 'Cleo Park', 'Oslo', 'north');
INSERT INTO orders VALUES
    (1, 1, 1200.25, 'paid', '2024-01-05'), (2, 1, 35.5, 'refunded', '2024-02-20'),
    (3, 2, 410.25, 'paid', '2024-03-11'), (4, 3, 99.0, 'paid', '2024-05-01');
"""


def sqlite_file(path, script=SHOP):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; BEGIN; {script}; COMMIT;")
    return path


def kinds(answer):
    return [step.kind for step in answer.trail.steps]


def purposes(answer):
    return [step.detail["purpose"] for step in answer.trail.steps if step.kind == "model"]
