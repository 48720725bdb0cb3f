import shutil
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leadline.core import mixed
from leadline.core.errors import BadInput, QueryFailed, SourceUnavailable
from leadline.core.tables import ForeignKey
from leadline.sources.sqlite import SQLiteSource
from leadline.sources.sqlite_file import SQLiteFile
from tests.support.databases import rows, snapshot, sqlite_file, stream, typed

WAL = "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1);"


@pytest.fixture
def build(tmp_path):
    return lambda script: SQLiteSource(sqlite_file(tmp_path / "db.sqlite", script), name="db")


@pytest.mark.parametrize(
    "values",
    [
        [1, 1.5, "a", b"\x00\xff", None],
        [1, "1", "'1'", 1.0, "1.0", "", b"", "x''", "007", float("inf"), "inf", 1e-7],
        [10, 10.5, None],
        [2**63 - 1, 0.5],
        [None, None, "late"],
        [-(2**63), 0],
        [*range(100), 2**53 + 1, *range(1_000), 0.5],
        [*range(1_000), None, 2.5],
    ],
)
def test_mixed_columns_survive_value_for_value(build, tmp_path, values):
    source = build("CREATE TABLE t (v)")
    with closing(sqlite3.connect(source.location)) as writer, writer:
        writer.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])
    assert typed(value for (value,) in rows(source, "SELECT v FROM t")) == typed(values)


@settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(
    st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False)
    | st.binary()
    | st.text("'x0a1.e+-inf")
)
def test_any_value_can_be_spelled_and_restored(value):
    spelled = mixed.spell(value)
    assert typed(mixed.restore([spelled])) == typed([value])
    assert mixed.restore([mixed.spell(spelled)]) == [spelled]


def test_whole_and_fractional_prices_stay_a_numeric_column(build):
    source = build("CREATE TABLE t (price NUMERIC); INSERT INTO t VALUES (10.0), (10.5);")
    [batch] = stream(source, "SELECT price FROM t")
    assert batch.schema.types == [pa.float64()]


def test_a_type_that_changes_late_gives_every_batch_one_schema(build):
    query = """
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 120000)
        SELECT CASE n WHEN 5000 THEN 0.5 WHEN 120000 THEN 'last' ELSE n END FROM r
    """
    values = [value for (value,) in rows(build("CREATE TABLE t (n)"), query)]
    assert typed(values) == typed([*range(1, 5_000), 0.5, *range(5_001, 120_000), "last"])


def test_text_that_is_not_utf8_does_not_fail_the_query(build):
    source = build("CREATE TABLE t AS SELECT CAST(x'636166e9' AS TEXT) AS word")
    assert rows(source, "SELECT word FROM t") == [(r"caf\xe9",)]


def test_a_damaged_page_is_reported_as_damage(build, tmp_path):
    source = build("CREATE TABLE t AS SELECT 1 AS n")
    path = tmp_path / "db.sqlite"
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\xff"))
    with pytest.raises(BadInput, match="damaged"):
        source.tables()
    with pytest.raises(SourceUnavailable, match="damaged"):
        rows(source, "SELECT n FROM t")


def test_one_huge_value_is_refused(build):
    with pytest.raises(QueryFailed, match="too big"):
        rows(build("CREATE TABLE t (n)"), "SELECT zeroblob(900000000)")


def test_a_path_cannot_pass_options_to_sqlite(tmp_path):
    path = sqlite_file(tmp_path / "a?mode=memory&b.db", WAL)
    assert rows(SQLiteSource(path, name="db"), "SELECT n FROM t") == [(1,)]


def test_a_wal_database_gets_no_side_files(build, tmp_path):
    source = build(WAL)
    before = snapshot(tmp_path)
    assert list(before) == ["db.sqlite"]
    assert [table.name for table in source.tables()] == ["t"]
    assert rows(source, "SELECT n FROM t") == [(1,)]
    assert snapshot(tmp_path) == before


def test_a_live_writers_commits_are_seen_and_it_can_tidy_up(build, tmp_path):
    source = build(WAL)
    assert rows(source, "SELECT count(*) FROM t") == [(1,)]
    with closing(sqlite3.connect(source.location, isolation_level=None)) as writer:
        before = source.fingerprint()
        writer.execute("INSERT INTO t VALUES (2)")
        assert rows(source, "SELECT count(*) FROM t") == [(2,)]
        assert source.fingerprint() != before
    assert list(snapshot(tmp_path)) == ["db.sqlite"]


