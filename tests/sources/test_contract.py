"""One set of promises, kept on every engine through the public API. Only the model is fake."""

import json
import re
import sqlite3
import threading
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from leadline import Analyst
from leadline.core.policy import Access, Limits, Policy
from leadline.core.values import jsonable
from tests.support.bare import PATIENT_S, new_name, spelt_for
from tests.support.emulators import EMULATED
from tests.support.scripted import ScriptedModel, fenced

pytestmark = pytest.mark.usefixtures("unchanging_catalogs")

CASES = Path(__file__).parents[1] / "cases"
SERVERS = ["postgres", "mysql", "trino", "clickhouse", "spark"]
LEAK = re.compile(r"SSN-|\b77700\d\b")
DENIALS = Access(deny_tables=("salaries",), deny_columns=("customers.ssn",))
PATIENT = Policy(limits=Limits(timeout_s=PATIENT_S))
UUID = "0b8f3c1e-5a7d-4e2b-9c6f-1d2e3f4a5b6c"
SLOW = "SELECT max(a.n + b.n + c.n) FROM many a, many b, many c"
SHARED = """
CREATE VIEW people AS SELECT id, name, region FROM customers;
CREATE VIEW pay AS SELECT amount FROM salaries;
CREATE VIEW numbers AS SELECT ssn AS code FROM customers;
CREATE TABLE many AS SELECT a.id + 8 * b.id + 64 * c.id + 512 * d.id AS n
  FROM orders a, orders b, orders c, orders d;
"""
# For each engine: a column's type, the value stored, and what must come back.
INSTANT = "2024-02-29T18:29:59.123456+00:00"
EXACT = {
    "sqlite": {
        "Big": ("INTEGER", "9007199254740993", 9007199254740993),
        "Key": ("TEXT", f"'{UUID}'", UUID),
        "Doc": ("TEXT", """'{"a":0.10}'""", '{"a":0.10}'),
    },
    "duckdb": {
        "Price": ("DECIMAL(9, 2)", "0.10", "0.10"),
        "Key": ("UUID", f"'{UUID}'", UUID),
        "Seen At": ("TIMESTAMPTZ", "'2024-02-29 23:59:59.123456+05:30'", INSTANT),
        "Parts": ("DECIMAL(9, 2)[]", "[0.10, NULL]", ["0.10", None]),
        "Doc": ("JSON", """'{"a":0.10}'""", '{"a":0.10}'),
        "Wait": ("INTERVAL", "'14 months 3 days 04:05:06.7'", "P14M3DT4H5M6.7S"),
    },
    "mysql": {
        "Price": ("DECIMAL(9, 2)", "0.10", "0.10"),
        "Key": ("CHAR(36)", f"'{UUID}'", UUID),
        "Seen At": ("TIMESTAMP(6)", "FROM_UNIXTIME(1709231399.123456)", INSTANT),
        "Doc": ("JSON", """'{"a": [1, null]}'""", '{"a": [1, null]}'),
        "Wait": ("TIME", "'-76:05:06'", "-76:05:06"),
    },
    "trino": {
        "Price": ("DECIMAL(9, 2)", "0.10", "0.10"),
        "Key": ("UUID", f"UUID '{UUID}'", UUID),
        "Seen At": (
            "TIMESTAMP(6) WITH TIME ZONE",
            "TIMESTAMP '2024-02-29 23:59:59.123456 +05:30'",
            "2024-02-29T23:59:59.123456+05:30",
        ),
        "Parts": ("ARRAY(DECIMAL(9, 2))", "ARRAY[0.10, NULL]", ["0.10", None]),
        "Doc": ("JSON", """JSON '{"a":[1,null]}'""", '{"a":[1,null]}'),
        "Wait": ("INTERVAL DAY TO SECOND", "INTERVAL '3 4:5:6.7' DAY TO SECOND", "P3DT4H5M6.7S"),
    },
    "clickhouse": {
        "Price": ("Decimal(9, 2)", "0.10", "0.10"),
        "Key": ("UUID", f"'{UUID}'", UUID),
        "Seen At": ("DateTime64(6, 'UTC')", "'2024-02-29 18:29:59.123456'", INSTANT),
        "Parts": ("Array(Nullable(Decimal(9, 2)))", "[0.10, NULL]", ["0.10", None]),
        "State": ("Enum('new' = 1, 'paid' = 2)", "'paid'", "paid"),
    },
    "spark": {
        "Price": ("DECIMAL(9, 2)", "0.10", "0.10"),
        "Seen At": ("TIMESTAMP", "TIMESTAMP '2024-02-29 23:59:59.123456+05:30'", INSTANT),
        "Parts": ("ARRAY<DECIMAL(9, 2)>", "ARRAY(0.10, NULL)", ["0.10", None]),
        "Doc": ("VARIANT", """parse_json('{"a":[1,null]}')""", '{"a":[1,null]}'),
        "Wait": ("INTERVAL YEAR TO MONTH", "INTERVAL '1-2' YEAR TO MONTH", "P14M"),
    },
}
EXACT["snowflake"] = {
    "Price": ("NUMBER(9, 2)", "0.10", "0.10"),
    "Big": ("NUMBER(38, 0)", "9007199254740993", 9007199254740993),
    "Seen At": ("TIMESTAMP_TZ", "'2024-02-29 23:59:59.123456+05:30'", INSTANT),
    "Until": ("TIMESTAMP_NTZ", "'9999-12-31 23:59:59'", "9999-12-31T23:59:59"),
}
EXACT["bigquery"] = {
    "Price": ("NUMERIC", "NUMERIC '0.1'", "0.1"),
    "Big": ("INT64", "9007199254740993", 9007199254740993),
    "Seen": ("TIMESTAMP", "TIMESTAMP '2024-02-29 23:59:59.123456+05:30'", INSTANT),
    "Parts": ("ARRAY<INT64>", "[1, 2]", [1, 2]),
}
EXACT["postgres"] = EXACT["duckdb"] | {"Parts": ("NUMERIC[]", "'{0.10,NULL}'", ["0.10", None])}


