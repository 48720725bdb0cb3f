import json
import os
import socket
import subprocess
import sys
import time
import uuid

import duckdb
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.app import app
from leadline.models import spec as model_spec
from tests.support.scripted import ScriptedModel
from tests.support.shop import sqlite_file

COUNT = "SELECT COUNT(*) AS n FROM orders"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return sqlite_file(tmp_path / "shop.sqlite")


@pytest.fixture
def opened(monkeypatch):
    """Stand a scripted model in for whichever is named, and record the names."""
    specs = []

    def open_model(spec, **_):
        specs.append(spec)
        return ScriptedModel(COUNT)

    monkeypatch.setattr(model_spec, "open_model", open_model)
    return specs


def run(*words, status=0, stdin=None):
    result = CliRunner().invoke(app, list(words), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_ask_prints_the_answer_its_rows_its_sql_and_its_trail(opened):
    printed = run("ask", "How many orders?", "-s", "shop.sqlite").stdout
    assert printed.startswith("4\n")
    assert all(part in printed for part in (COUNT, "Trail 2", "Ran SQL", "Model scripted"))


def test_trails_are_listed_shown_replayed_and_verified(opened, home):
    trail_id = json.loads(run("ask", "Orders?", "-s", "shop.sqlite", "--json").stdout)["trail_id"]
    assert trail_id in run("trail").stdout
    assert 'Table "orders"' in run("trail", trail_id, "--prompts").stdout
    assert "r1 is the same" in run("trail", trail_id, "--replay").stdout
    run("verify")
    assert COUNT in (home / "memory.toml").read_text()
    assert "leadline trail" in run("trail", "../../etc", status=2).stderr


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("query", [COUNT, "SELECT id, total, status AS id FROM orders"])
def test_a_trail_exports_the_rows_that_were_given(tmp_path, shop, query, suffix):
    run("sql", query, "-s", "shop.sqlite", "--out", f"then.{suffix}")
    shop.unlink()
    run("trail", "last", "--out", f"now.{suffix}")
    assert (tmp_path / f"now.{suffix}").read_bytes() == (tmp_path / f"then.{suffix}").read_bytes()


def test_a_trail_exports_nothing_over_a_source_or_without_rows(tmp_path):
    (tmp_path / "few.csv").write_text("n\n1\n2\n")
    run("sql", "SELECT SUM(n) FROM few", "-s", "few.csv")
    assert "sources" in run("trail", "last", "--out", "few.csv", status=2).stderr
    run("sql", "DELETE FROM few", "-s", "few.csv", status=3)
    assert "no rows" in run("trail", "last", "--out", "rows.csv", status=1).stderr
    assert not (tmp_path / "rows.csv").exists()


@pytest.mark.parametrize(("days", "status"), [(50, 1), (365, 0)])
def test_a_trails_rows_last_as_long_as_its_policy_says(tmp_path, home, days, status):
    (tmp_path / "policy.toml").write_text(f"[storage]\nretention_days = {days}")
    run("sql", COUNT, "-s", "shop.sqlite", "--policy", "policy.toml")
    (stored,) = (home / "results").glob("*.parquet")
    os.utime(stored, (time.time() - 100 * 86_400,) * 2)
    said = run("trail", "last", "--out", "rows.csv", status=status).stderr
    assert ("expired" if status else "Wrote 1 row to") in said


def test_a_replay_opens_what_the_trail_names_whatever_the_settings(tmp_path):
    run("probe", "count", "demo.orders", "-s", "demo")
    (tmp_path / "policy.toml").write_text('[access]\nrow_filters = { orders = "total > 100" }')
    (tmp_path / "leadline.toml").write_text('policy = "policy.toml"')
    assert "r1 is the same (1 row)" in run("trail", "last", "--replay").stdout
    assert "other values" in run("trail", "--replay", "--policy", "policy.toml", status=1).stdout


def test_a_replay_asks_for_a_file_in_place_of_a_frame(tmp_path):
    with Analyst({"few": pa.table({"n": [1, 2]})}) as analyst:
        analyst.sql("SELECT SUM(n) FROM few")
    assert "data frame" in run("trail", "last", "--replay", status=2).stderr
    (tmp_path / "few.csv").write_text("n\n1\n2\n")
    run("trail", "last", "--replay", "-s", "few.csv")


def test_out_says_so_when_there_is_nothing_to_write(monkeypatch):
    unsure = ScriptedModel("Clarify: By what? | By money | By count")
    monkeypatch.setattr(model_spec, "open_model", lambda spec, **_: unsure)
    ended = run("ask", "Best orders?", "-s", "shop.sqlite", "--out", "rows.csv", status=1)
    assert "Nothing was written to rows.csv" in ended.stderr


def test_a_query_is_read_from_stdin():
    words = ("sql", "-", "-s", "shop.sqlite", "--json")
    assert json.loads(run(*words, stdin=f"\ufeff{COUNT}").stdout)["rows"] == [[4]]
    assert "stdin" in json.loads(run(*words, stdin=b"SELECT '\xff'", status=2).stdout)["text"]


def test_chat_answers_each_line(opened):
    printed = run("chat", "-s", "shop.sqlite", stdin="Orders?\n\nand again?\n/quit\nno\n").stdout
    assert printed.count(COUNT) == 2


@pytest.mark.parametrize(
    ("words", "status", "word"),
    [
        ((COUNT, "-s", "shop.sqlite"), 0, "answered"),
        (("SELECT abs(-9223372036854775808)", "-s", "shop.sqlite"), 1, "failed"),
        ((COUNT, "-s", "absent.sqlite"), 2, "failed"),
        ((COUNT,), 2, "failed"),
        ((COUNT, "-s", "shop.sqlite", "--out", "rows.txt"), 2, "failed"),
        (("DELETE FROM orders", "-s", "shop.sqlite"), 3, "refused"),
    ],
)
def test_json_is_one_object_whatever_the_outcome(words, status, word):
    printed = json.loads(run("sql", *words, "--json", status=status).stdout)
    assert printed["status"] == word and printed["text"]
    assert {"sql", "columns", "rows", "row_count", "link", "trail", "usage"} <= printed.keys()


def test_exact_values_are_valid_json_and_views_are_listed(tmp_path):
    key = uuid.UUID(int=7)
    with duckdb.connect(tmp_path / "exact.duckdb") as connection:
        connection.sql(
            f"""CREATE VIEW v AS SELECT 0.10::DECIMAL(9, 2) AS price, '{key}'::UUID AS key,
            TIMESTAMPTZ '2024-05-01 12:00:00+02' AS "at", NULL AS gap"""
        )
    sql = "WITH t AS (SELECT * FROM v) SELECT * FROM t -- all"
    printed = json.loads(run("sql", sql, "-s", "exact.duckdb", "--json").stdout)
    assert printed["rows"] == [["0.10", str(key), "2024-05-01T10:00:00+00:00", None]]
    (view,) = json.loads(run("tables", "-s", "exact.duckdb", "--json").stdout)
    assert (view["id"], view["columns"][0]["type"]) == ("exact.main.v", "DECIMAL(9,2)")


def test_markup_and_control_characters_stay_text():
    sql = "SELECT '[bold]x[/nope] :smile:' || char(27) || '[2J' AS \"[red]\""
    printed = run("sql", sql, "-s", "shop.sqlite").stdout
    assert "[bold]x[/nope] :smile:\\x1b[2J" in printed and "[red]" in printed
    assert "\x1b" not in printed


def test_out_writes_every_row_but_never_over_a_source(tmp_path):
    run("sql", "SELECT id, total FROM orders", "-s", "shop.sqlite", "--out", "rows.csv")
    before = (tmp_path / "rows.csv").read_text(encoding="utf-8-sig")
    assert len(before.splitlines()) == 5
    run("sql", "SELECT 1", "-s", "rows.csv", "--out", "./rows.csv", status=2)
    assert (tmp_path / "rows.csv").read_text(encoding="utf-8-sig") == before


def test_find_index_and_probe():
    assert run("index", "-s", "shop.sqlite").stdout.startswith("2 tables")
    found = json.loads(run("find", "order status", "-s", "shop.sqlite", "-k", "1", "--json").stdout)
    assert [hit["id"] for hit in found] == ["shop.orders"] and found[0]["reasons"]
    assert run("find", "zebra", "-s", "shop.sqlite").output.startswith("No table matches.")
    assert "refunded" in run("probe", "distinct", "orders", "status", "-s", "shop.sqlite").stdout


def test_a_flag_beats_the_environment_which_beats_the_settings(opened, tmp_path, monkeypatch):
    (tmp_path / "leadline.toml").write_text(
        '\ufeffsources = ["shop.sqlite"]\nmodel = "ollama:file"'
    )
    run("ask", "Orders?")
    monkeypatch.setenv("LEADLINE_MODEL", "ollama:environment")
    run("ask", "Orders?")
    run("ask", "Orders?", "--model", "ollama:flag")
    assert opened == ["ollama:file", "ollama:environment", "ollama:flag"]


def test_paths_in_the_settings_count_from_their_folder(opened, tmp_path, monkeypatch):
    (tmp_path / "team" / "adapter").mkdir(parents=True)
    settings = tmp_path / "team" / "leadline.toml"
    settings.write_text(
        'sources = ["../shop.sqlite"]\nmodel = "local:adapter"\ncoder = "local:org/repo"'
    )
    monkeypatch.setenv("LEADLINE_CONFIG", str(settings))
    run("ask", "Orders?")
    assert opened == [f"local:{tmp_path / 'team' / 'adapter'}", "local:org/repo"]


@pytest.mark.parametrize(
    "text", ['polcy = "p.toml"', 'sources = "shop.sqlite"', "model = ", "context_tokens = true"]
)
def test_mistyped_settings_are_an_error(tmp_path, text):
    (tmp_path / "leadline.toml").write_text(text)
    assert "leadline.toml" in run("tables", "-s", "shop.sqlite", status=2).stderr


def test_a_corrupt_database_gets_one_message(shop, tmp_path):
    (tmp_path / "cut.sqlite").write_bytes(shop.read_bytes()[:150])
    assert "cut.sqlite" in run("sql", COUNT, "-s", "cut.sqlite", status=2).stderr


def test_an_unreachable_model_gets_one_message(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        result = run("ask", "Orders?", "-s", "shop.sqlite", "--model", "openai:any", status=1)
    assert "127.0.0.1" in result.stderr and result.stdout == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_query_without_a_traceback():
    forever = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n"
    script = (
        "import os, signal, threading, leadline.analyst, leadline.cli\n"
        "interrupt = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))\n"
        "sql = leadline.Analyst.sql\n"
        "leadline.Analyst.sql = lambda *given: interrupt.start() or sql(*given)\n"
        "leadline.cli.main()"
    )
    command = [sys.executable, "-c", script, "sql", forever, "-s", "shop.sqlite"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "Cancelled.\n")


def test_help_loads_no_engine():
    script = "import sys, leadline.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"duckdb", "pyarrow", "sqlglot", "numpy", "jinja2", "rich"} & set(loaded)


def test_a_hint_is_no_question_and_chat_checks_its_options_first(opened):
    assert "is empty" in run("ask", "", "--hint", "x", "-s", "shop.sqlite", status=2).stderr
    assert "nope" in run("chat", "--strategy", "nope", "-s", "shop.sqlite", status=2).stderr


@pytest.mark.parametrize("words", [("ask",), ("sql", COUNT, "--nope"), ("probe", "count")])
def test_a_misused_command_still_prints_its_object(words):
    printed = json.loads(run(*words, "--json", status=2).stdout)
    assert printed["status"] == "failed" and "--help" in printed["text"]


@pytest.mark.skipif(sys.platform == "win32", reason="It closes descriptors in a shell.")
@pytest.mark.parametrize(("closed", "query", "status"), [(">&-", COUNT, 0), ("<&-", "-", 3)])
def test_a_closed_stream_is_no_fault(closed, query, status):
    command = [sys.executable, "-m", "leadline", "sql", query, "-s", "shop.sqlite"]
    ended = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *command], capture_output=True)
    assert ended.returncode == status and b"fault" not in ended.stderr


