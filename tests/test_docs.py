"""The manual's links hold, and its examples on the demo run."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from leadline.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def runs_on_the_demo(line):
    needs_more = re.search(r"^leadline (ask|chat|check|serve|mcp)|--policy", line)
    return bool(re.search(r"^leadline (trail( last|$)|.* -s demo\b)", line)) and not needs_more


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
def test_commands_on_the_demo_succeed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in filter(runs_on_the_demo, "".join(blocks(page, "sh")).splitlines()):
        result = CliRunner().invoke(app, shlex.split(line, comments=True)[1:])
        assert result.exit_code == 0, f"{line}\n{result.output}"


def test_the_python_example_runs_on_the_real_tiny(capsys):
    (example,) = blocks(ROOT / "docs" / "cli.md", "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith("answered")
