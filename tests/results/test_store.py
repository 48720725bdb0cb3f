import io
import os
import resource
import signal
import threading
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadline.core.deadline import Deadline
from leadline.core.errors import QueryTimedOut, StorageFailed
from leadline.core.policy import Storage
from leadline.core.result import HEAD_ROWS, ColumnSummary
from leadline.core.values import rows_of
from leadline.results import ResultStore, export, parquet
from leadline.sources import Workbench
from tests.support.databases import unchecked


@pytest.fixture
def store(home):
    return ResultStore(home, Storage())


def batch(*columns, names=None):
    return pa.record_batch(list(columns), names=names or [f"c{n}" for n in range(len(columns))])


def numbered(count, step=30_000):
    for start in range(0, count, step):
        ids = np.arange(start, min(start + step, count))
        yield batch(ids, pa.array(ids % 7, mask=ids % 4 == 0), names=["id", "ID"])


def noise(kilobytes):
    return [batch(np.random.default_rng(1).random(kilobytes * 128))]


def stored_files(home):
    return sorted(path.name for path in home.glob("results/*"))


@contextmanager
def full_disk():
    """Make the system refuse to grow any file past 50 kB."""
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_small_result_touches_no_disk_until_it_is_kept(store, home):
    result = store.save([batch(["b", None, "a", "a"], names=["word"])], inline_rows=4)
    assert result.columns == (ColumnSummary("word", "VARCHAR", 0.25, 2, True, "a", "b"),)
    assert (result.path, store.link(result), home.exists()) == (None, None, False)
    kept = store.keep(result)
    assert ResultStore(home, Storage()).load(result.id) == kept
    store.discard(kept)
    assert stored_files(home) == []


def test_an_empty_result_keeps_its_columns(store):
    result = store.save([batch(pa.array([], pa.date32()), names=["day"])], inline_rows=0)
    for empty in (result, store.load(store.keep(result).id)):
        assert empty.columns == (ColumnSummary("day", "DATE", 0.0, 0),)
        assert [part.schema.names for part in store.batches(empty)] == [["day"]]


def test_a_large_result_is_stored_whole_with_statistics(store):
    result = store.save(numbered(200_000), inline_rows=20)
    ids, sevens = result.columns
    assert (result.row_count, result.head.num_rows) == (200_000, HEAD_ROWS)
    assert sevens == ColumnSummary("ID", "BIGINT", 0.25, 7, True, 0, 6)
    assert (ids.minimum, ids.maximum, ids.distinct_is_exact) == (0, 199_999, False)
    assert ids.distinct == pytest.approx(200_000, rel=0.01)
    assert store.read(result) == pa.Table.from_batches(numbered(200_000))
    assert pq.read_table(store.link(result)).column_names == ["id", "ID_2"]
    assert result.path.parent.stat().st_mode & 0o077 == 0


def test_any_page_can_be_read(store):
    result = store.save(numbered(150_000), inline_rows=20)
    for offset, limit in [(0, 5), (990, 20), (59_990, 40_000), (149_998, 9), (10**30, 1), (5, 0)]:
        page = store.page(result, offset, limit)
        assert page.column(0).to_pylist() == list(range(150_000)[offset : offset + limit])
        assert page.column_names == ["id", "ID"]


@pytest.mark.parametrize("count", [10, 5_000])
def test_the_workbench_can_query_a_result_twice_over(store, count):
    inputs = {"r1": store.dataset(store.save(numbered(count), inline_rows=20))}
    query = unchecked("SELECT count(*), max(a.ID_2) FROM r1 a JOIN r1 b USING (id)")
    assert rows_of(next(Workbench().run(query, Deadline(60), inputs))) == [(count, 6)]


@pytest.mark.parametrize("count", [2, 70_000])
def test_a_column_that_turns_to_text_is_widened(store, home, count):
    days = pa.array([0] * count, pa.date32())
    parts = [batch(days, pa.nulls(count)), batch(["0000-00-00"], [5])]
    result = store.save(parts, inline_rows=20)
    assert rows_of(store.read(result)) == [("1970-01-01", None)] * count + [("0000-00-00", 5)]
    assert len(stored_files(home)) == (count > 20)


