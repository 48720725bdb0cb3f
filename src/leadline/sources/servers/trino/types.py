"""Trino's types, from their JSON form. One that is not named here stays as its text."""

import base64
import datetime
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from leadline.core.tables import distinct_names
from leadline.sources.servers import decoders
from leadline.sources.servers.batches import DriverColumn
from leadline.sources.servers.decoders import Decoder


def _instant(written: str) -> datetime.datetime:
    local, _, zone = written.rpartition(" ")
    local = decoders.within_microseconds(local)
    if zone.startswith(("+", "-")):
        return datetime.datetime.fromisoformat(local + zone)
    moment = datetime.datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(zone))
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError("The hour repeats, and Trino does not say which of the two it means.")
    return moment


def _instants(session_zone: str, values: Sequence[Any]) -> pa.Array:
    """Each value has a zone of its own, in which Trino's functions read it."""
    zones = {value.rpartition(" ")[2] for value in values if value is not None}
    kind = pa.timestamp("us", zones.pop() if len(zones) == 1 else session_zone)
    return decoders.each(kind, _instant)(values)


def _months(written: str) -> tuple[int, int, int]:
    sign = -1 if written.startswith("-") else 1
    years, months = map(int, written.lstrip("-").split("-"))
    return sign * (years * 12 + months), 0, 0


def _days(written: str) -> tuple[int, int, int]:
    sign = -1 if written.startswith("-") else 1
    days, clock = written.lstrip("-").split(" ")
    return 0, sign * int(days), sign * decoders.nanoseconds(clock)


# Numbers arrive as text where they are a map's keys, or are not finite.
_DECODERS: dict[str, Decoder] = {
    "boolean": decoders.each(pa.bool_(), lambda value: value in (True, "true")),
    "tinyint": decoders.each(pa.int8(), int),
    "smallint": decoders.each(pa.int16(), int),
    "integer": decoders.each(pa.int32(), int),
    "bigint": decoders.each(pa.int64(), int),
    "real": decoders.each(pa.float64(), float),
    "double": decoders.each(pa.float64(), float),
    "varchar": decoders.text,
    "varbinary": decoders.each(pa.binary(), base64.b64decode),
    "date": decoders.dated(pa.date32()),
    "time": decoders.time_of_day,
    "timestamp": decoders.each(
        pa.timestamp("us"),
        lambda written: datetime.datetime.fromisoformat(decoders.within_microseconds(written)),
    ),
    "interval year to month": decoders.each(pa.month_day_nano_interval(), _months),
    "interval day to second": decoders.each(pa.month_day_nano_interval(), _days),
}


def field_of(column: Mapping[str, Any], zone: str) -> DriverColumn:
    return DriverColumn(column["name"], _decoder(column["typeSignature"], zone))


def _decoder(signature: Mapping[str, Any], zone: str) -> Decoder:
    kind = signature["rawType"].lower()
    arguments = [argument["value"] for argument in signature["arguments"]]
    match kind:
        case "decimal":
            return decoders.decimal(*arguments)
        case "timestamp with time zone":
            return partial(_instants, zone)
        case "array":
            return decoders.list_of(_decoder(arguments[0], zone))
        case "map":
            return decoders.map_of(*(_decoder(part, zone) for part in arguments))
        case "row":
            names = [member.get("fieldName", {}).get("name", "field") for member in arguments]
            members = [_decoder(member["typeSignature"], zone) for member in arguments]
            return decoders.struct_of(distinct_names(names), members)
    return _DECODERS.get(kind, decoders.any_text)
