"""MAC-SQL's mechanisms: each fires when it should, and only then."""

import json
from datetime import UTC, date, datetime

import duckdb
import pytest

from leadline.agent.schema_text import schema_text
from leadline.core.briefing import ShownTable
from leadline.core.model import Profile, Reply
from leadline.core.policy import Access, Disclosure, Policy
from leadline.core.tables import Table
from leadline.gateway.linking import SchemaLinker
from leadline.gateway.samples import SAMPLE_ROWS
from tests.support.scripted import fenced
from tests.support.shop import SHOP, kinds, purposes, sqlite_file

COMPACT = Profile(plans=False, narrates=False, compact=True)
COUNT = fenced("SELECT COUNT(*) FROM orders")
PAID = fenced("SELECT COUNT(*) FROM orders WHERE status = 'paid'")
BROKEN = fenced("SELECT profit FROM orders")
EMPTY = fenced("SELECT id FROM orders WHERE total > 1e6")


@pytest.fixture
def wide(tmp_path):
    extra = "".join(f"ALTER TABLE orders ADD extra_{n} INT;" for n in range(40))
    visits = ", ".join(f"page_{n} INT" for n in range(30))
    return sqlite_file(tmp_path / "wide.sqlite", f"{SHOP} {extra} CREATE TABLE visits ({visits})")


def test_a_small_schema_and_a_clean_run_take_one_call(ask):
    answer, _ = ask("How many orders?", COUNT)
    assert (answer.status, answer.text, answer.rows) == ("answered", "4", [(4,)])
    assert purposes(answer) == ["write SQL"]
    assert (answer.model, answer.usage.calls, answer.agreement) == ("scripted", 1, None)


def test_the_schema_is_typed_and_quoted_with_values_joins_and_the_hint(ask):
    _, (prompt,) = ask("Orders from zurich?", COUNT, hint="Revenue is net of tax.")
    assert "\"status\" TEXT -- all values: 'paid', 'refunded'" in prompt
    assert "the question may mean 'Zürich'" in prompt
    assert '"orders"."customer_id" = "customers"."id"' in prompt
    assert "Revenue is net of tax." in prompt
    assert str(date.today()) in prompt


def test_the_selector_prunes_a_large_schema_and_keeps_its_keys(ask, wide):
    choice = json.dumps({"orders": ["total", "invented"], "customers": "all", "ghosts": "all"})
    answer, (first, second) = ask("Orders, customers and visits?", choice, COUNT, sources=wide)
    assert purposes(answer) == ["select", "write SQL"]
    assert "extra_3" in first and "page_3" in first
    assert not any(word in second for word in ("extra_3", "page_3", "invented", "ghosts"))
    assert '"orders"."customer_id" = "customers"."id"' in second


def test_an_unreadable_selection_keeps_the_candidates(ask, wide):
    answer, (_, second) = ask("Orders and visits?", COUNT, sources=wide)
    assert answer.rows == [(4,)]
    assert "extra_3" in second and "page_3" in second


def test_the_selector_can_be_switched_off(ask, wide):
    answer, _ = ask("Orders and visits?", COUNT, sources=wide, without=["selector"])
    assert purposes(answer) == ["write SQL"]


def test_the_decomposer_shows_worked_examples_and_only_the_last_block_runs(ask):
    answer, (prompt,) = ask("Paid orders?", f"1. All orders: {COUNT}\n2. Paid ones: {PAID}")
    assert "sub-questions" in prompt
    assert (answer.rows, kinds(answer).count("sql")) == ([(3,)], 1)
    _, (bare,) = ask("Paid orders?", PAID, without=["decomposer"])
    assert "sub-questions" not in bare


def test_the_refiner_sees_the_real_error_and_every_earlier_attempt(ask):
    overflow = fenced("SELECT abs(-9223372036854775807 - id) FROM orders")
    answer, prompts = ask("How many orders?", BROKEN, overflow, COUNT)
    assert purposes(answer) == ["write SQL", "repair", "repair"]
    assert "SELECT profit" in prompts[2] and "integer overflow" in prompts[2]
    assert answer.rows == [(4,)]


