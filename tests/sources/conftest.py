import os
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from leadline.sources.servers import open_server
from tests.support.bare import new_name, spelt_for

DRIVER_SETTINGS = (
    "PG",
    "MYSQL_",
    "TRINO_USER",
    "TRINO_PASSWORD",
    "CLICKHOUSE_",
    "DATABRICKS_",
    "SPARK_CONNECT_",
    "SNOWFLAKE_PASSWORD",
    "SNOWFLAKE_TOKEN",
    "SNOWFLAKE_USER",
    "GOOGLE_",
)
DIGITS = "(" + " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10)) + ")"


@pytest.fixture(autouse=True)
def no_driver_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(DRIVER_SETTINGS):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session", params=["postgres", "mysql", "trino", "clickhouse", "spark"])
def numbers(request):
    """On each server, a database whose table `big` holds n from 0 to 99,999, and g = n mod 10."""
    server, name = request.getfixturevalue(request.param), new_name()
    script = (
        f"CREATE TABLE digits AS SELECT n FROM {DIGITS} d;\n"
        "CREATE TABLE big AS SELECT a.n + 10 * b.n + 100 * c.n + 1000 * d.n + 10000 * e.n AS n,"
        " a.n AS g FROM digits a, digits b, digits c, digits d, digits e"
    )
    url = server.create(name, spelt_for(request.param, script))
    if request.param in ("postgres", "mysql"):
        server.execute("ANALYZE" if request.param == "postgres" else "ANALYZE TABLE big", name)
    return SimpleNamespace(engine=request.param, server=server, name=name, url=url)


@pytest.fixture
def unchanging_catalogs(monkeypatch):
    """Spare slow servers the check for changed tables, in tests that come by the dozen."""
    for engine in ("Trino", "Spark", "Snowflake", "BigQuery"):
        source = f"{engine.lower()}.source.{engine}Source"
        monkeypatch.setattr(f"leadline.sources.servers.{source}.fingerprint", lambda _: "unchanged")


@pytest.fixture
def opened():
    """Open URLs as sources, which are closed after the test."""
    with ExitStack() as stack:
        yield lambda url, name=None: stack.enter_context(closing(open_server(url, name=name)))
