"""What changes for a model that the person runs: its prompt, its deadline, and leave to plan."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from leadline import Analyst
from leadline.agent.plan_prompt import _ACTIONS
from leadline.core.errors import BadInput
from leadline.core.model import Pace, Profile, Reply
from tests.agent.test_prompts import assert_snapshot
from tests.support.scripted import ScriptedModel, act, fenced
from tests.support.shop import SHOP, purposes, sqlite_file

FAST = Profile(narrates=False, pace=Pace(2_000, 80), weights="one")
SLOW = replace(FAST, pace=Pace(60, 10))
TOTAL = "SELECT SUM(total) FROM orders"
TRIAL = "take a trial of planning"
SOUND = (
    act("finish", answer="Birch did."),
    act("count", table="visits", where="species = 'RAB'"),
    act("why", table="visits", measure="SUM(fee)", time="seen_on", period="2021-03"),
    act("finish", answer="There are no vets in the data.", answered=False),
)
PLAN = (act("sql", queries=[TOTAL]), act("finish", answer="Sales were 1,745."))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("leadline.core.measures.model_cache", lambda: tmp_path / "cache")


@pytest.fixture
def taking(monkeypatch):
    """Make a reply that moves the gateway's clock on."""
    clock = SimpleNamespace(now=0)
    stopped = SimpleNamespace(monotonic=lambda: clock.now, perf_counter=float, time=float)
    monkeypatch.setattr("leadline.gateway.gateway.time", stopped)

    def taking(seconds, text):
        def reply(prompt):
            clock.now += seconds
            return text

        return reply

    return taking


def test_a_slow_model_gets_the_brief_prompt(ask):
    replies = ("SELECT nonsense(total) FROM orders;", f"{TOTAL};")
    answer, prompts = ask("What did paid orders in Oslo come to?", *replies, profile=SLOW)
    assert answer.rows == [(1745,)]
    assert_snapshot("brief", prompts)


def test_details_are_given_as_there_is_time_to_read_them(ask, tmp_path):
    columns = ", ".join(f"flag_{n} TEXT" for n in range(25))
    rows = ", ".join(
        f"({', '.join([repr(f'state {letter} of the parcel')] * 25)})" for letter in "abab"
    )
    script = f'{SHOP} CREATE TABLE "order" ({columns}); INSERT INTO "order" VALUES {rows}'
    wide = sqlite_file(tmp_path / "wide.sqlite", script)
    slower, slow = (
        ask("Orders from oslo?", TOTAL, sources=wide, profile=replace(SLOW, pace=Pace(reads, 5)))[1]
        for reads in (20, 200)
    )
    assert len(slower) == len(slow) == 1
    assert slower[0].count("state a") < slow[0].count("state a")
    assert '"order"(flag_0' in slower[0]
    assert "flag_24" in slower[0]
    assert "customers.city: the question may mean 'Oslo'" in slower[0]


def test_a_slow_model_repairs_once_and_does_not_explore(ask):
    wrong = (f"SELECT {name}(total) FROM orders" for name in ("nonsense", "drivel"))
    answer, _ = ask("Sales?", *wrong, TOTAL, profile=SLOW)
    assert (answer.status, purposes(answer)) == ("unanswered", ["write SQL", "repair"])


@pytest.mark.parametrize(
    ("question", "logprob", "status"),
    [
        ("What is the sum of the totals of orders?", -0.07, "answered"),
        ("What is the sum of the totals of orders?", -0.4, "needs_clarification"),
        ("What is the average total of orders?", -0.07, "needs_clarification"),
    ],
)
def test_a_query_that_its_model_or_its_question_puts_in_doubt_is_a_guess(
    ask, question, logprob, status
):
    answer, prompts = ask(question, Reply(TOTAL, logprobs=(logprob,) * 8), profile=SLOW)
    assert (answer.status, answer.rows, len(prompts)) == (status, [(1745,)], 1)


def test_a_fast_model_s_unlikely_query_is_a_guess_too(ask):
    unlikely = Reply(fenced(TOTAL), logprobs=(-1.0,) * 8)
    answer, _ = ask("Sales?", unlikely, profile=replace(FAST, plans=False))
    assert (answer.status, answer.rows) == ("needs_clarification", [(1745,)])


