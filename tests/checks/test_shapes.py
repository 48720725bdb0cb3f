"""Many spellings of each mistake draw its warning, and right queries that resemble them none."""

import re
from pathlib import Path

import pytest

from leadline import Analyst
from tests.checks import workshop
from tests.checks.checking import run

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


def test_a_sum_over_a_files_outline_is_taken_at_one_level(tmp_path):
    rows = ["North,30", "  Oslo,10", "  Bergen,20", "South,12", "  Rome,5", "  Bari,7"]
    (file := tmp_path / "areas.csv").write_text("\n".join(["area,people", *rows]))
    with Analyst(file) as analyst:
        wrong, notes = run(analyst, "SELECT SUM(people) FROM areas")

        assert wrong == [(84,)]
        assert run(analyst, notes["outline_levels"].suggestion) == ([(42,)], {})
        assert run(analyst, "SELECT level, SUM(people) FROM areas GROUP BY level")[1] == {}
