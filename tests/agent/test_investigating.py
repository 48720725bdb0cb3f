"""A planner that writes its own SQL, shows several results, and has figures computed."""

import json
import random
import re
from datetime import date, timedelta

import openpyxl
import pytest

from leadline import Analyst
from leadline.agent.figures import Evidence
from leadline.core.model import Profile
from leadline.core.policy import Disclosure, Policy
from leadline.gateway.trails import TrailStore
from tests.support.scripted import ScriptedModel, act
from tests.support.shop import SHOP, kinds, purposes, sqlite_file

ABLE = Profile()
BY_STATUS = "SELECT status, COUNT(*) AS n, SUM(total) AS total FROM orders GROUP BY 1 ORDER BY 1"
QUERIES = [
    BY_STATUS,
    "SELECT city, COUNT(*) AS n FROM customers GROUP BY 1",
    "SELECT MAX(total) FROM orders",
]
REVIEW = (
    act("sql", queries=QUERIES),
    act(
        "finish",
        answer="Most orders are paid.",
        results=[
            {"result": "r1", "answer": "{r1.n} were paid."},
            "r2",
            {"result": "r3", "answer": "It is 7777."},
        ],
    ),
)


def test_a_review_shows_each_of_its_results(ask, home, tmp_path):
    answer, _ = ask("Review the shop with three tables", *REVIEW, profile=ABLE)
    assert purposes(answer) == ["plan", "plan"]
    results = json.loads(json.dumps(answer.to_dict()))["results"]
    assert [each["sql"] for each in results] == QUERIES and answer.sql == BY_STATUS
    assert [each["sentence"] for each in results] == [
        "3 were paid.",
        "The result has 2 rows.",
        "1200.25",
    ]
    assert results[2]["rows"] == [[1200.25]] and all(each["reading"] for each in results)

    answer.save(tmp_path / "review.xlsx")
    book = openpyxl.load_workbook(tmp_path / "review.xlsx")
    assert [sheet["A1"].value for sheet in book] == ["status", "city", "MAX(total)"]
    assert answer._repr_html_().count("<table>") == 3

    store = TrailStore(home)
    assert store.load(results[1]["trail_id"]).outcome.sql == QUERIES[1]
    store.delete(store.load("last"))
    assert not list(home.rglob("*.parquet"))


def test_a_single_result_is_its_own_list(ask):
    answer, _ = ask("Orders by status?", BY_STATUS)
    (result,) = answer.to_dict()["results"]
    assert (result["sql"], result["trail_id"]) == (BY_STATUS, answer.trail_id)


def test_the_coder_hands_over_a_question_of_several_parts_in_any_language(ask):
    answer, _ = ask("Bestellungen und Kunden?", "Plan: two tables", *REVIEW, profile=ABLE)
    assert len(answer.results) == 3


def test_a_step_is_joined_to_its_tables_on_their_own_engine(ask):
    joined = "SELECT TYPEOF(name) AS kind, name FROM customers JOIN r1 ON id = customer_id"
    replies = (
        act("sql", query="SELECT customer_id FROM orders WHERE total > 1000"),
        act("sql", query=joined),
        act("finish", answer="It is {r2.name}."),
    )
    answer, _ = ask("Who?", *replies, profile=ABLE, strategy="explore")
    assert answer.rows == [("text", "Ada Marsh")] and answer.sql.startswith("WITH r1 AS")


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("{r1.n[2] / sum(r1.n) * 100}%", "25%"),
        ("{= (r1.total[2] - r1.total[1]) / r1.total[1] * 100}%", "-97.9%"),
        ('{r1."total"[1] - r1.total[2]}', "1,674"),
        ("{r1.total / 7919}", None),
        ("{r1.status / 2}", None),
        ("{r1.n / (r1.n - r1.n)}", None),
        ("{6 * 7}", None),
        ("3%", None),
    ],
)
def test_a_figure_is_computed_and_not_matched(ask, written, said):
    answer, _ = ask("Orders by status?", BY_STATUS, f"Answer: It is {written}.", profile=ABLE)
    assert answer.sentence == (f"It is {said}." if said else "The result has 2 rows.")


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("3/15/2024", "2024-03-15"),
        ("15.03.2024", "2024-03-15"),
        ("15-Mar-2024", "2024-03-15"),
        ("2024/3/5", "2024-03-05"),
    ],
)
def test_a_date_rewritten_in_iso_form_is_evidence(cell, iso):
    known = Evidence()
    known.add([cell])
    assert known.unsupported(f"{iso}, not 2024-05-03") == ["2024-05-03"]


def daily(tmp_path, level):
    chance, days = random.Random(1), [date(2026, 3, 1) + timedelta(n) for n in range(31)]
    rows = ", ".join(f"('{day}', {level(day) + chance.randint(0, 3)})" for day in days)
    return sqlite_file(
        tmp_path / "d.sqlite", f"CREATE TABLE visits (day, n); INSERT INTO visits VALUES {rows}"
    )


def test_the_planner_learns_the_shape_of_a_series_without_its_rows(ask, tmp_path):
    replies = act("sql", query="SELECT * FROM visits"), act("finish", answer="On 2026-03-04.")
    source = daily(tmp_path, lambda day: 2 if 4 <= day.day <= 28 else 20)
    answer, prompts = ask(
        "When did it drop?", *replies, sources=source, profile=ABLE, strategy="explore"
    )
    assert "from 2026-03-04 to 2026-03-28" in prompts[1] and prompts[1].count("2026-03-1") < 3
    assert answer.sentence == "On 2026-03-04."
    closed = Policy(disclosure=Disclosure(max_cells=0))
    _, prompts = ask(
        "When?", *replies, sources=source, profile=ABLE, strategy="explore", policy=closed
    )
    assert not any("2026-03-28" in prompt for prompt in prompts)


def test_a_level_series_has_no_break(ask, tmp_path):
    replies = act("sql", query="SELECT * FROM visits"), act("finish", answer="Never.")
    source = daily(tmp_path, lambda day: 20)
    _, prompts = ask("When?", *replies, sources=source, profile=ABLE, strategy="explore")
    assert "highest 23" in prompts[1] and "average level" not in prompts[1]


def test_the_planner_sees_a_small_table_whole_with_its_title(ask, tmp_path):
    sheet = tmp_path / "income.csv"
    sheet.write_text("Income (in thousands),,\n\nitem,2023,2024\nSales,812,977\nFees,45,61\n")
    replies = act("calculate", instruction="977 - 812"), act("finish", answer="By 165 thousand.")
    answer, prompts = ask("Why did sales grow?", *replies, sources=sheet, profile=ABLE)
    assert '["Sales", 812, 977]' in prompts[0] and "in thousands" in prompts[0]
    assert answer.rows == [(165,)]


def test_later_searches_evict_no_table(tmp_path):
    subjects = ("red", "green", "blue")
    script = SHOP + "".join(f"CREATE TABLE {s}_{n} ({s}_id);" for s in subjects for n in "abcdefg")
    replies = [
        *(act("find", query=s) for s in subjects),
        act("sql", query=BY_STATUS),
        act("finish", answer="So."),
    ]
    model = ScriptedModel(*replies, profile=ABLE)
    with Analyst(sqlite_file(tmp_path / "many.sqlite", script), model) as analyst:
        answer = analyst.ask("Orders by status?", strategy="explore")
    listed = re.findall(r'^(?:Table )?"(\w+)"', model.prompts[3], re.MULTILINE)
    assert {"orders", *(f"{s}_{n}" for s in subjects for n in "abcdefg")} <= set(listed)
    assert answer.row_count == 2 and "escalate" not in kinds(answer)
