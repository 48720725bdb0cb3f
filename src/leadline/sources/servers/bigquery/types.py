"""Gives the client's Arrow batches the types that the rest of Leadline can hold."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from leadline.sources.servers.decimals import settle_decimals

_DECIMALS = ("NUMERIC", "BIGNUMERIC")

# It says so of an interval, which `_column` then gives its type.
warnings.filterwarnings("ignore", "Unable to determine Arrow type", module="google.cloud.bigquery")


def exact_batches(batches: Iterable[pa.RecordBatch], fields: Sequence[Any]) -> Iterator[Any]:
    """A decimal arrives with 9 or 38 places, and leaves with as many as its column needs."""
    decimals = [n for n, field in enumerate(fields) if field.field_type in _DECIMALS]
    plain = _plain(batches, fields)
    return settle_decimals(plain, decimals) if decimals else plain


def _plain(batches: Iterable[pa.RecordBatch], fields: Sequence[Any]) -> Iterator[pa.RecordBatch]:
    names = [field.name for field in fields]
    for batch in batches:
        yield pa.record_batch(list(map(_column, batch.columns, fields)), names=names)


def _column(column: pa.Array, field: Any) -> pa.Array:
    is_list = field.mode == "REPEATED"
    if field.field_type in _DECIMALS:
        texts = list(map(_text, column.to_pylist()))
        return pa.array(texts, pa.list_(pa.string()) if is_list else pa.string())
    if field.field_type == "INTERVAL":
        # The client infers this type from the values, of which a page may have none.
        interval = pa.month_day_nano_interval()
        return column.cast(pa.list_(interval) if is_list else interval)
    return column


def _text(value: Decimal | list[Decimal] | None) -> object:
    if isinstance(value, list):
        return list(map(_text, value))
    return None if value is None else format(value, "f").rstrip("0").rstrip(".")
