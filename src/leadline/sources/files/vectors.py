"""Surveys and converts a column of text in bulk, by the rules that read a single cell.

Cells that differ only in their digits, or in their time of day, are read alike. So one of each
kind passes through those rules, and Arrow carries the outcome over to the others.
"""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leadline.sources.files.cells import Kind
from leadline.sources.files.numbers import parse_number
from leadline.sources.files.reading import Reading
from leadline.sources.files.survey import Survey

_SAMPLED = 10_000
_VARIED = 0.5
"""The share of distinct cells in a sample above which it pays to group them by shape."""
_REMEMBERED = 200_000
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d\d)?", re.ASCII)
_CLOCK = (
    r"(?P<gap>\d[ T]|, )(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?P<second>:[0-5]\d(?:\.\d{1,6})?)?(?P<end> ?[AaPp]\.?[Mm]|[-+ Z]|$)"
)
_AS_WRITTEN, _ONE_BY_ONE = "as written", "one by one"


class BulkSurvey:
    """Surveys a column from the `representatives` of each batch."""

    def __init__(self) -> None:
        self._survey = Survey()
        self._waiting: Counter[str] = Counter()

    def add(self, counted: Iterable[tuple[str, int]]) -> None:
        for cell, count in counted:
            self._waiting[cell] += count
        if len(self._waiting) > _REMEMBERED:
            self.result()

    def result(self) -> Survey:
        self._survey.add(self._waiting.items())
        self._waiting.clear()
        return self._survey


class BulkConverter:
    """Gives what `Reading.convert` would, though a number may be spelt 123450e-2."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._convert = lru_cache(_REMEMBERED)(reading.convert)
        self._recipe = lru_cache(_REMEMBERED)(self._recipe_for)

    def convert(self, cells: pa.Array) -> pa.Array:
        if self._reading.kind is Kind.TEXT:
            return _without_empty(cells)
        if self._reading.kind is Kind.NUMBER and not self._reading.bracketed:
            return self._numbers(cells)
        if self._reading.type.startswith("TIMESTAMP"):
            return self._moments(cells)
        return self._one_by_one(cells)

    def _one_by_one(self, cells: pa.Array) -> pa.Array:
        coded = cells.dictionary_encode()
        values = pa.array(map(self._convert, coded.dictionary.to_pylist()), pa.string())
        return values.take(coded.indices)

    def _numbers(self, cells: pa.Array) -> pa.Array:
        coded = _shapes(cells).dictionary_encode()
        shapes = coded.dictionary.to_pylist()
        recipes = list(map(self._recipe, shapes))
        signs, endings = (pa.array(part, pa.string()) for part in zip(*recipes, strict=True))
        if all(r[1] == _AS_WRITTEN or not shape for shape, r in zip(shapes, recipes, strict=True)):
            return _without_empty(cells)
        parts = signs.take(coded.indices), _digits(cells), endings.take(coded.indices)
        values = pc.binary_join_element_wise(*parts, "")
        if any(ending == _AS_WRITTEN for _, ending in recipes):
            values = pc.if_else(_marked(endings, _AS_WRITTEN, coded), cells, values)
        if all(ending != _ONE_BY_ONE for _, ending in recipes):
            return values
        odd = _marked(endings, _ONE_BY_ONE, coded)
        return pc.replace_with_mask(values, odd, self._one_by_one(cells.filter(odd)))

    def _recipe_for(self, shape: str) -> tuple[str, str | None]:
        """Return what goes before and after a cell's digits to spell its value."""
        spelt = self._reading.convert(shape)
        if spelt is None:
            return "", None
        value = Decimal(spelt)
        if _PLAIN.fullmatch(shape) and value == Decimal(shape):
            return "", _AS_WRITTEN
        digits = Decimal(re.sub("[^0-9]", "", shape) or 0)
        power = value.adjusted() - digits.adjusted()
        if value and value.copy_abs() == Decimal(f"{digits}e{power}"):
            return "-" * (value < 0), f"e{power}"
        return "", _ONE_BY_ONE

    def _moments(self, cells: pa.Array) -> pa.Array:
        """Convert each day once, and put the time of day back in."""
        clock = pc.extract_regex(cells, _CLOCK)
        days = self._one_by_one(_at_midnight(cells))
        hour, minute, second, end = (
            pc.struct_field(clock, name) for name in ("hour", "minute", "second", "end")
        )
        hours = np.asarray(hour.cast(pa.int64()).fill_null(0))
        # With AM or PM after it, 0:00 was read as midnight or noon.
        halved = np.asarray(pc.greater(pc.binary_length(end), 1).fill_null(False))
        noon = np.asarray(pc.match_substring(days, "T12").fill_null(False))
        hours = np.where(halved, hours % 12 + 12 * noon, hours)
        day = pc.utf8_slice_codeunits(days, 0, len("2024-03-25T"))
        zone = pc.utf8_slice_codeunits(days, len("2024-03-25T00:00:00"))
        second = pc.if_else(pc.equal(second, ""), ":00", second)
        parts = day, pa.array(hours).cast(pa.string()), ":", minute, second, zone
        return pc.coalesce(pc.binary_join_element_wise(*parts, ""), days)


