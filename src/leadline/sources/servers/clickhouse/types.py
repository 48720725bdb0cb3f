"""ClickHouse's types, from the driver's values. One that is not named here becomes text.

Results travel in the Native format. ClickHouse's own Arrow drops a column's type: a DateTime
arrives as a count of seconds, and an Enum as its number.
"""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa

from leadline.core.tables import distinct_names
from leadline.core.values import as_text
from leadline.sources.servers import decoders
from leadline.sources.servers.batches import DriverColumn
from leadline.sources.servers.decoders import MOST_DIGITS, Decoder

FORMATS = {"Date*": "int", "FixedString": "native", "Time*": "string", "Tuple": "tuple"}
"""How the driver is to hand over values. Python's own times would drop nanoseconds."""

_PLAIN = {
    **{f"Int{bits}": pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UInt{bits}": pa.int64() for bits in (8, 16, 32)},
    "UInt64": pa.uint64(),
    "BFloat16": pa.float32(),
    "Float32": pa.float32(),
    "Float64": pa.float64(),
    "Bool": pa.bool_(),
    "Date": pa.date32(),
    "Date32": pa.date32(),
    "String": pa.string(),
}
_WIDE_INTEGERS = ("Int128", "Int256", "UInt128", "UInt256")
_HOUR_NS = 3600 * 10**9
# Months, days and nanoseconds in one of each.
_INTERVALS = {
    "IntervalYear": (12, 0, 0),
    "IntervalQuarter": (3, 0, 0),
    "IntervalMonth": (1, 0, 0),
    "IntervalWeek": (0, 7, 0),
    "IntervalDay": (0, 1, 0),
    "IntervalHour": (0, 0, _HOUR_NS),
    "IntervalMinute": (0, 0, _HOUR_NS // 60),
    "IntervalSecond": (0, 0, 10**9),
    "IntervalMillisecond": (0, 0, 10**6),
    "IntervalMicrosecond": (0, 0, 10**3),
    "IntervalNanosecond": (0, 0, 1),
}
_text = decoders.each(pa.string(), as_text)


def field_of(name: str, kind: Any, zone: str) -> DriverColumn:
    """Choose a decoder for one of the driver's types."""
    is_wide = kind.base_type in _WIDE_INTEGERS or _digits(kind) > MOST_DIGITS
    return DriverColumn(name, _text if is_wide else _decoder(kind, zone), is_open_decimal=is_wide)


def _decoder(kind: Any, zone: str) -> Decoder:
    if kind.base_type in _PLAIN:
        return decoders.direct(_PLAIN[kind.base_type])
    if kind.base_type in _INTERVALS:
        unit = _INTERVALS[kind.base_type]
        return decoders.each(pa.month_day_nano_interval(), lambda n: tuple(n * u for u in unit))
    if 0 < _digits(kind) <= MOST_DIGITS:
        return decoders.direct(pa.decimal128(kind.prec, kind.scale))
    match kind.base_type:
        case "DateTime" | "DateTime64":
            return partial(_instants, getattr(kind, "scale", 0), str(kind.tzinfo or zone))
        case "FixedString":
            return decoders.each(pa.string(), _padded_text)
        case "SimpleAggregateFunction":
            return _decoder(kind.element_type, zone)
        case "Array":
            return decoders.list_of(_decoder(kind.element_type, zone))
        case "Map":
            return decoders.map_of(_decoder(kind.key_type, zone), _decoder(kind.value_type, zone))
        case "Tuple" if kind.element_types:
            names = kind.element_names or distinct_names("field" for _ in kind.element_types)
            return decoders.struct_of(names, [_decoder(each, zone) for each in kind.element_types])
        case "Nested":
            members = decoders.struct_of(
                kind.element_names, [_decoder(each, zone) for each in kind.element_types]
            )
            return decoders.list_of(lambda rows: members([list(row.values()) for row in rows]))
    return _text


def _digits(kind: Any) -> int:
    return int(kind.prec) if kind.python_type is Decimal and hasattr(kind, "prec") else 0


def _instants(scale: int, zone: str, values: Sequence[Any]) -> pa.Array:
    unit, digits = ("us", 6) if scale <= 6 else ("ns", 9)
    step = 10 ** (digits - scale)
    return decoders.each(pa.timestamp(unit, zone), step.__mul__)(values)


def _padded_text(value: bytes) -> str:
    """A FixedString holds a short code as often as it holds a hash."""
    try:
        return value.rstrip(b"\0").decode()
    except UnicodeDecodeError:
        return as_text(value)
