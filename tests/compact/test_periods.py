from datetime import date

import pytest

from leadline.core.periods import mentioned_periods, read_period

TODAY = date(2025, 3, 12)


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("2024", "2024-01-01", "2025-01-01"),
        ("Dec 2024", "2024-12-01", "2025-01-01"),
        ("in Q3 of 2023", "2023-07-01", "2023-10-01"),
        ("2023-Q4", "2023-10-01", "2024-01-01"),
        ("the last quarter of 2022", "2022-10-01", "2023-01-01"),
        ("second half of last year", "2024-07-01", "2025-01-01"),
        ("February 29, 2024", "2024-02-29", "2024-03-01"),
        ("5th of May 2021", "2021-05-05", "2021-05-06"),
        ("last March", "2024-03-01", "2024-04-01"),
        ("last month", "2025-02-01", "2025-03-01"),
        ("last quarter", "2024-10-01", "2025-01-01"),
        ("this week", "2025-03-10", "2025-03-17"),
        ("yesterday", "2025-03-11", "2025-03-12"),
        ("last 7 days", "2025-03-06", "2025-03-13"),
        ("past six months", "2024-09-13", "2025-03-13"),
        ("year to date", "2025-01-01", "2025-03-13"),
        ("between November and February 2024", "2023-11-01", "2024-03-01"),
        ("from 2024-01-05 to 2024-02-10", "2024-01-05", "2024-02-11"),
        ("from March 2023 to June", "2023-03-01", "2023-07-01"),
        ("between November 2022 and February", "2022-11-01", "2023-03-01"),
        ("from last month", "2025-02-01", "2025-03-01"),
        ("from May 2024 onwards", "2024-05-01", "None"),
        ("starting from Q2 2024", "2024-04-01", "None"),
        ("since June", "2024-06-01", "None"),
        ("after 2023", "2024-01-01", "None"),
        ("before March 2024", "None", "2024-03-01"),
        ("through March 2024", "None", "2024-04-01"),
    ],
)
def test_a_phrase_is_read_as_days(phrase, start, end):
    period = read_period(phrase, TODAY)

    assert (str(period.start), str(period.end)) == (start, end)


@pytest.mark.parametrize("phrase", ["February 30, 2024", "soon", "last 9999 years", "2024-13", ""])
def test_an_impossible_phrase_is_no_period(phrase):
    assert read_period(phrase, TODAY) is None


def test_mentions_leave_out_bare_years_and_the_verb_may():
    question = "Which of 2000 shops may beat Q1 2024 since last year?"

    assert mentioned_periods(question, TODAY) == ["Q1 2024", "since last year"]


def test_a_mention_keeps_the_words_that_leave_its_end_open():
    assert mentioned_periods("Sales from May 2024 onwards", TODAY) == ["from May 2024 onwards"]
