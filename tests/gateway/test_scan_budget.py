"""The budget of bytes, on a local table that is priced as a partitioned one in a warehouse."""

from dataclasses import replace

import pytest
from sqlglot import exp

from leadline import Analyst
from leadline.core.errors import Refused
from leadline.core.policy import Limits, Policy
from leadline.core.source import Source
from leadline.core.wording import byte_size
from leadline.gateway.scan_budget import ScanBudget
from leadline.sources import open_sources
from tests.support.scripted import ScriptedModel, fenced
from tests.support.shop import sqlite_file

GB = 10**9
EVERYTHING = "SELECT SUM(total) FROM orders"
ONE_DAY = f"{EVERYTHING} WHERE placed_on = '2024-01-05'"


class Priced(Source):
    """All of `orders` is 900 GB, and any part of it chosen by `placed_on` is 20 GB."""

    def __init__(self, inner):
        self.inner, self.bills = inner, []
        self.name, self.dialect, self.location = inner.name, inner.dialect, inner.location

    def fingerprint(self):
        return self.inner.fingerprint()

    def tables(self):
        for table in self.inner.tables():
            is_large = table.name == "orders"
            large = replace(table, partition_columns=("placed_on",), row_estimate=5 * 10**9)
            yield large if is_large else table

    def estimate_bytes(self, query, deadline):
        if not any(table.name == "orders" for table in query.tables):
            return GB // 100
        filters = " ".join(where.sql() for where in query.tree.find_all(exp.Where))
        return (20 if "placed_on" in filters else 900) * GB

    def run(self, query, deadline):
        self.bills.append(self.estimate_bytes(query, deadline))
        assert self.bills[-1] <= deadline.allowance.most
        return self.inner.run(query, deadline)


@pytest.fixture
def source(tmp_path, home):
    (inner,) = open_sources([sqlite_file(tmp_path / "shop.sqlite")], home=home)
    return Priced(inner)


def scanned(answer):
    (note,) = [note for note in answer.trail.outcome.notes if note.kind == "scanned"]
    return note.text


def test_a_query_over_the_default_budget_is_refused_before_it_runs(source):
    with Analyst([source]) as analyst:
        answer = analyst.sql(EVERYTHING)

    assert (answer.status, answer.error.rule, source.bills) == ("refused", "cost", [])
    assert "would scan 900 GB" in answer.error.problem
    assert "Filter orders on placed_on" in answer.error.remedy


def test_a_whole_question_is_repaired_and_stays_within_the_budget(source):
    model = ScriptedModel(fenced(EVERYTHING), fenced(ONE_DAY))

    with Analyst([source], model) as analyst:
        answer = analyst.ask("What did orders total on 2024-01-05?", strategy="direct", samples=1)

    assert answer.rows == [(1200.25,)]
    assert "partitioned by placed_on" in model.prompts[0]
    assert "Filter orders on placed_on" in model.prompts[-1]
    assert 20 * GB <= sum(source.bills) <= 50 * GB
    assert scanned(answer).startswith(f"Scanned at most {byte_size(sum(source.bills))}")


def test_checks_that_would_cost_too_much_are_named_as_not_done(source):
    with Analyst([source], policy=Policy(limits=Limits(max_scan_bytes=21 * GB))) as analyst:
        answer = analyst.sql(f"{ONE_DAY} AND status <> 'refunded'")

    assert (answer.rows, source.bills) == ([(1200.25,)], [20 * GB])
    assert any("the checks' budget" in note.text for note in answer.trail.outcome.notes)


def test_a_probe_keeps_its_filter_where_it_skips_partitions(source):
    with Analyst([source]) as analyst:
        answer = analyst.probe("count", "orders", where="placed_on = '2024-01-05'")

    assert answer.rows == [(1,)]
    assert "LIMIT" not in answer.sql


def test_a_fetch_for_a_join_across_sources_is_charged(source, tmp_path):
    other = sqlite_file(tmp_path / "plan.sqlite", "CREATE TABLE goals (id INT)")

    with Analyst([source, other]) as analyst:
        answer = analyst.sql("SELECT SUM(total) FROM orders JOIN goals USING (id)")

    assert (answer.status, source.bills) == ("refused", [])


def spend(budget, estimate, *, optional=False, billed=None):
    try:
        with budget.spending(estimate, (), optional=optional) as allowance:
            allowance.billed = billed
    except Refused:
        return None
    return allowance.most


def test_optional_queries_leave_nine_tenths():
    budget = ScanBudget(1000)

    assert [spend(budget, 40, optional=True) for _ in range(3)] == [100, 60, None]
    assert spend(budget, 900)


def test_checks_leave_room_for_a_repair():
    budget = ScanBudget(1000)
    spend(budget, 300)

    assert [spend(budget, 300, optional=True) for _ in range(2)] == [400, None]
    assert spend(budget, 300)


def test_what_was_billed_replaces_the_estimate():
    budget = ScanBudget(1000)
    spend(budget, 900, billed=10)

    assert spend(budget, 900, billed=0) == 990
    assert budget.notes()[0].text == "Scanned 10 bytes. The limit is 1 kB."


def test_queries_without_an_estimate_cannot_pass_the_limit_together():
    budget = ScanBudget(1000)

    assert [spend(budget, None) for _ in range(3)] == [500, 250, 125]
