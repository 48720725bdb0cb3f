"""Many spellings of each mistake draw its warning, and right queries that resemble them none."""

import re
from pathlib import Path

import pytest

from leadline import Analyst
from tests.checks import workshop
from tests.checks.checking import run
from tests.support.shop import sqlite_file

# These hold of most queries on these tables, so only a case that names one is tested for it.
COMMON = {"deleted_rows", "partial_period"}


def cases(name):
    text = (Path(__file__).parents[1] / f"cases/checks-{name}.sql").read_text()
    return [(name, *case) for case in re.findall(r"-- ([a-z_ ]+)(?:: (.*))?\n(.*);", text)]


@pytest.fixture(scope="module")
def analysts(shop_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    with (
        Analyst(shop_file, home=folder) as shop,
        Analyst(workshop.build(folder / "workshop.sqlite"), home=folder) as loose,
    ):
        yield {"shop": shop, "workshop": loose}


@pytest.mark.parametrize(("source", "kinds", "question", "sql"), cases("shop") + cases("workshop"))
def test_a_query_draws_the_warnings_that_it_should(analysts, source, kinds, question, sql):
    expected = set(kinds.split()) - {"nothing"}

    assert set(run(analysts[source], sql, question)[1]) - (COMMON - expected) == expected


@pytest.mark.parametrize(
    ("kind", "sql", "right"),
    [
        ("history_join", "SELECT SUM(price) FROM visits JOIN tariffs USING (dept)", 50),
        ("lossy_cast", "SELECT SUM(CAST(REPLACE(paid, ',', '') AS REAL)) FROM visits", 1_220),
        ("", "SELECT SUM(price) FROM depts JOIN tariffs USING (dept)", 30),
    ],
)
def test_prices_with_a_history_and_amounts_with_a_decimal_comma(tmp_path, kind, sql, right):
    script = """
        CREATE TABLE depts (dept TEXT);
        CREATE TABLE tariffs (dept TEXT, price INT, valid_from DATE, valid_to DATE);
        CREATE TABLE visits (dept TEXT, seen_on DATE, paid TEXT);
        INSERT INTO depts VALUES ('gp');
        INSERT INTO tariffs VALUES
          ('gp', 10, '2025-01-01', '2025-06-30'), ('gp', 20, '2025-07-01', NULL);
        INSERT INTO visits VALUES ('gp', '2025-03-01', '12,50'),
          ('gp', '2025-08-01', '1.200,00'), ('gp', '2025-09-01', '7,50')"""
    with Analyst(sqlite_file(tmp_path / "clinic.sqlite", script)) as analyst:
        notes = run(analyst, sql)[1]

        assert list(notes) == [kind] * bool(kind)
        assert run(analyst, notes[kind].suggestion if kind else sql) == ([(right,)], {})


def test_a_sum_over_a_files_outline_is_taken_at_one_level(tmp_path):
    rows = ["North,30", "  Oslo,10", "  Bergen,20", "South,12", "  Rome,5", "  Bari,7"]
    (file := tmp_path / "areas.csv").write_text("\n".join(["area,people", *rows]))
    with Analyst(file) as analyst:
        wrong, notes = run(analyst, "SELECT SUM(people) FROM areas")

        assert wrong == [(84,)]
        assert run(analyst, notes["outline_levels"].suggestion) == ([(42,)], {})
        assert run(analyst, "SELECT level, SUM(people) FROM areas GROUP BY level")[1] == {}
