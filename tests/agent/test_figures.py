from datetime import date
from decimal import Decimal

import pytest

from leadline.agent.figures import Evidence
from leadline.agent.follow_up import completed


@pytest.fixture
def evidence():
    known = Evidence()
    known.add([Decimal("4187.56"), 0.2342, 1_260_000, -17, date(2024, 5, 1), "Route 66", 2023])
    return known


@pytest.mark.parametrize(
    "text",
    [
        "It was $4,187.56.",
        "Es waren 4.187,56 €.",
        "Soit 4 187,56 €.",
        "About 4,188, or 4,200, or 4.2k.",
        "That is 23.4%, roughly 23 percent.",
        "1.26 million, or 1.3M, or 126万.",
        "A loss of 17, or seventeen.",
        "On 2024-05-01, that is May 1, 2024 or 1 May 2024, in Q2 2024.",
        "Route 66 is the one, in 2023.",
    ],
)
def test_rounded_and_reformatted_figures_are_supported(evidence, text):
    assert evidence.unsupported(text) == []


@pytest.mark.parametrize(
    "figure",
    ["4,187.65", "4,300", "5,000", "24.4%", "1.4 million", "18", "5", "2022", "2024-05-02"],
)
def test_an_invented_figure_is_found(evidence, figure):
    assert evidence.unsupported(f"It was {figure}.") == [figure]


def test_a_figure_in_words_is_a_figure(evidence):
    assert evidence.unsupported("We sold nine thousand two hundred.") == [
        "nine thousand two hundred"
    ]


def test_a_calculation_may_use_evidence_and_everyday_constants_only(evidence):
    assert evidence.invented("round(4187.56 / 12 * 100, 2)") == []
    assert evidence.invented("4187.56 - 3950") == ["3950"]


@pytest.mark.parametrize(
    ("follow_up", "whole"),
    [
        ("and 2025?", "Total sales in Oslo by month in 2025?"),
        ("What about Bergen?", "Total sales in Bergen by month in 2024?"),
        ("by quarter", "Total sales in Oslo by quarter in 2024?"),
        ("only paid orders", "Total sales in Oslo by month in 2024 only paid orders?"),
        ("How many customers?", "How many customers?"),
        ("And who bought most?", "And who bought most?"),
    ],
)
def test_a_follow_up_is_completed_for_a_small_model(follow_up, whole):
    assert completed(follow_up, "Total sales in Oslo by month in 2024?") == whole


@pytest.mark.parametrize(
    "figure", ["1 million", "100%", "2,000", "248.5 million", "-248.5", "四千二百"]
)
def test_a_count_a_year_or_another_scale_or_sign_supports_nothing(figure):
    known = Evidence()
    known.add([248.5, date(2024, 3, 15)])
    known.add_count(1)
    assert known.unsupported(f"Sales were {figure}") == [figure]


@pytest.mark.parametrize("day", ["15. März 2024", "March 15", "15/03/2024", "2024年3月15日"])
def test_a_known_date_may_be_written_in_other_ways(day):
    known = Evidence()
    known.add([date(2024, 3, 15), 248.5, "Sales (in millions)"])
    assert known.unsupported(f"{day}: 248.5 million") == []