def test_the_last_rewrite_is_run_and_then_the_refiner_stops(ask):
    assert ask("How many orders?", BROKEN, BROKEN, BROKEN, COUNT)[0].rows == [(4,)]
    answer, prompts = ask("How many orders?", BROKEN)
    assert (answer.status, len(prompts), answer.rows) == ("unanswered", 4, [])
    assert len(ask("How many orders?", BROKEN, without=["refiner"])[1]) == 1


def test_an_empty_result_is_a_suspicion_that_the_model_may_stand_by(ask):
    answer, prompts = ask("Huge orders?", EMPTY)
    assert (answer.status, answer.text, answer.columns) == ("answered", "No row matches.", ("id",))
    assert len(prompts) == 2
    assert ask("Huge orders?", EMPTY, PAID)[0].rows == [(3,)]


def test_a_failing_rewrite_never_displaces_a_result(ask):
    answer, _ = ask("Huge orders?", EMPTY, BROKEN)
    assert (answer.status, answer.columns) == ("answered", ("id",))


def test_a_cut_off_reply_is_never_run(ask):
    answer, prompts = ask("Paid orders?", Reply("```sql\nSELECT COUNT(*) FROM orders", True), PAID)
    assert answer.rows == [(3,)]
    assert "cut off" in prompts[1]


def test_the_vote_compares_results_and_not_their_text(ask):
    reworded = fenced("SELECT SUM(status <> 'refunded') * 1.0 AS n FROM orders")
    answer, _ = ask("Paid orders?", COUNT, PAID, BROKEN, reworded, PAID, samples=5)
    assert (answer.rows, answer.agreement.votes, answer.agreement.total) == ([(3,)], 3, 5)
    assert "repair" not in purposes(answer)


def test_a_tie_goes_to_the_earliest_and_says_so(ask):
    answer, _ = ask("Paid orders?", COUNT, PAID, samples=2)
    assert answer.rows == [(4,)]
    assert "check the SQL" in answer.text


def test_candidates_that_all_disagree_give_no_answer(ask):
    answer, _ = ask("Orders?", COUNT, PAID, fenced("SELECT SUM(id) FROM orders"), samples=3)
    assert (answer.status, answer.rows) == ("unanswered", [])


def test_a_write_is_refused_and_not_sent_for_repair(ask, shop):
    before = shop.read_bytes()
    answer, prompts = ask("Remove the orders", fenced("DELETE FROM orders"), COUNT)
    assert (answer.status, len(prompts), shop.read_bytes()) == ("refused", 1, before)


def test_the_word_error_is_ordinary_in_a_query(ask):
    assert ask("Q", fenced("SELECT COUNT(*) AS error FROM orders"))[0].rows == [(4,)]


def test_corrections_are_made_without_the_model_and_shown_in_the_trail(ask):
    slip = fenced("SELECT SUM(total) FROM orders WHERE city = 'zurich'")
    answer, prompts = ask("Sales in zurich?", slip)
    assert (answer.rows, len(prompts)) == ([(1235.75,)], 1)
    assert "mend" in kinds(answer)
    assert ask("Sales in zurich?", slip, without=["mend"])[0].status == "unanswered"


@pytest.fixture
def people(tmp_path):
    """The sample, which is the first rows, lacks the last one."""
    script = f"""CREATE TABLE people (name TEXT, town TEXT, account TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {SAMPLE_ROWS})
        INSERT INTO people SELECT 'William', 'Preston', 'Assets:Bank:Savings' FROM n;
        INSERT INTO people VALUES ('Williams', 'Ely', 'Assets:Bank'), ('Preston', 'Ely', '')"""
    return sqlite_file(tmp_path / "people.sqlite", script)


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("name = 'Williams'", 1),
        ("account = 'Assets:Bank'", 1),
        ("name = 'Preston'", 1),
        ("name = 'william'", SAMPLE_ROWS),
    ],
)
def test_a_value_that_the_sample_missed_is_kept(ask, people, monkeypatch, test, count):
    monkeypatch.setattr("leadline.gateway.linking._FULLY_READ_ROWS", 0)
    reply = f"SELECT COUNT(*) FROM people WHERE {test}"
    answer, _ = ask(f"How many have {test}?", reply, sources=people, profile=COMPACT)
    assert answer.rows == [(count,)]


