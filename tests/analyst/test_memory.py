"""The memory file: its commands, its comments, its writers, and `leadline test`."""

import json
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from leadline import Analyst, LeadlineError
from leadline.cli.app import app
from leadline.knowledge.memory import Memory
from leadline.models import spec
from tests.support.scripted import ScriptedModel
from tests.support.shop import sqlite_file

PAID = "SELECT COUNT(*) FROM orders WHERE status = 'paid'"
BY_CITY = "SELECT city, COUNT(*) FROM customers GROUP BY 1"
FILE = f"""# Ours.
version = 1

# Agreed with finance.
[[query]]
question = "How many sales?"
# Refunds do not count.
sql = "{PAID}"

# Asked every Monday.
[[query]]
question = "Customers by city?"
sql = "{BY_CITY}"
"""


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite")


@pytest.fixture
def memory(tmp_path):
    path = tmp_path / "memory.toml"
    path.write_text(FILE)
    return path


@pytest.fixture
def run(shop, memory, monkeypatch):
    def run(*arguments, replies=()):
        run.model = ScriptedModel(*replies)
        monkeypatch.setattr(spec, "open_model", lambda *_, **__: run.model)
        return CliRunner().invoke(app, [*arguments, "-s", str(shop), "--memory", str(memory)])

    return run


def test_entries_are_added_edited_and_withdrawn_and_comments_survive(run, memory):
    assert run("verify", "--question", "how many sales", "--sql", "SELECT 3 AS n").exit_code == 0
    assert run("memory", "rule", "orders", "No refunds.", "--filter", "total > 0").exit_code == 0
    first, _, rule = json.loads(run("memory", "list", "--json").stdout)
    assert first["sql"] == "SELECT 3 AS n"
    assert run("memory", "edit", rule["id"], "filter=status <> 'refunded'").exit_code == 0
    assert "SELECT 3" in run("memory", "withdraw", first["id"]).stdout
    query, rule = json.loads(run("memory", "list", "--json").stdout)
    assert (query["sql"], rule["filter"]) == (BY_CITY, "status <> 'refunded'")
    assert all(line in memory.read_text() for line in FILE.splitlines() if line.startswith("#"))


@pytest.mark.parametrize(
    "arguments",
    [
        ("verify", "--question", "Sales?", "--sql", "SELECT totl FROM orders"),
        ("verify", "--question", "Sales?", "--sql", "DELETE FROM orders"),
        ("verify", "--question", " ", "--sql", PAID),
        ("memory", "rule", "oders", "Mind them."),
        ("memory", "rule", "orders", "Mind them.", "--filter", "1 = 1; DROP TABLE orders"),
        ("memory", "withdraw", "nothing"),
    ],
)
def test_what_does_not_fit_is_not_saved(run, memory, arguments):
    assert run(*arguments).exit_code in (2, 3)
    assert memory.read_text() == FILE


@pytest.mark.parametrize(
    "fault",
    ['[[rule]]\ntable = "orders"\ntxt = "x"', "[[rules]]", "rule = 'x", "[[term]]\nname = 1"],
)
def test_a_broken_file_gives_its_line(run, memory, fault):
    memory.write_text(f"{FILE}{fault}\n")
    result = run("memory", "list")
    assert result.exit_code == 2 and "line 14" in result.stderr and "[[rule]]" in result.stderr


def test_writers_with_different_homes_lose_nothing(memory, tmp_path):
    def write(number):
        writer = Memory(memory, home=tmp_path / f"home{number % 3}", role=None)
        writer.save("term", {"name": f"term {number}", "meaning": 'a "b"\n[[c]]'})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(24)))
    assert len(Memory(memory, home=tmp_path, role=None).index().of_kind("term")) == 24


def test_a_role_cannot_change_what_serves_every_role(shop, memory, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("[roles.sales]\n")
    with Analyst(shop, memory=memory, policy=policy, role="sales") as analyst:
        with pytest.raises(LeadlineError, match="serves every role"):
            analyst.memory.withdraw(analyst.memory.entries()[0].id)
        analyst.verify(question="How many sales?", sql="SELECT COUNT(*) FROM orders")
    assert memory.read_text().startswith(FILE)


def right(prompt):
    reordered = "SELECT COUNT(id) AS n, MAX(region), city FROM customers GROUP BY 3"
    return PAID if "Question: How many sales" in prompt else reordered


def test_test_passes_a_right_model_fails_a_wrong_one_and_says_what_changed(run, tmp_path):
    result = run("test", "--json", replies=[right])
    assert (result.exit_code, json.loads(result.stdout)["correct"]) == (0, 2)
    assert "status = 'paid'" not in run.model.prompts[0] and BY_CITY not in run.model.prompts[-1]

    report = tmp_path / "report.xml"
    result = run("test", "--junit", str(report), replies=["SELECT COUNT(*) FROM orders", right])
    assert result.exit_code == 1 and "How many sales? (last time: passed)" in result.stdout
    assert "Now: 4. Verified: 3." in result.stdout and "1 of 2" in result.stdout
    assert ElementTree.parse(report).getroot().get("failures") == "1"


def test_test_finds_what_a_changed_schema_broke(run, shop):
    run("memory", "rule", "orders", "No refunds.", "--filter", "status <> 'refunded'")
    sqlite_file(shop, "ALTER TABLE orders RENAME status TO state")
    result = run("test", "--json", replies=[right])
    found = json.loads(result.stdout)
    assert (result.exit_code, found["total"], found["correct"], found["broken"]) == (1, 2, 1, 2)
