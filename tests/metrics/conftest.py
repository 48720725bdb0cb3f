import sqlite3
from contextlib import closing

import duckdb
import pytest

from tests.catalog.conftest import notices  # noqa: F401
from tests.support import tea_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("metrics") / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(tea_shop.script())
    return path


@pytest.fixture(scope="session")
def shop_in_sqlite(tmp_path_factory):
    """It has no time spine."""
    path = tmp_path_factory.mktemp("metrics") / "shop.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(tea_shop.script(without=["calendar"]))
    return path