@pytest.mark.parametrize(("asked", "meant"), [("Williams", "Williams"), ("Willaim", "William")])
def test_a_small_model_is_pointed_at_the_asked_name(ask, people, monkeypatch, asked, meant):
    monkeypatch.setattr("leadline.gateway.linking._FULLY_READ_ROWS", 0)
    _, prompts = ask(f"Who is called {asked}?", "SELECT 1", sources=people, profile=COMPACT)
    assert f"people(name = '{meant}')" in prompts[0]


def test_a_row_that_the_policy_hides_does_not_decide_a_spelling(ask, people):
    policy = Policy(access=Access(row_filters={"people": "town <> 'Ely'"}))
    reply = "SELECT COUNT(*) FROM people WHERE name = 'Williams'"
    assert ask("How many?", reply, sources=people, policy=policy)[0].rows == [(SAMPLE_ROWS,)]


def test_a_label_that_an_enum_rejects_is_respelt(ask, tmp_path):
    with duckdb.connect(path := tmp_path / "jobs.duckdb") as connection:
        connection.sql("CREATE TABLE jobs AS SELECT 'done'::ENUM('done', 'open') AS step")
    reply = "SELECT COUNT(*) FROM jobs WHERE step = 'Done'"
    assert ask("How many jobs?", reply, sources=path)[0].rows == [(1,)]


@pytest.mark.parametrize("slip", ["MAX(totals)", "MAX(total) + 0 * MAX(Net Price)"])
def test_a_real_table_is_not_renamed_for_a_slip_beside_it(ask, tmp_path, monkeypatch, slip):
    script = """CREATE TABLE sales AS SELECT 1 AS total, 1 AS "Net Price";
        CREATE TABLE sale AS SELECT 2 AS total, 2 AS "Net Price" """
    source, find = sqlite_file(tmp_path / "two.sqlite", script), SchemaLinker.find
    monkeypatch.setattr(
        SchemaLinker,
        "find",
        lambda *asked: [hit for hit in find(*asked) if hit.table.name == "sales"],
    )
    assert ask("Top total?", f"SELECT {slip} FROM sale", sources=source)[0].rows == [(2,)]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_period_is_read_however_its_column_spells_a_date(ask, tmp_path, engine):
    moments = [datetime(2024, *day, tzinfo=UTC) for day in ((1, 1), (3, 31, 23), (4, 1))]
    rows = ", ".join(
        f"({n}, '{at:%Y-%m}', {at:%Y%m}, {at:%Y%m%d}, {s}, {s}999, '{s}', '{at:%Y}')"
        for n, at in zip((1, 2, 4), moments, strict=True)
        for s in [int(at.timestamp())]
    )
    columns = "period TEXT, ym INT, date_key INT, made BIGINT, ms BIGINT, said TEXT, fy TEXT"
    undated = "(8, NULL, 0, -1, 0, 0, '0', NULL)"
    script = f"CREATE TABLE log (n INT, {columns}); INSERT INTO log VALUES {rows}, {undated}"
    if engine == "sqlite":
        path = sqlite_file(tmp_path / "log.sqlite", script)
    else:
        with duckdb.connect(path := tmp_path / "log.duckdb") as connection:
            connection.execute(script)
    tests = [
        test
        for name in ("period", "ym", "date_key", "made", "ms", "said")
        for test in (f"during({name}, 'Q1 2024')", f"year({name}) = 2024 and month({name}) < 4")
    ]
    sums = [f"sum(case when {test} then n end)" for test in (*tests, "during(fy, '2024')")]
    reply = f"select {', '.join(sums)} from log"
    answer, _ = ask("Log of Q1 2024?", reply, sources=path, profile=COMPACT)
    assert answer.rows == [(*[3] * len(tests), 7)]


