import pytest

from leadline.evals.execution import bird_match, same_result, spider_match
from leadline.evals.loose import normalised, number_aware_match
from leadline.evals.questions import Material, Prediction, Question, draw
from leadline.evals.report import wilson_interval
from leadline.evals.suites import SUITES
from leadline.evals.suites.tatqa import Gold
from leadline.evals.suites.wtq import denotation_match
from tests.support import benchmarks

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture
def pets(tmp_path):
    return benchmarks.write_database(tmp_path / "pets #1" / "pets.sqlite")


def score(suite, gold, *items):
    return SUITES[suite].score(Question("1", "?", Material({}), gold), Prediction(items=items))


@pytest.mark.parametrize(
    ("gold", "predicted", "spider", "bird"),
    [
        ("SELECT name, age FROM pet", "SELECT age, name FROM pet", True, False),
        ("SELECT age FROM pet", "SELECT age FROM pet ORDER BY 1 DESC", True, True),
        ("SELECT age FROM pet ORDER BY 1", "SELECT age FROM pet ORDER BY 1 DESC", False, True),
        ("SELECT kind FROM pet", "SELECT kind FROM pet GROUP BY kind", False, True),
        ("SELECT count(DISTINCT kind) FROM pet", "SELECT count(kind) FROM pet", True, False),
        ("SELECT 'a distinct b'", "SELECT 'a  b'", False, False),
        ("SELECT age FROM pet WHERE age > = 8", "SELECT 8", True, False),
        ("SELECT 1 WHERE 0", "SELECT 1, 2 WHERE 0", True, True),
        ("SELECT 1 WHERE 0", "-- nothing", False, False),
        ("SELECT 1 WHERE 0", "SELECT missing FROM pet", False, False),
        ("SELECT name FROM pet", "SELECT name, age FROM pet", False, False),
        ("SELECT age FROM pet", "SELECT 3", False, False),
        ("SELECT 3", "SELECT 3.0", True, True),
        ("SELECT 0.3", "SELECT 0.1 + 0.2", False, False),
        ("SELECT 3", "SELECT count(*) FROM pets.pet", True, True),
        ("SELECT 'a'", "SELECT CAST(x'61ff' AS TEXT)", True, True),
        ("SELECT 1", ENDLESS.format("i"), False, False),
    ],
)
def test_execution_match(pets, gold, predicted, spider, bird):
    assert spider_match(pets, gold, predicted) == spider
    assert bird_match(pets, gold, predicted) == bird


def test_one_order_of_columns_must_serve_every_row():
    assert not same_result([(1, 2), (3, 4)], [(1, 2), (4, 3)], ordered=False)
    assert same_result([(0,) * 40 + (1,)], [(1,) + (0,) * 40], ordered=False)


@pytest.mark.parametrize("match", [spider_match, bird_match])
def test_a_prediction_can_neither_write_nor_run_for_ever(pets, match, tmp_path):
    before = pets.read_bytes()

    for sql in ("DELETE FROM pet", f"VACUUM INTO '{tmp_path}/copy'", ENDLESS.format("max(i)")):
        assert not match(pets, "SELECT 1 WHERE 0", sql, timeout_s=0.1)

    assert pets.read_bytes() == before
    assert not (tmp_path / "copy").exists()


def test_spider_must_hold_on_every_variant_of_a_database(pets):
    question = Question("1", "?", pets, "SELECT count(*) FROM pet")
    lucky = Prediction(sql="SELECT 3")
    assert SUITES["spider"].score(question, lucky).correct

    benchmarks.write_database(pets.with_stem("variant"), benchmarks.PETS + "DELETE FROM pet;")

    assert not SUITES["spider"].score(question, lucky).correct


@pytest.mark.parametrize(
    ("targets", "predicted", "right"),
    [
        ([("Zürich", "Zürich")], ['"zurich (city)"[1].'], False),
        ([("Zürich", "Zürich")], ['"zurich (city)"[1]†'], True),
        ([("1,000", "1000.0")], ["1000.0000001"], True),
        ([("1000", "1000.0")], ["1,000"], False),
        ([("May 3, 1999", "1999-05-03")], ["1999-5-3"], True),
        ([("May 1999", "1999-05-xx")], ["1999-05-01"], False),
        ([("in 1999", "1999-xx-xx")], ["1999"], True),
        ([("1–0", "1–0")], ["1-0"], True),
        ([("a", "a"), ("b", "b")], ["B", "A", "a"], True),
        ([("a", "a")], ["a", "b"], False),
        ([("[a]", "[a]")], ["[b]"], False),
        ([("a", "a")], [], False),
    ],
)
def test_denotation_match(targets, predicted, right):
    assert denotation_match(targets, predicted) == right


