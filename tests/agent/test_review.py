"""What `ask` does with facts before it writes, and with the findings of the checks after."""

import pytest

from leadline import Analyst
from leadline.core.model import Profile
from leadline.core.policy import Access, Disclosure, Policy
from tests.support.scripted import ScriptedModel, act, fenced
from tests.support.shop import purposes, sqlite_file

SCRIPT = """
CREATE TABLE orders (
    id INT, city TEXT, shipping_fee REAL, placed_at TEXT, coupon TEXT, memo TEXT, city_id INT
);
CREATE TABLE order_items (id INT, order_id INT, kind TEXT);
CREATE TABLE payments (payment_id TEXT, order_id INT, amount TEXT);
CREATE TABLE city_tiers (city_id INT, tier TEXT, valid_from DATE, valid_to DATE);
INSERT INTO orders VALUES
    (1, 'Oslo', 5, '2024-01-05 10:00', 'SPRING', NULL, 1),
    (2, 'oslo ', 7, '2024-02-20 11:00', NULL, NULL, 1),
    (3, 'Bergen', 11, '2024-03-09 09:30', 'X1', NULL, 3);
INSERT INTO order_items VALUES (1, 1, 'tool'), (2, 1, 'tool'), (3, 2, 'tool'), (4, 9, 'toy');
INSERT INTO payments VALUES ('a', 1, '20.50'), ('b', 2, '1,300.00'), ('b', 2, '1,300.00');
INSERT INTO city_tiers VALUES
    (1, 'low', '2023-01-01', '2024-02-01'), (1, 'top', '2024-02-01', NULL),
    (2, 'low', '2023-01-01', '2024-02-01'), (2, 'top', '2024-02-01', NULL)
"""
FANNED = "SELECT SUM(shipping_fee) AS fee FROM orders o JOIN order_items i ON i.order_id = o.id"
NOT_SPRING = "SELECT COUNT(*) FROM orders WHERE coupon <> 'SPRING'"
UNDATED = "SELECT tier, SUM(shipping_fee) FROM orders JOIN city_tiers USING (city_id) GROUP BY 1"
SMALL = Profile(plans=False, narrates=False, compact=True)


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite", SCRIPT)


def kinds_of(answer):
    return [note.kind for note in answer.notes]


def test_the_model_is_told_what_it_cannot_guess(ask):
    _, (prompt,) = ask("Orders, items, payments and tiers?", "SELECT id FROM orders")
    for fact in (
        "one row per id",
        "one row per city_id and valid_from",
        "repeats: 2 different values in 3 rows",
        "numbers stored as text, some written like '1,300.00'",
        "from 2024-01-05 10:00 to 2024-03-09 09:30",
        '"memo" TEXT -- always NULL',
        "spelt in several ways, such as 'Oslo', 'oslo '",
        "many to one, 1.5 order_items rows per key, 25% of order_items unmatched, 33% of orders",
    ):
        assert fact in prompt


def test_facts_are_measured_once_and_again_when_the_data_changes(shop):
    model = ScriptedModel("SELECT id FROM orders")
    with Analyst(shop, model) as analyst:
        first, second = analyst.ask("Orders?"), analyst.ask("Orders?")
        sqlite_file(shop, "UPDATE orders SET memo = 'seen'")
        analyst.ask("Orders?")
    profiled = [[s for s in each.trail.steps if s.kind == "profile"] for each in (first, second)]
    assert profiled[0] and not profiled[1]
    assert "always NULL" in model.prompts[1] and "always NULL" not in model.prompts[2]


def test_facts_and_findings_obey_the_cell_budget(ask):
    closed = Policy(disclosure=Disclosure(max_cells=0))
    answer, prompts = ask("Orders in the capital?", NOT_SPRING, policy=closed)
    assert "drops the rows that have none" in prompts[1] and "always NULL" in prompts[0]
    assert not any(
        value in prompt for prompt in prompts for value in ("2024-03", "Oslo", "gives 2")
    )
    assert "gives 2 instead of 1" in answer.text


def test_facts_tell_nothing_of_hidden_rows_or_columns(ask):
    access = Access(deny_columns=("orders.memo",), row_filters={"orders": "id < 3"})
    _, (prompt,) = ask("Orders?", "SELECT id FROM orders", policy=Policy(access))
    assert "to 2024-02-20" in prompt and "2024-03" not in prompt and "memo" not in prompt


