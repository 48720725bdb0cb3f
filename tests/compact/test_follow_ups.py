"""A small model's follow-up is an edit of the last query, in whatever dialect that ran."""

import duckdb
import pytest

from leadline import Analyst
from leadline.agent.inquiry import Turn
from leadline.analyst.analyst import Conversation
from tests.support.scripted import SMALL, ScriptedModel, likely
from tests.support.shop import SHOP, sqlite_file

EARLY = "SELECT COUNT(*) FROM orders WHERE placed_on < '2024-03-01'"
PAID = "SELECT COUNT(*) FROM orders WHERE status = 'paid'"
NOT_PAID = PAID.replace("=", "<>")
OVER_50 = "SELECT COUNT(*) FROM orders WHERE total > 50"
IN_JANUARY = "SELECT COUNT(*) FROM orders WHERE placed_on BETWEEN '2024-01-01' AND '2024-01-31'"
BUYERS = EARLY.replace("*", "DISTINCT customer_id")
BY_STATUS = "SELECT status, SUM(total) AS t FROM orders GROUP BY 1 ORDER BY t DESC"
TOP = "SELECT id, total FROM orders ORDER BY total DESC LIMIT 2"
JOINED = "SELECT SUM(o.total) FROM orders o JOIN customers c ON c.id = o.customer_id"


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def shop(request, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("shop"), ScriptedModel(profile=SMALL)
    path = folder / f"shop.{request.param}"
    if request.param == "sqlite":
        sqlite_file(path)
    else:
        with duckdb.connect(path) as database:
            database.execute(SHOP.replace("REAL", "DOUBLE"))
    with Analyst(path, model, home=folder / "home") as analyst:
        yield analyst, model


def follow(shop, last, question, reply):
    analyst, model = shop
    model.script(likely(reply))
    talk = analyst.conversation()
    assert talk.sql(last).status == "answered"
    return talk.ask(question)


@pytest.mark.parametrize(
    ("last", "question", "reply", "rows"),
    [
        (
            EARLY,
            "How many of those were paid?",
            "count(*) from those where status = 'paid'",
            [(1,)],
        ),
        (EARLY, "What is their average total?", "avg(total) from those", [(617.875,)]),
        (EARLY, "Were those paid?", "count(*) from orders where status = 'paid'", [(1,)]),
        (EARLY, "List their ids", "id from those", [(1,), (2,)]),
        (EARLY, "by status", "* from same group by status", [("paid", 1), ("refunded", 1)]),
        (
            EARLY,
            "By month",
            "* from same group by month(placed_on)",
            [("2024-01", 1), ("2024-02", 1)],
        ),
        (IN_JANUARY, "And in May?", "* from same where during(placed_on, 'May')", [(1,)]),
        (OVER_50, "Limit it to total under 500", "* from same where total < 500", [(2,)]),
        (OVER_50, "Exclude totals above 500", "* from same where total <= 500", [(2,)]),
        (OVER_50, "What about those under 40?", "* from same where total < 40", [(1,)]),
        (PAID, "How many were refunded?", "count(*) from those where status = 'refunded'", [(1,)]),
        (NOT_PAID, "Exclude refunded instead", "* from same where status != 'refunded'", [(3,)]),
        (EARLY, "Limit it to the paid orders", "* from same where status = 'paid'", [(1,)]),
        (PAID, "Per customer", "* from same group by customer_id", [(1, 1), (2, 1), (3, 1)]),
        (TOP, "Sort them, lowest first", "* from same order by total", [(3, 410.25), (1, 1200.25)]),
        (TOP, "Which of those is lowest?", "* from same order by total limit 1", [(3, 410.25)]),
        (TOP, "And those with the lowest?", "* from same order by total", [(2, 35.5), (4, 99)]),
        (TOP, "Make it 3", "* from same limit 3", [(1, 1200.25), (3, 410.25), (4, 99)]),
        (
            "SELECT status, MAX(total) FROM orders GROUP BY 1",
            "Sort it, ascending",
            "* from same order by max(total)",
            [("refunded", 35.5), ("paid", 1200.25)],
        ),
        (TOP, "I need 1 rather than that many", "* from same limit 1", [(1, 1200.25)]),
        ("SELECT MAX(total) FROM orders", "Make that the lowest", "min(id) from same", [(35.5,)]),
        ("SELECT MAX(total) FROM orders", "And the lowest id?", "min(id) from same", [(1,)]),
        (BUYERS, "List them", "* from those", [(1,)]),
        (BUYERS, "Count them", "count(*) from those", [(1,)]),
        (PAID, "What about refunded?", "* from same where status = 'refunded'", [(1,)]),
        (PAID, "Only with a total over 100", "* from same where total > 100", [(2,)]),
        (PAID, "And the highest total?", "max(total) from same", [(1200.25,)]),
        (PAID, "Only in Oslo", "* from same join customers where customers.city = 'Oslo'", [(2,)]),
        (f"{PAID} AND total < 500", "Only total over 100", "* from same where total > 100", [(1,)]),
        (f"{PAID} AND total < 500", "And total over 100?", "* from same where total > 100", [(2,)]),
        (f"{PAID} OR id = 2", "Only total under 100", "* from same where total < 100", [(2,)]),
        (BY_STATUS, "And the lowest?", "min(total) from same", [("paid", 99), ("refunded", 35.5)]),
        (BY_STATUS, "Just the top 1", "* from same limit 1", [("paid", 1709.5)]),
        (
            BY_STATUS,
            "By customer id instead",
            "* from same group by customer_id",
            [(1, 1235.75), (2, 410.25), (3, 99)],
        ),
        (
            f"{BY_STATUS} LIMIT 1",
            "Split that by customer id",
            "* from same group by same, customer_id",
            [("paid", 1, 1200.25), ("paid", 2, 410.25), ("paid", 3, 99)],
        ),
        (f"{BY_STATUS} LIMIT 1", "Their average total?", "avg(total) from those", [(1709.5 / 3,)]),
        (TOP, "Make it 1", "* from same limit 1", [(1, 1200.25)]),
        (TOP, "And the lowest?", "* from same order by total", [(2, 35.5), (4, 99)]),
        (
            TOP,
            "Add their status",
            "*, status from same",
            [(1, 1200.25, "paid"), (3, 410.25, "paid")],
        ),
        (TOP, "How many of those were paid?", "count(*) from those where status = 'paid'", [(2,)]),
        ("SELECT DISTINCT status FROM orders", "Count them", "count(*) from those", [(2,)]),
        (JOINED, "Only Oslo", "* from same where city = 'Oslo'", [(509.25,)]),
        (JOINED, "By city", "* from same group by city", [("Oslo", 509.25), ("Zürich", 1235.75)]),
    ],
)
def test_a_follow_up_edits_the_last_query(shop, last, question, reply, rows):
    answer = follow(shop, last, question, f"select {reply}")

    assert (answer.status, answer.rows) == ("answered", rows)
    assert [note.kind for note in answer.notes].count("follow_up") == 1


def test_it_says_how_it_was_read_and_shows_the_model_no_value(shop):
    reply = "select count(*) from those where total > 100"
    answer = follow(shop, PAID, "How many of those have a total over 100?", reply)

    assert "rows behind the last answer, keeping its filter on status." in answer.text
    assert "\nlast: select count(*) from orders where status = ?\nHow" in shop[1].prompts[-1]


def test_a_whole_question_is_not_glued_to_the_last(shop):
    question = "For each city, how many customers are there?"
    answer = follow(shop, EARLY, question, "select city, count(*) from customers group by city")

    assert (answer.trail.question, answer.row_count) == (question, 2)
    assert "last:" not in shop[1].prompts[-1]


@pytest.mark.parametrize(
    "question",
    [
        "Among all orders, count those with a total over 50",
        "How many orders have a total over 50 on them?",
    ],
)
def test_a_pronoun_may_mean_the_question_s_own_rows(shop, question):
    answer = follow(shop, EARLY, question, "select count(*) from orders where total > 50")

    assert (answer.status, answer.rows) == ("answered", [(3,)])
    assert "Read as a new question" in answer.text


def test_a_change_to_the_query_is_not_taken_for_one_to_the_data(shop):
    answer = follow(shop, BY_STATUS, "Change that to the max", "select max(total) from same")

    assert "Nothing was changed" not in answer.text


def test_a_reply_that_forgets_those_rows_is_not_stated(shop):
    reply = "select count(*) from customers where city = 'Oslo'"
    answer = follow(shop, EARLY, "How many of those were from Oslo?", reply)

    assert answer.status == "needs_clarification"
    assert "does not keep to the last answer" in answer.text


def test_an_edit_that_cannot_be_made_gives_no_figure(shop):
    last = f"{JOINED} GROUP BY c.city, o.status ORDER BY 1 DESC LIMIT 1"
    answer = follow(shop, last, "Their average total?", "select avg(total) from those")

    assert (answer.status, answer.rows) == ("unanswered", [])
    assert "Ask it as a whole question" in answer.text


def test_a_follow_up_to_a_guess_is_a_guess(shop):
    analyst, model = shop
    model.script(likely("select * from same where total > 100"))
    guessed = Turn("How many orders?", "", choices=[("Paid orders", PAID)], ran=PAID)

    answer = Conversation(analyst.runtime, [guessed]).ask("Only total over 100")

    assert (answer.status, answer.rows) == ("needs_clarification", [(2,)])


def test_an_edit_is_not_verified_under_its_own_few_words(shop):
    answer = follow(shop, TOP, "top 1", "select * from same limit 1")

    assert answer.trail.standalone_question == f"{TOP} top 1"


BOTH = "FROM customers c JOIN orders o ON c.id = o.customer_id"
BIG = "SELECT status FROM orders GROUP BY status HAVING SUM(total) > 100"
HIGHEST = "SELECT MAX(total) FROM orders"
ORDERS = "SELECT COUNT(*) FROM orders WHERE"
OF_THOSE = "How many of those are in Oslo?", "count(*) from those where city = 'Oslo'"
IN_MAY = "And in May?", "* from same where during(placed_on, 'May')"
REFUNDED = "What about refunded?", "* from same where status = 'refunded'"


@pytest.mark.parametrize(
    ("last", "question", "reply", "rows"),
    [
        (
            f"SELECT COUNT(DISTINCT c.id) {BOTH}",
            "How many of those are in the north?",
            "count(*) from those where region = 'north'",
            [(2,)],
        ),
        (
            f"SELECT DISTINCT c.name {BOTH}",
            "How many of those are in the north?",
            "count(*) from those where region = 'north'",
            [(2,)],
        ),
        (
            BIG,
            "What about a total over 10?",
            "* from same having sum(total) > 10 order by status",
            [("paid",), ("refunded",)],
        ),
        (
            f"{ORDERS} total BETWEEN 50 AND 500",
            "Only total over 100",
            "* from same where total > 100",
            [(1,)],
        ),
        (f"{ORDERS} id = 1", "And with an id other than 2?", "* from same where id != 2", [(3,)]),
        (PAID, "And not paid?", "* from same where status != 'paid'", [(1,)]),
        (f"{IN_JANUARY} AND total < 2000", *IN_MAY, [(1,)]),
        (f"{ORDERS} placed_on > '2023-12-31' AND placed_on < '2025-01-01'", *IN_MAY, [(1,)]),
        (
            f"SELECT COUNT(*) {BOTH} WHERE c.id = 1",
            "And for order id 3 or 2?",
            "* from same join orders where orders.id in (2, 3)",
            [(1,)],
        ),
        (
            "SELECT name FROM customers WHERE name LIKE 'A%'",
            "Only names that end with k",
            "* from same where name like '%k'",
            [],
        ),
        (TOP, "And the second highest?", "* from same limit 1 offset 1", [(3, 410.25)]),
        (
            "SELECT c.id FROM customers c LEFT JOIN orders o ON o.id = c.id + 2 LIMIT 1",
            "And the lowest total?",
            "* from same join orders order by total",
            [(2,)],
        ),
        (TOP, "By status", "* from same group by status", [("paid", 2)]),
        (
            "SELECT * FROM orders ORDER BY 3 DESC LIMIT 1",
            "Just the id, status and customer id",
            "id, status, customer_id from same",
            [(1, "paid", 1)],
        ),
        (
            f"SELECT c.id, SUM(o.total) {BOTH} GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
            "And the lowest?",
            "* from same join orders order by total",
            [(3, 99)],
        ),
        (
            "SELECT id, total + 100 AS gross FROM orders WHERE gross * 2 > 350",
            "Their highest total?",
            "max(total) from those",
            [(1200.25,)],
        ),
        (
            "SELECT NULLIF(status, 'paid') FROM orders GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 1",
            "Their highest total?",
            "max(total) from those",
            [(1200.25,)],
        ),
        (
            "SELECT region FROM customers GROUP BY 1 HAVING COUNT(*) > 1",
            "How many orders did they place?",
            "count(*) from those join orders",
            [(3,)],
        ),
    ],
)
def test_an_edit_keeps_what_the_last_query_meant(shop, last, question, reply, rows):
    assert follow(shop, last, question, f"select {reply}").rows == rows


@pytest.mark.parametrize(
    ("last", "question", "reply"),
    [
        (f"SELECT c.name {BOTH} GROUP BY c.name HAVING COUNT(*) > 0", *OF_THOSE),
        (f"SELECT c.name, SUM(o.total) {BOTH} GROUP BY c.name", *OF_THOSE),
        (
            "SELECT COUNT(*) FROM customers",
            "How many of those have orders with a total over 10?",
            "count(*) from those join orders where total > 10",
        ),
        ("SELECT SUM(CASE WHEN status = 'paid' THEN total ELSE 1 END) FROM orders", *REFUNDED),
        (
            "SELECT SUM(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) FROM orders",
            "Their average total?",
            "avg(total) from those",
        ),
        (f"SELECT COUNT(*) {BOTH} AND o.status = 'paid'", *REFUNDED),
        ("SELECT SUM(total) / (SELECT SUM(total) FROM orders) FROM orders WHERE id < 3", *REFUNDED),
        (
            f"SELECT id FROM orders WHERE total = ({HIGHEST})",
            "And the lowest?",
            "* from same order by total",
        ),
        (HIGHEST, "And the lowest?", "* from same order by total"),
        (f"WITH p AS ({TOP}) SELECT * FROM p", "Their average total?", "avg(total) from orders"),
        (HIGHEST, "And its status?", "status from those"),
        (EARLY, *IN_MAY),
        (PAID, "And the average total?", "avg(total) from orders"),
        (EARLY, "Limit it to the paid orders", "count(*) from orders where status = 'paid'"),
        (PAID, "Also include refunded", "* from same where status = 'refunded'"),
        ("SELECT COUNT(*) FROM customers", "By status", "* from same join orders group by status"),
        (OVER_50, "Only total under 40", "* from same where total < 40"),
        (PAID, "How many of those were refunded?", "count(*) from those where status = 'refunded'"),
        (f"SELECT COUNT(DISTINCT c.id) {BOTH}", "Their average id?", "avg(id) from those"),
        (
            "SELECT COUNT(*) FROM customers",
            "How many of those placed an order?",
            "count(*) from those join orders",
        ),
        (f"{ORDERS} placed_on >= '2022-01-01' AND placed_on < '2025-01-01'", *IN_MAY),
        (
            f"{ORDERS} SUBSTR(CAST(placed_on AS TEXT), 6, 2) = '05'",
            "And in 2024?",
            "* from same where during(placed_on, '2024')",
        ),
        (
            "SELECT COUNT(*) FROM orders a JOIN orders b ON a.id = b.id + 1",
            "Only with a total over 100",
            "* from same where total > 100",
        ),
        (
            PAID,
            "How many customers placed those?",
            "count(*) from customers where id in (select customer_id from those)",
        ),
    ],
)
def test_an_edit_that_may_mean_something_else_is_not_stated(shop, last, question, reply):
    answer = follow(shop, last, question, f"select {reply}")

    assert answer.status in ("needs_clarification", "unanswered"), answer.rows


def test_a_remedy_for_the_model_does_not_reach_the_person(shop):
    analyst, model = shop
    model.script("I would rather not.")

    answer = analyst.ask("How many orders are there?")

    assert "The reply held no SQL. Reword the question" in answer.text
    assert "fenced" not in answer.text
