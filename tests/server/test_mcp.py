import asyncio
import json
import sys
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import duckdb
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from leadline.core.policy import Disclosure, Policy
from leadline.gateway.trails import TrailStore
from leadline.server.mcp import http_app, session, stdio_server
from leadline.server.tenants import Tenants
from tests.cases.planted import warehouse
from tests.support.scripted import ScriptedModel
from tests.support.serving import TOKEN, bearer, serving

pytestmark = pytest.mark.anyio
TOOLS = "find_tables describe_table preview count distinct aggregate search sql why ask choose"
HTTP_APP = partial(http_app, renew_s=0)


@pytest.fixture
def catalog(tmp_path):
    path = tmp_path / "warehouse.jsonl"
    columns = [{"name": "id", "type": "INTEGER"}]
    names = [*(f"ledger_{number}" for number in range(40)), "hurricanes"]
    tables = ({"database": "dw", "schema": "s", "name": name, "columns": columns} for name in names)
    path.write_text("\n".join(map(json.dumps, tables)))
    return path


@asynccontextmanager
async def in_process(source, *replies, renew_s=0, **disclosure):
    policy = Policy(disclosure=Disclosure(**disclosure))
    arguments = {"sources": [source], "model": ScriptedModel(*replies), "policy": policy}
    with Tenants(arguments, [None]) as tenants:
        async with Client(stdio_server(tenants.by_role[None], renew_s=renew_s)) as client:
            yield client