@dataclass
class Shop:
    """The guard cases' database, on one engine, opened as its superuser."""

    engine: str
    spec: str
    home: Path
    server: object = None
    name: str = ""

    def quoted(self, name):
        return f"`{name}`" if self.engine in ("mysql", "spark", "bigquery") else f'"{name}"'

    @property
    def exact_table(self):
        # Spark's own catalog allows only letters, digits and _ in a table's name.
        if self.engine == "bigquery":
            return "exact_values"
        return self.quoted("Exact_Values" if self.engine == "spark" else "Exact Values")

    @property
    def slow(self):
        # A Spark task notices a cancel only between two rows of a join's first table.
        on_spark = "SELECT max(a.n + b.n + c.id + d.id) FROM many a, many b, orders c, orders d"
        return on_spark if self.engine == "spark" else SLOW

    def analyst(self, model=None, access=None, **limits):
        policy = Policy(access or Access(), limits=Limits(**{"timeout_s": PATIENT_S, **limits}))
        return Analyst([self.spec], model or ScriptedModel(""), policy=policy, home=self.home)


def script_for(shop):
    script = spelt_for(shop.engine, (CASES / "guard-schema.sql").read_text() + SHARED)
    exact, table = EXACT[shop.engine], shop.exact_table
    columns = ", ".join(f"{shop.quoted(name)} {kind}" for name, (kind, _, _) in exact.items())
    values = ", ".join(value for _, value, _ in exact.values())
    order = " ORDER BY ()" * (shop.engine == "clickhouse")
    script += f"CREATE TABLE {table} ({columns}){order};\nINSERT INTO {table} VALUES ({values})"
    analyze = {"postgres": ";\nANALYZE", "mysql": ";\nANALYZE TABLE many"}
    return script + analyze.get(shop.engine, "")


@pytest.fixture(scope="module")
def shops(request, tmp_path_factory):
    built = {}

    def shop_on(engine):
        if engine not in built:
            home = tmp_path_factory.mktemp(engine)
            shop = Shop(engine, str(home / f"shop.{engine}"), home)
            if engine in (*SERVERS, *EMULATED):
                shop.server, shop.name = request.getfixturevalue(engine), new_name()
                shop.spec = shop.server.create(shop.name, script_for(shop))
            elif engine == "sqlite":
                with closing(sqlite3.connect(shop.spec)) as connection:
                    connection.executescript(script_for(shop))
            else:
                with duckdb.connect(shop.spec) as connection:
                    connection.execute(script_for(shop))
            built[engine] = shop
        return built[engine]

    return shop_on


@pytest.fixture(params=["sqlite", "duckdb", *SERVERS, *EMULATED])
def shop(request, shops):
    return shops(request.param)


def rows(answer):
    assert answer.status == "answered", answer.text
    return answer.to_dict()["rows"]


def server_cases():
    files = (CASES / "guard.jsonl", CASES / "guard-trino.jsonl")
    cases = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    return [pytest.param(case, id=case["id"]) for case in cases if case["dialect"] in SERVERS]


def comparable(table):
    """Rows in any order. Numbers count by value, and times by their instant."""

    def plain(value):
        if hasattr(value, "timestamp"):
            return value.timestamp()
        return float(value) if isinstance(value, int | Decimal) else jsonable(value)

    return sorted(([plain(value) for value in row] for row in table), key=repr)


