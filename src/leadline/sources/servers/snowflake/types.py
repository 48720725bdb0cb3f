"""Gives all the chunks of a result one schema. Snowflake fits each chunk's types to its values."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from snowflake.connector.constants import FIELD_ID_TO_NAME
from snowflake.connector.errors import InterfaceError
from snowflake.connector.result_batch import ArrowResultBatch

from leadline.sources.servers.decoders import MOST_DIGITS

_INT64_DIGITS = 18
_PLAIN = {
    "BINARY": pa.binary(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "REAL": pa.float64(),
    "TEXT": pa.string(),
    "TIME": pa.time64("us"),
    "TIMESTAMP_NTZ": pa.timestamp("us"),
}


def exact_batches(cursor: Any, zone: str) -> Iterator[pa.RecordBatch]:
    """Download one chunk at a time, and yield at least one batch."""
    names = [column.name for column in cursor.description]
    kinds = [_arrow_type(column, zone) for column in cursor.description]
    chunks = [chunk for chunk in cursor.get_result_batches() if chunk.rowcount]
    if not chunks:
        yield pa.record_batch([pa.array([], kind or pa.string()) for kind in kinds], names=names)
    for chunk in chunks:
        columns = []
        for n, column in enumerate(_columns(chunk, cursor.connection)):
            try:
                columns.append(column.cast(kinds[n] or column.type))
            except pa.ArrowInvalid:
                # A time finer than a microsecond: from here on its column is text.
                kinds[n] = pa.string()
                columns.append(column.cast(pa.string()))
        yield from pa.table(columns, names=names).to_batches()


def _columns(chunk: Any, connection: Any) -> list[Any]:
    if not isinstance(chunk, ArrowResultBatch):
        # SHOW and EXPLAIN answer in JSON.
        return list(map(pa.array, zip(*chunk.create_iter(connection), strict=True)))
    try:
        table = chunk.to_arrow(connection)
    except (pa.ArrowInvalid, InterfaceError):
        # Nanoseconds do not reach a date such as 9999-12-31.
        table = chunk.to_arrow(connection, force_microsecond_precision=True)
    return list(table.columns)


def _arrow_type(column: Any, zone: str) -> pa.DataType | None:
    """Return None where the driver's own type will do, as for JSON text."""
    kind = FIELD_ID_TO_NAME[column.type_code]
    if kind == "FIXED":
        is_small = not column.scale and (column.precision or MOST_DIGITS) <= _INT64_DIGITS
        return pa.int64() if is_small else pa.decimal128(MOST_DIGITS, column.scale or 0)
    if kind in ("TIMESTAMP_LTZ", "TIMESTAMP_TZ"):
        return pa.timestamp("us", zone)
    return _PLAIN.get(kind)
