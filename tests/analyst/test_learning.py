"""What is learnt from past queries, and what becomes of it."""

import json

import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.app import app
from leadline.core.errors import BadInput, NewerFormat
from leadline.core.policy import Access, Policy
from leadline.knowledge.learning.statements import statements
from tests.support.scripted import ScriptedModel
from tests.support.shop import sqlite_file

SCHEMA = """
CREATE TABLE accounts (code TEXT PRIMARY KEY, name TEXT, email TEXT, is_test BOOLEAN);
CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer TEXT, total REAL, status TEXT, placed DATE);
CREATE TABLE orders_v2 (id INTEGER PRIMARY KEY, buyer TEXT, total REAL, status TEXT, placed DATE);
CREATE TABLE t17 (x REAL);
CREATE TABLE salaries (code TEXT, pay REAL);
INSERT INTO orders VALUES (1, 'a', 5, 'paid', '2025-01-01');
INSERT INTO orders_v2 SELECT * FROM orders;
INSERT INTO t17 VALUES (1);
"""
LOG = """-- Umsätze, as Zoë's team has them
SELECT SUM(total) FROM orders WHERE status <> 'canary-void' AND placed >= '2025-01-01';
SELECT a.name, COUNT(*) FROM orders o JOIN accounts a ON a.code = o.buyer
WHERE 'canary-void' <> o.STATUS AND placed >= '2025-01-01' GROUP BY 1;
DELETE FROM orders;
SELECT 'left open FROM orders;
SELECT MAX(total) FROM accounts, orders
WHERE buyer = code AND status != 'canary-void' AND email = 'zed@example.com'
  AND placed >= '2025-01-01';
SELECT SUM(x) AS churn FROM t17;
SELECT pay FROM salaries;
SELECT 1 FROM elsewhere
"""


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite", SCHEMA)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.sql").write_text(LOG, encoding="utf-8")
    return tmp_path / "log.sql"


