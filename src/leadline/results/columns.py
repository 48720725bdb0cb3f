"""Conversions between the columns that engines send, that results hold and that Parquet holds."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

import pyarrow as pa

from leadline.core.tables import distinct_names
from leadline.core.values import as_text, is_list, values_of

_DURATION = re.compile(
    r"P(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?)?"
)
_PLAINER = {
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.float16(): pa.float64(),
}


def plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Decode dictionaries and views, and write as text whatever has no usable form in Parquet."""
    fields = [field.with_type(_plain_type(field.type)) for field in batch.schema]
    return conform(batch, pa.schema([field.with_nullable(True) for field in fields]))


def parquet_schema(schema: pa.Schema) -> pa.Schema:
    """Return a plain schema as Parquet can hold it: names differ, and intervals are ISO text."""
    return pa.schema(
        field.with_name(name).with_type(pa.string() if _is_interval(field) else field.type)
        for field, name in zip(schema, distinct_names(schema.names), strict=True)
    )


def widened(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    """Return a schema that holds both. A server turns to text when a value fits no other type."""
    return pa.schema(map(_wider, schema, other))


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.equals(schema, check_metadata=True):
        return batch
    return pa.record_batch(list(map(_convert, batch.columns, batch.schema, schema)), schema=schema)


def regrouped(batches: Iterable[pa.RecordBatch], rows: int, size: int) -> Iterator[pa.RecordBatch]:
    """Join small batches and cut large ones, to about `rows` rows and `size` bytes at most."""
    group: list[pa.RecordBatch] = []
    held_rows = held_size = 0
    for batch in batches:
        for start in range(0, max(batch.num_rows, 1), rows):
            piece = batch.slice(start, rows)
            if group and (
                held_rows + piece.num_rows > rows
                or held_size + piece.nbytes > size
                or piece.schema != group[0].schema
            ):
                yield _joined(group)
                group, held_rows, held_size = [], 0, 0
            group.append(piece)
            held_rows += piece.num_rows
            held_size += piece.nbytes
    if group:
        yield _joined(group)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def _is_interval(field: pa.Field) -> bool:
    return bool(pa.types.is_interval(field.type))


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if pa.types.is_interval(kind) or _fits_parquet(kind):
        return _PLAINER.get(kind, kind)
    return pa.string()


def _fits_parquet(kind: pa.DataType) -> bool:
    if pa.types.is_interval(kind) or pa.types.is_union(kind):
        return False
    if isinstance(kind, pa.BaseExtensionType):
        return False
    if pa.types.is_struct(kind) or is_list(kind):
        parts = [kind.field(n).type for n in range(kind.num_fields)]
        return bool(parts) and all(map(_fits_parquet, parts))
    return True


def _wider(field: pa.Field, other: pa.Field) -> pa.Field:
    if field.type == other.type or pa.types.is_null(other.type):
        return field
    return other if pa.types.is_null(field.type) else pa.field(field.name, pa.string())


def _convert(column: pa.Array, was: pa.Field, field: pa.Field) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type == field.type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    if _is_interval(field):
        return pa.array([text and _interval(text) for text in column.to_pylist()], field.type)
    if field.type == pa.string():
        values = values_of(column, was)
        return pa.array([None if value is None else as_text(value) for value in values], field.type)
    return column.cast(field.type)


def _interval(iso: str) -> tuple[int, int, int]:
    months, days, hours, minutes, seconds = (Decimal(n or 0) for n in _DURATION.findall(iso)[0])
    return int(months), int(days), int((hours * 3_600 + minutes * 60 + seconds) * 10**9)
