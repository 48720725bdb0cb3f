"""Where results wait for the person, while the model gets only a summary."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from leadline.core.errors import StorageFailed
from leadline.core.folders import private_folder
from leadline.core.policy import Storage
from leadline.core.result import HEAD_ROWS, Result
from leadline.core.tables import distinct_names
from leadline.results import parquet
from leadline.results.columns import conform, plain, widened
from leadline.results.folder import Folder
from leadline.results.retention import is_expired
from leadline.results.summary import Summariser

if TYPE_CHECKING:
    from leadline.results.bucket import Bucket


class ResultStore:
    """Every method may be called from several threads at once, and raises StorageFailed."""

    def __init__(self, home: Path, storage: Storage) -> None:
        self._storage = storage
        self._folder = Folder(home.absolute() / "results", storage)
        self._bucket = _open_bucket(storage) if storage.url else None
        self._shared: set[str] = set()

    def save(self, batches: Iterable[pa.RecordBatch], *, inline_rows: int) -> Result:
        """Consume at least one batch. A result of more than `inline_rows` rows goes to disk."""
        result_id = secrets.token_hex(16)
        source = iter(batches)
        try:
            stream = map(plain, source)
            held, rows = [], 0
            for batch in stream:
                held.append(batch)
                rows += batch.num_rows
                if rows > min(inline_rows, HEAD_ROWS):
                    return self._describe(self._write(result_id, chain(held, stream)))
            return _in_memory(result_id, held)
        finally:
            # After a failed write, this stops the query.
            if close := getattr(source, "close", None):
                close()

    def keep(self, result: Result) -> Result:
        """Make sure that `load` can find the result later."""
        if result.path is not None:
            return result
        return replace(result, path=self._write(result.id, self.batches(result)))

    def load(self, result_id: str) -> Result:
        path = self._folder.file(result_id)
        with _reading():
            if is_expired(path.stat().st_mtime, self._storage):
                path.unlink()
        return self._describe(path)

    def discard(self, result: Result) -> None:
        with _writing(self._folder.path):
            self._folder.file(result.id).unlink(missing_ok=True)
        if self._bucket and result.id in self._shared:
            self._bucket.remove(self._folder.file(result.id).name)
            self._shared.discard(result.id)

    def batches(self, result: Result) -> Iterator[pa.RecordBatch]:
        """Stream every row as at least one batch, under the query's own column names."""
        if result.path is None or result.row_count <= HEAD_ROWS:
            head = result.head
            yield pa.record_batch(
                [pa.concat_arrays(c.chunks or [pa.nulls(0, c.type)]) for c in head.columns],
                schema=head.schema,
            )
            return
        with _reading():
            yield from parquet.read(result.path)

    def read(self, result: Result) -> pa.Table:
        return pa.Table.from_batches(list(self.batches(result)))

    def page(self, result: Result, offset: int, limit: int) -> pa.Table:
        offset, limit = min(max(offset, 0), result.row_count), min(max(limit, 0), result.row_count)
        if result.path is None or min(offset + limit, result.row_count) <= HEAD_ROWS:
            return result.head.slice(offset, limit)
        with _reading():
            return pa.Table.from_batches(list(parquet.read(result.path, offset, limit)))

    def dataset(self, result: Result) -> object:
        """Return the result as an input for the workbench, with repeated names numbered."""
        has_intervals = any(map(pa.types.is_interval, result.head.schema.types))
        # The file holds intervals as text, so those results are read back whole.
        if result.path is None or result.row_count <= HEAD_ROWS or has_intervals:
            return self.read(result).rename_columns(distinct_names(result.column_names))
        from pyarrow import dataset

        with _reading():
            return dataset.dataset(str(result.path), format="parquet")

    def link(self, result: Result) -> str | None:
        """Return a stored result's path, or its signed URL where the store is a bucket."""
        if result.path is None:
            return None
        with _reading():
            result.path.stat()
        if self._bucket is None:
            return str(result.path)
        url = self._bucket.share(result.path)
        self._shared.add(result.id)
        return url

    def _write(self, result_id: str, batches: Iterable[pa.RecordBatch]) -> Path:
        path = self._folder.file(result_id)
        with _writing(self._folder.path):
            private_folder(self._folder.path)
            parquet.write(batches, path, self._folder.check_size)
            self._folder.admit(path)
        return path

    def _describe(self, path: Path) -> Result:
        with _reading():
            return parquet.describe(path)


def _open_bucket(storage: Storage) -> Bucket:
    from leadline.results.bucket import Bucket

    return Bucket(storage)


def _in_memory(result_id: str, batches: list[pa.RecordBatch]) -> Result:
    schema = reduce(widened, (batch.schema for batch in batches))
    batch = pa.concat_batches([conform(batch, schema) for batch in batches])
    summariser = Summariser(schema)
    summariser.add(batch)
    head = pa.Table.from_batches([batch])
    return Result(result_id, summariser.columns(), batch.num_rows, head, summariser.digest)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise StorageFailed(
            f"Cannot store the result in {folder}: {getattr(error, 'strerror', None) or error}.",
            remedy="Free some disk space, or set LEADLINE_HOME to a folder that you can write to.",
        ) from error


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise StorageFailed(
            "The stored result has expired or was removed.", remedy="Run the query again."
        ) from error
    except (OSError, pa.ArrowException) as error:
        raise StorageFailed(
            f"Cannot read the stored result: {error}", remedy="Run the query again."
        ) from error
