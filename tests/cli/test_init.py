import os
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from leadline.cli import init
from leadline.cli.app import app
from leadline.cli.settings_editing import with_settings
from leadline.core.errors import ModelFailed
from leadline.models import spec as model_spec
from tests.support.scripted import ScriptedModel
from tests.support.servers import PASSWORD
from tests.support.shop import sqlite_file

FILE = Path("leadline.toml")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Any model opens and replies, but `openai:down` only opens."""
    scripted = ScriptedModel("SELECT COUNT(*) FROM orders")

    def reject(prompt):
        raise ModelFailed("The key was rejected.", remedy="Check OPENAI_API_KEY.")

    def open_model(spec, **_):
        model_spec.check_spec(spec)
        return ScriptedModel(reject) if spec == "openai:down" else scripted

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(model_spec, "open_model", open_model)
    sqlite_file(tmp_path / "shop.sqlite")
    return scripted


def run(line, status=0, stdin=None):
    result = CliRunner().invoke(app, line.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def saved(path=FILE):
    return tomllib.loads(path.read_text())


def test_later_commands_need_no_flags(model):
    run("init -s shop.sqlite --model tiny --temperature 0 --read bank.csv.dates=dmy")
    assert saved() == {
        "version": 1,
        "sources": ["shop.sqlite"],
        "model": "tiny",
        "temperature": 0,
        "read": {"bank.csv.dates": "dmy"},
    }
    assert model.prompts == ["Reply with OK."]
    assert "4\n" in run("ask Orders?")


def test_a_terminal_is_asked_again_until_each_works(monkeypatch):
    monkeypatch.setattr(init, "_at_terminal", lambda: True)
    said = run("init", stdin="shop.sqlit\n'shop.sqlite' \ngpt\nopenai:down\n\n")
    assert all(
        part in said for part in ("no file or folder named", "does not name a model", "rejected")
    )
    assert saved() == {"version": 1, "sources": ["shop.sqlite"], "model": "tiny"}


def test_leaving_the_questions_writes_nothing(monkeypatch):
    monkeypatch.setattr(init, "_at_terminal", lambda: True)
    run("init", status=1, stdin="shop.sqlite\n")
    assert not FILE.exists()


@pytest.mark.parametrize(
    ("options", "status", "remedy"),
    [
        ("--model tiny", 2, "Add -s"),
        ("-s shop.sqlite", 2, "Add --model"),
        ("-s absent.csv --model tiny", 2, "absent.csv"),
        ("-s shop.sqlite --model openai:down", 1, "Check OPENAI_API_KEY"),
        ("-s shop.sqlite --model tiny --coder openai:down", 1, "Check OPENAI_API_KEY"),
        ("-s shop.sqlite --model tiny --policy absent.toml", 2, "absent.toml"),
    ],
)
def test_what_does_not_work_is_not_saved(options, status, remedy):
    assert remedy in run(f"init {options}", status)
    assert not FILE.exists()


def test_an_existing_file_is_only_added_to():
    before = '# Ours.\nsources = [\n  "shop.sqlite", # live\n]\n\n[read]\ndates = "dmy" # bank\n'
    FILE.write_text(before)
    Path("targets.csv").write_text("region,target\nnorth,1\n")
    run("init -s ./shop.sqlite -s targets.csv --model tiny --read decimal=point")
    assert set(before.splitlines()) <= set(FILE.read_text().splitlines())
    assert saved() == {
        "sources": ["shop.sqlite", "targets.csv"],
        "model": "tiny",
        "read": {"dates": "dmy", "decimal": "point"},
    }
    assert "needs no change" in run("init -s targets.csv --model tiny")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('model = "tiny"\n', "--model ollama:qwen3"),
        ('[read]\ndates = "dmy"\n', "--model tiny --read dates=mdy"),
        ("model = tiny\n", "--model tiny"),
        ("version = 2\n", "--model tiny"),
    ],
)
def test_a_file_that_says_otherwise_or_cannot_be_read_is_left_alone(text, options, model):
    FILE.write_text(text)
    run(f"init -s shop.sqlite {options}", status=2)
    assert FILE.read_text() == text
    assert not model.prompts


def test_the_environment_does_not_contradict_the_file(monkeypatch):
    FILE.write_text('model = "tiny"\n')
    monkeypatch.setenv("LEADLINE_MODEL", "ollama:qwen3")
    run("init -s shop.sqlite")
    assert saved() == {"model": "tiny", "sources": ["shop.sqlite"]}


def test_paths_still_lead_to_their_files_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "team").mkdir()
    monkeypatch.setenv("LEADLINE_CONFIG", str(tmp_path / "team" / "settings.toml"))
    run("init -s sqlite:///shop.sqlite --model tiny")
    monkeypatch.chdir(tmp_path / "team")
    assert "shop.orders" in run("tables")


def test_a_password_is_tried_but_never_saved_or_shown(postgres, monkeypatch):
    monkeypatch.setenv("PGPASSFILE", os.devnull)
    monkeypatch.delenv("PGPASSWORD", raising=False)
    url = postgres.create("init_shop", "CREATE TABLE orders (id int)")
    said = run(f"init -s {url}?sslpassword=canary --model tiny")
    assert "canary" not in said + FILE.read_text()
    assert "PGPASSWORD" in said
    assert "PGPASSWORD" in run("init", status=1)
    assert "needs no change" in run(f"init -s {url}")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert "Opened init_shop: 1 table." in run("init")


@pytest.mark.parametrize(
    "url",
    ["sc://host/;token=canary", "bigquery://acme?access_token=canary", "own://host?api_key=canary"],
)
def test_no_kind_of_secret_is_written(url):
    assert "canary" not in with_settings("", FILE.absolute(), {"sources": [url]})


def test_a_database_without_a_readable_table_is_not_saved(postgres):
    url = postgres.create("init_empty", "SELECT 1")
    assert "privileges" in run(f"init -s {url} --model tiny", status=2)
    assert not FILE.exists()
