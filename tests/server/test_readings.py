"""A guess is marked as one wherever it is shown, and choosing a reading needs no model."""

import json

import pytest
import typer
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli import present, questions
from leadline.cli.app import app
from leadline.core.errors import BadInput
from leadline.models import spec as model_spec
from tests.server.test_mcp import call, error, in_process
from tests.support.guessing import guessing
from tests.support.scripted import ScriptedModel

ASKED = "How many sales?"
PAID = "SELECT COUNT(*) AS n FROM orders WHERE status = 'paid'"
RIVALS = ["SELECT COUNT(*) AS n FROM orders", PAID]


@pytest.fixture(autouse=True)
def unsure():
    with guessing({ASKED: RIVALS}):
        yield


@pytest.fixture
def model():
    return ScriptedModel("SELECT n + 10 FROM r2")


@pytest.fixture
def run(shop, model, monkeypatch):
    def run(*words, keys=None, stdin=None):
        monkeypatch.setattr(model_spec, "open_model", lambda spec, **_: model)
        if keys:
            for module in (present, questions):
                monkeypatch.setattr(module, "can_choose", lambda answer: bool(answer.options))
            monkeypatch.setattr(typer, "getchar", iter(keys).__next__)
        return CliRunner().invoke(app, [*words, "-s", str(shop)], stdin, catch_exceptions=False)

    return run


def test_a_notebook_marks_the_guess_and_a_follow_up_builds_on_the_choice(shop, model):
    with Analyst(shop, model) as analyst:
        talk = analyst.conversation()
        guess = talk.ask(ASKED)
        assert [guess.choose(number).rows for number in (1, 2)] == [[(4,)], [(3,)]]
        assert not model.prompts
        assert talk.ask("And ten more?").rows == [(13,)]
        chosen = guess.choose(2)
        assert analyst.verify(chosen)["question"] == chosen.trail.question == ASKED
        with pytest.raises(BadInput, match="from 1 to 2"):
            guess.choose(3)
        with pytest.warns(UserWarning, match="best guess"):
            guess.to_polars()
    page = guess._repr_html_()
    assert page.index("Best guess, not an answer") < page.index("<table>")
    assert "guess" not in chosen._repr_html_() and "You chose reading 2 of 2" in chosen.text


def test_a_script_gets_a_marked_guess_and_each_readings_sql(run):
    ended = run("ask", ASKED)
    assert ended.exit_code == 1 and "Best guess, not an answer" in ended.stdout
    assert "paid" in ended.stdout.partition("2. ")[2]
    assert json.loads(run("ask", ASKED, "--json").stdout)["option_queries"] == RIVALS


@pytest.mark.parametrize(("key", "status"), [("2", 0), ("\r", 1), ("7", 1)])
def test_one_key_chooses_on_a_terminal(run, model, tmp_path, key, status):
    ended = run("ask", ASKED, "--out", str(out := tmp_path / "n.csv"), keys=[key])
    assert (ended.exit_code, ended.stdout.count("Best guess"), model.prompts) == (status, 1, [])
    assert "Nothing was written" in ended.stderr if status else out.read_text().split()[1] == "3"


@pytest.mark.parametrize(("keys", "typed"), [(["2"], ""), (None, "2\n")])
def test_chat_follows_up_on_the_choice(run, model, keys, typed):
    printed = run("chat", keys=keys, stdin=f"{ASKED}\n{typed}And ten more?\n").stdout
    assert "You chose reading 2 of 2.\n3\n" in printed and "\n13\n" in printed
    assert len(model.prompts) == 1 and PAID in model.prompts[0]


def test_a_restarted_server_still_chooses_and_follows_up(start, model):
    def ask(question, after=None):
        with start() as api:
            asked = {"question": question, "follows": after and after["trail_id"]}
            return api.post("/api/ask", json=asked).json()

    guess = ask(ASKED)
    chosen = ask("2", guess)
    assert (guess["is_guess"], guess["verifiable"], chosen["is_guess"]) == (True, False, False)
    assert (chosen["question"], chosen["rows"], model.prompts) == (ASKED, [[3]], [])
    ask("And by month?", chosen)
    assert f"{ASKED}\n  Answered by: {PAID}" in model.prompts[0]


@pytest.mark.anyio
async def test_an_agent_is_warned_of_a_guess_and_chooses(shop):
    async with in_process(shop, "SELECT n + 10 FROM r2") as client:
        guess = await call(client, "ask", question=ASKED)
        for told in (guess, guess["result"]):
            assert [each["kind"] for each in told["warnings"]] == ["guess"]
        chosen = await call(client, "choose", trail_id=guess["trail_id"], option=2)
        assert (chosen["status"], chosen["usage"]["calls"]) == ("answered", 0)
        assert (chosen["result"]["rows"], chosen["warnings"]) == ([[3]], [])
        later = await call(client, "ask", question="And ten more?", follows=chosen["trail_id"])
        assert later["result"]["rows"] == [[13]]
        assert "2 options" in await error(client, "choose", trail_id=guess["trail_id"], option=3)


@pytest.mark.anyio
async def test_an_agent_without_cells_gets_no_reading(shop):
    async with in_process(shop, max_cells=0) as client:
        guess = await call(client, "ask", question=ASKED)
        chosen = await call(client, "choose", trail_id=guess["trail_id"], option=2)
    assert "paid" not in json.dumps([guess, chosen])


@pytest.mark.parametrize("options", [("3", "1", "10"), ("paid", "paid", "all")])
def test_options_that_are_numbers_or_repeat_are_chosen_by_their_place(shop, options):
    with Analyst(shop, ScriptedModel(f"Clarify: Which? | {' | '.join(options)}")) as analyst:
        asking = analyst.ask("The best customers?")
        assert tuple(asking.choose(number).trail.question for number in (1, 2, 3)) == options
