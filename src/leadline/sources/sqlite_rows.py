"""Arrow batches from SQLite, where a column's type is known only after its last row."""

import sqlite3
from collections.abc import Iterator, Sequence
from operator import itemgetter
from types import NoneType
from typing import IO, Any

import numpy as np
import pyarrow as pa

from leadline.core import mixed
from leadline.core.deadline import Deadline
from leadline.core.values import values_of

_FIRST_ROWS = 64
_MOST_ROWS = 4_096
_BATCH_BYTES = 2**20

_NOTHING = pa.field("", pa.null())
_INTEGERS = pa.field("", pa.int64())
_REALS = pa.field("", pa.float64())
_NUMBERS = _REALS.with_metadata(mixed.MARK)
_ANYTHING = pa.field("", pa.string(), metadata=mixed.MARK)
_SINGLE_TYPES = {
    frozenset(): _NOTHING,
    frozenset({int}): _INTEGERS,
    frozenset({float}): _REALS,
    frozenset({str}): pa.field("", pa.string()),
    frozenset({bytes}): pa.field("", pa.binary()),
}


class _Kinds:
    """The types that one column has held so far."""

    def __init__(self) -> None:
        self._seen: frozenset[type] = frozenset()
        self._fits_float = True

    def widen(self, values: Sequence[Any]) -> None:
        found = frozenset(map(type, values)) - {NoneType}
        self._seen |= found
        if int in found and self._fits_float:
            whole = [v for v in values if isinstance(v, int)] if len(found) > 1 else values
            largest = max(map(abs, filter(None, whole)), default=0)
            self._fits_float = largest <= mixed.EXACT_FLOAT_LIMIT

    @property
    def field(self) -> pa.Field:
        if self._seen == {int, float} and self._fits_float:
            return _NUMBERS
        return _SINGLE_TYPES.get(self._seen, _ANYTHING)


class SpooledRows:
    """A cursor's rows, held in a temporary file so that every batch can get the same schema."""

    def __init__(self, cursor: sqlite3.Cursor, file: IO[bytes], deadline: Deadline) -> None:
        self._file = file
        self._pieces: list[tuple[pa.Schema, int]] = []
        file.seek(0)
        names = [column[0] for column in cursor.description]
        kinds = [_Kinds() for _ in names]
        size = _FIRST_ROWS
        while True:
            deadline.check()
            rows = cursor.fetchmany(size)
            columns = [list(map(itemgetter(n), rows)) for n in range(len(names))]
            for kind, values in zip(kinds, columns, strict=True):
                kind.widen(values)
            self._schema = pa.schema(
                [kind.field.with_name(name) for kind, name in zip(kinds, names, strict=True)]
            )
            batch = pa.record_batch(list(map(_array, columns, self._schema)), schema=self._schema)
            if rows or not self._pieces:
                self._pieces.append((self._schema, self._file.write(batch.serialize())))
            if len(rows) < size:
                return
            fitting = _BATCH_BYTES * size // max(batch.nbytes, 1)
            size = max(1, min(size * 8, fitting, _MOST_ROWS))

    def batches(self) -> Iterator[pa.RecordBatch]:
        self._file.seek(0)
        for schema, size in self._pieces:
            batch = pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), schema)
            columns = list(map(_convert, batch.columns, schema, self._schema))
            yield pa.record_batch(columns, schema=self._schema)


def _array(values: Sequence[Any], field: pa.Field) -> pa.Array:
    """Pack the values into buffers. `pa.array` would first spend a second importing pandas."""
    kind, count = field.type, len(values)
    if kind == pa.null():
        return pa.nulls(count)
    variable = kind in (pa.string(), pa.binary())
    if variable and mixed.is_mixed(field):
        values = [mixed.spell(value) for value in values]
    validity = None
    if None in values:
        validity = pa.py_buffer(np.packbits([v is not None for v in values], bitorder="little"))
        blank = {pa.string(): "", pa.binary(): b""}.get(kind, 0)
        values = [blank if value is None else value for value in values]
    if not variable:
        numbers = np.array(values, np.int64 if kind == pa.int64() else np.float64)
        return pa.Array.from_buffers(kind, count, [validity, pa.py_buffer(numbers)])
    if kind == pa.binary():
        data = b"".join(values)
    else:
        data = "".join(values).encode()
        # In ASCII, a text's length is already its size in bytes.
        values = values if data.isascii() else list(map(str.encode, values))
    offsets = np.zeros(count + 1, np.int64)
    np.cumsum(np.fromiter(map(len, values), np.int64, count), out=offsets[1:])
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(data)]
    large = pa.large_string() if kind == pa.string() else pa.large_binary()
    return pa.Array.from_buffers(large, count, buffers).cast(kind)


def _convert(column: pa.Array, was: pa.Field, field: pa.Field) -> pa.Array:
    if was.equals(field, check_metadata=True):
        return column
    return _array(values_of(column, was), field)