@pytest.mark.parametrize("profile", [Profile(plans=False, narrates=False), SMALL])
def test_a_fix_with_one_meaning_needs_no_model(ask, profile):
    answer, _ = ask("The total shipping fee of orders with items?", FANNED, profile=profile)
    assert (answer.status, answer.rows) == ("answered", [(12,)])
    assert "corrected" in kinds_of(answer) and "repair" not in purposes(answer)
    assert "fan_out" not in [warning["kind"] for warning in answer.warnings]


def test_a_finding_goes_to_the_model_with_its_evidence(ask):
    right = "SELECT COUNT(*) FROM orders WHERE coupon IS NOT 'SPRING'"
    answer, prompts = ask("Orders without the spring coupon?", NOT_SPRING, right)
    assert "gives 2 instead of 1" in prompts[1]
    assert (answer.rows, answer.warnings) == ([(2,)], [])


def test_the_model_may_stand_by_a_matter_of_intent_and_the_sentence_knows_it(ask):
    defence = f"Reason: Only orders with a coupon were asked for.\n{fenced(NOT_SPRING)}"
    answer, prompts = ask("Other coupons?", NOT_SPRING, defence, "Answer: 1.", profile=Profile())
    assert (answer.status, answer.rows) == ("answered", [(1,)])
    assert "Only orders with a coupon were asked for." in answer.text
    assert answer.warnings[0]["kind"] == "dropped_nulls" and "Warning: Excluding" in prompts[2]


@pytest.mark.parametrize("rewrite", ["SELECT nonsense", NOT_SPRING + " AND id > 0", "No idea."])
def test_a_rewrite_that_is_no_better_displaces_nothing(ask, rewrite):
    answer, _ = ask("Other coupons?", NOT_SPRING, rewrite)
    assert (answer.status, answer.sql, len(answer.warnings)) == ("answered", NOT_SPRING, 1)


def test_a_distorted_result_is_offered_as_a_choice_that_needs_no_model(shop):
    model = ScriptedModel(UNDATED)
    with Analyst(shop, model) as analyst:
        talk = analyst.conversation()
        doubted = talk.ask("Shipping fees by tier?")
        calls = len(model.prompts)
        chosen = talk.ask(doubted.options[0])
    assert (doubted.status, doubted.verifiable) == ("needs_clarification", False)
    assert doubted.warnings[0]["kind"] == "history_join"
    assert (chosen.status, chosen.rows) == ("answered", [("low", 5), ("top", 7)])
    assert doubted.rows == chosen.rows
    assert len(model.prompts) == calls


def test_the_planner_cannot_build_on_a_distorted_result(ask):
    replies = (
        act("retrieve", instruction="Fees by tier"),
        *[UNDATED.replace("fee)", "fee * 71)")] * 2,
        act("calculate", instruction="852 + 852"),
        act("finish", answer="They come to 1704."),
    )
    answer, prompts = ask("All fees?", *replies, profile=Profile(), strategy="explore")
    assert "Do not use this result" in prompts[3]
    assert answer.status == "needs_clarification" and "1704" not in answer.sentence


def test_a_persons_sql_runs_as_written_and_is_warned_of(shop):
    with Analyst(shop) as analyst:
        given = analyst.sql(FANNED).to_dict()
        (warning,) = given["warnings"]
        assert (given["status"], given["rows"], warning["kind"]) == ("answered", [[17]], "fan_out")
        assert analyst.sql(warning["suggestion"]).rows == [(12,)]
        assert analyst.sql("SELECT id FROM orders").to_dict()["warnings"] == []


def test_a_later_step_carries_a_warning_but_not_its_suggestion(shop):
    with Analyst(shop) as analyst:
        talk = analyst.conversation()
        talk.sql(FANNED)
        (warning,) = talk.sql("SELECT fee * 2 FROM r1").warnings
    assert (warning["kind"], warning["suggestion"]) == ("fan_out", None)


@pytest.mark.parametrize(
    "reply",
    [
        f"Assumption: Fees are in euros.\n{fenced('SELECT id FROM orders')}",
        f"The ids will do. I assume that fees are in euros.\n{fenced('SELECT id FROM orders')}",
        fenced("SELECT id FROM orders -- assuming fees are in euros"),
    ],
)
def test_what_the_coder_assumes_reaches_the_reader(ask, reply):
    (note,) = ask("Orders?", reply)[0].notes
    assert note.kind == "assumption" and "in euros" in note.text and "ids" not in note.text
