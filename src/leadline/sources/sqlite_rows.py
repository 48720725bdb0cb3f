"""Arrow batches from SQLite, where a column's type is known only after its last row."""

import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from operator import is_not
from types import NoneType
from typing import IO, Any

import numpy as np
import pyarrow as pa

from leadline.core import mixed
from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed
from leadline.core.values import values_of
from leadline.sources.sqlite_file import decoded

TEXT = bytearray
"""What the connection must make of text: it is not decoded, and yet differs from a blob."""

_FIRST_ROWS = 64
_MOST_ROWS = 4_096
_PIECE_BYTES = 2**20

_NOTHING = pa.field("", pa.null())
_INTEGERS = pa.field("", pa.int64())
_REALS = pa.field("", pa.float64())
_NUMBERS = _REALS.with_metadata(mixed.MARK)
_ANYTHING = pa.field("", pa.string(), metadata=mixed.MARK)
_SINGLE_TYPES = {
    frozenset(): _NOTHING,
    frozenset({int}): _INTEGERS,
    frozenset({float}): _REALS,
    frozenset({TEXT}): pa.field("", pa.string()),
    frozenset({bytes}): pa.field("", pa.binary()),
}


class _Column:
    """The values that wait to be spooled, in a type that holds all those seen so far."""

    def __init__(self, name: str) -> None:
        self.field = _NOTHING.with_name(name)
        self._kind = _NOTHING
        self._seen: frozenset[type] = frozenset()
        self._fits_float = True
        self._waiting: list[pa.Array] = []

    def add(self, values: Sequence[Any]) -> int:
        """Return their size in bytes."""
        array = self._as_integers(values)
        if array is None:
            types = set(map(type, values))
            if int in types and self._fits_float:
                whole = [v for v in values if type(v) is int] if len(types) > 1 else values
                self._fits_float = _fit_floats(_packed("q", whole))
            self._seen |= types - {NoneType}
            self._widen()
            array = _array(values, self.field, NoneType in types)
        self._waiting.append(array)
        return int(array.get_total_buffer_size())

    def take(self) -> pa.Array:
        waiting, self._waiting = self._waiting, []
        return pa.concat_arrays(waiting)

    def _as_integers(self, values: Sequence[Any]) -> pa.Array | None:
        """Packing refuses any other type, so a column of integers needs no look at each value."""
        if self._seen == {int} and values:
            with suppress(struct.error):
                numbers = _packed("q", values)
                self._fits_float = self._fits_float and _fit_floats(numbers)
                return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(numbers)])
        return None

    def _widen(self) -> None:
        numbers = self._seen == {int, float} and self._fits_float
        kind = _NUMBERS if numbers else _SINGLE_TYPES.get(self._seen, _ANYTHING)
        if kind is not self._kind:
            was, self._kind, self.field = self.field, kind, kind.with_name(self.field.name)
            self._waiting = [_convert(array, was, self.field) for array in self._waiting]


class SpooledRows:
    """A cursor's rows, held in a temporary file so that every batch can get the same schema."""

    def __init__(self, cursor: sqlite3.Cursor, file: IO[bytes], deadline: Deadline) -> None:
        self._file = file
        self._pieces: list[tuple[pa.Schema, int]] = []
        file.seek(0)
        columns = [_Column(column[0]) for column in cursor.description]
        width, size, waiting = len(columns), _FIRST_ROWS, 0
        while True:
            deadline.check()
            values = list(chain.from_iterable(islice(cursor, size)))
            added = sum(column.add(values[n::width]) for n, column in enumerate(columns))
            waiting += added or len(values)
            if len(values) < size * width:
                self._spool(columns)
                return
            if waiting >= _PIECE_BYTES:
                self._spool(columns)
                waiting = 0
            fitting = _PIECE_BYTES * size // max(added, 1)
            size = max(1, min(size * 8, fitting, _MOST_ROWS))

    def batches(self) -> Iterator[pa.RecordBatch]:
        self._file.seek(0)
        final, _ = self._pieces[-1]
        for number, (schema, size) in enumerate(self._pieces):
            batch = pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), schema)
            if batch.num_rows or not number:
                yield pa.record_batch(
                    list(map(_convert, batch.columns, schema, final)), schema=final
                )

    def _spool(self, columns: Sequence[_Column]) -> None:
        schema = pa.schema([column.field for column in columns])
        batch = pa.record_batch([column.take() for column in columns], schema=schema)
        self._pieces.append((schema, self._file.write(batch.serialize())))


def _array(values: Sequence[Any], field: pa.Field, has_nulls: bool) -> pa.Array:
    """Pack the values into buffers. `pa.array` would first spend a second importing pandas."""
    kind, count = field.type, len(values)
    if kind == pa.null():
        return pa.nulls(count)
    variable = kind in (pa.string(), pa.binary())
    validity = None
    if has_nulls:
        present = np.frombuffer(bytes(map(is_not, values, repeat(None))), np.bool_)
        validity = pa.py_buffer(np.packbits(present, bitorder="little"))
        blank = TEXT() if variable else 0
        values = [blank if value is None else value for value in values]
    if not variable:
        numbers = _packed("q" if kind == pa.int64() else "d", values)
        return pa.Array.from_buffers(kind, count, [validity, pa.py_buffer(numbers)])
    if mixed.is_mixed(field):
        spelled = (mixed.spell(decoded(v) if type(v) is TEXT else v) for v in values)
        values = [str(text).encode() for text in spelled]
    data = b"".join(values)
    if kind == pa.string() and not (data.isascii() or _is_utf8(b" ".join(values))):
        values = [decoded(value).encode() for value in values]
        data = b"".join(values)
    if len(data) >= 2**31:
        raise QueryFailed("The result's values are too long.", remedy="Select less of each.")
    offsets = np.zeros(count + 1, np.int32)
    np.frombuffer(_packed("i", list(map(len, values))), np.int32).cumsum(out=offsets[1:])
    return pa.Array.from_buffers(kind, count, [validity, pa.py_buffer(offsets), pa.py_buffer(data)])


def _fit_floats(integers: bytes) -> bool:
    numbers = np.frombuffer(integers, np.int64)
    return max(int(numbers.max()), -int(numbers.min())) <= mixed.EXACT_FLOAT_LIMIT


def _is_utf8(data: bytes) -> bool:
    return len(decoded(data).encode()) == len(data)


def _packed(code: str, numbers: Sequence[float]) -> bytes:
    """Several times faster than `np.array`."""
    return struct.Struct(f"={len(numbers)}{code}").pack(*numbers)


def _convert(column: pa.Array, was: pa.Field, field: pa.Field) -> pa.Array:
    if was.equals(field, check_metadata=True):
        return column
    if was.type == pa.null() or field.type == pa.float64():
        return column.cast(field.type)
    values = [TEXT(v, "utf-8") if isinstance(v, str) else v for v in values_of(column, was)]
    return _array(values, field, column.null_count > 0)
