"""A stored result: an ordinary Parquet file, with its summary in the footer."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from leadline.core.errors import StorageFailed
from leadline.core.folders import drafted
from leadline.core.result import HEAD_ROWS, ColumnSummary, Result
from leadline.core.values import values_of
from leadline.results.columns import conform, parquet_schema, regrouped, widened
from leadline.results.summary import Summariser

FORMAT = 1

_KEY = "leadline.result"
_GROUP_ROWS = 65_536
_GROUP_BYTES = 16 * 2**20
_READ_ROWS = 16_384


def write(batches: Iterable[pa.RecordBatch], path: Path, check_size: Callable[[int], None]) -> None:
    """Write plain batches, whole or not at all. `check_size` is told the bytes so far."""
    groups = regrouped(batches, _GROUP_ROWS, _GROUP_BYTES)
    first = next(groups)
    _write(chain([first], groups), first.schema, path, check_size)


def _write(
    batches: Iterator[pa.RecordBatch],
    schema: pa.Schema,
    path: Path,
    check_size: Callable[[int], None],
) -> None:
    stored, summariser = parquet_schema(schema), Summariser(schema)
    with drafted(path) as draft:
        with draft.open("wb") as file, writer_for(file, stored) as writer:
            for batch in batches:
                wider = widened(schema, batch.schema)
                if wider != schema:
                    break
                summariser.add(conformed := conform(batch, schema))
                writer.write_batch(conform(conformed, stored))
                check_size(file.tell())
            writer.add_key_value_metadata({_KEY: _footer(schema, summariser)})
        if wider != schema:
            _write(chain(read(draft), [batch], batches), wider, draft, check_size)
        check_size(draft.stat().st_size)


def writer_for(file: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
    # A column whose values hardly repeat is smaller, and faster to write, without a dictionary.
    return pq.ParquetWriter(file, schema, compression="zstd", dictionary_pagesize_limit=2**16)


def read(path: Path, offset: int = 0, limit: int | None = None) -> Iterator[pa.RecordBatch]:
    """Stream at least one batch, under the original names, reading only the groups it needs."""
    with path.open("rb") as handle:
        yield from _batches(_parquet_file(handle), offset, limit)


def describe(path: Path) -> Result:
    with path.open("rb") as handle:
        file = _parquet_file(handle)
        footer = _read_footer(file)
        head = pa.Table.from_batches(list(_batches(file, 0, HEAD_ROWS)))
    ranges = pa.ipc.open_stream(base64.b64decode(footer["ranges"])).read_all()
    columns = tuple(
        ColumnSummary(field.name, *counts, *values_of(ends, field))
        for field, counts, ends in zip(head.schema, footer["columns"], ranges.columns, strict=True)
    )
    return Result(path.stem, columns, file.metadata.num_rows, head, footer["digest"], path)


def _parquet_file(handle: BinaryIO) -> pq.ParquetFile:
    # Reading ahead hands Python's bytes to Arrow's threads. One that frees them while the
    # interpreter is ending cannot take the GIL, and aborts the process.
    return pq.ParquetFile(handle, pre_buffer=False)


def _batches(file: pq.ParquetFile, offset: int, limit: int | None) -> Iterator[pa.RecordBatch]:
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(_read_footer(file)["schema"])))
    wanted = max(0, file.metadata.num_rows - offset)
    wanted = wanted if limit is None else min(wanted, limit)
    if not wanted:
        yield pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema)
    for group in range(file.num_row_groups):
        rows = file.metadata.row_group(group).num_rows
        if not wanted or offset >= rows:
            offset -= rows
            continue
        size = min(offset + wanted, _READ_ROWS)
        for batch in file.iter_batches(size, row_groups=[group], use_threads=False):
            piece = batch.slice(min(offset, batch.num_rows), wanted)
            offset, wanted = max(0, offset - batch.num_rows), wanted - piece.num_rows
            if piece.num_rows:
                yield conform(piece, schema)
            if not wanted:
                return


def _footer(schema: pa.Schema, summariser: Summariser) -> str:
    ranges = pa.record_batch(summariser.ranges(), names=schema.names)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, ranges.schema) as stream:
        stream.write_batch(ranges)
    return json.dumps(
        {
            "format": FORMAT,
            "digest": summariser.digest,
            "columns": [
                (column.type, column.null_rate, column.distinct, column.distinct_is_exact)
                for column in summariser.columns()
            ],
            "schema": base64.b64encode(schema.serialize()).decode(),
            "ranges": base64.b64encode(sink.getvalue()).decode(),
        }
    )


def _read_footer(file: pq.ParquetFile) -> dict[str, Any]:
    footer: dict[str, Any] = {}
    with suppress(KeyError, TypeError, ValueError):
        footer = json.loads(file.metadata.metadata[_KEY.encode()])
    if footer.get("format") != FORMAT:
        raise StorageFailed(
            "The stored result is in a format that this release of Leadline does not know.",
            remedy="Upgrade Leadline, or run the query again.",
        )
    return footer
