"""A small database with awkward names, for the tests of mending and of the compact prompt."""

import sqlite3
from contextlib import closing

from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.matching import link_values
from leadline.core.tables import Column, ForeignKey, Table

SCRIPT = """
CREATE TABLE Pen (id INTEGER PRIMARY KEY, name TEXT, climate TEXT);
CREATE TABLE animal (
    id INTEGER PRIMARY KEY, name TEXT, species TEXT, "Weight (kg)" REAL, born DATE,
    PenId INTEGER REFERENCES Pen(id));
CREATE TABLE keeper (id INTEGER PRIMARY KEY, "Full Name" TEXT, country TEXT);
CREATE TABLE feeding (
    animal_id INTEGER REFERENCES animal(id), keeper_id INTEGER REFERENCES keeper(id), grams INT);
CREATE TABLE transfer (old INTEGER REFERENCES Pen(id), new INTEGER REFERENCES Pen(id));
CREATE TABLE trip ("from" TEXT, "order" INTEGER);
CREATE TABLE cost (account TEXT, tags TEXT);
INSERT INTO Pen VALUES (1, 'Ice Bay', 'polar'), (2, 'Canopy', 'tropical');
INSERT INTO animal VALUES
    (1, 'Björn', 'bear', 300, '2023-12-31', 1),
    (2, 'Kiki', 'parrot', 1, '2024-02-29', 2),
    (3, 'Rio', 'parrot', 2, '2024-07-01', 2);
INSERT INTO keeper VALUES (1, 'Ana Ruiz', 'Ireland'), (2, 'Li Wei', 'China');
INSERT INTO feeding VALUES (1, 1, 900), (2, 1, 25), (3, 2, 75);
INSERT INTO trip VALUES ('Vic', 1), ('Vic', 2), ('Qld', 3);
INSERT INTO cost VALUES
    ('Expenses:Food:Fish', 'bears,winter'), ('Expenses:Food:Seed', ''), ('Expenses:Vet', 'bears');
"""


def query(sql):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCRIPT)
        return database.execute(sql).fetchall()


def write_zoo(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "zoo.sqlite")) as database:
        database.executescript(SCRIPT)
    return folder / "zoo.sqlite"


def _table(name):
    columns = tuple(Column(row[1], row[2]) for row in query(f"PRAGMA table_info({name})"))
    keys = tuple(
        ForeignKey((row[3],), f"zoo.{row[2]}", (row[4],))
        for row in query(f"PRAGMA foreign_key_list({name})")
    )
    return Table(f"zoo.{name}", columns, foreign_keys=keys)


TABLES = [_table(name) for (name,) in query("SELECT name FROM sqlite_master")]


def stored_values(table, column):
    found = query(f'SELECT DISTINCT "{column}" FROM {table.name}')
    return [value for (value,) in found if isinstance(value, str)]


def shown(question=""):
    def column(table, each):
        return ShownColumn(each, (), tuple(link_values(question, stored_values(table, each.name))))

    return [
        ShownTable(table, (table.name,), tuple(column(table, each) for each in table.columns))
        for table in TABLES
    ]
