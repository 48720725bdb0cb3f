"""MySQL's types, from their text form. One that is not named here stays as that text."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE, FLAG

from leadline.core.errors import InvalidQuery
from leadline.sources.servers import decoders
from leadline.sources.servers.batches import DriverColumn
from leadline.sources.servers.decoders import MOST_DIGITS, Decoder

_BINARY_CHARSET = 63
_local_times = decoders.dated(pa.timestamp("us"))
_DECODERS: dict[int, Decoder] = {
    FIELD_TYPE.TINY: decoders.parsed(pa.int64()),
    FIELD_TYPE.SHORT: decoders.parsed(pa.int64()),
    FIELD_TYPE.INT24: decoders.parsed(pa.int64()),
    FIELD_TYPE.LONG: decoders.parsed(pa.int64()),
    FIELD_TYPE.LONGLONG: decoders.parsed(pa.int64()),
    FIELD_TYPE.YEAR: decoders.parsed(pa.int64()),
    FIELD_TYPE.FLOAT: decoders.parsed(pa.float64()),
    FIELD_TYPE.DOUBLE: decoders.parsed(pa.float64()),
    FIELD_TYPE.DATE: decoders.dated(pa.date32()),
    FIELD_TYPE.DATETIME: _local_times,
    FIELD_TYPE.TIME: decoders.time_of_day,
    FIELD_TYPE.BIT: decoders.each(pa.uint64(), int.from_bytes),
    FIELD_TYPE.JSON: decoders.text,
    FIELD_TYPE.NULL: decoders.text,
}


def field_of(column: Any, timezone: str, *, has_window: bool) -> DriverColumn:
    """Choose a decoder for one of PyMySQL's field descriptors."""
    kind = column.type_code
    if kind in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        if column.length > MOST_DIGITS or column.scale > MOST_DIGITS:
            return DriverColumn(column.name, decoders.text, is_open_decimal=True)
        return DriverColumn(column.name, decoders.decimal(MOST_DIGITS, column.scale))
    if kind == FIELD_TYPE.TIMESTAMP:
        return DriverColumn(column.name, _instants(timezone))
    if kind == FIELD_TYPE.LONGLONG and column.flags & FLAG.UNSIGNED:
        return DriverColumn(column.name, decoders.parsed(pa.uint64()))
    if kind == FIELD_TYPE.BIT and column.flags & FLAG.BINARY:
        return DriverColumn(column.name, partial(_computed_bits, column.length, has_window))
    other = decoders.direct(pa.binary()) if column.charsetnr == _BINARY_CHARSET else decoders.text
    return DriverColumn(column.name, _DECODERS.get(kind, other))


def _computed_bits(bits: int, has_window: bool, values: Sequence[Any]) -> pa.Array:
    """A computed BIT, such as MAX(flag), comes as digits, except from a window function."""
    present = [value for value in values if value is not None]
    is_written = all(value.isdigit() for value in present)
    is_raw = all(len(v) == (bits + 7) // 8 and int.from_bytes(v) < 2**bits for v in present)
    if has_window and present and is_written and is_raw:
        raise InvalidQuery(
            "MariaDB sends this computed BIT value in a form that has two readings.",
            rule="construct",
            remedy="Make the BIT column a number first, as in `bits + 0`.",
        )
    return decoders.each(pa.uint64(), int if is_written else int.from_bytes)(values)


def _instants(timezone: str) -> Decoder:
    """A TIMESTAMP is an instant, written in the session's zone without an offset."""
    return lambda values: pc.assume_timezone(_local_times(values), timezone)
