"""A 64-bit hash of every value in a column, the same in every process and release."""

import zlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leadline.core.mixed import EXACT_FLOAT_LIMIT
from leadline.core.values import as_text, values_of

Hashes = NDArray[np.uint64]

_SIGNIFICANT_DIGITS = 10
_FEWEST_DECIMALS = 2
_MOST_DECIMALS = 15
_NULL = np.uint64(0x6E756C6C_5EED0001)
_FRACTION = np.uint64(0x66726163_5EED0002)
_TEXT = np.uint64(0x74657874_5EED0003)
_TIME = np.uint64(0x74696D65_5EED0004)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_MOST_DECIMALS + 1)])
_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1}


def mix(keys: Hashes) -> Hashes:
    """Spread each key over all 64 bits, one to one (the SplitMix64 finaliser)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def hash_column(column: pa.Array) -> tuple[Hashes, Hashes]:
    """Return a tolerant hash for each row, and an exact one for each value that is not null.

    The tolerant ones agree for 3, 3.0, Decimal('3.00') and 2.9999999999999996.
    """
    present = column.drop_null() if column.null_count else column
    if not len(present):
        return np.full(len(column), _NULL), np.empty(0, np.uint64)
    tolerant, exact = _keys(present)
    if column.null_count:
        rows = np.full(len(column), _NULL)
        rows[_numbers(column.is_valid().cast(pa.uint8()), np.bool_)] = tolerant
        tolerant = rows
    return tolerant, mix(exact)


def _keys(column: pa.Array) -> tuple[Hashes, Hashes]:
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return _real_keys(column)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        keys = _numbers(column.cast(pa.int64(), safe=False), np.uint64)
    elif pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _time_keys(column)
    elif kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        coded = column.cast(pa.large_binary()).dictionary_encode()
        keys = _text_keys(coded.dictionary.to_pylist())[_numbers(coded.indices, np.int32)]
    else:
        keys = _text_keys([as_text(v).encode() for v in values_of(column, pa.field("", kind))])
    return keys, keys


def _real_keys(column: pa.Array) -> tuple[Hashes, Hashes]:
    widened = column.cast(pa.string()) if pa.types.is_float32(column.type) else column
    reals = _numbers(widened.cast(pa.float64(), safe=False), np.float64) + 0.0
    with np.errstate(all="ignore"):
        size = np.abs(reals)
        digits = np.searchsorted(_POWERS_OF_TEN, size) - np.searchsorted(_POWERS_OF_TEN, 1 / size)
        decimals = np.clip(_SIGNIFICANT_DIGITS - digits, _FEWEST_DECIMALS, _MOST_DECIMALS)
        scale = _POWERS_OF_TEN[decimals]
        rounded = np.where(reals == np.rint(reals), reals, np.rint(reals * scale) / scale)
        tolerant, exact = _number_keys(rounded), _number_keys(reals)
    if pa.types.is_decimal(column.type):
        # A float cannot tell these apart, and a 64-bit id must still equal its integer self.
        for row in np.flatnonzero(size >= EXACT_FLOAT_LIMIT):
            tolerant[row] = exact[row] = _decimal_key(column[int(row)].as_py())
    return tolerant, exact


def _number_keys(reals: NDArray[np.float64]) -> Hashes:
    whole = (reals == np.rint(reals)) & (np.abs(reals) < 2.0**63)
    bits = np.where(np.isnan(reals), np.nan, reals).view(np.uint64)
    return np.where(whole, reals.astype(np.int64).view(np.uint64), bits ^ _FRACTION)


def _decimal_key(value: Decimal) -> int:
    if value == int(value) and -(2**63) <= value < 2**64:
        return int(value) % 2**64
    return int(_text_keys([str(value.as_integer_ratio()).encode()])[0])


def _time_keys(column: pa.Array) -> tuple[Hashes, Hashes]:
    kind = column.type
    ticks = _numbers(column, np.int32 if kind.bit_width == 32 else np.int64).astype(np.int64)
    if pa.types.is_date(kind):
        microseconds = ticks * (86_400_000_000 if kind.bit_width == 32 else 1_000)
    else:
        microseconds = ticks // 1_000 if kind.unit == "ns" else ticks * _MICROSECONDS[kind.unit]
    return microseconds.view(np.uint64) ^ _TIME, ticks.view(np.uint64)


def _text_keys(texts: Sequence[bytes]) -> Hashes:
    high = np.fromiter(map(zlib.crc32, texts), np.uint64, len(texts))
    low = np.fromiter(map(zlib.adler32, texts), np.uint64, len(texts))
    return (high << np.uint64(32) | low) ^ _TEXT


def _numbers(column: pa.Array, dtype: type[np.generic]) -> NDArray[Any]:
    """View the data of a column without nulls. `to_numpy` would import pandas."""
    return np.frombuffer(column.buffers()[1], dtype, column.offset + len(column))[column.offset :]
