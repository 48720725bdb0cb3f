"""The manual's links hold, its commands run as written, and they print what it shows."""

import json
import os
import re
import shlex
import subprocess
import sys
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
from tests.support.servers import HOST, PASSWORD
from tests.support.serving import TOKEN, serving

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL, SERVING, GUIDES = (
    ROOT / "docs" / name for name in ("tutorial.md", "serving.md", "guides")
)
REFERENCE = [page for page in PAGES if page != TUTORIAL and page.parent != GUIDES]
# Installing is tested by .ci/run, and `claude` is not ours.
NOT_RUN = ("pip", "python3", ".", "claude")
# What stands before a block, its language and its text.
BLOCK = re.compile(r"(.*?)```(\w*)\n(.*?)```", re.DOTALL)
# A command may have a quoted argument of several lines.
COMMAND = re.compile(r"""(?:"[^"]*"|'[^']*'|#.*|\\\n|[^\n])+""")
REPLIES = {
    "How many orders are there?": "SELECT COUNT(*) AS count FROM orders",
    "How many orders were cancelled?": "SELECT COUNT(*) FROM orders WHERE status = 'cancelled'",
    "": "SELECT category, SUM(id) AS n FROM products GROUP BY 1",
}
SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, name text, region text, ssn text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, total numeric);
CREATE TABLE salaries (name text, amount numeric);
INSERT INTO customers VALUES (1, 'Ada', 'north', 'canary'), (2, 'Ben', 'south', 'canary');
INSERT INTO orders VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30);
"""


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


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


def needs_only_the_demo(words):
    on_the_demo = "-s demo" in " ".join(words) and words[0] != "mcp"
    return words[0] in ("trail", "report") or (on_the_demo and "--policy" not in words)


def run(words, status=0):
    result = CliRunner().invoke(app, words)
    assert result.exit_code == status, f"{words}\n{result.output}"
    return result.output


def perform(line, monkeypatch):
    """Do what a shell would, and return the output. Leadline runs in this process, to be quick."""
    status = int((re.findall(r"# exits with (\d+)", line) or [0])[0])
    match shlex.split(line.replace("\\\n", ""), comments=True):
        case [program, *_] if program in NOT_RUN:
            return ""
        case ["cd", folder]:
            monkeypatch.chdir(folder)
            return ""
        case ["export", setting]:
            monkeypatch.setenv(*setting.split("=", 1))
            return ""
        case ["leadline", *words]:
            return run([*words, "--help"] if words[0] == "serve" else words, status)
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert done.returncode == status, f"{line}\n{done.stderr}"
    return done.stdout


def follow(page, perform):
    """Save each file that the page says to, run each command, and compare the output shown."""
    printed = ""
    for before, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if named := re.search(r"[Ss]ave\s+this\s+as\s+`(.+)`:\s*$", before):
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "sh":
            printed = "".join(map(perform, COMMAND.findall(text)))
        elif language == "text" and not before.strip():
            assert shows(text, printed), (
                f"{page.name} shows\n{text}\nbut this is printed:\n{printed}"
            )


def shows(text, printed):
    """Spacing does not count, and three dots stand for anything."""
    pieces = (re.escape(" ".join(piece.split())) for piece in text.split("..."))
    return re.fullmatch(".*".join(pieces), " ".join(printed.split()))


def table_names(page, heading):
    """Return the names in the first column of the table that has this first heading."""
    table = re.search(rf"^\| ?{heading} ?\|.*?\n\n", page.read_text("utf-8"), re.M | re.S)[0]
    cells = [row.split("|")[1] for row in table.strip().splitlines()]
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Run commands in an empty folder, as with this environment activated."""
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return lambda line: perform(line, monkeypatch)


@pytest.fixture
def model(shell, monkeypatch):
    """Stand a scripted model in for whichever is named."""
    scripted = ScriptedModel(lambda prompt: next(v for k, v in REPLIES.items() if k in prompt))
    monkeypatch.setattr(model_spec, "open_model", lambda spec, **_: scripted)
    return scripted


@each(PAGES)
def test_links_lead_somewhere_and_toml_parses(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)


@each(REFERENCE)
def test_commands_parse_and_those_on_the_demo_print_what_is_shown(page, shell, model):
    def perform_or_parse(line):
        if not (called := re.search(r"(?:^|/bin/|\b[A-Z_]+=\S+ )(leadline .*)", line, re.DOTALL)):
            return ""
        words = shlex.split(called[1].replace("\\\n", ""), comments=True)[1:]
        return shell(called[1]) if needs_only_the_demo(words) else run([*words, "--help"])

    follow(page, perform_or_parse)


def test_the_tutorial_with_the_real_tiny(shell):
    follow(TUTORIAL, shell)


@each([page for page in PAGES if page.parent == GUIDES and page.stem != "warehouse"])
def test_a_guide(page, shell, model):
    follow(page, shell)


def test_the_warehouse_guide(shell, model, postgres, monkeypatch):
    postgres.create("shop", SHOP)
    settings = {
        "HOSTADDR": HOST,
        "PORT": postgres.port,
        "USER": postgres.user,
        "PASSWORD": PASSWORD,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    follow(GUIDES / "warehouse.md", shell)
    assert "Ada" in model.prompts[-1]
    assert "canary" not in "".join(model.prompts)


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


def test_the_notebook_example_draws_its_chart(model):
    (example,) = blocks(SERVING, "python")
    exec(example, {})
    assert list(Path().glob("*.png"))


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


def test_the_python_example_of_definitions_runs(model):
    (example,) = blocks(ROOT / "docs" / "definitions.md", "python")
    exec(example, {})


def test_the_python_example_runs_on_the_real_tiny(capsys):
    (example,) = blocks(ROOT / "docs" / "cli.md", "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith("answered")
