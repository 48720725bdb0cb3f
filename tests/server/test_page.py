import re
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from leadline.core.model import Profile
from leadline.server.web import web_app
from tests.support.guessing import guessing
from tests.support.needs import missing
from tests.support.scripted import ScriptedModel
from tests.support.serving import ENDLESS, TOKEN, by_question, serving, slowly
from tests.support.shop import sqlite_file

BY_STATUS = "SELECT status, COUNT(*) AS n FROM orders GROUP BY 1 ORDER BY 2 DESC"
MARKUP = [
    "<script>document.title = 'ran'</script>",
    "![chart](/static/fetched.png)",
    "<img src=/static/fetched.png>",
]
PATIENCE_MS = 30_000


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or missing("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=False)


@pytest.fixture
def replies():
    return {
        "Orders by status?": BY_STATUS,
        "Only the commonest?": "SELECT status FROM r1 ORDER BY n DESC LIMIT 1",
        "Best customers?": "Clarify: By what? | By money spent | By orders placed",
        "By money spent": "SELECT SUM(total) FROM orders",
        "List the notes": "SELECT * FROM notes",
        "Remove the orders": "DELETE FROM orders",
    }


@pytest.fixture
def model(replies):
    return ScriptedModel(by_question(replies))


@pytest.fixture
def page(browser, shop, sheets, model):
    faults = []
    with (
        serving([shop, sheets], model) as url,
        browser.new_context() as context,
    ):
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        page.goto(f"{url}/#token={TOKEN}")
        yield page
    assert not faults


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    return newest(page)


def newest(page):
    return page.locator(".turn").last


def choose(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a spreadsheet").click()
    listed = [{"name": k, "mimeType": "text/csv", "buffer": v.encode()} for k, v in files.items()]
    chooser.value.set_files(listed)


def upload(page, name, text):
    choose(page, {name: text})
    expect(page.locator("#uploads")).to_contain_text(name)


def edit(page, query):
    if not newest(page).get_by_label("SQL").is_visible():
        newest(page).get_by_text("Edit and run again").click()
    newest(page).get_by_label("SQL").fill(query)
    page.keyboard.press("Control+Enter")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_ask_watch_follow_up_edit_verify_and_return(page, replies, home):
    seen = threading.Event()
    replies["Orders by status?"] = partial(slowly, seen, BY_STATUS)
    turn = ask(page, "Orders by status?")
    expect(turn).to_contain_text("Found ")
    expect(turn.get_by_role("progressbar", name="Reading the prompt")).to_have_attribute(
        "value", "0.4"
    )
    expect(turn.locator(".waiting")).to_contain_text("s of at most 600 s")
    seen.set()
    expect(turn.locator("td")).to_have_text(["paid", "3", "refunded", "1"])
    chart = turn.get_by_alt_text("Bar chart of n by status")
    assert chart.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    assert TOKEN not in page.url

    turn.get_by_text("Trail", exact=True).click()
    turn.get_by_text("Asked scripted").click()
    expect(turn.get_by_text("Question: Orders by status?")).to_be_visible()
    turn.get_by_role("button", name="Mark as verified").click()
    press(page, "Save")
    expect(turn).to_contain_text("✓ Verified")
    assert BY_STATUS in (home / "memory.toml").read_text()

    expect(ask(page, "Only the commonest?").locator("td")).to_have_text(["paid"])
    edit(page, "SELECT status FROM r1 ORDER BY n LIMIT 1")
    expect(turn.locator("td")).to_have_text(["refunded"])
    page.reload()
    expect(turn.locator("td")).to_have_text(["refunded"])

    page.get_by_role("button", name="History").click()
    page.get_by_role("button", name="Orders by status?").click()
    expect(turn).to_contain_text("✓ Verified")


def test_clarify_refuse_and_cancel(page, replies):
    ask(page, "Best customers?").get_by_role("button", name="By money spent").click()
    expect(newest(page).locator("td")).to_have_text(["1745"])
    expect(ask(page, "Remove the orders").locator(".tag")).to_have_text("Refused")

    cancelled = threading.Event()
    replies["Slow orders?"] = lambda: cancelled.wait() and BY_STATUS
    turn = ask(page, "Slow orders?")
    expect(turn).to_contain_text("Found ")
    page.keyboard.press("Escape")
    expect(turn.locator(".tag")).to_have_text("Cancelled")
    cancelled.set()
    turn.get_by_role("button", name="Try again").click()
    expect(turn.locator("td")).to_have_count(4)


def test_a_guess_is_marked_and_one_key_or_click_chooses(page, model):
    paid = "SELECT COUNT(*) FROM orders WHERE status = 'paid'"
    with guessing({"How many sales?": ["SELECT COUNT(*) FROM orders", paid]}):
        turn = ask(page, "How many sales?")
        expect(turn.locator(".guessed")).to_contain_text("Best guess, not an answer")
    expect(turn.locator(".guessed td")).to_have_text(["4"])
    expect(turn.get_by_role("button", name=re.compile("Download|verified"))).to_have_count(0)
    assert "“paid”." in turn.locator(".readings strong").all_text_contents()
    page.keyboard.type("why")
    expect(question := page.get_by_label("Question", exact=True)).to_have_value("why")
    question.clear()

    page.reload()
    expect(turn.locator(".readings")).to_be_focused()
    page.keyboard.press("2")
    expect(turn.locator(".framing, .text")).to_have_text(["You chose reading 2 of 2.", "3"])
    expect(question).to_have_value("")
    press(page, "History")
    page.locator(".past", has_text="Not sure").click()
    turn.get_by_role("button", name="Best guess").click()
    expect(turn.locator("h2, .text")).to_have_text(["How many sales?", "4"])
    assert not model.prompts


def test_a_follow_up_says_how_it_was_read_and_the_trail_what_was_seen(page, replies, model):
    model.profile = Profile(plans=False, narrates=False, compact=True)
    replies["in Oslo"] = "select count(*) from customers where city = 'Oslo'"
    replies["north"] = "select count(*) from customers where region = 'north'"
    turn = ask(page, "How many customers are in Oslo?")
    turn.get_by_text("Trail", exact=True).click()
    turn.get_by_text("Asked scripted").first.click()
    prompt, listed = turn.locator("[open] > .detail pre").all_text_contents()[:2]
    values = [each for line in listed.splitlines() for each in line.split(": ")[1].split(", ")]
    assert "Oslo" in values and "Ada Marsh" not in listed
    assert all(value in prompt for value in values)
    ask(page, "How many of those are in the north?")
    expect(turn.locator(".card > :first-child")).to_have_class("framing follow_up")


def test_paging_and_download_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 360, "height": 700})
    turn = ask(page, "List the notes")
    for first in range(11, 61, 10):
        turn.get_by_role("button", name="Next").press("Enter")
        expect(turn.locator("td").first).to_have_text(str(first))
    expect(turn).to_contain_text("51–60 of 1,200 rows")
    page.route("**/rows?*", lambda route: route.abort(), times=1)
    press(turn, "Next")
    expect(turn.get_by_role("alert")).to_be_visible()
    press(turn, "Next")
    expect(turn).to_contain_text("61–70 of 1,200 rows")
    turn.get_by_label("Page", exact=True).fill("120")
    page.keyboard.press("Enter")
    expect(turn.locator("td").first).to_have_text("1191")
    turn.get_by_label("Rows on a page").select_option("50")
    expect(turn).to_contain_text("1,151–1,200 of")
    for first in ("1", "1200"):
        press(turn, "id")
        expect(turn.locator("td").first).to_have_text(first)
    heights = page.locator("button:visible").evaluate_all("all => all.map(b => b.offsetHeight)")
    assert min(heights) >= 44
    with page.expect_download() as download:
        turn.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text().splitlines()[-1] == "1200,canary-1200"
    assert page.locator("#scroller").evaluate("box => box.scrollWidth <= box.clientWidth")

    edit(page, "SELECT * FROM orders JOIN customers ON customers.id = customer_id")
    expect(turn.locator(".beyond")).to_have_text(re.compile(r"\d more columns"))

    page.locator("#menu").click()
    page.get_by_label("Search tables").fill("paid orders")
    page.get_by_title("shop.paid_orders").click()
    expect(page.locator(".related").last).to_have_text("Built fromshop.orders")


