"""Finds one exact Arrow type for decimals whose precision and scale the server does not declare."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from leadline.sources.servers.decoders import MOST_DIGITS
from leadline.sources.spool import spool

_MOST_WIDE_DIGITS = 76


def settle_decimals(
    batches: Iterable[pa.RecordBatch], columns: Sequence[int]
) -> Iterator[pa.RecordBatch]:
    """Turn these columns from text to decimals, or leave them as text if none would be exact.

    The last row may need the most digits, so a large result waits in a nameless file until then.
    """
    widths = {n: _Width() for n in columns}
    count = 0
    with spool() as waiting:
        for batch in batches:
            for n, width in widths.items():
                width.measure(batch.column(n))
            pickle.dump(batch, waiting)
            count += 1
        waiting.seek(0)
        for _ in range(count):
            batch = pickle.load(waiting)
            for n, width in widths.items():
                batch = batch.set_column(n, batch.field(n).name, width.fit(batch.column(n)))
            yield batch


@dataclass(slots=True)
class _Width:
    whole: int = 0
    scale: int = 0
    needed_scale: int = 0
    """The scale without trailing zeros."""
    is_finite: bool = True

    def measure(self, column: pa.Array) -> None:
        numbers = pc.list_flatten(column, recursive=True) if _is_list(column.type) else column
        unsigned = pc.ascii_ltrim(numbers.drop_null(), "-")
        fraction = pc.ascii_ltrim(unsigned, "0123456789")
        if _longest(pc.ascii_ltrim(fraction, ".0123456789")):
            self.is_finite = False
        wholes = pc.subtract(pc.binary_length(unsigned), pc.binary_length(fraction))
        self.whole = max(self.whole, pc.max(wholes).as_py() or 0)
        self.scale = max(self.scale, _longest(fraction) - 1)
        self.needed_scale = max(self.needed_scale, _longest(pc.ascii_rtrim(fraction, "0")) - 1)

    def fit(self, column: pa.Array) -> pa.Array:
        if (
            not self.is_finite
            or self.whole + self.needed_scale > MOST_DIGITS
            or self.whole + self.scale > _MOST_WIDE_DIGITS
        ):
            return column
        scale = min(self.scale, MOST_DIGITS - self.whole)
        if scale < self.scale:
            column = _cast(column, pa.decimal256(_MOST_WIDE_DIGITS, self.scale))
        return _cast(column, pa.decimal128(MOST_DIGITS, scale))


def _longest(texts: pa.Array) -> int:
    return pc.max(pc.binary_length(texts)).as_py() or 0


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind))


def _cast(column: pa.Array, number: pa.DataType) -> pa.Array:
    def nested(kind: pa.DataType) -> pa.DataType:
        return pa.list_(nested(kind.value_type)) if _is_list(kind) else number

    return column.cast(nested(column.type))