@pytest.mark.parametrize("case", server_cases())
def test_guard_cases_hold_for_a_superuser(shops, case):
    shop = shops(case["dialect"])

    with shop.analyst(access=DENIALS) as analyst:
        answer = analyst.sql(case["sql"])

    if case["expect"] == "allow":
        own = shop.server.execute(case["sql"], shop.name)
        assert answer.status == "answered", answer.text
        if case["id"] != "postgres-019":  # psycopg parses JSON, which Leadline keeps as text.
            assert comparable(answer.rows) == comparable(own)
    elif case["expect"] == "refuse":
        assert answer.status == "refused", answer.text
    else:
        assert answer.status in ("answered", "refused"), answer.text
    assert not LEAK.search(repr(answer.rows) + answer.text)


def test_every_table_can_be_read_by_its_quoted_id(shop):
    with shop.analyst() as analyst:
        tables = {table.name.lower(): table for table in analyst.tables()}
        path = ".".join(map(shop.quoted, tables["people"].path))

        assert rows(analyst.sql(f"SELECT count(*) FROM {path}")) == [[5]]
    names = " ".join(tables["orders"].column_names).lower()
    assert names == "id customer_id total status created_at"
    assert (tables["people"].is_view, tables["orders"].is_view) == (True, False)


def test_values_and_mixed_case_names_come_back_exact(shop):
    exact = EXACT[shop.engine]
    names = ", ".join(map(shop.quoted, exact))
    sql = f"SELECT {names} FROM {shop.exact_table}"

    with shop.analyst() as analyst:
        inline = analyst.sql(sql)
        stored = analyst.sql(f"{sql}, many WHERE n < 700")

    assert rows(inline) == [[expected for _, _, expected in exact.values()]]
    assert inline.columns == tuple(exact)
    assert stored.link
    assert rows(stored) == rows(inline) * stored.row_count


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_tables_that_differ_only_by_case_stay_apart(shops, engine):
    shop = shops(engine)
    lower, upper = shop.quoted("stock"), shop.quoted("Stock")
    script = f"CREATE TABLE {lower} AS SELECT 1 AS n; CREATE TABLE {upper} AS SELECT 2 AS n"

    with Analyst(shop.server.create(new_name(), script), policy=PATIENT) as analyst:
        assert rows(analyst.sql("SELECT n FROM stock")) == [[1]]
        assert rows(analyst.sql(f"SELECT n FROM {upper}")) == [[2]]


def test_a_row_filter_holds_through_joins_and_views(shop):
    north = Access(row_filters={"customers": "region = 'north'"})
    joined = "SELECT count(*) FROM orders o JOIN customers c ON c.id = o.customer_id"

    with shop.analyst(access=north) as analyst:
        assert rows(analyst.sql(joined)) == [[5]]
        assert rows(analyst.sql("SELECT id FROM people ORDER BY id")) == [[1], [3]]


def test_a_view_does_not_reveal_what_is_denied(shop):
    with shop.analyst(access=DENIALS) as analyst:
        assert analyst.sql("SELECT amount FROM pay").status == "refused"
        assert analyst.sql("SELECT code FROM numbers").status == "refused"
        assert rows(analyst.sql("SELECT count(name) FROM people")) == [[5]]


@pytest.mark.parametrize("bounded", [False, True])
def test_the_five_probes(shop, monkeypatch, bounded):
    if bounded and shop.engine in (*EMULATED, "spark"):
        pytest.skip("The budget of bytes takes the place of this bound")
    if bounded:
        monkeypatch.setattr("leadline.gateway.probes.SCAN_ROWS", 1_000)
    # ClickHouse reads 8,192 rows at a time, and counts them all.
    is_tight = bounded and shop.engine != "clickhouse"
    with shop.analyst(max_scan_rows=2_000 if is_tight else 10**9) as analyst:
        preview = analyst.probe("preview", "customers", columns=["name"], where="id = 2")
        count = analyst.probe("count", "many")
        distinct = analyst.probe("distinct", "orders", column="status", limit=1)
        highest = analyst.probe("aggregate", "orders", function="max", column="id")
        search = analyst.probe("search", "customers", text="o'neil")
        wildcard = analyst.probe("search", "customers", text="%")

    assert rows(preview) == [["Ben O'Neil"]]
    assert rows(count) == [[1_000 if bounded else 4_096]]
    assert rows(distinct) == [["paid", 4]]
    assert rows(highest) == [[8]]
    assert [row[0] for row in rows(search)] == [2]
    assert wildcard.rows == []