def test_a_workbook_is_downloaded_or_the_page_says_why_not(page, replies):
    replies["Orders in cents?"] = "SELECT MAX(total) + 1234567890000 FROM orders"
    turn = ask(page, "Orders in cents?")
    expect(turn.locator("td")).to_have_text(["1,234,567,891,200.25"])
    with page.expect_download() as download:
        turn.get_by_role("button", name="Download Excel").click()
    assert download.value.suggested_filename.endswith(".xlsx")
    assert zipfile.is_zipfile(download.value.path())

    replies["All notes at once?"] = "SELECT GROUP_CONCAT(note || note || note) AS n FROM notes"
    ask(page, "All notes at once?")
    expect(turn.locator("td")).to_contain_text("canary")
    turn.get_by_role("button", name="Download Excel").click()
    expect(turn.get_by_role("alert")).to_contain_text("does not fit")


def test_uploaded_markup_stays_text_and_ids_keep_every_digit(page, replies):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    ids = [2**63 - 1, 2**53 + 1, -(2**53) - 1]
    rows = "".join(
        f'{id},"{text}",{size}\n' for id, text, size in zip(ids, MARKUP, "531", strict=True)
    )
    upload(page, "posts.csv", f"id,body,size\n{rows}")
    replies["Show the posts"] = f'SELECT id, body AS "{MARKUP[2]}", size FROM posts'
    turn = ask(page, "Show the posts")
    expect(turn.locator("td:nth-child(1)")).to_have_text(list(map(str, ids)))
    expect(turn.locator("td:nth-child(2)")).to_have_text(MARKUP)
    expect(turn.locator("th").nth(1)).to_have_text(MARKUP[2])
    turn.locator(".chart img").evaluate("image => image.decode()")
    assert (page.title(), turn.locator("script, a, img:not(.chart img)").count()) == ("Leadline", 0)
    origin = page.url.partition("/#")[0]
    assert all(url.removeprefix("blob:").startswith(origin) for url in requested)
    assert not any("fetched" in url for url in requested)


