import pytest

from leadline import Analyst
from leadline.gateway import probes
from tests.support.shop import sqlite_file


@pytest.fixture
def analyst(tmp_path):
    with Analyst(sqlite_file(tmp_path / "shop.sqlite")) as opened:
        yield opened


@pytest.mark.parametrize(
    ("kind", "table", "arguments", "rows"),
    [
        ("preview", "shop.customers", {"columns": ["name"], "limit": 1}, [("Ada Marsh",)]),
        ("count", "orders", {"where": "status = 'paid'"}, [(3,)]),
        ("distinct", '"orders"', {"column": "status"}, [("paid", 3), ("refunded", 1)]),
        (
            "aggregate",
            "orders",
            {"function": "max", "column": "total", "group_by": ["status"]},
            [("paid", 1200.25), ("refunded", 35.5)],
        ),
        ("search", "customers", {"text": "ZÜR"}, [(1, "Ada Marsh", "Zürich", "north")]),
        ("search", "customers", {"text": "%' OR 1=1 --"}, []),
    ],
)
def test_a_probe_needs_no_model(analyst, kind, table, arguments, rows):
    answer = analyst.probe(kind, table, **arguments)
    assert (answer.status, answer.rows) == ("answered", rows)


@pytest.mark.parametrize(
    "arguments",
    [
        {"where": "1 = 1; DELETE FROM orders"},
        {"where": "1 = 1 UNION SELECT 2"},
        {"where": "id IN (SELECT rootpage FROM sqlite_master)"},
        {"where": "nonsense > 1"},
    ],
)
def test_a_filter_passes_the_guard(analyst, arguments):
    assert analyst.probe("count", "orders", **arguments).status == "refused"


def test_a_huge_table_is_read_in_part_and_the_answer_says_so(analyst, monkeypatch):
    monkeypatch.setattr(probes, "SCAN_ROWS", 2)
    answer = analyst.probe("count", "orders", where="status = 'paid'")
    assert answer.rows == [(1,)] and "Partial" in answer.text


def test_a_list_that_stops_at_the_limit_says_so(analyst):
    groups = {"function": "sum", "column": "total", "group_by": ["customer_id"]}
    assert "may be more" in analyst.probe("aggregate", "orders", limit=2, **groups).text
    assert "may be more" not in analyst.probe("aggregate", "orders", **groups).text


def test_a_star_means_every_column_or_every_row(analyst):
    assert len(analyst.probe("preview", "orders", columns=["*"]).columns) == 5
    assert analyst.probe("aggregate", "orders", function="count", column="*").rows == [(4,)]