def end_bytes(cells: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the first and the last byte of each cell, which are 0 for an empty one."""
    starts, data = _bytes_of(cells)
    filled = starts[1:] > starts[:-1]
    data = data if len(data) else np.zeros(1, np.uint8)
    return data.take(starts[:-1], mode="clip") * filled, data[starts[1:] - 1] * filled


def _without_empty(cells: pa.Array) -> pa.Array:
    """Make empty cells NULL, without copying the text."""
    starts, data = _bytes_of(cells)
    filled = np.packbits(starts[1:] > starts[:-1], bitorder="little")
    return pa.StringArray.from_buffers(len(cells), *map(pa.py_buffer, (starts, data, filled)))


def _marked(endings: pa.Array, mark: str, coded: pa.DictionaryArray) -> pa.Array:
    return pc.equal(endings, mark).fill_null(False).take(coded.indices)


def representatives(cells: pa.Array) -> list[tuple[str, int]]:
    """List cells with counts. Of those that are read alike, the first and last stand for all."""
    sample = cells[:_SAMPLED]
    if len(sample.unique()) <= _VARIED * len(sample):
        distinct, counts = cells.value_counts().flatten()
        if len(distinct) <= _VARIED * _SAMPLED:
            return list(zip(distinct.to_pylist(), counts.to_pylist(), strict=True))
    shapes = _shapes(cells).dictionary_encode()
    numeric = [not shape or _is_number(shape) for shape in shapes.dictionary.to_pylist()]
    kinds = shapes.indices
    if not all(numeric):
        is_number = pa.array(numeric).take(shapes.indices)
        kinds = pc.if_else(is_number, shapes.dictionary_decode(), _at_midnight(cells))
    groups = pa.table({"kind": kinds, "cell": cells}).group_by("kind", use_threads=False)
    found = groups.aggregate([("cell", "min_max"), ([], "count_all")])
    ends = found["cell_min_max"].combine_chunks().flatten()
    listed: list[tuple[str, int]] = []
    for lowest, highest, count in zip(
        *(c.to_pylist() for c in (*ends, found["count_all"])), strict=True
    ):
        listed += [(lowest, count)] if lowest == highest else [(lowest, count - 1), (highest, 1)]
    return listed


def matches(cells: pa.Array, pattern: str, part: str) -> NDArray[np.bool_]:
    """Say which cells match. One search of them all for a `part` of any match may settle it."""
    data = _bytes_of(cells)[1]
    if pc.match_substring_regex(_cells_of(np.array([0, len(data)], np.int32), data), part)[
        0
    ].as_py():
        return np.asarray(pc.match_substring_regex(cells, pattern))
    return np.zeros(len(cells), bool)


@lru_cache(_REMEMBERED)
def _is_number(shape: str) -> bool:
    return parse_number(shape) is not None


def _at_midnight(cells: pa.Array) -> pa.Array:
    if not (_bytes_of(cells)[1] == ord(":")).any():
        return cells
    return pc.replace_substring_regex(cells, _CLOCK, r"\10:00\5")


def _bytes_of(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return where each cell starts (and the last ends), and the bytes of them all."""
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def _cells_of(starts: NDArray[np.int32], data: NDArray[np.uint8]) -> pa.Array:
    return pa.StringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(data))


def _is_digit(data: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (data >= ord("0")) & (data <= ord("9"))


def _shapes(cells: pa.Array) -> pa.Array:
    """Write 1 for each digit, except where its value changes how a number is read.

    That is a zero at either end of a run of digits, as in 007 and 12.0, and an exponent.
    """
    starts, data = _bytes_of(cells)
    digit = _is_digit(data)
    joined = np.zeros(len(data) + 1, bool)
    joined[1:-1] = digit[:-1] & digit[1:]
    joined[starts] = False
    kept = (data == ord("0")) & ~(joined[:-1] & joined[1:])
    exponent = np.flatnonzero(((data[1:] | 0x20) == ord("e")) & digit[:-1]) + 1
    for step in range(1, len("e-123")):
        kept[np.minimum(exponent + step, len(data) - 1)] = True
    return _cells_of(starts, data - (data - np.uint8(ord("1"))) * (digit & ~kept))


def _digits(cells: pa.Array) -> pa.Array:
    starts, data = _bytes_of(cells)
    digit = _is_digit(data)
    before = np.zeros(len(data) + 1, np.int32)
    np.cumsum(digit, out=before[1:])
    return _cells_of(before[starts], data[digit])