def digest(store, *columns):
    return store.save([batch(*columns)], inline_rows=20).digest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([3, 4], [4.0, 3.0]),
        ([3, None], [None, Decimal("3.00")]),
        ([0.1 + 0.2], [Decimal("0.3")]),
        ([2.9999999999999996], [3]),
        ([0.1 + 0.2 - 0.3], [-0.0]),
        ([2328.600000000004], [2328.6]),
        ([12345678901.000002], [12345678901]),
        ([9007199254740993], [Decimal("9007199254740993.0")]),
        ([True], [1]),
        (pa.array([0.1], pa.float32()), [0.1]),
        (pa.array(["a", "b"]).dictionary_encode(), pa.array(["b", "a"], pa.large_string())),
        (pa.array([1], pa.date32()), pa.array([86_400], pa.timestamp("s"))),
    ],
)
def test_equal_rows_have_equal_digests(store, one, other):
    assert digest(store, one) == digest(store, other)


def test_different_rows_have_different_digests(store):
    results = [
        *([[value]] for value in (0, 1, "1", "", None, 1.00001, 1e-9, 123456789.12, 123456789.13)),
        *([[9007199254740992 + n]] for n in range(2)),
        [[1, 1]],
        [[2, 2]],
        [[1, 2], [3, 4]],
        [[1, 2], [4, 3]],
    ]
    assert len({digest(store, *columns) for columns in results}) == len(results)


def test_the_digest_ignores_batching_and_is_stable_across_releases(store):
    assert (
        store.save(numbered(900, step=7), inline_rows=0).digest
        == store.save(numbered(900), inline_rows=900).digest
    )
    assert digest(store, [1, None], [0.5, 2.0], ["a", "é"]) == "ab1f6f2c75d4dff1"


def test_a_query_that_fails_midway_leaves_nothing(store, home):
    def batches():
        yield from numbered(150_000)
        raise QueryTimedOut("Too slow.")

    with pytest.raises(QueryTimedOut):
        store.save(batches(), inline_rows=20)
    assert stored_files(home) == []


def test_a_full_disk_leaves_nothing_and_stops_the_query(store, home):
    batches = numbered(10**9)
    with full_disk(), pytest.raises(StorageFailed, match="disk space"):
        store.save(batches, inline_rows=20)
    assert stored_files(home) == []
    assert next(batches, None) is None


@pytest.mark.parametrize("suffix", [".csv", ".json", ".parquet", ".xlsx"])
def test_a_full_disk_leaves_an_earlier_export_alone(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    path.write_text("earlier")
    with full_disk(), pytest.raises(StorageFailed):
        export(noise(200), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_the_quota_drops_the_oldest_and_refuses_what_could_never_fit(home):
    store = ResultStore(home, Storage(quota_mb=1))
    results = []
    for age in (30, 20, 10):
        results.append(store.save(noise(400), inline_rows=20))
        os.utime(results[-1].path, (0, results[-1].path.stat().st_mtime - age))
    with pytest.raises(StorageFailed, match="quota"):
        store.save(noise(2_000), inline_rows=20)
    assert stored_files(home) == sorted(result.path.name for result in results[1:])
    with pytest.raises(StorageFailed, match="expired or was removed"):
        store.read(results[0])


def test_results_expire_and_other_files_stay(store, home):
    first, second = (store.save(numbered(50), inline_rows=20) for _ in range(2))
    (home / "results" / "mine.parquet").touch()
    (home / "results" / ".draft-killed.parquet").touch()
    for path in (home / "results").iterdir():
        os.utime(path, (0, 0))
    with pytest.raises(StorageFailed, match="expired"):
        store.load(first.id)
    fresh = ResultStore(home, Storage()).save(numbered(50), inline_rows=20)
    assert not second.path.exists()
    assert stored_files(home) == [fresh.path.name, "mine.parquet"]


def test_an_id_cannot_be_a_path(store):
    with pytest.raises(StorageFailed, match="not the id"):
        store.load("../" + "0" * 32)


def test_a_damaged_or_newer_file_is_a_clear_error(store, monkeypatch):
    result = store.save(numbered(50), inline_rows=20)
    monkeypatch.setattr(parquet, "FORMAT", 0)
    with pytest.raises(StorageFailed, match="Upgrade"):
        store.load(result.id)
    result.path.write_bytes(b"torn")
    with pytest.raises(StorageFailed, match="Cannot read"):
        store.load(result.id)


def test_no_thread_of_arrow_s_reads_a_stored_result(store, monkeypatch):
    """One that still holds Python's bytes when the interpreter ends aborts the process."""
    readers = set()

    class Watched(io.FileIO):
        def read(self, *size):
            readers.add(threading.get_ident())
            return super().read(*size)

    saved = store.save(numbered(70_000), inline_rows=20)
    monkeypatch.setattr(Path, "open", lambda path, mode: Watched(path))

    assert store.read(store.load(saved.id)).num_rows == 70_000
    assert readers == {threading.get_ident()}
