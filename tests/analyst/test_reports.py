"""Reports: adding answers, rerunning them with no model, and showing what changed."""

import csv
import json
from datetime import date, timedelta

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.app import app
from leadline.core.policy import Access, Policy
from leadline.results.changes import changes, summary
from tests.agent.test_investigating import ABLE, REVIEW
from tests.support.scripted import ScriptedModel
from tests.support.shop import sqlite_file

REPORT = """# Ours.
title = "Sales <script>"

[parameters]
period = "March 2024"

[[section]]
title = "Takings"
text = "We took {r1.total}."
sql = '''SELECT SUM(total) AS total, ':period_end' AS t FROM orders
WHERE placed_on >= :period_start AND placed_on < :period_end'''

[[section]]
title = "Who lives where"
sql = "SELECT name, city FROM customers"
"""


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite")


@pytest.fixture
def report(tmp_path):
    path = tmp_path / "report.toml"
    path.write_text(REPORT)
    return path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_a_review_reruns_with_no_model_and_no_stale_figure(shop, tmp_path):
    report, page = tmp_path / "review.toml", tmp_path / "review.html"
    with Analyst(shop, ScriptedModel(*REVIEW, profile=ABLE)) as analyst:
        analyst.ask("Review the shop")
    assert run("report", report, "--add", "last").exit_code == 0
    sqlite_file(shop, "UPDATE orders SET total = 2000.5, status = 'lost' WHERE id = 1")
    result = run("report", report, "-s", shop, "--out", page, "--json")
    by_status, by_city, largest = json.loads(result.stdout)["results"]
    assert (result.exit_code, largest["sentence"]) == (0, "2000.50")
    assert "n for paid went from 3 to 2" in by_status["notes"][0]["text"]
    assert "added: lost" in by_status["notes"][0]["text"]
    assert by_city["notes"][0]["kind"] == "unchanged"
    html = page.read_text()
    assert html.count("<table>") == 3 and "3 were paid" not in html and "://" not in html
    again = json.loads(run("report", report, "-s", shop, "--json").stdout)
    assert [each["notes"][0]["kind"] for each in again["results"]] == ["unchanged"] * 3


def test_parameters_are_bound_and_data_stays_text(shop, report, tmp_path):
    sqlite_file(shop, "UPDATE customers SET name = '<img src=x onerror=alert(1)>' WHERE id = 1")
    with Analyst(shop) as analyst:
        march, may = analyst.report(report), analyst.report(report, {"period": "2024-05"})
        assert "no parameter week" in analyst.report(report, {"week": "2024"}).text
        assert "not a period" in analyst.report(report, {"period": "x' OR '1"}).text
    assert [each.results[0].sentence for each in (march, may)] == ["We took 410.25.", "We took 99."]
    assert march.rows == [(410.25, ":period_end")]
    march.save(tmp_path / "out.html")
    html = (tmp_path / "out.html").read_text()
    assert "<script>" not in html and "<img src=x" not in html and "&lt;img src=x" in html


def test_sections_with_one_title_are_each_compared_with_their_own_past(shop, tmp_path):
    path = tmp_path / "counts.toml"
    with Analyst(shop) as analyst:
        for table in ("orders", "customers"):
            analyst.sql(f"SELECT COUNT(*) AS n FROM {table}").add_to_report(path)
        analyst.report(path)
        again = analyst.report(path).to_dict()["results"]
    found = [(each["title"], each["notes"][0]["kind"]) for each in again]
    assert found == [("N", "unchanged"), ("N (2)", "unchanged")]


def test_another_period_and_a_misspelt_date_are_named(shop, report):
    with Analyst(shop) as analyst:
        analyst.report(report, {"period": "2024-05"})
        assert "last run was for 2024-05-01 to 2024-05-31." in analyst.report(report).text
        report.write_text(REPORT.replace(":period_start", ":perod_start"))
        text = analyst.report(report).text
    assert "no date :perod_start. It has: :period_start" in text and "last run" not in text


def test_last_month_is_added_as_a_parameter(shop, report):
    end = date.today().replace(day=1)
    start = (end - timedelta(1)).replace(day=1)
    sql = f"SELECT COUNT(*) FROM orders WHERE placed_on >= '{start}' AND placed_on < '{end}'"
    with Analyst(shop, ScriptedModel(sql)) as analyst:
        analyst.ask("How many orders last month?").add_to_report(report)
        assert analyst.report(report, {"last_month": "2024-02"}).results[2].rows == [(1,)]
    assert report.read_text().startswith("# Ours.") and str(start) not in report.read_text()


def test_a_rerun_is_tested_and_a_broken_section_fails_the_command_only(shop, report):
    fanned = "SELECT SUM(o.total) FROM orders o JOIN orders b ON b.customer_id = o.customer_id"
    report.write_text(f'{REPORT}\n[[section]]\ntitle = "Fanned"\nsql = "{fanned}"\n')
    sqlite_file(shop, "ALTER TABLE customers RENAME city TO town")
    result = run("report", report, "-s", shop, "--json")
    given = json.loads(result.stdout)
    assert (result.exit_code, [each["title"] for each in given["results"]]) == (
        1,
        ["Takings", "Fanned"],
    )
    assert [each["kind"] for each in given["warnings"]] == ["section_not_run", "fan_out"]


def test_a_report_follows_the_viewers_policy(shop, report):
    with Analyst(shop) as analyst:
        analyst.report(report)
    access = Access(deny_columns=("customers.name",), row_filters={"orders": "id <> 3"})
    with Analyst(shop, policy=Policy(access)) as analyst:
        given = json.dumps(analyst.report(report).to_dict()["results"])
    assert "Ada" not in given and "Who lives" not in given and "410.25" not in given


@pytest.mark.parametrize(
    "text", ["[[section]]\ntitle = 'x'", "titel = 'x'", "title = ", "version = 2"]
)
def test_a_broken_file_is_named(shop, report, text):
    report.write_text(text)
    result = run("report", report, "-s", shop)
    assert result.exit_code == 2 and "report.toml" in result.stderr


def test_a_replay_shows_and_exports_the_changed_values(shop, tmp_path):
    run("sql", "SELECT status, SUM(total) AS total FROM orders GROUP BY 1", "-s", shop)
    sqlite_file(shop, "UPDATE orders SET total = 40 WHERE id = 2")
    result = run("trail", "last", "--replay", "--out", tmp_path / "changes.csv")
    assert "total for refunded went from 35.5 to 40" in result.stdout
    with (tmp_path / "changes.csv").open() as file:
        assert list(csv.reader(file))[1:] == [["changed", "refunded", "total", "35.5", "40.0"]]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"n": [1]}, {"n": [2]}, "n went from 1 to 2"),
        (
            {"y": [2023, 2024], "n": [5, 6]},
            {"y": [2024, 2023], "n": [7, 5]},
            "n for 2024 went from 6 to 7",
        ),
        (
            {"a": ["x", "x"], "b": ["p", "q"], "n": [1, 2]},
            {"a": ["x"], "b": ["q"], "n": [2]},
            "removed: x, p",
        ),
        ({"a": ["x", "x"]}, {"a": ["x", "x", "x"]}, "added: x"),
    ],
)
def test_rows_are_matched_by_their_labels(old, new, said):
    assert summary(changes(pa.table(old), pa.table(new))) == said