def test_a_token_is_asked_for_again_and_the_work_is_kept(page):
    expect(ask(page, "Orders by status?").locator("td")).to_have_count(4)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy link")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == page.url and "#answer=" in link

    page.evaluate("sessionStorage.setItem('leadline-token', 'wrong')")
    edit(page, "SELECT 41 + 1")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    for _ in range(3):
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_visible()
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".turn")).to_have_count(2)
    press(newest(page), "Run")
    expect(newest(page).locator("td")).to_have_text(["42"])

    other = page.context.new_page()
    other.goto(f"{link}&token={TOKEN}")
    expect(other.locator("td")).to_have_count(4)
    assert "+" in TOKEN and other.url == link


def test_an_answer_shows_only_the_notes_of_what_it_read(page, replies):
    replies["Total costs?"] = "SELECT SUM(amount) FROM costs"
    replies["Total visits?"] = "SELECT SUM(people) FROM visits"
    expect(ask(page, "Total costs?").locator(".notice.warning")).to_contain_text("1.200")
    expect(ask(page, "Total visits?").locator("td")).to_have_text(["7"])
    expect(newest(page).locator(".notice")).to_have_count(0)


def test_a_warning_runs_its_suggestion_and_figures_read_alike(page, replies):
    replies["Delete all refunded orders"] = "SELECT SUM(total) + 33806.1 FROM orders"
    turn = ask(page, "Delete all refunded orders")
    expect(turn.locator(".text, td")).to_have_text(["35,551.10", "35,551.10"])
    expect(turn.locator(".reading")).to_contain_text("orders")
    expect(turn.locator(".framing")).to_contain_text("Nothing was changed or deleted")
    edit(page, "SELECT SUM(c.id) FROM customers AS c JOIN orders AS o ON o.customer_id = c.id")
    press(turn.locator(".notice.warning"), "Run the suggestion")
    expect(turn).to_contain_text("Suggested SQL")
    expect(turn.locator("td")).to_have_count(1)
    expect(turn.locator(".notice.warning")).to_have_count(0)


def test_an_edit_keeps_its_text_its_focus_and_its_editor(page, replies):
    page.get_by_label("Question", exact=True).fill("Orders by status?")
    page.get_by_role("button", name="Ask", exact=True).dblclick()
    turn, typed = newest(page), "-- mine\nselect count(*) from orders"
    expect(turn.locator("td")).to_have_count(4)
    editor = turn.get_by_label("SQL")
    for query, shown in {typed: "4", "SELECT oops FROM orders": "oops"}.items():
        edit(page, query)
        expect(turn.locator(".text")).to_contain_text(shown)
        expect(editor).to_have_value(query)
        expect(editor).to_be_focused()
        expect(editor).to_be_in_viewport()

    edit(page, ENDLESS)
    expect(turn.locator(".waiting")).to_have_text(re.compile(r"Working…\d+ s"))
    press(page.locator(".turn").nth(1), "Run")
    press(page.get_by_role("alertdialog"), "Keep it")
    expect(turn).to_contain_text("Working…")
    press(page, "Cancel")
    expect(turn.locator(".tag")).to_have_text("Cancelled")
    expect(editor).to_have_value(ENDLESS)


def test_each_upload_shows_how_it_was_read_and_only_a_confirmed_act_removes_it(page, replies):
    choose(page, {"empty.csv": "", "fees.csv": "item,fee\nrent,1.200\n", "z.csv": "n\n1\n"})
    cards, listed = page.locator(".upload"), page.locator("#uploads .link")
    expect(listed).to_have_text(["fees.csv", "z.csv"])
    expect(cards.first.get_by_role("alert")).to_contain_text("empty.csv")
    replies["Total fees?"] = "SELECT SUM(fee) FROM fees"
    expect(ask(page, "Total fees?").locator(".warning")).not_to_contain_text("--read")
    press(newest(page), "Settle it here")
    press(cards.nth(3), "The comma marks decimals")
    expect(cards.nth(3).locator("td")).to_have_text(["rent", "1200"])

    choose(page, {"z.csv": "n\n2\n"})
    press(page.get_by_role("alertdialog"), "Replace")
    expect(cards.last.locator("td")).to_have_text(["2"])
    page.get_by_role("button", name="Remove fees.csv").dblclick()
    press(page.get_by_role("alertdialog"), "Remove")
    expect(listed).to_have_text(["z.csv"])
    press(page.locator("#upload-note"), "Undo")
    expect(listed).to_have_text(["fees.csv", "z.csv"])