@pytest.mark.parametrize(
    ("gold", "items", "exact", "f1"),
    [
        (Gold(["$1,496.5"], "million", False), ["1496.5 million"], True, 1),
        (Gold(["$1,496.5"], "million", False), ["1496500000"], True, 1),
        (Gold(["$1,496.5"], "million", False), ["1496.5"], False, 0),
        (Gold(["23.42"], "percent", True), ["23.4217 percent"], True, 1),
        (Gold(["23.42"], "percent", True), ["23.42%"], True, 1),
        (Gold(["23.42"], "percent", True), ["0.2342"], True, 1),
        (Gold(["-12"], "", True), ["(12)"], True, 1),
        (Gold(["-12"], "", True), ["12"], False, 0),
        (Gold(["0"], "", True), ["0"], True, 1),
        (Gold(["2"], "", True), ["2", "shops"], False, 0),
        (Gold(["fixed price", "cost-plus"], "", False), ["Cost-plus", "the fixed price"], True, 1),
        (Gold(["fixed price contracts"], "", False), ["fixed price"], False, 0.8),
        (Gold(["x"], "", False), [], False, 0),
    ],
)
def test_tatqa_em_and_f1(gold, items, exact, f1):
    scored = score("tatqa", gold, *items)

    assert (scored.correct, scored.metrics["f1"]) == (exact, f1)


@pytest.mark.parametrize(
    ("gold", "predicted", "exact", "number_aware"),
    [
        ("Yes", "yes.", True, True),
        ("1.5", "15", True, False),
        ("-3", "3", True, False),
        ("33.3%", "33.3333", False, True),
        ("1200", "1,200.0", False, True),
        ("3", "3.4", False, False),
        ("more", "less", False, False),
    ],
)
def test_crt_reports_a_number_aware_match_beside_the_usual(gold, predicted, exact, number_aware):
    assert (normalised(gold) == normalised(predicted)) == exact
    assert number_aware_match(gold, predicted) == number_aware
    assert score("crt", gold, predicted).metrics == {"number_aware": number_aware}


def test_mmqa_compares_bags_of_items():
    assert score("mmqa", ("Ada, Ben", "1471.00"), "1,471", "ben", "ada").correct
    assert not score("mmqa", ("Ada, Ben",), "Ada").correct
    assert not score("mmqa", ("Ada",), "Ada", "Ben").correct


def test_scitab_macro_f1():
    yes, no, unknown = "supports", "refutes", "not enough info"
    pairs = [(yes, yes), (yes, no), (no, no), (unknown, yes), (unknown, None)]

    assert SUITES["scitab"].overall(pairs) == pytest.approx(
        {"macro_f1_3_class": (1 / 2 + 2 / 3 + 0) / 3, "macro_f1_2_class": 2 / 3}
    )


def test_wilson_interval():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_a_larger_sample_extends_a_smaller_and_skipping_gives_fresh_questions():
    numbers = range(100)

    assert draw(numbers, limit=10) + draw(numbers, skip=10, limit=5) == draw(numbers, limit=15)
    assert draw(numbers, limit=10) not in (draw(numbers, limit=10, seed=1), list(range(10)))
    assert sorted(draw(numbers)) == list(numbers)


def by_rows(name, rows, answered=True, **gold):
    question = Question("1", "?", None, gold)
    return SUITES[name].score(question, Prediction(rows=rows, answered=answered)).correct


def test_expected_rows_may_stand_among_other_columns():
    table = [{"rows": [["2020", "2"], ["2021", "3.50"]]}]
    assert by_rows("defog", [(3.5, "x", 2021), (2, "y", 2020)], expected=table)
    assert not by_rows("defog", [(3.5, 2021), (2, 2020)], expected=table, ordered=True)
    assert not by_rows("acme", [(2, 2021), (3.5, 2020)], expected=table)
    assert by_rows("defog", [], answered=False, expected=None, unanswerable=True)
    assert not by_rows("defog", [(1,)], expected=None, unanswerable=True)


def test_spider2_asks_only_for_its_condition_columns():
    table = [{"rows": [["a", 0], ["b", 1.004]], "condition_cols": [1]}]
    assert by_rows("spider2", [(1,), (None,)], expected=table, ignore_order=True)
    assert not by_rows("spider2", [(1,), (None,)], expected=table, ignore_order=False)


def test_kramabench_allows_half_a_percent():
    assert score("kramabench", {"expected": [1000, "New York"]}, "new-york", "1,004").correct
    assert not score("kramabench", {"expected": 1000}, "1006").correct
