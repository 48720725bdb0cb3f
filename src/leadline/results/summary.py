"""A result's statistics and digest, gathered batch by batch in bounded memory."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadline.core import mixed
from leadline.core.result import ColumnSummary
from leadline.core.values import is_hugeint, is_list, values_of
from leadline.results.hashing import Hashes, hash_column, mix

_EXACT_DISTINCT = 131_072
_FEWEST_KEPT_HASHES = 2_048
_HASHES_IN_ALL_COLUMNS = 4_194_304
_TYPE_NAMES = {
    pa.types.is_null: "NULL",
    pa.types.is_boolean: "BOOLEAN",
    pa.types.is_integer: "BIGINT",
    pa.types.is_floating: "DOUBLE",
    pa.types.is_string: "VARCHAR",
    pa.types.is_large_string: "VARCHAR",
    pa.types.is_binary: "BLOB",
    pa.types.is_large_binary: "BLOB",
    pa.types.is_fixed_size_binary: "BLOB",
    pa.types.is_date: "DATE",
    pa.types.is_time: "TIME",
    pa.types.is_duration: "INTERVAL",
    pa.types.is_interval: "INTERVAL",
}
_ORDERED = ("BOOLEAN", "BIGINT", "HUGEINT", "DOUBLE", "DECIMAL", "VARCHAR", "DATE", "TIME")


class Summariser:
    def __init__(self, schema: pa.Schema) -> None:
        share = _HASHES_IN_ALL_COLUMNS // max(len(schema), 1)
        kept = max(_FEWEST_KEPT_HASHES, min(_EXACT_DISTINCT, share))
        self._columns = [_ColumnTally(field, kept) for field in schema]
        self._total = 0
        self.row_count = 0

    def add(self, batch: pa.RecordBatch) -> None:
        rows = np.zeros(batch.num_rows, np.uint64)
        for tally, column in zip(self._columns, batch.columns, strict=True):
            tolerant, exact = hash_column(column)
            rows = mix(rows ^ tolerant)
            tally.add(column, exact)
        # A sum ignores the order of the rows and, unlike XOR, counts their repeats.
        self._total = (self._total + int(rows.sum())) % 2**64
        self.row_count += batch.num_rows

    @property
    def digest(self) -> str:
        return f"{self._total:016x}"

    def columns(self) -> tuple[ColumnSummary, ...]:
        return tuple(tally.summary(self.row_count) for tally in self._columns)

    def ranges(self) -> list[pa.Array]:
        """Return each column's least and greatest value, still in its Arrow type."""
        return [tally.range for tally in self._columns]


def type_name(kind: pa.DataType) -> str:
    """Name a type as the workbench does, since that is where a model will query the result."""
    if pa.types.is_dictionary(kind):
        return type_name(kind.value_type)
    if pa.types.is_decimal(kind):
        return "HUGEINT" if is_hugeint(kind) else f"DECIMAL({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
    if pa.types.is_map(kind):
        return f"MAP({type_name(kind.key_type)}, {type_name(kind.item_type)})"
    if pa.types.is_struct(kind):
        # Its field names may come from the data, so they are not part of the type.
        return "STRUCT"
    if is_list(kind):
        return f"{type_name(kind.value_type)}[]"
    return next((name for test, name in _TYPE_NAMES.items() if test(kind)), str(kind).upper())


class _ColumnTally:
    def __init__(self, field: pa.Field, kept_hashes: int) -> None:
        self._field = field
        self._type = type_name(field.type)
        self._nulls = 0
        self._distinct = _DistinctCounter(kept_hashes)
        self._ordered = (
            self._type.startswith(_ORDERED)
            and not pa.types.is_nested(field.type)
            and not (self._type == "VARCHAR" and mixed.is_mixed(field))
        )
        self.range = pa.nulls(2, field.type if self._ordered else pa.null())

    def add(self, column: pa.Array, hashes: Hashes) -> None:
        self._nulls += column.null_count
        self._distinct.add(hashes)
        if self._ordered:
            ends = pc.min_max(pa.chunked_array([self.range, column]))
            self.range = pa.concat_arrays([pa.repeat(end, 1) for end in ends.values()])

    def summary(self, row_count: int) -> ColumnSummary:
        distinct, is_exact = self._distinct.count()
        minimum, maximum = values_of(self.range, self._field)
        return ColumnSummary(
            name=self._field.name,
            type=self._type,
            null_rate=self._nulls / row_count if row_count else 0.0,
            distinct=min(distinct, row_count - self._nulls),
            distinct_is_exact=is_exact,
            minimum=minimum,
            maximum=maximum,
        )


class _DistinctCounter:
    """Keeps the k smallest hashes. Below k the count is exact; past it, their density tells."""

    def __init__(self, k: int) -> None:
        self._k = k
        self._smallest: Hashes = np.empty(0, np.uint64)
        self._waiting: list[Hashes] = []
        self._waiting_count = 0

    def add(self, hashes: Hashes) -> None:
        if len(self._smallest) == self._k:
            hashes = hashes[hashes < self._smallest[-1]]
        self._waiting.append(hashes)
        self._waiting_count += len(hashes)
        if self._waiting_count >= self._k:
            self._merge()

    def count(self) -> tuple[int, bool]:
        self._merge()
        if len(self._smallest) < self._k:
            return len(self._smallest), True
        return (self._k - 1) * 2**64 // int(self._smallest[-1]), False

    def _merge(self) -> None:
        hashes = np.sort(np.concatenate([self._smallest, *self._waiting]))
        is_new = np.ones(len(hashes), np.bool_)
        is_new[1:] = hashes[1:] != hashes[:-1]
        self._smallest = hashes[is_new][: self._k].copy()
        self._waiting, self._waiting_count = [], 0
