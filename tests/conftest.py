import gc
import os
import signal
import sys
from importlib import import_module

import pytest

OUTSIDE_SETTINGS = ("LEADLINE_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "AWS_")
# Threads that spin while they wait for each other are slow when other workers hold the cores.
ONE_THREAD = {"LEADLINE_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# These go first, so that no worker starts a long file when the others have nearly finished.
SLOW_FOLDERS = ("checks", "compact", "distill", "ledger", "models", "server", "sources", "tests")


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and several tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Many tests start Python, and each would spend a second on compiling the same files.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    os.environ.update(ONE_THREAD)


def pytest_collection_finish():
    # Or else each full collection of garbage goes over every test and every imported module.
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, Trino and Spark start in one worker each. The rest goes by file."""
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)
    for item in items:
        if server := _jvm_server(item):
            item.add_marker(pytest.mark.jvm)
        item.add_marker(pytest.mark.xdist_group(server or item.nodeid.partition("::")[0]))


def _jvm_server(item):
    """Find Trino or Spark among a test's fixtures, or in the id of its parameters."""
    # To the guard's tests they are only dialects.
    case = "" if item.path.parent.name == "guard" else item.name.partition("[")[2]
    return next((s for s in ("trino", "spark") if s in item.fixturenames or s in case), None)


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
        if name.startswith(OUTSIDE_SETTINGS) and name not in ONE_THREAD:
            monkeypatch.delenv(name)
    folder = tmp_path / "leadline-home"
    monkeypatch.setenv("LEADLINE_HOME", str(folder))
    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "off")
    return folder
