"""From the values that a server sends, mostly text, to exact Arrow arrays.

A decoder raises one of `UNFIT` for a value that its type cannot hold, such as the date `infinity`.
"""

import datetime
import json
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Decoder: TypeAlias = Callable[[Sequence[Any]], "pa.Array"]

UNFIT = (ValueError, TypeError, OverflowError, LookupError, pa.ArrowNotImplementedError)
MOST_DIGITS = 38


def text(values: Sequence[Any]) -> pa.Array:
    return pa.array(values, pa.string())


def any_text(values: Sequence[Any]) -> pa.Array:
    """Keep the server's own text, and write anything nested as JSON."""
    return each(pa.string(), _as_text)(values)


def direct(kind: pa.DataType) -> Decoder:
    return lambda values: pa.array(values, kind)


def parsed(kind: pa.DataType) -> Decoder:
    """Let Arrow parse a whole column of text at once."""
    return lambda values: text(values).cast(kind)


def each(kind: pa.DataType, convert: Callable[[Any], object]) -> Decoder:
    return lambda values: pa.array([None if v is None else convert(v) for v in values], kind)


def dated(kind: pa.DataType) -> Decoder:
    def decode(values: Sequence[Any]) -> pa.Array:
        written = text(values)
        if pc.any(pc.starts_with(written, "0000")).as_py():
            raise ValueError("Arrow has a year 0, but Python has none.")
        return written.cast(kind)

    return decode


def decimal(precision: int, scale: int) -> Decoder:
    return parsed(pa.decimal128(precision, scale))


def list_of(item: Decoder) -> Decoder:
    def decode(values: Sequence[Any]) -> pa.Array:
        items = [member for value in values for member in value or ()]
        return pa.ListArray.from_arrays(_offsets(values), item(items), mask=_nulls(values))

    return decode


def map_of(key: Decoder, item: Decoder) -> Decoder:
    def decode(values: Sequence[Any]) -> pa.Array:
        keys = key([name for value in values for name in value or ()])
        items = item([member for value in values if value for member in value.values()])
        return pa.MapArray.from_arrays(_offsets(values), keys, items, mask=_nulls(values))

    return decode


def struct_of(names: Sequence[str], members: Sequence[Decoder]) -> Decoder:
    def decode(values: Sequence[Any]) -> pa.Array:
        arrays = [
            member([None if value is None else value[n] for value in values])
            for n, member in enumerate(members)
        ]
        return pa.StructArray.from_arrays(arrays, names, mask=_nulls(values))

    return decode


def nanoseconds(clock: str) -> int:
    """Read `[-]hours:minutes:seconds[.fraction]`, where the hours may pass 24."""
    whole, _, fraction = clock.lstrip("+-").partition(".")
    hours, minutes, seconds = map(int, whole.split(":"))
    total = (hours * 3600 + minutes * 60 + seconds) * 10**9 + int(fraction.ljust(9, "0"))
    return -total if clock.startswith("-") else total


def within_microseconds(written: str) -> str:
    """Return a time's text, unless Python would silently drop some of its digits."""
    if written.partition(".")[2][6:].strip("0"):
        raise ValueError("The time is finer than a microsecond.")
    return written


time_of_day = each(
    pa.time64("us"), lambda written: datetime.time.fromisoformat(within_microseconds(written))
)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _offsets(values: Sequence[Any]) -> pa.Array:
    return pa.array(accumulate((len(value or ()) for value in values), initial=0), pa.int32())


def _nulls(values: Sequence[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())