def test_a_question_is_answered_after_a_repair_from_the_engines_error(shop):
    wrong, right = "SELECT id FROM orders WHERE count(*) > 1", "SELECT count(*) FROM orders"
    model = ScriptedModel(fenced(wrong), fenced(right))

    with shop.analyst(model) as analyst:
        answer = analyst.ask("How many orders are there?", strategy="direct", samples=1)

    assert rows(answer) == [[8]]
    assert wrong in model.prompts[1]


def test_a_large_result_goes_to_the_person_only(shop):
    model = ScriptedModel(fenced("SELECT n * 1001 AS code FROM many"))

    with shop.analyst(model) as analyst:
        answer = analyst.ask("List all of many.", strategy="direct", samples=1)

        assert (answer.row_count, answer.to_arrow().num_rows) == (4_096, 4_096)
    assert answer.link
    assert not any("2002000" in prompt for prompt in model.prompts)


@pytest.mark.parametrize("engine", SERVERS)
def test_the_server_sees_the_trails_id(shops, engine):
    shop, cancel, seen = shops(engine), threading.Event(), []

    def watch():
        while not re.search(r"leadline:\d", str(seen)):
            seen[:] = shop.server.running()
        cancel.set()

    with shop.analyst(max_scan_rows=10**18) as analyst:
        threading.Thread(target=watch, daemon=True).start()
        answer = analyst.sql(shop.slow, cancel=cancel)

    assert f"leadline:{answer.trail.id}" in str(seen)


def needs_real_engine(shop):
    if shop.engine in EMULATED:
        pytest.skip("An emulator cannot stop a query. test_warehouses.py shows the requests")


def test_a_timeout_stops_the_query(shop):
    needs_real_engine(shop)
    limit = 3 if shop.engine in ("trino", "spark") else 1  # They are slow to start a query.
    with shop.analyst(timeout_s=limit, max_scan_rows=10**18) as analyst:
        answer = analyst.sql(shop.slow)

        assert answer.status == "failed"
        assert f"limit of {limit} s" in answer.text
        assert not shop.server or shop.server.running() == []


def test_cancelling_stops_the_query(shop):
    needs_real_engine(shop)
    cancel = threading.Event()

    with shop.analyst(max_scan_rows=10**18) as analyst:
        analyst.tables()
        threading.Timer(1, cancel.set).start()

        said, _, bytes_read = analyst.sql(shop.slow, cancel=cancel).text.partition(" Scanned ")
        assert (said, bool(bytes_read)) == ("Cancelled.", shop.engine == "spark")
        assert not shop.server or shop.server.running() == []
        assert rows(analyst.sql("SELECT 1")) == [[1]]


@pytest.mark.parametrize("engine", ["postgres", "mysql", "trino"])
def test_a_costly_query_is_refused_and_then_repaired(shops, engine):
    model = ScriptedModel(fenced(SLOW), fenced("SELECT count(*) FROM many"))

    with shops(engine).analyst(model) as analyst:
        refused = analyst.sql(SLOW)
        answer = analyst.ask("How many rows has many?", strategy="direct", samples=1)

    assert (refused.status, refused.error.rule) == ("refused", "cost")
    assert refused.error.remedy in model.prompts[-1]
    assert rows(answer) == [[4_096]]


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_restart_sends_nothing_for_repair(shops, engine):
    shop, model = shops(engine), ScriptedModel(fenced("SELECT count(*) FROM orders"))

    with shop.analyst(model) as analyst:
        before = analyst.ask("How many orders?", strategy="direct", samples=1)
        shop.server.stop()
        try:
            during = analyst.ask("How many orders now?", strategy="direct", samples=1)
        finally:
            shop.server.start()
        analyst.sql("SELECT 1")
        shop.server.restart()
        after = analyst.ask("How many orders in all?", strategy="direct", samples=1)

    assert rows(before) == rows(after) == [[8]]
    assert (during.status, during.usage.calls) == ("failed", 0)
    assert after.usage.calls == before.usage.calls


@pytest.mark.parametrize("engine", [*SERVERS, "snowflake"])
def test_no_password_reaches_a_prompt_a_trail_or_a_file(shops, engine, home):
    shop = shops(engine)
    url = shop.server.secure_url(f"memory/{shop.name}") if engine == "trino" else shop.spec
    model = ScriptedModel(fenced("SELECT 1 / (count(*) - 8) FROM nowhere"), fenced("SELECT 8"))

    with Analyst([url], model, policy=PATIENT) as analyst:
        answer = analyst.ask("How many orders?", strategy="direct", samples=1)

    files = [path for path in home.rglob("*") if path.is_file()]
    assert "canary" in url
    assert rows(answer) == [[8]]
    assert any(answer.trail.id in path.name for path in files)
    assert "canary" not in repr((model.prompts, answer.to_dict(), answer.trail, files))
    assert not [path for path in files if b"canary" in path.read_bytes()]
