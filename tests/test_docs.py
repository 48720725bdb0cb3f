"""The manual's links hold, its commands parse, and those that need no data of yours run."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.app import app
from leadline.models import spec as model_spec
from leadline.server.tokens import load_tokens
from tests.support import benchmarks
from tests.support.scripted import ScriptedModel
from tests.support.serving import TOKEN, serving

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVING = ROOT / "docs" / "serving.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(page, program="leadline"):
    """Yield the arguments of each call of a program, wherever it stands in a line."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if called := re.search(rf"(?:^|/bin/){program} (.*)", line):
            yield shlex.split(called[1], comments=True)


def runs_as_written(words):
    on_the_demo = "-s demo" in " ".join(words) and words[0] not in ("serve", "mcp")
    return words[0] in ("trail", "report") or (on_the_demo and "--policy" not in words)


def run(words):
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0, f"{words}\n{result.output}"
    return result.stdout


def table_names(page, heading):
    """Return the names in the first column of the table that has this first heading."""
    table = re.search(rf"^\| ?{heading} ?\|.*?\n\n", page.read_text("utf-8"), re.M | re.S)[0]
    cells = [row.split("|")[1] for row in table.strip().splitlines()]
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Work in an empty folder, with a scripted model in place of whichever is named."""
    scripted = ScriptedModel("SELECT category, SUM(id) AS n FROM products GROUP BY 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(model_spec, "open_model", lambda spec, **_: scripted)
    return scripted


@each_page
def test_links_lead_somewhere_and_toml_parses(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)


@each_page
def test_commands_parse_and_those_on_the_demo_succeed(page, model):
    for words in commands(page):
        run(words if runs_as_written(words) else [*words, "--help"])


def test_the_evaluations_run_on_miniature_benchmarks(model, tmp_path):
    for verb, name, _, *options in commands(ROOT / "docs" / "evaluating.md"):
        folder = getattr(benchmarks, name)(tmp_path / name)
        assert name in run([verb, name, str(folder), *options])


def test_the_json_table_names_every_key_and_an_answer_has_each():
    with Analyst("demo") as analyst:
        answer = analyst.sql("SELECT 1")
    keys = table_names(ROOT / "docs" / "cli.md", "Key")
    assert keys == answer.to_dict().keys()
    assert keys <= set(dir(answer))


def test_the_notebook_example_draws_its_chart(model, tmp_path):
    (example,) = blocks(SERVING, "python")
    exec(example, {})
    assert list(tmp_path.glob("*.png"))


def test_the_request_to_the_api_is_answered(model):
    ((_, header, _, body, address),) = commands(SERVING, "curl")
    name, value = header.replace("$LEADLINE_TOKEN", TOKEN).split(": ")
    with serving(["demo"], model) as url, httpx.Client(timeout=120, trust_env=False) as client:
        path = httpx.URL(address).path
        answer = client.post(url + path, headers={name: value}, json=json.loads(body))
    assert answer.json()["status"] == "answered"


def test_the_tokens_load_and_the_mcp_entry_parses(tmp_path):
    (tokens,), (entry,) = blocks(SERVING, "toml"), blocks(SERVING, "json")
    loaded = load_tokens(benchmarks.write(tmp_path / "tokens.toml", tokens), None)
    assert [token.role for token in loaded] == ["finance", None]
    run([*json.loads(entry)["mcpServers"]["leadline"]["args"], "--help"])


def test_the_python_example_runs_on_the_real_tiny(capsys):
    (example,) = blocks(ROOT / "docs" / "cli.md", "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith("answered")
