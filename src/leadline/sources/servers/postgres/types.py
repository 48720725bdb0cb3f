"""PostgreSQL's types, from their text form. One that is not named here stays as that text."""

import datetime
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.pq.abc import PGresult

from leadline.sources.servers import decoders
from leadline.sources.servers.batches import DriverColumn
from leadline.sources.servers.decoders import MOST_DIGITS, Decoder

_TYPES = psycopg.postgres.types
_INTERVAL = re.compile(
    r"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mons? ?)?(?:([-+]?\d+) days? ?)?([-+]?[\d:.]+)?"
)
_MODIFIER_HEADER = 4
_MONEY_DIGITS = 19


def _interval(written: str) -> tuple[int, int, int]:
    found = _INTERVAL.fullmatch(written)
    if not found:
        raise ValueError("The interval is infinite.")
    years, months, days = (int(part or 0) for part in found.groups()[:3])
    return years * 12 + months, days, decoders.nanoseconds(found[4] or "0:0:0")


def _instants(kind: pa.DataType, values: Sequence[Any]) -> pa.Array:
    try:
        return decoders.parsed(kind)(values)
    except pa.ArrowInvalid:
        # Arrow cannot read an offset with seconds, which most zones had before 1900.
        return decoders.each(kind, datetime.datetime.fromisoformat)(values)


def _money(scale: int, written: str) -> Decimal:
    """Signs, marks and symbols follow the server's locale, but every digit is always written."""
    sign = "-" if "-" in written or "(" in written else ""
    return Decimal(f"{sign}{re.sub('[^0-9]', '', written)}E-{scale}")


_DECODERS: dict[str, Decoder] = {
    "bool": decoders.each(pa.bool_(), "t".__eq__),
    "int2": decoders.parsed(pa.int16()),
    "int4": decoders.parsed(pa.int32()),
    "int8": decoders.parsed(pa.int64()),
    "oid": decoders.parsed(pa.int64()),
    "float4": decoders.parsed(pa.float64()),
    "float8": decoders.parsed(pa.float64()),
    "date": decoders.parsed(pa.date32()),
    "time": decoders.time_of_day,
    "timestamp": decoders.parsed(pa.timestamp("us")),
    "interval": decoders.each(pa.month_day_nano_interval(), _interval),
    "bytea": decoders.each(pa.binary(), lambda written: bytes.fromhex(written[2:])),
}


def decoders_for(time_zone: str, money_scale: int) -> dict[str, Decoder]:
    """Return each type's decoder, for a session with these settings."""
    money = pa.decimal128(_MONEY_DIGITS, money_scale)
    return _DECODERS | {
        "timestamptz": partial(_instants, pa.timestamp("us", time_zone)),
        "money": decoders.each(money, partial(_money, money_scale)),
    }


def loader_oid(oid: int) -> int:
    """Say how psycopg should load a column: as text, or as lists of text."""
    return _TYPES["text"].array_oid if _is_array(oid) else _TYPES["text"].oid


def field_of(result: PGresult, column: int, by_type: Mapping[str, Decoder]) -> DriverColumn:
    oid = result.ftype(column)
    kind = info.name if (info := _TYPES.get(oid)) and info.delimiter == "," else ""
    decode = by_type.get(kind, decoders.text)
    precision, scale = divmod(result.fmod(column) - _MODIFIER_HEADER, 2**16)
    is_declared = 0 <= scale <= precision <= MOST_DIGITS
    if kind == "numeric" and is_declared:
        decode = decoders.decimal(precision, scale)
    return DriverColumn(
        (result.fname(column) or b"").decode(),
        _array_of(decode) if _is_array(oid) else decode,
        is_open_decimal=kind == "numeric" and not is_declared,
    )


def _is_array(oid: int) -> bool:
    info = _TYPES.get(oid)
    return info is not None and info.array_oid == oid and info.delimiter == ","


def _array_of(item: Decoder) -> Decoder:
    """An array's type does not say how many dimensions it has; its values do."""

    def members(values: Sequence[Any]) -> pa.Array:
        nested = {isinstance(value, list) for value in values if value is not None}
        if len(nested) > 1:
            raise ValueError("The arrays differ in their dimensions.")
        return _array_of(item)(values) if True in nested else item(values)

    return decoders.list_of(members)
