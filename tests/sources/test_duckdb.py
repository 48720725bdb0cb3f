from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, QueryFailed, StorageFailed
from leadline.core.values import rows_of
from leadline.sources import Workbench
from leadline.sources.cache import cached_database
from leadline.sources.duckdb_engine import DuckDBEngine
from leadline.sources.duckdb_source import DuckDBSource
from tests.support.databases import duckdb_file, rows, stream, unchecked


@pytest.fixture
def source(tmp_path):
    script = """
        CREATE SCHEMA eu; CREATE SCHEMA us;
        CREATE TABLE eu.orders AS SELECT 5 AS total;
        CREATE TABLE us.orders AS SELECT 7 AS total;
        COMMENT ON TABLE eu.orders IS 'European orders';
        COMMENT ON COLUMN eu.orders.total IS 'In euros';
        CREATE VIEW everything AS SELECT * FROM eu.orders;
        ALTER TABLE eu.orders ADD COLUMN added DATE;
    """
    return DuckDBSource(
        duckdb_file(tmp_path / "built.duckdb", script).rename(tmp_path / "us.duckdb"), name="sales"
    )


def test_schemas_and_comments(source):
    tables = {table.id: table for table in source.tables()}
    assert list(tables) == ["sales.eu.orders", "sales.main.everything", "sales.us.orders"]
    european = tables["sales.eu.orders"]
    assert (european.native, european.description) == (("eu", "orders"), "European orders")
    assert european.columns[0].description == "In euros"
    assert tables["sales.main.everything"].column_names == ("total", "added")


def test_a_schema_may_share_the_files_name(source):
    *_, american = source.tables()
    assert rows(source, f"SELECT total FROM {'.'.join(american.native)}") == [(7,)]


def test_nested_schemas_keep_their_tables_apart(tmp_path):
    script = """
        CREATE SCHEMA a; CREATE SCHEMA a.raw; CREATE TABLE a.raw.t (i INTEGER);
        CREATE SCHEMA b; CREATE SCHEMA b.raw; CREATE TABLE b.raw.t (j INTEGER);
        CREATE SCHEMA b.raw.old; CREATE TABLE b.raw.old.t (k INTEGER);
    """
    source = DuckDBSource(duckdb_file(tmp_path / "db.duckdb", script), name="db")
    assert [(table.id, table.native, table.column_names) for table in source.tables()] == [
        ("db.a_raw.t", ("a", "raw", "t"), ("i",)),
        ("db.b_raw.t", ("b", "raw", "t"), ("j",)),
    ]
    assert "b.raw.old.t" in source.notices()[0]


def test_types_that_arrow_would_garble_come_as_text(source):
    query = f"SELECT {2**128 - 1}::UHUGEINT, TIMETZ '01:02:03+02', '101'::BIT, [1::BIGNUM], 1"
    assert rows(source, query) == [(str(2**128 - 1), "01:02:03+02", "101", "[1]", 1)]


def test_results_stream_and_closing_frees_the_file(source):
    batches = stream(source, "SELECT * FROM range(1000000000000)")
    assert next(batches).num_rows > 0
    batches.close()
    duckdb.connect(source.location).close()


def test_no_progress_bar_is_drawn_on_stdout(source):
    assert rows(source, "SELECT current_setting('enable_progress_bar')") == [(False,)]


def test_an_error_in_mid_stream_is_a_failed_query(source):
    query = "SELECT if(range = 2500000, error('late'), range) FROM range(3000000)"
    with pytest.raises(QueryFailed, match="late"):
        list(stream(source, query))


def test_a_file_that_its_owner_holds_gets_a_remedy(tmp_path):
    path = tmp_path / "held.duckdb"
    with duckdb.connect(path), pytest.raises(BadInput, match="Close any program"):
        DuckDBSource(path, name="held")


def test_the_workbench_sees_only_the_inputs_of_each_query():
    bench = Workbench()
    r1 = pa.table({"n": [1, 2]})
    query = unchecked("SELECT sum(n) FROM r1")
    [batch] = bench.run(query, Deadline(60), {"r1": r1})
    assert rows_of(batch) == [(3,)]
    with pytest.raises(QueryFailed, match="r1"):
        list(bench.run(query, Deadline(60), {}))
    bench.close()


def test_a_version_is_built_once_and_replaces_the_last(home):
    builds = []

    def load(version):
        def build(connection):
            builds.append(version)
            connection.execute(f"CREATE TABLE t AS SELECT {version} AS n")

        return cached_database(home, "/data/sales.csv", str(version), build)

    with ThreadPoolExecutor() as pool:
        [first] = set(pool.map(load, [1, 1, 1]))
    reader = DuckDBEngine(first)
    assert rows_of(next(reader.run("SELECT n FROM t", Deadline(60)))) == [(1,)]
    second = load(2)
    assert builds == [1, 2]
    assert list(second.parent.iterdir()) == [second]
    assert rows_of(next(reader.run("SELECT n FROM t", Deadline(60)))) == [(1,)]


def test_a_failed_build_leaves_nothing(home):
    def build(connection):
        connection.execute("CREATE TABLE t AS SELECT 1")
        raise BadInput("Line 3 is torn.")

    with pytest.raises(BadInput, match="torn"):
        cached_database(home, "sales.csv", "1", build)
    assert not list(home.rglob("*.duckdb*"))


def test_an_unusable_home_is_named(home):
    home.write_text("a file")
    with pytest.raises(StorageFailed, match="LEADLINE_HOME"):
        cached_database(home, "sales.csv", "1", lambda connection: None)
