"""Rules, terms and verified queries on their way into prompts and queries."""

import pytest

from leadline import Analyst
from leadline.core.model import Profile
from leadline.core.policy import Access, Policy
from tests.support.scripted import QUIET, ScriptedModel, act, fenced
from tests.support.shop import SHOP, sqlite_file

COUNT = "SELECT COUNT(*) FROM customers"
RULE = """
[[rule]]
table = "customers"
text = "Staff accounts are left out."
filter = "NOT is_staff"
"""
REVENUE = """
[[query]]
question = "What is the revenue by month?"
sql = '''
SELECT SUBSTR(placed_on, 1, 7) AS month, SUM(total) FROM orders WHERE status = 'paid' GROUP BY 1'''
"""
SMALL = Profile(plans=False, narrates=False, compact=True)


@pytest.fixture
def analyst(tmp_path):
    script = SHOP + "ALTER TABLE customers ADD is_staff; UPDATE customers SET is_staff = id = 3"
    shop, opened = sqlite_file(tmp_path / "shop.sqlite", script), []

    def analyst(memory, *replies, profile=QUIET, **options):
        (tmp_path / "memory.toml").write_text(memory)
        model = ScriptedModel(*replies or [COUNT], profile=profile)
        opened.append(Analyst(shop, model, memory=tmp_path / "memory.toml", **options))
        opened[-1].prompts = model.prompts
        return opened[-1]

    yield analyst
    for each in opened:
        each.close()


def kinds(notes):
    return [note["kind"] for note in notes]


def test_a_rule_holds_for_wordings_that_share_no_word_with_it(analyst):
    asked = analyst(RULE)
    for question in (
        "How many people buy from us?",
        "Size of the client base",
        "Number of buyers, please",
        "Count everyone who shops here",
        "Wie viele Kunden haben wir?",
        "我们有多少客户？",
        "Headcount of patrons",
        "Tally the purchasers",
        "How big is our clientele?",
        "Give me the shopper total",
    ):
        answer = asked.ask(question)
        assert (answer.rows, answer.warnings) == ([(2,)], [])
        assert "Applied the team's rule for customers: Staff accounts" in answer.text
        assert "Staff accounts are left out." in asked.prompts[-1]
    assert asked.sql(answer.sql).rows == [(2,)]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT COUNT(*) FROM orders WHERE customer_id IN (SELECT id FROM customers)", [(3,)]),
        ("WITH c AS (SELECT * FROM customers) SELECT COUNT(*) FROM c", [(2,)]),
        ("SELECT COUNT(*) FROM customers WHERE city = 'Oslo' OR id = 1", [(2,)]),
        (f"{COUNT} WHERE is_staff IS NOT NULL", [(2,)]),
        (f"SELECT COUNT(*), ({COUNT} WHERE is_staff) FROM customers", [(2, 1)]),
        ("WITH c AS (SELECT * FROM customers) SELECT COUNT(*) FROM c WHERE is_staff", [(1,)]),
        ("SELECT COUNT(*) FROM customers a, customers b WHERE a.id <= b.id", [(3,)]),
        (
            "SELECT COUNT(o.id), COUNT(name) FROM orders o"
            " LEFT JOIN customers c ON c.id = customer_id",
            [(4, 3)],
        ),
        (
            "SELECT COUNT(o.id), COUNT(name) FROM customers c"
            " RIGHT JOIN orders o ON c.id = customer_id",
            [(4, 3)],
        ),
    ],
)
def test_a_filter_binds_wherever_its_table_is_read(analyst, sql, rows):
    assert analyst(RULE, sql).ask("Customers?", without=["checks"]).rows == rows


def test_a_small_model_and_a_probe_are_held_to_it_too(analyst):
    assert analyst(RULE, profile=SMALL).ask("How many customers?").rows == [(2,)]
    replies = act("count", table="customers"), act("finish", answer="There are some.")
    planned = analyst(RULE, *replies, profile=Profile()).ask("Customers?", strategy="explore")
    assert planned.rows == [(2,)]


def test_a_filter_gives_way_to_a_question_or_query_that_speaks_of_its_column(analyst):
    assert analyst(RULE, f"{COUNT} WHERE is_staff").ask("Insiders?").rows == [(1,)]
    answer = analyst(RULE).ask("How many customers, staff included?")
    assert (answer.rows, kinds(answer.warnings)) == ([(3,)], ["rule"])


def test_a_persons_own_sql_is_only_warned(analyst):
    asked = analyst(RULE)
    answer = asked.sql(COUNT)
    assert (answer.rows, kinds(answer.warnings)) == ([(3,)], ["rule"])
    assert asked.sql(answer.warnings[0]["suggestion"]).rows == [(2,)]


def test_a_rule_that_no_longer_fits_stops_the_answer_and_gives_its_line(analyst):
    asked = analyst(RULE.replace("is_staff", "is_crew"))
    answer = asked.ask("How many customers?")
    assert answer.status == "failed" and "line 2" in answer.text and "is_crew" in answer.text
    assert "line 2" in asked.sql(COUNT).warnings[0]["text"]


