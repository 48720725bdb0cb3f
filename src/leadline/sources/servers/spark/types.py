"""Spark sends Arrow. This rewrites the few types that nothing else could read."""

from typing import Any

import pyarrow as pa

from leadline.core.values import as_text, values_of
from leadline.sources.servers import decoders
from leadline.sources.servers.spark.driver import VariantVal
from leadline.sources.zones import in_zone

_VARIANT_PARTS = {"metadata", "value"}
_months = decoders.each(pa.month_day_nano_interval(), lambda months: (months, 0, 0))


def readable(batch: pa.RecordBatch, zone: str) -> pa.RecordBatch:
    columns = [_readable(column) for column in batch.columns]
    return in_zone(pa.record_batch(columns, names=batch.schema.names), zone)


def _readable(column: pa.Array) -> pa.Array:
    if str(column.type) == "month_interval":  # PyArrow has no public name for this type.
        return _months(column.view(pa.int32()).to_pylist())
    if _holds_variant(column.type):
        values = values_of(column, pa.field("", column.type))
        return decoders.each(pa.string(), lambda value: as_text(_spelt(value)))(values)
    return column


def _holds_variant(kind: pa.DataType) -> bool:
    parts = [kind.field(n) for n in range(kind.num_fields)]
    return any(b"variant" in (part.metadata or {}) or _holds_variant(part.type) for part in parts)


def _spelt(value: Any) -> Any:
    """Replace each variant, which comes as two blobs, by its JSON."""
    if isinstance(value, dict):
        if value.keys() == _VARIANT_PARTS and isinstance(value["metadata"], bytes):
            return VariantVal(value["value"], value["metadata"]).toJson()
        return {key: _spelt(item) for key, item in value.items()}
    return [_spelt(item) for item in value] if isinstance(value, list) else value
