"""Installs the last commit with every extra and no constraints, and uses each extra once.

    pytest .ci/test_extras.py [-k newest]

An extra needs one function here, named after it. The tests run in the developer's environment,
which starts the servers, and `leadline` runs in the fresh one.
"""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.support import model_servers, seaweed, tea_shop
from tests.support.bare import new_name
from tests.support.servers import free_port

pytest_plugins = ["tests.conftest"]

ROOT = Path(__file__).parents[1]
COUNT = "SELECT COUNT(*) FROM orders"
ONE_ROW = "CREATE TABLE orders (id INT);\nINSERT INTO orders VALUES (7)"


class Installation:
    def __init__(self, folder):
        self.program = str(folder / "bin" / "leadline")

    def __call__(self, *arguments):
        done = subprocess.run([self.program, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def rows(self, *arguments):
        return json.loads(self(*arguments, "--json"))["rows"]


@pytest.fixture(scope="session", params=["newest", "oldest"])
def leadline(request, tmp_path_factory):
    """The command, with the newest versions of its dependencies or the oldest that it accepts."""
    folder = tmp_path_factory.mktemp(request.param)
    url, python = f"git+{ROOT.as_uri()}", folder / "bin" / "python"
    with_host = url.replace("///", "//localhost/")  # The pip of Python 3.11 wants one.
    uv = [sys.executable, "-m", "uv", "pip", "install", "-q", "--system-certs", "-p", python]
    lowest = ["--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml", "--extra", "all"]
    steps = {
        "newest": [
            [python, "-m", "pip", "install", "-q", "--no-compile", f"leadline[all] @ {with_host}"]
        ],
        "oldest": [[*uv, *lowest], [*uv, "--no-deps", url]],
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PIP_CONSTRAINT", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            patch.delenv(name, raising=False)
        patch.chdir(folder)
        for command in [[sys.executable, "-m", "venv", folder], *steps[request.param]]:
            subprocess.run(command, check=True)
        yield Installation(folder)


def test_no_extra_is_left_out():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = re.findall(r"\w+", " ".join(project["optional-dependencies"]["all"]))
    assert {extra for extra in extras if f"test_{extra}" not in globals()} == {"leadline"}


def test_what_needs_no_extra(leadline, tmp_path):
    cancelled = leadline.rows("sql", f"{COUNT} WHERE status = 'cancelled'", "-s", "demo")
    question = "How many orders were cancelled?"
    assert leadline.rows("ask", question, "-s", "demo", "--model", "tiny") == cancelled

    leadline("sql", "SELECT * FROM orders", "-s", "demo", "--out", tmp_path / "orders.xlsx")
    assert leadline.rows("sql", COUNT, "-s", tmp_path / "orders.xlsx") == [[2000]]
    (tmp_path / "orders.csv").write_text("Stadt;Größe\nKöln;1,5\nZürich;2,5\n", "utf-16")
    assert leadline.rows("sql", COUNT, "-s", tmp_path / "orders.csv") == [[2]]


def test_a_hosted_model(leadline, monkeypatch):
    with model_servers.serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        server.routes["/v1/chat/completions"] = model_servers.openai_reply(f"```sql\n{COUNT}\n```")
        rows = leadline.rows("ask", "How many orders?", "-s", "demo", "--model", "openai:m")
    assert rows == [[2000]]


def test_charts(leadline, tmp_path):
    query = "SELECT status, COUNT(*) AS n FROM orders GROUP BY 1"
    leadline("sql", query, "-s", "demo", "--chart", tmp_path / "chart.svg")
    assert "cancelled" in (tmp_path / "chart.svg").read_text()


def test_embeddings(leadline, monkeypatch, tmp_path):
    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "on")
    # The download is shared, but this installation must convert it.
    monkeypatch.setenv(
        "HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    leadline("index", "-s", "demo")
    assert leadline("find", "我们有多少供应商？", "-s", "demo").startswith("1. demo.suppliers")


def test_ledger(leadline, tmp_path):
    ledger = tmp_path / "main.beancount"
    ledger.write_text(
        "2024-01-01 open Assets:Cash\n2024-01-01 open Expenses:Food\n"
        '2024-01-02 * "Lunch"\n  Expenses:Food 12 EUR\n  Assets:Cash\n'
    )
    assert leadline.rows("sql", "SELECT COUNT(*) FROM postings", "-s", ledger) == [[2]]
    assert "Lunch" in leadline("ledger", "query", "SELECT narration", "-s", ledger)


def test_mcp(leadline):
    import mcp

    async def count():
        server = mcp.StdioServerParameters(
            command=leadline.program, args=["mcp", "-s", "demo"], env=dict(os.environ)
        )
        async with mcp.Client(server) as client:
            return await client.call_tool("sql", {"query": COUNT})

    assert asyncio.run(count()).structured_content["rows"] == [[2000]]


def test_metrics(leadline, tmp_path):
    with closing(sqlite3.connect(shop := tmp_path / "shop.sqlite")) as connection:
        connection.executescript(tea_shop.script())
    assert leadline.rows("metric", "order_count", "-s", shop, "--dbt", tea_shop.PROJECT) == [[400]]


def test_mysql(leadline, mysql):
    name = new_name()
    mysql.create(name, f"{ONE_ROW};\nCREATE USER {name}@'127.0.0.1' REQUIRE SSL")
    mysql.execute(f"GRANT SELECT ON {name}.* TO {name}@'127.0.0.1'")
    # This account shows that the default, `ssl_mode=preferred`, encrypts.
    url = f"mysql://{name}@127.0.0.1:{mysql.port}/{name}"
    assert leadline.rows("sql", COUNT, "-s", url) == [[1]]


def test_postgres(leadline, postgres):
    assert leadline.rows("sql", COUNT, "-s", postgres.create(new_name(), ONE_ROW)) == [[1]]


def test_trino(leadline, trino):
    assert leadline.rows("sql", COUNT, "-s", trino.create(new_name(), ONE_ROW)) == [[1]]


def test_clickhouse(leadline, clickhouse):
    url = clickhouse.create(new_name(), "CREATE TABLE orders ORDER BY id AS SELECT 7 AS id")
    assert leadline.rows("sql", COUNT, "-s", url) == [[1]]


def test_spark(leadline, spark):
    assert leadline.rows("sql", COUNT, "-s", spark.create(new_name(), ONE_ROW)) == [[1]]


def test_snowflake(leadline, snowflake):
    assert leadline.rows("sql", COUNT, "-s", snowflake.create(new_name(), ONE_ROW)) == [[1]]


def test_bigquery(leadline, bigquery):
    assert leadline.rows("sql", COUNT, "-s", bigquery.create(new_name(), ONE_ROW)) == [[1]]


def test_s3(leadline, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweed.KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", seaweed.SECRET)
    policy = tmp_path / "policy.toml"
    with seaweed.seaweed(tmp_path) as endpoint:
        policy.write_text(
            f'version = 1\n[storage]\nurl = "s3://{seaweed.BUCKET}/results"\n'
            f'endpoint = "{endpoint}"\nregion = "{seaweed.REGION}"\n'
        )
        answer = leadline("sql", "SELECT * FROM orders", "-s", "demo", "--policy", policy, "--json")
        with urlopen(json.loads(answer)["link"]) as stored:
            assert stored.read(4) == b"PAR1"


def test_serve(leadline):
    port, token = free_port(), "a-token-for-this-test"
    command = [leadline.program, "serve", "-s", "demo", "--port", str(port), "--token", token]
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    body = json.dumps({"query": COUNT}).encode()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            assert any(f":{port}".encode() in line for line in server.stdout)
            with urlopen(Request(f"http://127.0.0.1:{port}/api/sql", body, headers)) as response:
                assert json.load(response)["rows"] == [[2000]]
        finally:
            server.terminate()
