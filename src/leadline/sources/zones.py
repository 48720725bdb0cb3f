"""Time zones. An instant carries its engine's zone in its Arrow type, and is shown in it.

A zone is named as Arrow names it: by IANA, or by an offset such as `+05:30`.
"""

import heapq
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from functools import cache, partial
from zoneinfo import ZoneInfo, available_timezones

import pyarrow as pa

_WEEK_S = 7 * 86_400
WEEKS = range(631_152_000, 631_152_000 + 48 * 48 * _WEEK_S, _WEEK_S)
"""One instant a week from 1990 to 2034, in seconds since 1970. Offsets at these identify a zone."""
_SHORTLIST = 30


def is_zone(name: str) -> bool:
    try:
        pa.scalar(0, pa.timestamp("s", name)).as_py()
    except (ValueError, LookupError, OSError):
        return False
    return bool(name)


def is_fixed(zone: str) -> bool:
    return zone == "UTC" or zone.startswith(("+", "-"))


@cache
def zone_with(offsets: tuple[int, ...]) -> str:
    """Name the zone that best fits these offsets at `WEEKS`, for a server that cannot name it."""
    if len(set(offsets)) == 1:
        return timezone(timedelta(seconds=offsets[0])).tzname(None).removeprefix("UTC") or "UTC"
    observed = list(zip(WEEKS, offsets, strict=True))
    roughly = partial(_agreement, observed[::25])
    shortlist = heapq.nlargest(_SHORTLIST, sorted(available_timezones()), key=roughly)
    return max(shortlist, key=partial(_agreement, observed))


def offsets_of(zone: str) -> tuple[timedelta | None, ...]:
    """Return its offsets in the last of `WEEKS`, which are the same under each of its names."""
    instants = pa.array(WEEKS[-52:], pa.timestamp("s", zone))
    return tuple(instant.utcoffset() for instant in instants.to_pylist())


def zones_in(schema: pa.Schema) -> Iterator[str]:
    """Yield the zone of each column, or part of one, that holds instants."""
    for field in schema:
        if zone := getattr(field.type, "tz", None):
            yield zone
        yield from zones_in(pa.schema(map(field.type.field, range(field.type.num_fields))))


def in_zone(batch: pa.RecordBatch, zone: str) -> pa.RecordBatch:
    """Return the same instants, to be shown in another zone."""
    if set(zones_in(batch.schema)) <= {zone}:
        return batch
    kinds = [_rezoned(field.type, zone) for field in batch.schema]
    columns = [column.view(kind) for column, kind in zip(batch.columns, kinds, strict=True)]
    return pa.record_batch(columns, names=batch.schema.names)


def _rezoned(kind: pa.DataType, zone: str) -> pa.DataType:
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, zone)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_rezoned(field.type, zone)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_rezoned(kind.key_type, zone), _rezoned(kind.item_type, zone))
    if pa.types.is_list(kind):
        return pa.list_(_rezoned(kind.value_type, zone))
    return kind


def _agreement(observed: Sequence[tuple[int, int]], name: str) -> int:
    zone = ZoneInfo(name)
    return sum(
        datetime.fromtimestamp(instant, zone).utcoffset() == timedelta(seconds=offset)
        for instant, offset in observed
    )