def test_a_copied_log_is_read_and_left_as_it_was(tmp_path):
    path, copy = sqlite_file(tmp_path / "db.sqlite", WAL), tmp_path / "copy"
    copy.mkdir()
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO t VALUES (2)")
        for name in ("db.sqlite", "db.sqlite-wal"):
            shutil.copy(tmp_path / name, copy)
    before = snapshot(copy)
    with closing(SQLiteSource(copy / "db.sqlite", name="db")) as source:
        assert rows(source, "SELECT count(*) FROM t") == [(2,)]
    assert snapshot(copy) == before


def test_a_read_without_locks_is_repeated_if_a_writer_came(tmp_path):
    path = sqlite_file(tmp_path / "db.sqlite", WAL)
    seen = []

    def count(connection):
        seen.append(connection.execute("SELECT count(*) FROM t").fetchall())
        if len(seen) == 1:
            sqlite_file(path, "INSERT INTO t VALUES (zeroblob(10000))")
        return seen[-1]

    assert SQLiteFile(path).read(count) == [(2,)]
    assert seen == [[(1,)], [(2,)]]


def test_virtual_tables_are_listed_without_their_internals(build):
    source = build(
        """
        CREATE VIRTUAL TABLE notes USING fts5(body);
        CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
        INSERT INTO notes VALUES ('late delivery');
        INSERT INTO boxes VALUES (1, 0, 2);
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master
        VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(v)');
        """
    )
    assert {table.name: table.column_names for table in source.tables()} == {
        "notes": ("body",),
        "boxes": ("id", "low", "high"),
    }
    assert "vectors" in source.notices()[0]
    assert rows(source, "SELECT body FROM notes WHERE body MATCH 'late'") == [("late delivery",)]
    assert rows(source, "SELECT id FROM boxes") == [(1,)]
    assert rows(source, "SELECT value FROM json_each('[4]')") == [(4,)]


def test_comments_in_the_schema_become_descriptions(build):
    [table] = build(
        """
        CREATE TABLE t ( -- Sales, by day.
            amount DECIMAL(9, 2) DEFAULT '-- no', -- In euros (net).
            /* Who sold it. */
            "seller, id" INTEGER,
            twice AS (amount * 2)
        )
        """
    ).tables()
    assert table.description == "Sales, by day."
    assert [c.description for c in table.columns] == ["In euros (net).", "Who sold it.", ""]


def test_loosely_written_keys_resolve_and_dangling_ones_are_dropped(build):
    child, _ = build(
        """
        CREATE TABLE Parent (Id INTEGER PRIMARY KEY);
        CREATE TABLE Child (
            a REFERENCES parent, b REFERENCES PARENT (id), c REFERENCES absent (id),
            d REFERENCES Parent (missing)
        );
        """
    ).tables()
    assert child.foreign_keys == tuple(ForeignKey((c,), "db.Parent", ("Id",)) for c in "ab")


def test_large_tables_are_estimated(build):
    [table] = build(
        """
        CREATE TABLE t AS
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 30000)
        SELECT n FROM r
        """
    ).tables()
    assert table.row_estimate == 30_000


def test_types_stay_exact_across_the_pieces_of_a_large_result(build):
    source = build("CREATE TABLE t (n)")
    late = "CASE n WHEN 150000 THEN {} ELSE {} END"
    columns = [("'é'", "NULL"), ("0.5", "n"), ("'7'", "n"), ("x'ff'", "'é' || n"), ("n", "0.5")]
    counting = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 150000)"

    found = rows(source, f"{counting} SELECT {', '.join(late.format(*c) for c in columns)} FROM r")

    assert typed(found[0]) == typed((None, 1, 1, "é1", 0.5))
    assert typed(found[-1]) == typed(("é", 0.5, "7", b"\xff", 150_000))
    assert len(found) == 150_000


def test_a_character_split_between_two_values_is_spelled_out(build):
    sql = "SELECT CAST(x'c3' AS TEXT) UNION ALL SELECT CAST(x'a9' AS TEXT)"
    assert rows(build("CREATE TABLE t (n)"), sql) == [(r"\xc3",), (r"\xa9",)]
