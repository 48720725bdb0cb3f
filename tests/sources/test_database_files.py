"""Promises that SQLite and DuckDB files both keep."""

import _thread
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, Cancelled, QueryFailed, QueryTimedOut, SourceUnavailable
from leadline.core.tables import ForeignKey
from leadline.sources import open_sources
from tests.support.databases import duckdb_file, rows, snapshot, sqlite_file, stream

SCHEMA = """
CREATE TABLE region (country TEXT, code INTEGER, PRIMARY KEY (country, code));
CREATE TABLE trip (
    id BIGINT PRIMARY KEY, "from" TEXT, country TEXT, code INTEGER,
    FOREIGN KEY (country, code) REFERENCES region (country, code)
);
INSERT INTO trip VALUES (9007199254740993, '台北', NULL, NULL), (2, 'Vic', NULL, NULL);
CREATE VIEW "trips as (seen)" (origin) AS SELECT "from" FROM trip;
CREATE TABLE "a.b" (dotted INTEGER);
CREATE TABLE a_b (plain INTEGER);
CREATE TABLE gone (x INTEGER);
CREATE VIEW broken AS SELECT x FROM gone;
DROP TABLE gone;
"""
ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"


@pytest.fixture(params=[sqlite_file, duckdb_file])
def path(request, tmp_path):
    folder = tmp_path / "odd #1 %41 'é'"
    folder.mkdir()
    return request.param(tmp_path / "built.db", SCHEMA).rename(folder / "shop.csv")


@pytest.fixture
def source(path, home):
    [source] = open_sources([path], home=home)
    yield source
    source.close()


@pytest.fixture
def tables(source):
    return {table.native[-1]: table for table in source.tables()}


def test_tables_have_columns_keys_and_sizes(tables):
    trip = tables["trip"]
    assert trip.id in ("shop.trip", "shop.main.trip")
    assert (trip.source, trip.native, trip.row_estimate) == ("shop", ("main", "trip"), 2)
    assert trip.column_names == ("id", "from", "country", "code")
    assert trip.columns[0].type == "BIGINT"
    assert tables["region"].primary_key == ("country", "code")
    key = ("country", "code")
    assert trip.foreign_keys == (ForeignKey(key, tables["region"].id, key),)


def test_a_view_carries_its_select(tables):
    view = tables["trips as (seen)"]
    assert (view.is_view, view.column_names) == (True, ("origin",))
    assert view.view_sql == 'SELECT "from" FROM trip'


def test_a_broken_view_is_skipped_with_a_notice(source, tables):
    assert "broken" not in tables
    [notice] = source.notices()
    assert "broken" in notice


def test_a_dotted_name_does_not_take_another_tables_id(tables):
    assert (tables["a_b"].name, tables["a.b"].name) == ("a_b", "a_b_2")


def test_results_are_exact_and_names_may_repeat(source):
    query = 'SELECT id, "from" AS id, code FROM trip WHERE trip.id > 2'
    assert next(stream(source, query)).schema.names == ["id", "id", "code"]
    assert rows(source, query) == [(9007199254740993, "台北", None)]


def test_an_empty_result_keeps_its_columns(source):
    [batch] = stream(source, "SELECT id, code FROM trip WHERE id < 0")
    assert (batch.num_rows, batch.schema.names) == (0, ["id", "code"])


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM trip",
        "DELETE FROM trip RETURNING id",
        "SELECT 1; DELETE FROM trip",
        "CREATE TEMP TABLE trip (id INTEGER)",
        "ATTACH '{folder}/new.db' AS new",
        "VACUUM INTO '{folder}/new.db'",
        "COPY trip TO '{folder}/new.csv'",
        "SELECT * FROM read_text('{folder}/secret.txt')",
        "PRAGMA query_only = OFF",
        "SET enable_external_access = true",
    ],
)
def test_the_engine_itself_only_reads(source, path, tmp_path, statement):
    (tmp_path / "secret.txt").write_text("secret")
    before = snapshot(path.parent), snapshot(tmp_path)
    with pytest.raises(QueryFailed):
        rows(source, statement.format(folder=tmp_path))
    assert rows(source, "SELECT count(*) FROM trip") == [(2,)]
    assert (snapshot(path.parent), snapshot(tmp_path)) == before


def test_an_error_is_the_engines_own_and_suggests_no_names(source):
    with pytest.raises(QueryFailed, match="countri") as failure:
        rows(source, "SELECT countri FROM trip")
    assert "country" not in str(failure.value)


def test_a_query_stops_at_its_deadline(source):
    with pytest.raises(QueryTimedOut):
        rows(source, ENDLESS, Deadline(0.1))
    assert rows(source, "SELECT 1") == [(1,)]


def test_a_slow_query_blocks_nobody_and_can_be_cancelled(source):
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(rows, source, ENDLESS, Deadline(120, cancel))
        quick = list(pool.map(lambda n: rows(source, f"SELECT {n}"), range(6)))
        assert not slow.done()
        cancel.set()
    assert quick == [[(n,)] for n in range(6)]
    assert isinstance(slow.exception(), Cancelled)


def test_ctrl_c_stops_a_query(source):
    rows(source, "SELECT 1")
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, _thread.interrupt_main).start()
        rows(source, ENDLESS)
    assert rows(source, "SELECT 1") == [(1,)]


def test_the_owner_can_write_between_queries(source, path):
    rows(source, "SELECT * FROM trip")
    before = source.fingerprint()
    module, name = ("sqlite3", path) if source.dialect == "sqlite" else ("duckdb", f"duckdb:{path}")
    script = (
        f"import sys, {module}; connection = {module}.connect(sys.argv[1]);"
        "connection.execute('CREATE TABLE added AS SELECT 7 AS n'); connection.close()"
    )
    subprocess.run([sys.executable, "-c", script, name], check=True)
    assert rows(source, "SELECT n FROM added") == [(7,)]
    assert source.fingerprint() != before


def test_a_removed_file_is_not_the_querys_fault(source, path):
    rows(source, "SELECT * FROM trip")
    path.unlink()
    with pytest.raises(SourceUnavailable):
        rows(source, "SELECT * FROM trip")
    assert not path.exists()


def test_a_truncated_file_is_bad_input(path, home):
    path.write_bytes(path.read_bytes()[:2_000])
    with pytest.raises(BadInput, match=r"shop\.csv"):
        open_sources([path], home=home)