@asynccontextmanager
async def over_http(url, token=TOKEN, **options):
    async with (
        httpx2.AsyncClient(headers=bearer(token), timeout=120, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def error(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def tour(client):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == TOOLS.split()
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
    found = await call(client, "find_tables", question="the longest hurricanes")
    assert found["tables"][0]["id"] == "dw.s.hurricanes"
    orders = await call(client, "describe_table", table="orders")
    assert (orders["dialect"], orders["joins"][0]["table"]) == ("sqlite", "shop.customers")
    probes = [
        ("preview", {"columns": ["id"], "limit": 2}, [[1], [2]]),
        ("count", {"where": "status = 'paid'"}, [[3]]),
        ("distinct", {"column": "status"}, [["paid", 3], ["refunded", 1]]),
        ("aggregate", {"function": "range", "column": "total"}, [[35.5, 1200.25]]),
        ("search", {"text": "REFUND"}, [[2, 1, 35.5, "refunded", "2024-02-20"]]),
    ]
    for tool, arguments, rows in probes:
        assert (await call(client, tool, table="orders", **arguments))["rows"] == rows
    assert "read-only" in await error(client, "sql", query="DELETE FROM orders")
    assert (await call(client, "sql", query="SELECT COUNT(*) FROM orders"))["rows"] == [[4]]


async def test_the_official_client_over_stdio(shop, catalog, home):
    words = ["-m", "leadline", "mcp", "-s", str(shop), "-s", str(catalog)]
    settings = {"LEADLINE_HOME": str(home), "LEADLINE_EMBEDDINGS": "off"}
    async with Client(StdioServerParameters(command=sys.executable, args=words, env=settings)) as c:
        await tour(c)
    assert len(list(TrailStore(home).recent())) == 9


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_over_http(shop, catalog, mode):
    with serving([shop, catalog], ScriptedModel(), build=HTTP_APP) as url:
        async with over_http(url, mode=mode) as client:
            await tour(client)
        assert httpx2.post(f"{url}/mcp", json={}, trust_env=False).status_code == 401


async def test_each_token_has_its_own_role_results_and_budget(shop, policy):
    roles = {TOKEN: "finance", TOKEN[::-1]: "sales"}
    with serving([shop], ScriptedModel(), roles=roles, policy=policy, build=HTTP_APP) as url:
        async with over_http(url) as finance, over_http(url, TOKEN[::-1]) as sales:
            before = await call(finance, "preview", table="salaries")
            assert "Refused" in await error(sales, "describe_table", table="salaries")
            assert "70000" not in await error(sales, "preview", table=before["name"])
        async with over_http(url) as again:
            assert (await call(again, "count", table="r1"))["cells_left"] < before["cells_left"]


async def test_a_large_result_is_a_pointer_that_can_be_queried(shop, home):
    async with in_process(shop) as client:
        pointer = await call(client, "sql", query="SELECT * FROM notes")
        assert (pointer["rows"], pointer["row_count"]) == (None, 1_200)
        assert pointer["columns"][0]["maximum"] == 1_200
        assert not any(word in json.dumps(pointer) for word in ("canary", "parquet", str(home)))
        later = await call(client, "sql", query=f"SELECT note FROM {pointer['name']} WHERE id = 7")
    assert later["rows"] == [["canary-7"]]
    (release,) = TrailStore(home).load(later["trail_id"]).steps[-1].detail["released"]
    assert release == {"what": "rows of r2", "cells": 1}


async def test_small_calls_at_once_do_not_add_up_to_a_dump(shop, monkeypatch):
    queries = [f"SELECT note FROM notes LIMIT 10 OFFSET {10 * page}" for page in range(8)]
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(session, "time", clock)
    async with in_process(shop, max_cells=35, renew_s=600) as client:
        pages = await asyncio.gather(*(call(client, "sql", query=query) for query in queries))
        assert json.dumps(pages).count("canary") == 30
        assert len({page["name"] for page in pages}) == 8
        assert "renews in 10 min" in (await call(client, "sql", query=queries[0]))["notes"][-1]
        clock.monotonic = lambda: 600
        assert len((await call(client, "sql", query=queries[0]))["rows"]) == 10


async def test_values_are_exact_and_errors_do_not_echo_them(tmp_path):
    path = tmp_path / "typed.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT 0.10::DECIMAL(9,2) AS price, 'canary' AS note")
    async with in_process(path, max_cells=1) as client:
        assert (await call(client, "sql", query="SELECT price FROM t"))["rows"] == [["0.10"]]
        failure = await error(client, "sql", query="SELECT CAST(note AS INTEGER) FROM t")
        assert "convert" in failure
        assert "canary" not in failure
        assert "price" in await error(client, "sql", query="SELECT prize FROM t")


async def test_ask_gives_a_result_that_later_calls_can_use(shop):
    steps = []

    async def on_progress(progress, total, message):
        steps.append(message)

    async with in_process(shop, "SELECT name FROM customers WHERE city = 'Oslo'") as client:
        await call(client, "count", table="orders")
        asked = {"question": "Which customers are in Oslo?"}
        reply = (
            await client.call_tool("ask", asked, progress_callback=on_progress)
        ).structured_content
        assert (reply["text"], reply["result"]["name"]) == ("Ben Osei, Cleo Park", "r2")
        assert "'Oslo'" in reply["sql"] and "Oslo" in reply["reading"]
        assert (await call(client, "count", table="r2"))["rows"] == [[2]]
    assert "find" in steps


@pytest.mark.parametrize(
    ("written", "disclosure"),
    [
        ("SELECT note FROM notes WHERE note = 'canary-7'", {"max_cells": 0}),
        ('SELECT COUNT(*) AS "canary-7" FROM notes', {"max_cells": 0}),
        ("Clarify: Which? | canary-1 | canary-2", {"max_cells": 0}),
        ("SELECT note FROM notes LIMIT 3", {"inline_rows": 2}),
    ],
)
async def test_ask_withholds_what_the_policy_does(shop, written, disclosure):
    async with in_process(shop, written, **disclosure) as client:
        reply = await call(client, "ask", question="Which notes?")
    assert reply["status"] in ("answered", "needs_clarification")
    assert "canary" not in json.dumps(reply)


async def test_a_result_carries_the_notes_of_the_columns_that_it_read(sheets):
    async with in_process(sheets) as client:
        total = await call(client, "sql", query="SELECT SUM(amount) FROM costs")
        assert "1.200" in total["notes"][0] and "1.2" in total["warnings"][0]["text"]
        for query in ("SELECT SUM(people) FROM visits", "SELECT COUNT(item) FROM costs"):
            beside = await call(client, "sql", query=query)
            assert (beside["notes"], beside["warnings"]) == ([], [])


async def test_a_warning_outlasts_rows_that_are_too_many_to_give(sheets):
    async with in_process(sheets, "SELECT item, amount FROM costs") as client:
        reply = await call(client, "ask", question="List the costs")
    assert (reply["result"]["rows"], reply["row_count"]) == (None, 30)
    assert reply["warnings"] == reply["result"]["warnings"]
    assert "1.200" in reply["warnings"][0]["text"] and "1.200" in reply["text"]


async def test_facts_and_failed_tests_reach_the_agent_within_its_budget(shop):
    doubled = "SELECT SUM(c.id) FROM customers AS c JOIN orders AS o ON o.customer_id = c.id"
    async with in_process(shop) as client:
        described = await call(client, "describe_table", table="orders")
        assert "2024-0" in json.dumps(described["notes"])
        (warning,) = (await call(client, "sql", query=doubled))["warnings"]
        assert warning["kind"] == "fan_out"
        mended = await call(client, "sql", query=warning["suggestion"])
        assert (mended["warnings"], "customers" in mended["reading"]) == ([], True)
    async with in_process(shop, max_cells=0) as client:
        assert "2024" not in json.dumps(await call(client, "describe_table", table="orders"))


async def test_tables_come_with_the_definitions_that_the_role_may_see(shop, policy, tmp_path):
    (memory := tmp_path / "memory.toml").write_text(
        """
        rule = [{ table = "orders", text = "No refunds.", filter = "status = 'paid'" }]
        term = [{ name = "takings", meaning = "The sum of orders.total" }]
        query = [
            { question = "Takings of all orders?", sql = "SELECT SUM(total) FROM orders" },
            { question = "Takings of orders per pay?", sql = "SELECT pay FROM salaries, orders" },
        ]
        """
    )
    with Tenants({"sources": [shop], "policy": policy, "memory": memory}, ["sales"]) as tenants:
        async with Client(stdio_server(tenants.by_role["sales"], renew_s=0)) as client:
            found = await call(client, "find_tables", question="takings of orders")
            described = await call(client, "describe_table", table="orders")
    (orders,) = (table for table in found["tables"] if table["id"] == "shop.orders")
    assert orders["rules"] == described["rules"]
    assert described["rules"][0]["filter"] == "status = 'paid'"
    for each in (found, orders, described):
        assert [term["name"] for term in each["terms"]] == ["takings"]
        assert [query["question"] for query in each["verified_queries"]] == [
            "Takings of all orders?"
        ]


@pytest.mark.parametrize("cells", [200, 0])
async def test_why_names_a_segment_only_for_cells(cells):
    made = warehouse(1, "dimension")
    async with in_process({"sales": made.sales}, "", max_cells=cells) as client:
        reply = await call(client, "why", table="sales", measure=made.measure, period="2025-04")
    (value,) = made.cause.values()
    assert (str(value or "missing") in json.dumps(reply)) == bool(cells)
    assert (reply["rows"] is not None) == bool(cells)
