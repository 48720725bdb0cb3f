import os
import signal
from importlib import import_module

import pytest

OUTSIDE_SETTINGS = ("LEADLINE_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "AWS_")


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and several tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, one worker starts Trino and Spark, and the rest is shared out by file."""
    for item in items:
        uses = " ".join([item.name, *item.fixturenames])
        group = "jvm" if "trino" in uses or "spark" in uses else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


def _running(kind, module="servers"):
    # Imported here, so that a run without servers does not wait for their drivers.
    with getattr(import_module(f"tests.support.{module}"), kind)() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _running("Postgres")


@pytest.fixture(scope="session")
def mysql():
    yield from _running("MySql")


@pytest.fixture(scope="session")
def trino():
    yield from _running("Trino")


@pytest.fixture(scope="session")
def clickhouse():
    yield from _running("ClickHouse", "distributed")


@pytest.fixture(scope="session")
def spark():
    yield from _running("Spark", "distributed")


@pytest.fixture(scope="session")
def snowflake():
    yield from _running("Snowflake", "emulators")


@pytest.fixture(scope="session")
def bigquery():
    yield from _running("BigQuery", "emulators")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Give every test a private home, and none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    folder = tmp_path / "leadline-home"
    monkeypatch.setenv("LEADLINE_HOME", str(folder))
    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "off")
    return folder
