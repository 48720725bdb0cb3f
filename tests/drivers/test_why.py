"""Why a figure changed: what is named, that it adds up, and who may know it."""

import json
from datetime import date, timedelta
from itertools import product

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.app import app
from leadline.core.model import Profile
from leadline.core.policy import Access, Disclosure, Policy
from tests.cases import traps
from tests.cases.planted import CAUSES, warehouse
from tests.support.scripted import ScriptedModel, act
from tests.support.shop import sqlite_file

APRIL = {"period": "2025-04", "against": "2025-03"}
MARCH = {"period": "2026-03", "against": "2026-02"}
IOS = {"channel": "it's ios"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("why") / "shop.duckdb"
    traps.build(path)
    return path


def script(kind="DATE", spell=lambda day: f"'{day}'", days=61):
    """Twelve sales a day, of which those on one channel halve in value from 10 April."""
    rows = []
    for n in range(days * 12):
        day, channel = date(2025, 3, 1) + timedelta(n // 12), n % 3
        amount = (10 + n * 7 % 5) / (2 if channel == 1 and day >= date(2025, 4, 10) else 1)
        name = ("'web'", "'it''s ios'", "NULL")[channel]
        rows.append(f"({n}, {spell(day)}, {name}, {n % 4}, {amount})")
    return f"""
        CREATE TABLE sales (id INT, sold {kind}, channel TEXT, store_id INT, amount DECIMAL(8, 2));
        CREATE TABLE stores (id INT, region TEXT);
        INSERT INTO stores VALUES (0, 'n'), (1, 's'), (2, 'n'), (3, 's');
        INSERT INTO sales VALUES {", ".join(rows)}"""


def stored(made, folder):
    with duckdb.connect(folder / "sales.duckdb") as database:
        for name in ("sales", "stores"):
            database.from_arrow(getattr(made, name)).create(name)
    return folder / "sales.duckdb"


def test_march_is_android_from_the_4th_to_the_28th(shop):
    arguments = ["why", "orders", "SUM(total)", "--time", "ordered_at", "--period", "2026-03"]
    given = json.loads(CliRunner().invoke(app, [*arguments, "-s", str(shop), "--json"]).stdout)
    (driver,) = given["drivers"]
    assert (driver["segment"], driver["change"]) == ({"channel": "android"}, -99_991)
    assert (driver["began"], driver["ended"]) == ("2026-03-04", "2026-03-28")
    assert "4 to 28 March 2026" in given["text"]
    assert "28 and 31 days" in given["text"]


@pytest.mark.parametrize(
    "measure",
    [
        "SUM(total) - SUM(shipping_fee)",
        "COUNT(DISTINCT customer_id)",
        "100.0 * COUNT(*) FILTER (WHERE coupon IS NULL) / NULLIF(COUNT(*), 0)",
        "1 - SUM(shipping_fee) / SUM(orders.total)",
    ],
)
def test_contributions_add_up_to_the_engines_own_change(shop, measure):
    with Analyst(shop) as analyst:
        answer = analyst.why("orders", measure, **MARCH)
        (before,), (after,) = analyst.sql(
            f"SELECT {measure} FROM orders WHERE strftime(ordered_at, '%Y-%m') IN "
            "('2026-02', '2026-03') GROUP BY month(ordered_at) ORDER BY month(ordered_at)"
        ).rows
    assert sum(row[3] for row in answer.rows) == pytest.approx(float(after - before)), answer.text
    assert [row[3] for row in answer.rows] == pytest.approx([sum(r[4:]) for r in answer.rows])
    assert answer.chart()["description"].startswith("Waterfall")


def test_an_unfinished_month_is_set_against_the_same_days(shop):
    with Analyst(shop) as analyst:
        answer = analyst.why("orders", "COUNT(*)", period="June 2026")
    assert "270 in both 1 to 9 May 2026 and 1 to 9 June 2026" in answer.text
    assert "no one cause" in answer.text
    assert (answer.drivers, [each["kind"] for each in answer.warnings]) == ((), ["partial_period"])


@pytest.mark.parametrize("cause", [*CAUSES, None])
@pytest.mark.parametrize("few_rows", [150_000, 0])
def test_a_planted_cause_is_named_first(tmp_path, monkeypatch, cause, few_rows):
    monkeypatch.setattr("leadline.drivers.search._FEW_ROWS", few_rows)
    monkeypatch.setattr("leadline.drivers.search._BLOCK_CELLS", 20)
    made = warehouse(1, cause)
    with Analyst(stored(made, tmp_path)) as analyst:
        answer = analyst.why("sales", made.measure, **APRIL)
    assert [each.segment for each in answer.drivers] == [made.cause] * bool(cause), answer.text
    if cause == "mix":
        assert abs(answer.drivers[0].mix) > 3 * abs(answer.drivers[0].rate)


@pytest.mark.parametrize(
    ("kind", "spell"),
    [
        ("DATETIME", "'{:%Y-%m-%d} 23:59:59'".format),
        ("TEXT", lambda day: f"'{day.day}/{day.month}/{day.year}'"),
        ("INT", "{:%Y%m%d}".format),
        ("INT", lambda day: (day - date(1970, 1, 1)).days * 86_400 + 7),
    ],
)
def test_sqlite_with_days_in_any_form(tmp_path, kind, spell):
    with Analyst(sqlite_file(tmp_path / "s.sqlite", script(kind, spell))) as analyst:
        answer = analyst.why("sales", "amount", time="sold", **APRIL)
    assert [(d.segment, d.began, d.ended) for d in answer.drivers] == [(IOS, "2025-04-10", None)]


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_servers(request, engine):
    with Analyst(request.getfixturevalue(engine).create("why", script())) as analyst:
        answer = analyst.why("sales", "AVG(amount)", **APRIL)
        distinct = analyst.why("sales", "SUM(amount) / COUNT(DISTINCT id)", **APRIL)
    assert [each.segment for each in (*answer.drivers, *distinct.drivers)] == [IOS, IOS]
    assert "stores.region" in answer.reading


@pytest.mark.parametrize("measure", ["SUM(sales)", "SUM(sales) / SUM(visits)"])
def test_a_table_of_daily_totals_names_the_whole_segment(measure):
    chance, rows = np.random.default_rng(0), []
    for region, source, plan in product("abcd", "xyz", "pq"):
        level, rate = 20 * chance.lognormal(4, 0.8), 0.02 if source == "x" else 0.08
        for day in (date(2025, 3, 1) + timedelta(n) for n in range(61)):
            visits, has_fallen = chance.poisson(level), region == "b" and day.month == 4
            sales = chance.binomial(visits, rate * (0.75 if has_fallen else 1))
            keys = {"day": day, "region": region, "source": source, "plan": plan}
            rows.append({**keys, "visits": visits, "sales": sales})
    with Analyst({"daily": pa.Table.from_pylist(rows)}) as analyst:
        drivers = analyst.why("daily", measure, **APRIL).drivers
    assert [each.segment for each in drivers] == [{"region": "b"}]


def test_a_join_that_repeats_rows_is_not_followed(tmp_path):
    path = sqlite_file(tmp_path / "s.sqlite", script() + "; INSERT INTO stores VALUES (1, 'w')")
    with Analyst(path) as analyst:
        assert "search by channel and store_id." in analyst.why("sales", "amount", **APRIL).reading


@pytest.mark.parametrize(
    "flaw",
    [
        "UPDATE sales SET amount = printf('$%.2f', amount) WHERE id % 2",
        "INSERT INTO sales SELECT * FROM sales WHERE store_id = 2 AND sold > '2025-04-05'",
    ],
)
def test_a_flaw_with_a_certain_fix_changes_nothing(tmp_path, flaw):
    answers = []
    for name, sql in (("clean", script()), ("flawed", f"{script()}; {flaw}")):
        stamped = f"{sql}; ALTER TABLE sales ADD _batch TEXT"
        with Analyst(sqlite_file(tmp_path / f"{name}.sqlite", stamped)) as analyst:
            answers.append(analyst.why("sales", "amount", **APRIL))
    clean, flawed = answers
    assert (flawed.sentence, flawed.rows) == (clean.sentence, clean.rows)
    assert "The measure was corrected" in flawed.text


def test_currencies_are_not_added_up_and_deleted_rows_are_named(tmp_path):
    flaws = """; ALTER TABLE sales ADD currency TEXT; ALTER TABLE sales ADD is_deleted INT;
        UPDATE sales SET currency = IIF(store_id, 'EUR', 'JPY'), is_deleted = id % 7 = 0"""
    with Analyst(sqlite_file(tmp_path / "s.sqlite", script() + flaws)) as analyst:
        mixed = analyst.why("sales", "amount", **APRIL)
        euros = analyst.why("sales", "amount", where="currency = 'EUR'", **APRIL)
    assert (mixed.status, "currency" in mixed.text) == ("failed", True)
    assert [each["kind"] for each in euros.warnings] == ["deleted_rows"]


def test_the_policy_and_the_teams_rules_hold(shop):
    with Analyst(shop, policy=Policy(Access(deny_columns=("orders.channel",)))) as analyst:
        assert "android" not in json.dumps(analyst.why("orders", "total", **MARCH).to_dict())
        assert analyst.why("orders", "COUNT(channel)", **MARCH).status == "refused"
        analyst.memory.add("rule", table="orders", text="Sold.", filter="status = 'completed'")
        answer = analyst.why("orders", "total", **MARCH)
        sold = "SELECT SUM(total) FROM orders WHERE status = 'completed' AND month(ordered_at) = 3"
        assert answer.rows[0][2] == analyst.sql(sold).rows[0][0]
    assert "Applied the team's rule" in answer.text


def test_a_rule_that_the_role_cannot_apply_is_a_warning(tmp_path):
    path, memory = sqlite_file(tmp_path / "s.sqlite", script()), tmp_path / "memory.toml"
    memory.write_text('[[rule]]\ntable = "sales"\ntext = "Open."\nfilter = "store_id <> 3"')
    policy = Policy(Access(deny_columns=("sales.store_id",)))
    with Analyst(path, policy=policy, memory=memory) as analyst:
        (warning,) = analyst.why("sales", "amount", **APRIL).warnings
    assert "could not be applied for this role" in warning["text"]


@pytest.mark.parametrize(
    ("measure", "options", "problem"),
    [
        ("MAX(total)", MARCH, "cannot be split"),
        ("total; DROP TABLE orders", MARCH, "not an expression"),
        ("total", {"period": "soon"}, "not a period"),
        ("total", {"period": "2026Q1", "against": "2026-03-01..2026-04-09"}, "overlap"),
        ("total", {"period": "2019-01"}, "nothing to measure"),
        ("total", {**MARCH, "time": "status"}, "nothing to measure"),
        ("total", {**MARCH, "by": "colour"}, "no dimension"),
    ],
)
def test_a_mistake_is_named(shop, measure, options, problem):
    with Analyst(shop) as analyst:
        assert problem in analyst.why("orders", measure, **options).text


@pytest.mark.parametrize("cells", [2_000, 0])
def test_the_planner_pays_for_what_it_is_told(shop, cells):
    model = ScriptedModel(
        act("why", table="orders", measure="SUM(total)", time="ordered_at", **MARCH),
        act("finish", answer="Android orders fell by 99,991 from 4 to 28 March."),
        profile=Profile(plans=True, narrates=False),
    )
    with Analyst(shop, model, policy=Policy(disclosure=Disclosure(max_cells=cells))) as analyst:
        answer = analyst.ask("Why did revenue fall in March 2026?", strategy="explore", samples=1)
        assert analyst.runtime.trails.load("last").outcome.drivers == answer.drivers
    assert answer.drivers[0].segment == {"channel": "android"}
    for said in ("android", "4 to 28 March", "99991"):
        assert (said in model.prompts[1]) == bool(cells)
    if cells:
        assert answer.sentence.startswith("Android orders fell by 99,991")
