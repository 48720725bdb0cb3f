from contextlib import contextmanager

import httpx
import pytest

from tests.support.scripted import ScriptedModel
from tests.support.serving import FINANCE, SALES, bearer, serving
from tests.support.shop import SHOP, sqlite_file

NOTES = """
CREATE TABLE notes (id INTEGER PRIMARY KEY, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
INSERT INTO notes SELECT i, 'canary-' || i FROM n;
CREATE TABLE salaries (person TEXT, pay INTEGER);
INSERT INTO salaries VALUES ('Ada', 70000);
CREATE VIEW paid_orders AS SELECT * FROM orders WHERE status = 'paid';
CREATE VIEW pay_per_order AS SELECT pay, total FROM salaries, orders
"""
POLICY = """
[access]
deny_tables = ["salaries"]
row_filters = { customers = "region = 'north'" }

[roles.sales]

[roles.finance.access]
deny_tables = []
row_filters = {}
"""


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite", SHOP + NOTES)


@pytest.fixture
def sheets(tmp_path):
    """A folder of two files, one of which has amounts that can be read in two ways."""
    folder = tmp_path / "sheets"
    folder.mkdir()
    amounts = "".join(f"item {n},{n}.200\n" for n in range(1, 31))
    (folder / "costs.csv").write_text(f"item,amount\n{amounts}")
    (folder / "visits.csv").write_text("town,people\nOslo,3\nBergen,4\n")
    return folder


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text(POLICY)
    return path


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def start(shop, policy, model):
    @contextmanager
    def started(sources=(shop,), **changes):
        roles = {SALES: "sales", FINANCE: "finance"}
        with (
            serving(sources, model, **{"roles": roles, "policy": policy, **changes}) as url,
            httpx.Client(base_url=url, headers=bearer(SALES), timeout=120, trust_env=False) as api,
        ):
            yield api

    return started


@pytest.fixture
def api(start):
    with start() as client:
        yield client