def first(analyst, question):
    return next((table.name for table in analyst.find(question)), None)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("SELECT ';' -- a;\n;;SELECT $$;$$", ["SELECT ';' -- a;", "SELECT $$;$$"]),
        ("SELECT 'a' -- x\n\n-- y\nSELECT 2", ["SELECT 'a' -- x", "-- y\nSELECT 2"]),
        ("SELECT 1\nUNION ALL\nSELECT 2", ["SELECT 1\nUNION ALL\nSELECT 2"]),
        ("WITH a AS (\nSELECT 1)\nSELECT 2\nGO\n-- end", ["WITH a AS (\nSELECT 1)\nSELECT 2"]),
        ("SELECT 'open;\nSELECT 'shut';", ["SELECT 'open", "SELECT 'shut'"]),
        ("SELECT 'a\nb'\nSELECT 2", ["SELECT 'a\nb'", "SELECT 2"]),
    ],
)
def test_a_script_is_split_as_people_save_it(script, expected):
    assert list(statements(script)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_finds_tables_joins_and_usual_filters(shop, log, encoding):
    log.write_bytes(LOG.replace("\n", "\r\n").encode(encoding))
    with Analyst(shop) as analyst:
        learned = analyst.learn(log)
        assert analyst.memory.entries() == []
    assert (learned.queries, learned.unreadable, learned.unmatched) == (5, 2, 1)
    assert list(learned.tables.values()) == [3, 2, 1, 1]
    ((join, runs),) = learned.joins.items()
    assert (join.replace("shop.", ""), runs) == ("orders.buyer = accounts.code", 2)
    assert [each.rule.filter for each in learned.proposals] == ["status <> 'canary-void'"]


def test_ranking_follows_use_until_it_is_forgotten(shop, log):
    with Analyst(shop) as analyst, Analyst(shop) as other:
        assert first(other, "total of orders") == "orders_v2"
        assert first(other, "What is our churn?") != "t17"
        analyst.learn(log)
        assert first(other, "total of orders") == "orders"
        assert first(other, "total of orders_v2") == "orders_v2"
        assert first(other, "What is our churn?") == "t17"
        assert analyst.forget()
        assert first(other, "total of orders") == "orders_v2"


def test_joins_reach_the_prompt_and_literals_do_not(shop, log, home):
    model = ScriptedModel("SELECT COUNT(*) FROM orders")
    with Analyst(shop, model) as analyst:
        analyst.learn(log)
        analyst.ask("How many orders has each account?")
    assert '"code" -- as in past queries' in model.prompts[0]
    (stored,) = (home / "learned").glob("*.json")
    for literal in ("canary", "zed", "2025-01-01"):
        assert literal not in stored.read_text()
    assert "canary" not in model.prompts[0]


def test_a_log_counts_once_and_its_format_has_a_version(shop, log, home):
    with Analyst(shop) as analyst:
        assert analyst.learn(log).new == 5
        (stored,) = (home / "learned").glob("*.json")
        before = stored.read_text()
        assert analyst.learn(log.parent).new == 0
        assert stored.read_text() == before
        stored.write_text(before.replace('"version": 1', '"version": 22'))
        with pytest.raises(NewerFormat):
            analyst.find("orders")
        assert analyst.forget()


def test_a_role_learns_and_sees_nothing_that_it_is_denied(shop, log):
    access = Access(deny_tables=("salaries",), deny_columns=("accounts.code",))
    with Analyst(shop) as owner, Analyst(shop, policy=Policy(access, role="clerk")) as clerk:
        learned = clerk.learn(log)
        assert (learned.queries, learned.joins, learned.proposals) == (2, {}, ())
        assert "salaries" not in str(learned)
        assert first(owner, "What is our churn?") != "t17"
        owner.learn(log)
        clerk.forget()
        hits = {hit.table.name: hit for hit in clerk.rank("orders and pay of accounts")}
    assert "read 1 time by past queries" in hits["orders"].reasons
    assert not hits["orders"].table.foreign_keys
    assert "salaries" not in hits


def test_it_learns_from_trails_with_their_questions(shop):
    with Analyst(shop, ScriptedModel("SELECT SUM(x) FROM t17")) as analyst:
        analyst.ask("What is the attrition?")
        analyst.sql("SELECT nothing FROM salaries")
        assert analyst.learn("trails").queries == 1
        assert first(analyst, "attrition") == "t17"


def test_an_export_gives_its_counts_and_an_unknown_value_gives_no_filter(shop, tmp_path):
    rows = [f'"SELECT {c} FROM orders WHERE status <> $1";7.0' for c in ("id", "total", "buyer")]
    (tmp_path / "log.csv").write_text("\n".join(["query;calls", *rows]))
    with Analyst(shop) as analyst:
        learned = analyst.learn(tmp_path / "log.csv")
    assert list(learned.tables.values()) == [21]
    assert [each.rule.filter for each in learned.proposals] == [""]


def test_pg_stat_statements(postgres):
    url = postgres.create("logged", SCHEMA)
    with Analyst(url) as analyst:
        with pytest.raises(BadInput, match="CREATE EXTENSION"):
            analyst.learn("pg_stat_statements")
        postgres.execute("CREATE EXTENSION pg_stat_statements", "logged")
        for days in range(4):
            postgres.execute(
                "SELECT EXTRACT(year FROM placed) FROM orders JOIN accounts ON code = buyer "
                f"WHERE placed > DATE '2025-01-01' - INTERVAL '{days} days' LIMIT 5",
                "logged",
            )
        joins = analyst.learn("pg_stat_statements").joins
    assert joins == {"logged.public.orders.buyer = logged.public.accounts.code": 4}


def test_the_command_saves_a_rule_only_when_told(shop, log, home):
    def run(*arguments):
        return CliRunner().invoke(app, ["learn", *map(str, arguments), "-s", str(shop)])

    assert "No rule was saved" in run(log).output
    assert not (home / "memory.toml").exists()
    assert "Saved 1 rule" in run(log, "--accept").output
    assert json.loads(run(log, "--json").stdout)["rules"] == []
    assert run("missing.sql").exit_code == run("history").exit_code == 2
    assert "Forgot" in run("--forget").output
