"""The command line, the API, the page and MCP, none of which needs a model for a metric."""

import asyncio
import json
import re
from pathlib import Path

import httpx
import pytest
from mcp import Client
from playwright.sync_api import expect
from typer.testing import CliRunner

from leadline.cli.app import app
from leadline.core.policy import Access, Policy
from leadline.server.mcp import stdio_server
from leadline.server.tenants import Tenants
from tests.server.test_page import browser  # noqa: F401
from tests.support import tea_shop
from tests.support.scripted import ScriptedModel
from tests.support.serving import TOKEN, bearer, serving

SERVED = {"dbt": [tea_shop.PROJECT], "policy": Policy(Access(deny_columns=("orders.cost",)))}
IN_APP = sum(row[4] == "app" for row in tea_shop.ROWS["orders"])


def test_the_example_of_the_manual(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    (file := tmp_path / "metrics.yml").write_text(re.search(r"(?s)```yaml\n(.*?)```", manual)[1])

    def leadline(*arguments):
        return CliRunner().invoke(app, [*arguments, "-s", "demo", "--dbt", str(file), "--json"])

    top = leadline("metric", "revenue", "--by", "country", "--order", "-revenue", "--limit", "3")
    by_hand = leadline(
        "sql",
        "SELECT country, SUM(total) FROM orders JOIN customers ON customers.id = customer_id"
        " WHERE status <> 'cancelled' GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
    )
    rows, expected = (dict(json.loads(each.stdout)["rows"]) for each in (top, by_hand))

    assert rows == pytest.approx(expected)
    assert [m["name"] for m in json.loads(leadline("metric").stdout)] == ["revenue", "order_count"]
    assert leadline("metric", "profit").exit_code == 3


@pytest.fixture
def url(shop):
    with serving([shop], ScriptedModel(), **SERVED) as address:
        yield address


def test_the_api(url):
    with httpx.Client(base_url=url, headers=bearer(), timeout=120, trust_env=False) as api:
        found = [each["name"] for each in api.get("/api/metrics?q=gross").json()]
        asked = {"metrics": ["order_count"], "where": "channel = 'app'"}
        answer = api.post("/api/metrics", json=asked).json()
        denied = api.post("/api/metrics", json={"metrics": "gross_profit"}).json()

        assert (found, answer["rows"], denied["status"]) == (["gross_sales"], [[IN_APP]], "refused")
        assert api.get(f"/api/answers/{answer['trail_id']}").json()["rows"] == [[IN_APP]]


def test_mcp(shop):
    async def session(tenant):
        async with Client(stdio_server(tenant, renew_s=0)) as client:
            calls = [
                ("find_tables", {"question": "money paid back"}),
                ("describe_table", {"table": "orders"}),
                ("metrics", {"question": "gross"}),
                ("metric", {"metrics": ["order_count"], "where": "channel = 'app'"}),
                ("sql", {"query": "SELECT order_count + 1 FROM r1"}),
            ]
            results = [(await client.call_tool(*each)).structured_content for each in calls]
            wrong = await client.call_tool("metric", {"metrics": "revenue", "by": "chanel"})
            return *results, wrong.content[0].text

    with Tenants({"sources": [shop], "model": ScriptedModel(), **SERVED}, [None]) as tenants:
        *listings, computed, reused, mistake = asyncio.run(session(tenants.by_role[None]))
    found, described, searched = ([m["name"] for m in each["metrics"]] for each in listings)

    assert (found[0], searched) == ("refunded_amount", ["gross_sales"])
    assert {"revenue", "cost_of_goods", "refunded_amount"} & set(described) == {"revenue"}
    assert (computed["rows"], reused["rows"]) == ([[IN_APP]], [[IN_APP + 1]])
    assert "order_count = COUNT(1)" in computed["notes"][0]
    assert "purchase__channel" in mistake


# Last, since the browser keeps an event loop running until the module ends.
def test_the_page(url, browser):  # noqa: F811
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/#token={TOKEN}")
        page.get_by_role("button", name="Metrics").click()
        metric = page.locator(".metric", has_text="order_count = ")
        metric.locator("summary").click()
        metric.get_by_label("Group by").select_option("channel")
        metric.get_by_role("button", name="Compute").click()

        expect(page.locator(".turn tr", has_text="app")).to_contain_text(str(IN_APP))
        expect(page.locator(".turn")).to_contain_text("order_count = COUNT(1)")
