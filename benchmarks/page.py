"""Takes a picture of each screen of the page, and scans each for accessibility with axe-core.

    npm install --prefix /tmp/axe axe-core
    python -m benchmarks.page FOLDER --axe /tmp/axe/node_modules/axe-core/axe.min.js

Each screen is shown at a desktop's and a phone's width, light and dark, on the demo with a scripted
model. It fails on a serious or critical finding, or if the page is wider than its window.
"""

import argparse
import shutil
import sys
import tempfile
import threading
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from leadline.core.model import Profile
from leadline.server.web import web_app
from tests.support.guessing import guessing
from tests.support.scripted import ScriptedModel, act
from tests.support.serving import TOKEN, by_question, serving, slowly

SIZES = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 390, "height": 844}}
ABLE = Profile(narrates=False, samples=1)
SMALL = Profile(plans=False, narrates=False, compact=True)
THEMES = ("light", "dark")
MONTHLY = (
    "SELECT strftime('%Y-%m', order_date) AS month, COUNT(*) AS orders, SUM(total) AS revenue "
    "FROM orders GROUP BY 1 ORDER BY 1"
)
BY_STATUS = "SELECT status, SUM(total) AS revenue FROM orders GROUP BY 1 ORDER BY 2 DESC"
TOTAL = "SELECT SUM(total) AS revenue, AVG(total) AS average FROM orders"
CUSTOMERS = "SELECT country, COUNT({}) AS customers FROM customers {} GROUP BY 1 ORDER BY 2 DESC"
ORDERED = "JOIN orders ON orders.customer_id = customers.id"
RIVALS = {
    "Which countries have the most buyers?": [
        CUSTOMERS.format("*", ""),
        CUSTOMERS.format("DISTINCT customers.id", ORDERED),
        CUSTOMERS.format("DISTINCT customers.id", f"{ORDERED} WHERE status <> 'cancelled'"),
    ]
}
REVIEW = [
    act("sql", queries=[BY_STATUS, TOTAL]),
    act(
        "finish",
        answer="Nearly all revenue comes from delivered orders.",
        results=[
            {"result": "r1", "answer": "They brought in {r1.revenue}."},
            {"result": "r2", "answer": "An order is worth {r2.average} on average."},
        ],
    ),
]
REPLIES = {
    "What is the revenue of each month?": MONTHLY,
    "What is our revenue?": "SELECT SUM(total) AS revenue FROM orders",
    "Always leave out cancelled orders": (
        "SELECT SUM(total) AS revenue FROM orders WHERE status <> 'cancelled'"
    ),
    "paid by card": "select count(*) from orders where payment_method = 'card'",
    "were cancelled": "select count(*) from orders where status = 'cancelled'",
    "List the orders": "SELECT * FROM orders",
    "Delete all cancelled orders": "SELECT COUNT(*) AS n FROM orders WHERE status = 'cancelled'",
    "Review sales in two tables": lambda: REVIEW.pop(0) if REVIEW[1:] else REVIEW[0],
}
METRICS = """
semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: order_date}
    entities: [{name: order, type: primary, expr: id}]
    dimensions:
      - {name: order_date, type: time, type_params: {time_granularity: day}}
      - {name: payment_method, type: categorical}
    measures:
      - {name: bookings, agg: sum, expr: total, create_metric: true}
      - {name: order_count, agg: count, expr: 1, create_metric: true}
"""
REPORT = f"""
title = "Sales review"
section = [
    {{ title = "Revenue", text = "We took {{r1.revenue}}.", sql = "{TOTAL}" }},
    {{ title = "By status", sql = "{BY_STATUS}" }},
]
"""
CHARTS_DRAWN = """() => [...document.querySelectorAll(".chart")].every(
    (chart) => !chart.clientWidth || (chart.redraw(), chart.ariaBusy === "false")
)"""
UPLOADS = {"fees.csv": "item,fee,due\nRent,1.200,03/04/2025\nTax,2.500,05/04/2025\n", "bad.csv": ""}


