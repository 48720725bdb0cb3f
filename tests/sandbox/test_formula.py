from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.core.errors import QueryFailed
from leadline.sandbox import evaluate_formula


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("19.90 * 3", "59.70"),
        ("9007199254740993 + 1", "9007199254740994"),
        ("2 ** 200", str(2**200)),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.6666666666666666666666666667"),
        ("100 / 0.5", "200"),
        ("($1,250,000.50 - €250,000) / 2", "500000.25"),
        ("= 7 × 6 ÷ 2 − 1", "20"),
        ("-2^2", "-4"),
        ("1.5e3 + .5", "1500.5"),
        ("200 * 15%", "30.00"),
        ("15% of 200", "30.00"),
        ("50 / 25%", "200"),
        ("(10 + 5)% - 1", "-0.85"),
        ("10 % 3", "1"),
        ("-7 // 2", "-4"),
        ("max(1,200)", "200"),
        ("max(1,200, 900)", "1200"),
        ("max($1,200,$900)", "1200"),
        ("sum([100,200,300])", "600"),
        ("sum(1,000, (2,000 + 1))", "3001"),
        ("round(1,234.565,2)", "1234.57"),
        ("ROUND(2.5)", "3"),
        ("round(1250, -2)", "1300"),
        ("round(-0.001, 2)", "0.00"),
        ("abs(-1,000) + math.sqrt(16)", "1004"),
        ("avg(1, 2, 6) + median(1, 2, 9) + min(4,5)", "9"),
        ("pow(2,10) + floor(1.9) + ceil(1.1)", "1027"),
        ("log(8, 2)", "3"),
    ],
)
def test_a_formula_is_exact(formula, value):
    assert str(evaluate_formula(formula)) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "the average of r1.price",
        "revenue - cost",
        "1, 2",
        "1,5 + 2",
        "1 000",
        "2024-05-01",
        "'1' + '2'",
        "len([1])",
        "sum()",
        "round(1, 2, 3)",
        "True + 1",
        "5 million",
        "(" * 1000 + "1" + ")" * 1000,
        "1+" * 10_000 + "1",
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_no_formula(text):
    assert evaluate_formula(text) is None


@pytest.mark.parametrize(
    ("formula", "problem"),
    [
        ("1 / (2 - 2)", "divides by zero"),
        ("0 / 0", "divides by zero"),
        ("5 % 0", "divides by zero"),
        ("9 ** 9 ** 9", "digits"),
        ("0.5 ** 99999999999", "digits"),
        ("1e999999", "digits"),
        ("sqrt(-1)", "no defined value"),
        ("ln(0)", "no defined value"),
    ],
)
def test_a_formula_without_a_value_fails(formula, problem):
    with pytest.raises(QueryFailed, match=problem):
        evaluate_formula(formula)


PIECES = [*"0123456789+-*/%^(),. $e[]", "round(", "sum(", "log(", "exp(", "1,000"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_a_number_nothing_or_a_plain_failure(text):
    try:
        value = evaluate_formula(text)
    except QueryFailed as error:
        assert error.remedy
    else:
        assert value is None or (isinstance(value, Decimal) and value.is_finite())