def test_a_role_is_not_shown_a_rule_that_names_what_it_is_denied(analyst):
    asked = analyst(RULE, policy=Policy(Access(deny_columns=("customers.is_staff",))))
    answer = asked.ask("How many customers?")
    assert "staff" not in (asked.prompts[0] + answer.text).casefold()
    assert "could not be applied" in answer.warnings[0]["text"]


def test_terms_and_verified_queries_are_found_by_their_table(analyst):
    term = '[[term]]\nname = "takings"\nmeaning = "The sum of orders.total"\n'
    asked = analyst(term + REVENUE, "SELECT MAX(id) FROM orders")
    asked.ask("Which is the latest order?")
    assert "takings: The sum" in asked.prompts[0] and "revenue by month" in asked.prompts[0]


def test_a_verified_question_is_marked_and_needs_no_sql_from_the_model(analyst):
    asked = analyst(REVENUE)
    answer = asked.ask("what is the revenue by month")
    assert (answer.row_count, answer.to_dict()["verified"], asked.prompts) == (3, True, [])


@pytest.mark.parametrize(
    ("question", "sql", "differs"),
    [
        ("What is the total revenue?", "SELECT SUM(total) FROM orders", "status = 'paid'"),
        ("Revenue?", "SELECT SUM(id) FROM orders WHERE status = 'paid'", "adds up total"),
        ("Revenue?", "SELECT SUM(total) FROM orders WHERE status = 'paid'", None),
        ("Revenue by status?", "SELECT status, SUM(total) FROM orders GROUP BY 1", None),
        ("How many orders by month?", "SELECT COUNT(*) FROM orders", None),
    ],
)
def test_a_query_that_contradicts_a_verified_one_says_so(analyst, question, sql, differs):
    warnings = analyst(REVENUE, sql).ask(question).warnings
    assert [differs in each["text"] for each in warnings] == [True] * bool(differs)


@pytest.mark.parametrize("profile", [QUIET, SMALL])
def test_a_corrected_conversation_is_verified_under_the_question_that_was_meant(analyst, profile):
    right = f"{COUNT} WHERE city = 'Oslo'"
    replies = iter([COUNT])
    asked = analyst("", lambda prompt: next(replies, right), profile=profile)
    talk = asked.conversation()
    asked.verify(talk.ask("How many customers?", without=["refiner"]))
    corrected = talk.ask("That is wrong, only count those in Oslo")
    assert (corrected.rows, corrected.verified) == ([(2,)], False)
    assert asked.verify(corrected)["question"] == "How many customers?"
    assert asked.ask("How many customers?").rows == [(2,)]
    assert len(asked.memory.entries()) == 1


def test_the_model_says_what_a_follow_up_in_any_language_meant(analyst):
    second = f"Meant: Wie viele Kunden hat Oslo?\n{fenced(COUNT + ' WHERE city = ' + repr('Oslo'))}"
    asked = analyst("", COUNT, second)
    talk = asked.conversation()
    talk.ask("Wie viele Kunden?")
    assert asked.verify(talk.ask("Nur Oslo"))["question"] == "Wie viele Kunden hat Oslo?"


def test_edited_sql_is_verified_under_its_question(analyst):
    asked = analyst("")
    talk = asked.conversation()
    talk.ask("How many customers?")
    entry = asked.verify(talk.sql(f"{COUNT} WHERE NOT is_staff"))
    assert (entry["question"], asked.ask("How many customers?").rows) == (
        "How many customers?",
        [(2,)],
    )


def test_a_standing_order_is_offered_as_a_rule_and_saved_only_on_a_yes(analyst):
    asked = analyst("", COUNT, f"{COUNT} WHERE is_staff = 0", COUNT)
    talk = asked.conversation()
    talk.ask("How many customers?")
    (offer,) = [n for n in talk.ask("No, always leave out staff").to_dict()["notes"] if n["rule"]]
    rule = {"table": "shop.customers", "text": "Always leave out staff.", "filter": "is_staff = 0"}
    assert (offer["rule"], asked.memory.entries()) == (rule, [])
    asked.memory.add("rule", **rule)
    assert asked.ask("How many buyers?").rows == [(2,)]


def test_a_finding_is_offered_as_a_rule(tmp_path):
    script = "CREATE TABLE users (id, deleted_at DATE);"
    script += "INSERT INTO users VALUES (1, NULL), (2, '2024-01-01')"
    with Analyst(sqlite_file(tmp_path / "app.sqlite", script)) as asked:
        (warning,) = asked.sql("SELECT COUNT(*) FROM users").warnings
        asked.memory.add("rule", **warning["rule"])
        warnings = asked.sql("SELECT COUNT(*) FROM users").warnings
        assert asked.sql(warnings[-1]["suggestion"]).rows == [(1,)]
    assert "rule" in kinds(warnings) and not any(each["rule"] for each in warnings)