def tour(page, url, model, replies):
    """Use the page, and yield the name of each screen on the way."""
    turn = page.locator(".turn").last

    def press(name, scope=page):
        scope.get_by_role("button", name=name, exact=True).click()

    def settled():
        expect(page.locator(".card[aria-busy=true]")).to_have_count(0)

    def ask(question, *, afresh=True, wait=True):
        if afresh:
            press("New question")
        page.get_by_label("Question", exact=True).fill(question)
        page.keyboard.press("Enter")
        if wait:
            settled()

    page.goto(url)
    expect(page.get_by_role("dialog")).to_be_visible()
    yield "token"
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#suggestions button")).to_have_count(3)
    yield "welcome"
    page.get_by_title("demo.orders", exact=True).click()
    expect(page.locator(".related").first).to_be_visible()
    yield "side-tables"

    seen = threading.Event()
    replies["What is the revenue of each month?"] = partial(slowly, seen, MONTHLY)
    ask("What is the revenue of each month?", wait=False)
    expect(turn).to_contain_text("Reading the prompt")
    yield "working"
    seen.set()
    settled()
    yield "answer"
    turn.get_by_text("Trail", exact=True).click()
    turn.get_by_text("Asked scripted").first.click()
    turn.locator(".fold").last.evaluate("fold => fold.scrollIntoView()")
    yield "trail"

    ask(*RIVALS)
    yield "readings"
    page.keyboard.press("2")
    settled()
    yield "chosen"
    ask("List the orders")
    yield "rows"
    turn.get_by_text("Edit and run again").click()
    turn.get_by_label("SQL").fill("-- Mine\nSELECT totl FROM orders")
    page.keyboard.press("Control+Enter")
    settled()
    yield "error"
    ask("Delete all cancelled orders")
    yield "unchanged"

    ask("Review sales in two tables")
    expect(turn.locator(".part")).to_have_count(2)
    yield "results"

    model.profile = SMALL
    ask("How many orders were paid by card?")
    ask("How many of those were cancelled?", afresh=False)
    expect(turn.locator(".framing")).to_be_visible()
    yield "follow-up"
    model.profile = ABLE

    ask("What is our revenue?")
    ask("Always leave out cancelled orders", afresh=False)
    press("Keep as a rule")
    yield "rule"
    press("Save")
    press("Mark as verified", turn)
    press("Save")
    expect(turn).to_contain_text("✓ Verified")
    ask("What is our revenue?")
    yield "verified"
    press("Definitions")
    page.locator(".definition summary").first.click()
    yield "side-definitions"

    press("Metrics")
    page.locator("#metrics summary").first.click()
    page.get_by_label("Group by").first.select_option("payment_method")
    yield "side-metrics"
    press("Compute")
    settled()
    yield "metric"
    press("Reports")
    press("Open")
    settled()
    yield "report"
    press("History")
    expect(page.locator(".past").first).to_be_visible()
    yield "side-history"

    press("New question")
    press("Tables")
    files = [{"name": k, "mimeType": "text/csv", "buffer": v.encode()} for k, v in UPLOADS.items()]
    page.locator("#file").set_input_files(files)
    expect(page.get_by_role("alert")).to_be_visible()
    yield "uploads"


def record(page, name, arguments, findings):
    """A screen whose name begins with `side` is that of the panel, which a phone hides."""
    for (size, window), theme in product(reversed(SIZES.items()), arguments.themes):
        page.set_viewport_size(window)
        page.emulate_media(color_scheme=theme)
        browsing = size == "phone" and name.startswith("side")
        page.evaluate("on => document.body.classList.toggle('browsing', on)", browsing)
        page.evaluate(
            """() => {
                const trail = document.querySelector(".fold:has(.steps)[open]");
                const turn = document.querySelector(".turn:last-child:not(.upload)");
                (trail ?? turn)?.scrollIntoView();
            }"""
        )
        page.wait_for_function(CHARTS_DRAWN)
        page.screenshot(path=arguments.folder / f"{name}-{size}-{theme}.png")
        found = []
        if page.locator("#scroller").evaluate("box => box.scrollWidth > box.clientWidth"):
            found.append(("serious", "wider than its window", ""))
        for each in page.evaluate("axe.run().then(r => r.violations)") if arguments.axe else ():
            found += [(each["impact"], each["id"], node["target"][0]) for node in each["nodes"]]
        findings["views"] += 1
        for impact, rule, where in found:
            findings[impact] += 1
            print(f"{name}, {size}, {theme}: {impact} {rule} {where}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the pictures go.")
    parser.add_argument("--axe", type=Path, help="The path of axe.min.js.")
    parser.add_argument("--only", nargs="+", metavar="SCREEN")
    parser.add_argument("--themes", nargs="+", choices=THEMES, default=THEMES)
    arguments, findings, replies = parser.parse_args(), Counter(), dict(REPLIES)
    taken = set()
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright, guessing(RIVALS):
        home = Path(name)
        (home / "metrics.yml").write_text(METRICS)
        (reports := home / "reports").mkdir()
        (reports / "sales.toml").write_text(REPORT)
        model = ScriptedModel(by_question(replies), profile=ABLE)
        build = partial(web_app, reports_folder=reports)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=False
        )
        page = browser.new_page(bypass_csp=True, reduced_motion="reduce")
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: (print(error), findings.update(["critical"])))
        if arguments.axe:
            page.add_init_script(path=arguments.axe)
        with serving(["demo"], model, build=build, home=home, dbt=[home / "metrics.yml"]) as url:
            for screen in tour(page, url, model, replies):
                if screen in (arguments.only or [screen]):
                    record(page, screen, arguments, findings)
                    taken.add(screen)
                if arguments.only and taken >= set(arguments.only):
                    break
    print(
        ", ".join(
            f"{findings[k]} {k}" for k in ("views", "critical", "serious", "moderate", "minor")
        )
    )
    return 1 if findings["critical"] or findings["serious"] else 0


if __name__ == "__main__":
    sys.exit(main())
