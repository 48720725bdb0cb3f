"""What Snowflake and BigQuery do alike. Prices and cancels are the front's, not an engine's."""

import threading
import time
from types import SimpleNamespace

import pytest

from leadline import Analyst
from leadline.core.errors import SourceUnavailable
from leadline.core.policy import Access, Limits, Policy
from tests.support import tea_shop
from tests.support.bare import PATIENT_S, new_name, spelt_for
from tests.support.emulators import EMULATED
from tests.support.scripted import ScriptedModel, fenced
from tests.support.servers import free_port

pytestmark = pytest.mark.usefixtures("unchanging_catalogs")

GB = 10**9
SHOP = """
CREATE TABLE orders (id INTEGER, buyer VARCHAR(9), total DECIMAL(9,2), day DATE);
CREATE TABLE items (order_id INTEGER, sku VARCHAR(9));
INSERT INTO orders VALUES (1, 'ada', 10.5, '2024-01-01'), (2, 'ben', 20, '2024-01-02');
INSERT INTO items VALUES (1, 'a'), (1, 'b'), (2, 'a')
"""
EVERYTHING = "SELECT SUM(total) AS total FROM orders"
ONE_DAY = f"{EVERYTHING} WHERE day = DATE '2024-01-02'"
# Neither emulator keeps how a table is partitioned.
PARTITIONED = {
    r"\bclustering_key\b": "'LINEAR(day)'",
    r"\bis_partitioning_column\b": "IF(column_name = 'day', 'YES', 'NO')",
}


@pytest.fixture(scope="module", params=EMULATED)
def created(request, tmp_path_factory):
    server = request.getfixturevalue(request.param)
    url = server.create(new_name(), spelt_for(request.param, SHOP))
    home = tmp_path_factory.mktemp("home")

    def analyst(model=None, access=None, **limits):
        policy = Policy(access or Access(), limits=Limits(**{"timeout_s": PATIENT_S, **limits}))
        return Analyst(url, model or ScriptedModel(""), policy=policy, home=home)

    return SimpleNamespace(engine=request.param, server=server, url=url, analyst=analyst)


@pytest.fixture
def shop(created):
    with created.server.scripted() as server:
        server.rewrites |= PARTITIONED
        yield created


def by_partition(sql):
    """All of `orders` is 900 GB, and one day of it 2 GB."""
    if "orders" not in sql.lower():
        return 1000
    return (2 if "2024-01-02" in sql else 900) * GB


def of_data(server):
    return [s for s in server.statements() if "orders" in s.lower() and "EXPLAIN" not in s]


def test_a_query_over_the_budget_is_never_sent(shop):
    shop.server.price = by_partition

    with shop.analyst() as analyst:
        answer = analyst.sql(EVERYTHING)

    assert (answer.status, answer.error.rule, of_data(shop.server)) == ("refused", "cost", [])
    assert "filter orders on day" in answer.error.remedy.lower()


def test_a_whole_question_on_a_partitioned_table_stays_within_the_budget(shop):
    shop.server.price = by_partition
    model = ScriptedModel(fenced(EVERYTHING), fenced(ONE_DAY))

    with shop.analyst(model) as analyst:
        answer = analyst.ask("What is the total of orders on 2024-01-02?", strategy="direct")

    scans = [sql for sql in of_data(shop.server) if "WHERE" in sql or "LIMIT" not in sql]
    assert answer.rows == [(20,)]
    assert "partitioned by day" in model.prompts[0].lower()
    assert "'ada'" in model.prompts[0]
    assert 2 * GB <= sum(map(by_partition, scans)) <= 50 * GB
    assert any(note.kind == "scanned" and " GB" in note.text for note in answer.notes)


def test_a_preview_obeys_the_policy(shop):
    north = Access(row_filters={"orders": "id = 2"}, deny_columns=("items.sku",))

    with shop.analyst(access=north) as analyst:
        assert analyst.sql("SELECT buyer FROM orders LIMIT 5").rows == [("ben",)]
        assert analyst.sql("SELECT sku FROM items LIMIT 5").status == "refused"
        assert "'a'" not in repr(analyst.sql("SELECT * FROM items LIMIT 5").rows)


def test_facts_and_checks_run(shop, monkeypatch):
    monkeypatch.setattr("leadline.checks.facts._SECONDS", PATIENT_S)
    joined = "SELECT SUM(o.total) AS total FROM orders o JOIN items i ON i.order_id = o.id"
    model = ScriptedModel(fenced(EVERYTHING))

    with shop.analyst(model) as analyst:
        analyst.ask("What is the total of orders?", strategy="direct", samples=1)
        answer = analyst.sql(joined)

    assert "from 2024-01-01 to 2024-01-02" in model.prompts[0]
    assert "fan_out" in [note.kind for note in answer.notes]


def test_a_metric_is_computed(shop):
    orders = tea_shop.script(without=tea_shop.COLUMNS.keys() - {"orders"})
    url = shop.server.create(new_name(), spelt_for(shop.engine, orders))

    with Analyst(url, dbt=tea_shop.PROJECT) as analyst:
        assert analyst.metric("order_count").rows == [(400,)]


def test_a_timeout_cancels_the_query_on_the_server(shop):
    shop.server.endless = "SUM"

    with shop.analyst(timeout_s=4) as analyst:
        answer = analyst.sql(EVERYTHING)

    assert "limit of 4 s" in answer.text
    assert of_data(shop.server) and shop.server.running() == []


def test_a_cancel_reaches_the_query_that_carries_the_trails_id(shop):
    shop.server.endless, cancel, seen = "SUM", threading.Event(), []

    def watch():
        while not seen:
            time.sleep(0.05)
            seen.extend(shop.server.running())
        cancel.set()

    with shop.analyst() as analyst:
        threading.Thread(target=watch, daemon=True).start()
        answer = analyst.sql(EVERYTHING, cancel=cancel)

        assert (str(answer.error), shop.server.running()) == ("Cancelled.", [])
        assert analyst.sql("SELECT 1").rows == [(1,)]
    assert seen == [f"leadline:{answer.trail.id}"]


def test_a_server_that_is_down_is_no_querys_fault(shop, opened, monkeypatch):
    monkeypatch.setattr(f"leadline.sources.servers.{shop.engine}.session.CONNECT_TIMEOUT_S", 1)
    url = shop.url.replace(str(shop.server.front.server_port), str(free_port()))

    with pytest.raises(SourceUnavailable) as raised:
        list(opened(url).tables())

    assert "canary" not in str(raised.value)