def test_keywords_as_names_are_shown_quoted_and_repaired(ask, tmp_path):
    script = """CREATE TABLE trip ("from" TEXT, "order" INT);
        INSERT INTO trip VALUES ('Vic', 1), ('Vic', 2), ('Ely', 3)"""
    trips = sqlite_file(tmp_path / "trips.sqlite", script)
    reply = "SELECT COUNT(*) FROM trip WHERE from = 'Vic'"
    answer, prompts = ask("How many trips from Vic?", reply, sources=trips)
    assert answer.rows == [(2,)]
    assert '"from" TEXT' in prompts[0]


def test_of_two_tables_with_one_name_the_answer_says_which(ask, tmp_path):
    path = tmp_path / "world.duckdb"
    with duckdb.connect(path) as connection:
        for schema, total in (("eu", 5), ("us", 7)):
            connection.sql(
                f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.orders AS SELECT {total} t"
            )
    both = "SELECT (SELECT t FROM eu.orders) + (SELECT t FROM us.orders)"
    answer, (prompt,) = ask("Orders of EU plus US?", both, sources=path)
    assert answer.text == "12"
    assert '"eu"."orders"' in prompt and '"us"."orders"' in prompt
    answer, _ = ask("Order total?", "SELECT t FROM orders", "SELECT t FROM eu.orders", sources=path)
    assert "uses world.eu.orders, not world.us.orders" in answer.text


def test_headers_in_any_script_reach_the_prompt_and_the_answer(ask, tmp_path):
    sales = tmp_path / "sales.csv"
    sales.write_text("城市,销售额\n台北,10\n高雄,7\n", encoding="utf-8")
    reply = 'SELECT "城市" FROM sales ORDER BY "销售额" DESC LIMIT 1'
    answer, (prompt,) = ask("哪个城市销售额最高?", reply, sources=sales)
    assert (answer.columns, answer.text) == (("城市",), "台北")
    assert "销售额" in prompt


def test_the_prompt_does_not_grow_with_the_catalog(ask, tmp_path):
    sizes = []
    for count in (10, 600):
        others = "".join(
            f"CREATE TABLE part_{n} (id INT, code TEXT, weight REAL);" for n in range(count)
        )
        source = sqlite_file(tmp_path / f"of{count}.sqlite", SHOP + others)
        _, (prompt,) = ask("Total of orders by customers' city?", COUNT, sources=source)
        assert 'Table "orders"' in prompt and 'Table "customers"' in prompt
        sizes.append(len(prompt))
    assert max(sizes) <= min(sizes) * 1.25


def test_a_table_of_2000_columns_is_cut_before_any_prompt(ask, tmp_path):
    columns = ", ".join(f"reading_{n} INT" for n in range(1_990))
    script = f"CREATE TABLE probes (id INT PRIMARY KEY, {columns}, humidity REAL)"
    source = sqlite_file(tmp_path / "probes.sqlite", script)
    _, prompts = ask("Highest humidity?", "SELECT COUNT(humidity) FROM probes", sources=source)
    assert all('"humidity"' in prompt and len(prompt) < 6_000 for prompt in prompts)


def test_a_prompt_is_fitted_to_the_context(ask, wide):
    small = Profile(context_tokens=1_900, plans=False, narrates=False)
    answer, prompts = ask("Orders and visits?", COUNT, sources=wide, profile=small)
    assert answer.rows == [(4,)]
    assert max(map(len, prompts)) // 3 < 1_900
    answer, _ = ask("Orders? " * 900, COUNT, profile=small)
    assert answer.status == "failed" and "larger context" in answer.text


def test_a_value_beyond_the_sample_is_still_linked(ask, tmp_path):
    script = """CREATE TABLE sales (id INTEGER PRIMARY KEY, town TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 21000)
        INSERT INTO sales SELECT i, iif(i < 21000, 'Oslo', 'Tromsø Sentrum') FROM n"""
    source = sqlite_file(tmp_path / "late.sqlite", script)
    _, (prompt,) = ask("Sales in tromsø sentum?", "SELECT COUNT(*) FROM sales", sources=source)
    assert "may mean 'Tromsø Sentrum'" in prompt


