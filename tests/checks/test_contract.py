"""Each check keeps the same promises on every engine."""

import pytest

from leadline import Analyst
from leadline.core.policy import Limits, Policy
from tests.checks import hotel
from tests.checks.checking import run
from tests.support.bare import PATIENT_S, new_name


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mysql", "trino"])
def engine(request, tmp_path_factory):
    dialect, folder = request.param, tmp_path_factory.mktemp("hotel")

    def opened(name):
        script = hotel.script(hotel.generate(1, clean=name == "clean"), dialect)
        if dialect in ("sqlite", "duckdb"):
            source = hotel.write(folder / f"{name}.{dialect}", dialect, script)
        else:
            source = request.getfixturevalue(dialect).create(new_name(), script)
        return Analyst(
            source, policy=Policy(limits=Limits(timeout_s=PATIENT_S)), home=folder / name
        )

    with opened("flawed") as flawed, opened("clean") as clean:
        yield dialect, flawed, clean


@pytest.mark.parametrize("case", hotel.CASES, ids=lambda case: case.kind)
def test_a_flaw_is_found_and_its_suggestion_is_right(engine, case):
    dialect, flawed, clean = engine
    if dialect not in (case.only or [dialect]):
        return
    broken, right = (case.written(sql, dialect) for sql in (case.broken, case.right))

    wrong_rows, notes = run(flawed, broken, case.question)
    right_rows, right_notes = run(flawed, right, case.question)
    assert wrong_rows != right_rows
    assert case.kind in notes

    suggested_rows, suggested_notes = run(flawed, notes[case.kind].suggestion, case.question)
    assert suggested_rows == right_rows
    assert case.kind not in right_notes | suggested_notes
    assert "unchecked" not in notes | right_notes | suggested_notes
    if case.has_twin:
        assert run(clean, broken, case.question)[1] == {}