@pytest.mark.parametrize("profile", [SLOW, FAST])
def test_a_follow_up_says_how_it_was_read(shop, profile):
    reply = f"Meant: What did paid orders come to?\n{fenced(TOTAL)}"
    with Analyst(shop, ScriptedModel(TOTAL, reply, profile=profile)) as analyst:
        talk = analyst.conversation()
        talk.ask("Sales?")
        assert "Read as: What did paid orders come to?" in talk.ask("And paid ones?").text


def test_doubt_about_how_to_word_an_assumption_is_none_about_the_query(ask):
    tokens = ("Assumption:", " every", " order", " counts", "\n", "SELECT", TOTAL[6:])
    reply = Reply("".join(tokens), logprobs=(-2.0,) * 5 + (-0.01,) * 2, tokens=tokens)
    answer, _ = ask("What is the sum of the totals of orders?", reply, profile=SLOW)
    assert (answer.status, answer.rows) == ("answered", [(1745,)])


def test_a_model_plans_once_it_has_passed_the_trial(ask):
    first, _ = ask("Why are sales so?", *SOUND, *PLAN, profile=FAST)
    second, _ = ask("Why are sales so?", *PLAN, profile=FAST)
    assert purposes(first) == [TRIAL] * 4 + ["plan"] * 2
    assert purposes(second) == ["plan"] * 2
    assert first.text == second.text == "Sales were 1,745."


def test_a_model_that_fails_the_trial_writes_one_query_and_says_so(ask, shop):
    idle = act("preview", table="pets", where="species = 'Rabbit'")
    first, _ = ask("Why are sales so?", idle, idle, TOTAL, profile=FAST)
    with Analyst(shop, ScriptedModel(*PLAN, profile=FAST)) as analyst:
        claim = analyst.check("Sales were 1,745.")
    told, _ = ask("Why are sales so?", *PLAN, profile=FAST, strategy="explore")
    other, _ = ask("Why are sales so?", *SOUND, *PLAN, profile=replace(FAST, weights="two"))
    assert purposes(first) == [TRIAL, TRIAL, "write SQL"]
    assert [each["kind"] for each in first.warnings] == ["unplanned"]
    assert (claim.status, purposes(claim)) == ("failed", [])
    assert "failed a trial" in claim.text
    assert told.text == other.text == "Sales were 1,745."


def test_a_plan_that_would_outlast_the_deadline_is_not_begun(ask):
    answer, _ = ask("Why are sales so?", TOTAL, profile=replace(SLOW, deadline_s=30))
    assert purposes(answer) == ["write SQL"]
    assert "more than --deadline leaves" in answer.warnings[0]["text"]


def test_the_schema_of_a_plan_offers_what_its_prompt_does(ask):
    move = json.dumps({"thought": "Add up.", "intent": "sql", "queries": [TOTAL]})
    _, prompts = ask("Sales?", move, PLAN[1], profile=FAST, strategy="explore")
    assert "Thought: Add up." in prompts[1]
    for intent, arguments in _ACTIONS.items():
        listed = arguments.removesuffix(" final?").removesuffix(" results? answered?")
        assert f"- {intent} {{{listed.replace(' ', ', ')}}}" in prompts[0]


def test_a_plan_that_reaches_the_deadline_shows_what_it_found(shop, taking):
    model = ScriptedModel(taking(70, PLAN[0]), PLAN[1], profile=Profile())
    with Analyst(shop, model, deadline_s=60) as analyst:
        answer = analyst.ask("Sales?", strategy="explore")
    assert (answer.status, answer.rows, len(model.prompts)) == ("unanswered", [(1745,)], 1)
    assert "deadline of 60 s" in answer.text


def test_a_result_in_hand_at_the_deadline_is_stated_without_a_wording(ask, taking):
    answer, prompts = ask("Sales?", taking(601, fenced(TOTAL)), profile=Profile())
    assert (answer.status, answer.rows, len(prompts)) == ("answered", [(1745,)], 1)
    assert "deadline" in [note.kind for note in answer.notes]


def test_queries_too_end_soon_after_the_deadline(ask, taking):
    endless = "WITH RECURSIVE n(i) AS (SELECT id FROM orders UNION ALL SELECT i FROM n) "
    answer, _ = ask("Sales?", taking(700, fenced(f"{endless} SELECT COUNT(*) FROM n")))
    assert answer.status == "failed"
    assert "deadline of 600 s" in answer.text


def test_a_deadline_must_be_above_zero(shop):
    with pytest.raises(BadInput, match="deadline"):
        Analyst(shop, deadline_s=0)