def test_the_parser_keeps_its_warnings_to_itself():
    script = (
        "from leadline import Analyst; from leadline.agent.compact.reading import read_compact;"
        "read_compact('SELECT a FROM orders AS t(a)', [])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


def test_sources_are_replayed_under_the_names_that_they_had(tmp_path, shop):
    (folder := tmp_path / "data").mkdir()
    (folder / "rates.csv").write_text("rate\n2\n")
    sqlite_file(folder / "old.sqlite")
    with Analyst({"x": shop, "y": folder}) as analyst:
        answer = analyst.sql("SELECT COUNT(*) FROM x.orders a, y.rates b, y_2.orders c")
    assert answer.status == "answered", answer.text
    assert "r1 is the same" in run("trail", "last", "--replay").stdout


@pytest.mark.parametrize(
    ("source", "option", "said"),
    [
        ("shop.sqlite", "bogus=1", "no setting 'bogus'"),
        ("shop.sqlite", "bank.dates=dmy", ""),
        ("bank.csv", "typo.dates=dmy", "typo.dates has no effect"),
        ("bank.csv", "Bank.csv.dates=dmy", ""),
        ("bank.csv", "bank.paid on.dates=dmy", ""),
    ],
)
def test_a_read_option_that_does_nothing_is_pointed_out(tmp_path, source, option, said):
    (tmp_path / "bank.csv").write_text("Paid on,amount\n13/02/2024,1\n14/02/2024,2\n")
    notices = run("tables", "-s", source, "--read", option).stderr
    assert said in notices and bool(said) == ("--read" in notices)


def test_a_refused_step_does_not_say_that_it_ran():
    answer = json.loads(run("sql", "DROP TABLE x", "-s", "shop.sqlite", "--json", status=3).stdout)
    assert "1. Refused: Only" in run("trail", answer["trail_id"]).stdout


@pytest.mark.parametrize(
    ("follow_up", "saved"),
    [
        ("and 2024?", "Orders in 2024?"),
        ("How many of those are paid?", "Orders in 2023? How many of those are paid?"),
        ("How many orders are there?", "How many orders are there?"),
    ],
)
def test_a_follow_up_is_verified_as_a_whole_question(opened, home, follow_up, saved):
    run("chat", "-s", "shop.sqlite", stdin=f"Orders in 2023?\n{follow_up}\n/verify\n")
    assert f'question = "{saved}"' in (home / "memory.toml").read_text()
