"""Exact values: from Arrow to Python, and from Python to JSON and text."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING

from leadline.core import mixed

if TYPE_CHECKING:
    import pyarrow as pa

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def rows_of(table: pa.Table | pa.RecordBatch) -> list[tuple[object, ...]]:
    """Return the rows as Python values, by position, so that names may repeat."""
    columns = map(values_of, table.columns, table.schema)
    return list(zip(*columns, strict=True))


def values_of(column: pa.Array | pa.ChunkedArray, field: pa.Field) -> list[object]:
    """Return one column as Python values. A time that `datetime` cannot hold is ISO text."""
    chunks = getattr(column, "chunks", [column])
    values = [value for chunk in chunks for value in _values(chunk)]
    return mixed.restore(values) if mixed.is_mixed(field) else values


def jsonable(value: object) -> object:
    """Return the value as strict JSON can hold it. What a JSON number would change is text."""
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if -(2**63) <= value < 2**64 else str(value)
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            return format(value, "f")
        case date() | time():
            return value.isoformat()
        case timedelta():
            return _iso_duration(0, 0, value // timedelta(microseconds=1) * 1_000)
        case bytes() | bytearray() | memoryview():
            return f"\\x{value.hex()}"
        case Mapping():
            return {as_text(key): jsonable(item) for key, item in value.items()}
        case tuple() if type(value).__name__ == "MonthDayNano":
            return _iso_duration(*value)
        case list() | tuple() | set() | frozenset():
            return [jsonable(item) for item in value]
        case _:
            return str(value)


def as_text(value: object) -> str:
    """Spell a value in full, as in JSON but without quotes around text. None is `NULL`."""
    if value is None:
        return "NULL"
    plain = jsonable(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def is_list(kind: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's lists. A map is a list of entries."""
    return hasattr(kind, "value_field") or hasattr(kind, "key_field")


def is_hugeint(kind: pa.DataType) -> bool:
    """Say whether a type is the decimal in which DuckDB sends its integer sums."""
    import pyarrow as pa

    return bool(kind == pa.decimal128(38, 0))


def _values(array: pa.Array) -> list[object]:
    import pyarrow as pa

    kind = array.type
    if pa.types.is_dictionary(kind):
        return _values(array.dictionary_decode())
    if pa.types.is_float32(kind):
        # Widening 0.1 directly would give 0.10000000149011612.
        return _values(array.cast(pa.string()).cast(pa.float64()))
    if is_hugeint(kind):
        return [None if value is None else int(value) for value in array.to_pylist()]
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _times(array)
    if pa.types.is_struct(kind) and kind.num_fields:
        return _structs(array)
    if pa.types.is_map(kind):
        return _maps(array)
    if is_list(kind):
        items = iter(_values(array.flatten()))
        sizes = array.value_lengths().to_pylist()
        return [None if size is None else list(islice(items, size)) for size in sizes]
    values: list[object] = array.to_pylist()
    return values


def _structs(array: pa.StructArray) -> list[object]:
    names = [field.name for field in array.type]
    rows = zip(*map(_values, array.flatten()), strict=True)
    return [
        dict(zip(names, row, strict=True)) if valid else None
        for row, valid in zip(rows, array.is_valid().to_pylist(), strict=True)
    ]


def _maps(array: pa.MapArray) -> list[object]:
    import pyarrow as pa

    keys, items = _values(array.keys), _values(array.items)
    if pa.types.is_nested(array.type.key_type):
        keys = [as_text(key) for key in keys]
    offsets = array.offsets.to_pylist()
    spans = map(slice, offsets, offsets[1:])
    return [
        dict(zip(keys[span], items[span], strict=True)) if valid else None
        for span, valid in zip(spans, array.is_valid().to_pylist(), strict=True)
    ]


def _times(array: pa.Array) -> list[object]:
    import pyarrow as pa

    kind = array.type
    ticks = array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
    nanoseconds = _NANOSECONDS[kind.unit] if hasattr(kind, "unit") else None
    if pa.types.is_time(kind) and nanoseconds:
        return [None if tick is None else _time_of_day(tick * nanoseconds) for tick in ticks]
    if nanoseconds == 1:
        array = array.cast(
            pa.duration("us") if pa.types.is_duration(kind) else pa.timestamp("us", kind.tz),
            safe=False,
        )
    else:
        with suppress(OverflowError, ValueError):
            return list(array.to_pylist())
    values: list[object] = []
    for tick, scalar in zip(ticks, array, strict=True):
        try:
            too_fine = nanoseconds == 1 and tick is not None and tick % 1_000
            values.append(_time_text(tick, kind) if too_fine else scalar.as_py())
        except (OverflowError, ValueError):
            values.append(_time_text(tick, kind))
    return values


def _time_of_day(nanoseconds: int) -> time | str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    hour, minute, second = seconds // 3_600, seconds // 60 % 60, seconds % 60
    if 0 <= hour < 24 and fraction % 1_000 == 0:
        return time(hour, minute, second, fraction // 1_000)
    return f"{hour:02}:{minute:02}:{second:02}{_fraction(fraction)}"


def _time_text(tick: int, kind: pa.DataType) -> str:
    import numpy as np
    import pyarrow as pa

    if pa.types.is_duration(kind):
        return _iso_duration(0, 0, tick * _NANOSECONDS[kind.unit])
    if abs(tick) >= 2 ** (kind.bit_width - 1) - 1:
        return "infinity" if tick > 0 else "-infinity"
    if pa.types.is_date(kind):
        return str(np.datetime64(tick if kind.bit_width == 32 else tick // 86_400_000, "D"))
    return str(np.datetime64(tick, kind.unit)) + ("+00:00" if kind.tz else "")


def _iso_duration(months: int, days: int, nanoseconds: int) -> str:
    """Write ISO 8601 with a sign on each part, since months, days and time do not convert."""
    sign = "-" if nanoseconds < 0 else ""
    seconds, fraction = divmod(abs(nanoseconds), 10**9)
    calendar = "".join(f"{count}{unit}" for count, unit in ((months, "M"), (days, "D")) if count)
    whole = ((seconds // 3_600, "H"), (seconds // 60 % 60, "M"))
    clock = "".join(f"{sign}{count}{unit}" for count, unit in whole if count)
    if seconds % 60 or fraction or not (calendar or clock):
        clock += f"{sign}{seconds % 60}{_fraction(fraction)}S"
    return f"P{calendar}T{clock}" if clock else f"P{calendar}"


def _fraction(nanoseconds: int) -> str:
    return f".{nanoseconds:09}".rstrip("0") if nanoseconds else ""
