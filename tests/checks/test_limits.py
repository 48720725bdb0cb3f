"""Checks obey the policy and their budget, and say when they could not be done."""

import pytest

from leadline import Analyst
from leadline.checks import CheckBudget
from leadline.checks.kinds import tie
from leadline.core.policy import Access, Limits, Policy
from tests.checks import hotel
from tests.checks.checking import run

FEES = hotel.CASES[0].broken


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    script = hotel.script(hotel.generate(1, clean=False), "sqlite")
    return hotel.write(tmp_path_factory.mktemp("hotel") / "hotel.sqlite", "sqlite", script)


def notes(books, sql, policy=None, **options):
    with Analyst(books, policy=policy) as analyst:
        return run(analyst, sql, **options)[1]


def test_a_finding_gives_its_size_and_a_gist_without_values(books):
    note = notes(books, FEES)["fan_out"]

    assert note.gist == "bookings.cleaning_fee is added once for each matching row of charges."
    assert note.text.startswith(f"{note.gist} Each row comes 1.")
    assert " instead of " in note.text
    assert (note.weight, note.certain, note.holds_values) == ("error", True, True)
    assert (note.tables, note.columns) == (("hotel.bookings",), ("cleaning_fee",))


def test_a_matter_of_intent_is_only_a_warning(books):
    note = notes(books, "SELECT COUNT(*) FROM guests")["deleted_rows"]

    assert (note.weight, note.certain) == ("warning", False)


def test_one_suggestion_mends_every_place_of_its_kind(books):
    sql = "SELECT COUNT(*) FROM guests WHERE country = 'France' OR country = 'Spain'"
    suggestion = notes(books, sql)["missed_spellings"].suggestion

    assert "'FRANCE'" in suggestion and "'SPAIN'" in suggestion


def test_a_result_too_large_to_hold_is_compared_by_the_engine(books):
    pairs = "SELECT b.booking_id, r.room_id, b.nights / {} AS part FROM bookings b, rooms r"

    assert list(notes(books, pairs.format("r.room_id"))) == ["integer_division"]
    assert notes(books, pairs.format("b.nights")) == {}


def test_rows_that_a_filter_hides_are_not_measured(books):
    policy = Policy(Access(row_filters={"hotel.guests": "country IN ('France', 'FRANCE')"}))
    found = notes(books, "SELECT guest_id FROM guests WHERE country = 'France'", policy)

    note = found["missed_spellings"]
    assert "'FRANCE'" in note.text
    assert "' France'" not in note.text + note.suggestion


def test_rows_that_only_the_policy_leaves_without_a_match_are_not_reported(books):
    policy = Policy(Access(row_filters={"hotel.guests": "guest_id < 9"}))
    sql = f"SELECT SUM(b.total) FROM {hotel.BY_GUEST}"

    assert list(notes(books, sql)) == ["dropped_rows"]
    assert notes(books, sql, policy) == {}


@pytest.mark.parametrize(
    ("access", "sql"),
    [
        (Access(deny_columns=("hotel.guests.deleted_at",)), "SELECT COUNT(*) FROM guests"),
        (Access(deny_columns=("hotel.supplies.currency",)), "SELECT SUM(cost) FROM supplies"),
        (Access(deny_columns=("hotel.bookings.total",)), "SELECT SUM(amount) FROM refunds"),
        (Access(deny_tables=("hotel.bookings",)), "SELECT SUM(amount) FROM refunds"),
    ],
)
def test_what_is_denied_gives_no_finding(books, access, sql):
    assert notes(books, sql)
    assert notes(books, sql, Policy(access)) == {}


@pytest.mark.parametrize(
    ("budget", "limits"),
    [
        (CheckBudget(queries=0), Limits()),
        (CheckBudget(seconds=0), Limits()),
        (CheckBudget(), Limits(max_scan_rows=10)),
    ],
)
def test_a_check_that_the_budget_stops_is_not_shown_as_passed(books, budget, limits):
    (note,) = notes(books, FEES, Policy(limits=limits), budget=budget).values()

    assert (note.kind, note.weight) == ("unchecked", "warning")
    assert "rows that a join repeats" in note.text


def test_a_check_that_fails_says_so_and_the_others_go_on(books, monkeypatch):
    monkeypatch.setattr(tie, "_is_settled", None)
    found = notes(books, "SELECT country, COUNT(*) FROM guests GROUP BY 1 ORDER BY 2 LIMIT 2")

    assert "a tie at a LIMIT" in found["unchecked"].text
    assert len(found) > 1


def test_counter_queries_are_in_the_trail_and_facts_are_measured_once(books):
    sql = "SELECT SUM(c.amount) FROM charges c JOIN bookings b USING (booking_id)"
    with Analyst(books) as analyst:
        first, second = (
            [s for s in analyst.sql(sql).trail.steps if s.kind == "check"] for _ in "12"
        )

    assert "Tested for rows that a join repeats" in [step.summary for step in first]
    assert second == []