def test_lists_grow_are_searched_and_show_joins_both_ways(page, shop):
    expect(page.locator(".table")).to_have_count(8)
    with closing(sqlite3.connect(shop)) as connection:
        for name in (*(f"t{number}" for number in range(30)), "orders_deprecated"):
            connection.execute(f"CREATE TABLE {name} (n INTEGER)")
    page.reload()
    expect(page.locator(".table")).to_have_count(30)
    expect(page.get_by_title("shop.orders_deprecated")).to_contain_text(
        re.compile("deprecated.*deprecated")
    )
    press(page, "Show more")
    expect(page.locator(".table")).to_have_count(39)
    page.get_by_title("shop.customers").click()
    expect(page.locator(".related").first).to_contain_text(
        "Joined fromshop.orderson id = orders.customer_id"
    )

    page.evaluate(
        """async () => {
            const { call } = await import("/static/api.js");
            for (let n = 0; n < 52; n++)
                await call("sql", { json: { query: `SELECT ${n} AS n${n}` } });
        }"""
    )
    press(page, "History")
    press(page, "Show more")
    expect(page.locator(".past")).to_have_count(52)
    page.locator(".past").last.click()
    expect(newest(page).get_by_label("SQL")).to_have_value("SELECT 0 AS n0")
    page.get_by_label("Search questions").fill("N0")
    expect(page.locator(".past .name")).to_have_text(["SELECT 0 AS n0"])

    press(page, "Tables")
    page.get_by_label("Search tables").fill("zebra")
    expect(page.locator("#tables")).to_contain_text("No table matches")
    page.get_by_label("Search tables").fill("custo")
    expect(page.locator(".table").first).to_contain_text("customers")


def test_definitions_are_kept_from_answers_then_edited_and_withdrawn(page, replies, home):
    remark = "Always leave out refunded orders"
    replies["How many orders?"] = "SELECT COUNT(*) FROM orders"
    replies[remark] = "SELECT COUNT(*) FROM orders WHERE status <> 'refunded'"
    expect(ask(page, "How many orders?").locator("td")).to_have_text(["4"])
    press(ask(page, remark), "Keep as a rule")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Filter")).to_have_value(re.compile("refunded"))
    assert not (home / "memory.toml").exists()
    press(dialog, "Save")
    expect(newest(page)).to_contain_text("Kept as a rule")

    edit(page, "SELECT COUNT(*) FROM orders WHERE status = 'paid'")
    expect(newest(page)).to_contain_text("Edited SQL")
    press(newest(page), "Mark as verified")
    expect(dialog.get_by_label("The question")).to_have_value(re.compile("How many orders"))
    dialog.get_by_label("The question").fill("How many sales?")
    press(dialog, "Save")
    expect(dialog).to_have_count(0)
    press(page, "New question")
    expect(ask(page, "How many sales?").locator(".tag, td")).to_have_text(["✓ Verified", "3"])

    press(page, "Definitions")
    rule = page.locator(".definition", has_text="rule for")
    rule.locator("summary").click()
    press(rule, "Edit")
    dialog.get_by_label("Filter").fill("oops = 1")
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("oops")
    press(dialog, "Cancel")
    press(rule, "Withdraw")
    press(page.get_by_role("alertdialog"), "Withdraw")
    expect(page.locator(".definition .name")).to_have_text(["How many sales?"])


def test_a_report_is_a_dashboard_that_refreshes(browser, shop, tmp_path):
    sections = {"By status": BY_STATUS, "Customers": "SELECT COUNT(*) AS n FROM customers"}
    text = "".join(f'[[section]]\ntitle = "{k}"\nsql = "{v}"\n' for k, v in sections.items())
    (tmp_path / "sales.toml").write_text(f'title = "Sales review"\n{text}')
    build = partial(web_app, reports_folder=tmp_path)
    with serving([shop], ScriptedModel(), build=build) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/#token={TOKEN}")
        press(page, "Reports")
        press(page, "Open")
        expect(newest(page).locator(".part > h3")).to_have_text(list(sections))
        sqlite_file(shop, "DELETE FROM customers WHERE id = 3")
        press(page, "Refresh")
        expect(newest(page)).to_contain_text("n went from 3 to 2")