def test_a_small_model_gets_the_compact_prompt_and_its_sqlite_runs_on_a_file(ask, tmp_path):
    sales = tmp_path / "sales.csv"
    sales.write_text("Sold On,Net Amount\n2024-01-31,10\n2024-02-01,7\n2025-02-01,1\n")
    small = Profile(plans=False, narrates=False, compact=True, samples=3)
    reply = "select sum(net_amount) from sales where strftime('%Y', sold_on) = '2024'"
    answer, prompts = ask("Net amount in 2024?", reply, sources=sales, profile=small)
    assert (answer.status, answer.rows) == ("answered", [(17,)])
    assert len(prompts[0]) < 300
    assert any("--model" in notice for notice in answer.notices)


def test_a_denied_name_is_refused_and_never_corrected_into_a_permitted_one(ask, tmp_path):
    source = sqlite_file(tmp_path / "pay.sqlite", f"{SHOP} CREATE TABLE orders2 (id INT)")
    policy = Policy(Access(deny_tables=("orders2",)))
    answer, _ = ask("How many?", "SELECT COUNT(*) FROM orders2", sources=source, policy=policy)
    assert answer.status == "refused"


@pytest.fixture
def mixed(shop, tmp_path):
    (tmp_path / "targets.csv").write_text("region,target\nnorth,1000\nsouth,900\n")
    return [shop, tmp_path / "targets.csv"]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT MAX(julianday(placed_on)) - MIN(julianday(placed_on)) FROM orders", [(117,)]),
        ("SELECT MAX(TRY_CAST(region AS INT)), median(target) FROM targets", [(None, 950)]),
        ("SELECT median(`target`) FROM `customers` JOIN targets USING (region)", [(1000,)]),
    ],
)
def test_among_dialects_a_query_is_read_in_that_of_its_own_tables(ask, mixed, sql, rows):
    answer, (prompt,) = ask("Orders, customers and targets?", fenced(sql), sources=mixed)
    assert answer.rows == rows
    assert '"orders" -- dialect sqlite' in prompt and '"targets" -- dialect duckdb' in prompt
    assert "dialect that is marked" in prompt


def test_among_dialects_a_table_is_quoted_for_its_own():
    shown = [ShownTable(Table(name, ()), (name,), (), dialect=name) for name in ("mysql", "trino")]
    assert schema_text(shown, None).splitlines() == [
        "Table `mysql` -- dialect mysql",
        'Table "trino" -- dialect trino',
    ]


def test_one_dialect_is_named_once(ask):
    _, (prompt,) = ask("How many orders?", COUNT)
    assert "one read-only sqlite query.\n\n- Use" in prompt and "dialect" not in prompt


def test_a_small_models_sqlite_stays_as_it_is_for_a_sqlite_table_among_files(ask, mixed):
    small = Profile(plans=False, narrates=False, compact=True)
    reply = "select max(julianday(placed_on)) - min(julianday(placed_on)) from orders"
    assert ask("Span of orders?", reply, sources=mixed, profile=small)[0].rows == [(117,)]


@pytest.fixture
def league(tmp_path):
    races = "".join(f"CREATE TABLE races_{kind} ({kind} INT);" for kind in "abcdefghijkl")
    people = "CREATE TABLE people (surname TEXT); INSERT INTO people VALUES ('Hamilton')"
    return sqlite_file(tmp_path / "league.sqlite", races + people)


@pytest.mark.parametrize(
    ("name", "policy", "is_found"),
    [
        ("hamilton", Policy(), True),
        ("Senna", Policy(), False),
        ("Hamilton", Policy(Access(deny_columns=("people.surname",))), False),
        ("Hamilton", Policy(disclosure=Disclosure(max_cells=0)), False),
    ],
)
def test_a_table_is_found_by_a_value_that_the_question_names(ask, league, name, policy, is_found):
    reply = "SELECT COUNT(*) FROM races_a"
    _, (prompt,) = ask(f"How many races has {name} won?", reply, sources=league, policy=policy)
    assert ('Table "people"' in prompt) == is_found


def test_no_other_table_is_read_when_those_found_explain_the_question(ask, league):
    answer, _ = ask("How many races?", "SELECT COUNT(*) FROM races_a", sources=league)
    assert kinds(answer).count("sample") == 7
