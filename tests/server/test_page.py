import shutil
import threading
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import missing
from tests.support.scripted import ScriptedModel
from tests.support.serving import TOKEN, by_question, serving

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
def page(browser, shop, sheets, replies):
    faults = []
    with (
        serving([shop, sheets], ScriptedModel(by_question(replies))) as url,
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
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    return newest(page)


def newest(page):
    return page.locator(".turn").last


def upload(page, name, text):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a spreadsheet").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})
    expect(page.locator("#uploads")).to_contain_text(name)


def test_ask_watch_follow_up_edit_verify_and_return(page, replies, home):
    seen = threading.Event()
    replies["Orders by status?"] = lambda: seen.wait() and BY_STATUS
    turn = ask(page, "Orders by status?")
    expect(turn).to_contain_text("Found ")
    expect(turn).to_contain_text("Working…")
    seen.set()
    expect(turn.locator("td")).to_have_text(["paid", "3", "refunded", "1"])
    chart = turn.get_by_alt_text("Bar chart of n by status")
    assert chart.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    assert TOKEN not in page.url

    turn.get_by_text("Trail", exact=True).click()
    turn.get_by_text("Asked scripted").click()
    expect(turn.get_by_text("Question: Orders by status?")).to_be_visible()
    turn.get_by_role("button", name="Mark as verified").click()
    expect(turn).to_contain_text("✓ Verified")
    assert BY_STATUS in (home / "memory.toml").read_text()

    expect(ask(page, "Only the commonest?").locator("td")).to_have_text(["paid"])
    turn.get_by_text("Edit and run again").click()
    turn.get_by_label("SQL").fill("SELECT status FROM r1 ORDER BY n LIMIT 1")
    page.keyboard.press("Control+Enter")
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


def test_paging_and_download_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 360, "height": 700})
    turn = ask(page, "List the notes")
    for first in range(11, 61, 10):
        turn.get_by_role("button", name="Next").press("Enter")
        expect(turn.locator("td").first).to_have_text(str(first))
    expect(turn).to_contain_text("51–60 of 1,200 rows")
    with page.expect_download() as download:
        turn.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text().splitlines()[-1] == "1200,canary-1200"
    assert page.locator("#scroller").evaluate("box => box.scrollWidth <= box.clientWidth")

    page.locator("#menu").click()
    page.get_by_label("Search tables").fill("paid orders")
    page.get_by_title("shop.paid_orders").click()
    expect(page.locator(".related")).to_contain_text(["Built fromshop.orders"])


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


def test_a_wrong_token_is_asked_for_again(page):
    page.goto(page.url.partition("#")[0] + "#token=wrong")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Count the orders by status").wait_for()


def test_an_answer_shows_only_the_notes_of_what_it_read(page, replies):
    replies["Total costs?"] = "SELECT SUM(amount) FROM costs"
    replies["Total visits?"] = "SELECT SUM(people) FROM visits"
    expect(ask(page, "Total costs?").locator(".notice.warning")).to_contain_text("1.200")
    expect(ask(page, "Total visits?").locator("td")).to_have_text(["7"])
    expect(newest(page).locator(".notice")).to_have_count(0)
