"""Each option of `leadline eval` removes what it names, and nothing else."""

import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from leadline.cli.app import app
from leadline.core.model import Profile
from leadline.gateway.trails import TrailStore
from leadline.models import spec as model_spec
from tests.support import benchmarks
from tests.support.scripted import ScriptedModel, fenced

WIDE = benchmarks.PETS + "".join(f"ALTER TABLE pet ADD note_{n} TEXT;" for n in range(80))
QUESTION = {"db_id": "pets", "question": "Who owns a pet?", "query": "SELECT name FROM owner"}
MECHANISMS = {"selector", "decomposer", "refiner", "vote", "mend", "values"}
VOTING = Profile(narrates=False, samples=3)
SMALL = Profile(plans=False, narrates=False, compact=True, samples=3)


def reply(prompt):
    """Every mechanism has work to do: the first query fails, and a literal is in the wrong case."""
    if "Say briefly what went wrong" in prompt:
        return fenced("SELECT name FROM owner")
    if "fenced sql block" in prompt:
        return fenced("SELECT abs(-9223372036854775808) FROM pet WHERE kind = 'DOG'")
    return '{"pet": ["name", "kind"], "owner": ["name"]}'


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    benchmarks.write(benchmarks.spider(tmp_path / "spider", WIDE) / "dev.json", [QUESTION])
    benchmarks.scitab(tmp_path / "scitab")

    def run(name, *words, profile=VOTING):
        model = ScriptedModel(reply, profile=profile)
        monkeypatch.setattr(model_spec, "open_model", lambda spec, **_: model)
        return CliRunner().invoke(app, ["eval", name, str(tmp_path / name), *words]), model.prompts

    return run


@pytest.mark.parametrize(
    ("words", "gone"),
    [
        ([], set()),
        *(([f"--without={name}"], {name}) for name in sorted(MECHANISMS - {"values"})),
        (["--max-cells=0"], {"values"}),
        (["--plain"], MECHANISMS - {"values"}),
    ],
    ids=lambda value: ",".join(sorted(value)),
)
def test_an_ablation_removes_just_what_it_names(evaluate, home, words, gone):
    ended, prompts = evaluate("spider", *words, "--json")

    steps = TrailStore(home / "evals").load("last").steps
    replies = Counter()
    for step in steps:
        replies[step.detail.get("purpose")] += len(step.detail.get("replies", ()))
    seen = {
        "selector": replies["select"],
        "decomposer": any("sub-questions" in prompt for prompt in prompts),
        "refiner": replies["repair"],
        "vote": replies["write SQL"] > 1,
        "mend": any(step.kind == "mend" for step in steps),
        "values": any(value in prompt for prompt in prompts for value in ("Rex", "'dog'")),
    }
    assert set(filter(seen.get, seen)) == MECHANISMS - gone
    assert json.loads(ended.stdout)["correct"] == ("refiner" not in gone)
    assert (len(prompts) == 1) == ("--plain" in words)
    assert "changes nothing" not in ended.stderr


@pytest.mark.parametrize(
    ("words", "profile", "idle"),
    [
        (["spider", "--without=selector"], SMALL, "--without selector"),
        (["spider", "--without=decomposer"], SMALL, "--without decomposer"),
        (["spider", "--without=vote"], Profile(), "--without vote"),
        (["spider", "--without=vote", "--samples=3"], VOTING, "--samples"),
        (["spider", "--plain", "--samples=3"], VOTING, "--samples"),
        (["scitab", "--strategy=direct"], VOTING, "--strategy direct"),
        (["catalog", "--seed=2"], VOTING, "--seed"),
    ],
)
def test_an_option_that_changes_nothing_is_named(evaluate, words, profile, idle):
    assert f"{idle} changes nothing" in evaluate(*words, profile=profile)[0].stderr


def test_claims_have_no_plain_baseline(evaluate):
    ended, prompts = evaluate("scitab", "--plain")
    assert (ended.exit_code, prompts) == (2, [])
