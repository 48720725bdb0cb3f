"""Gathers a server's pages of rows into Arrow batches of bounded size."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from leadline.sources.servers.decimals import settle_decimals
from leadline.sources.servers.decoders import UNFIT, Decoder, any_text

PAGE_ROWS = 256
BATCH_ROWS = 32_768
_BATCH_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class DriverColumn:
    name: str
    decode: Decoder
    is_open_decimal: bool = False
    """Whether `decode` gives numbers as text, because only the values tell how wide they are."""


@dataclass(frozen=True, slots=True)
class RowPage:
    fields: Sequence[DriverColumn]
    rows: Sequence[Sequence[Any]]


def to_batches(pages: Generator[RowPage, None, None]) -> Generator[pa.RecordBatch, None, None]:
    """Yield at least one batch, all with one schema.

    The exception is a value that no Arrow type holds: from its batch on, its column is text.
    """
    with closing(pages):
        first = next(pages)
        batches = _decode(first.fields, _gather(chain([first], pages), len(first.fields)))
        open_decimals = [n for n, field in enumerate(first.fields) if field.is_open_decimal]
        yield from settle_decimals(batches, open_decimals) if open_decimals else batches


def _gather(pages: Iterable[RowPage], width: int) -> Iterator[list[list[Any]]]:
    """Yield each batch's values by column."""
    columns: list[list[Any]] = [[] for _ in range(width)]
    count = size = 0
    for page in pages:
        if not page.rows:
            continue
        if count >= BATCH_ROWS or size >= _BATCH_BYTES:
            yield columns
            columns = [[] for _ in range(width)]
            count = size = 0
        for column, values in zip(columns, zip(*page.rows, strict=True), strict=True):
            column += values
        count += len(page.rows)
        size += len(page.rows) * len(repr(page.rows[-1]))
    yield columns


def _decode(
    fields: Sequence[DriverColumn], groups: Iterable[list[list[Any]]]
) -> Iterator[pa.RecordBatch]:
    names = [field.name for field in fields]
    decoders = [field.decode for field in fields]
    kinds: dict[int, pa.DataType] = {}
    for columns in groups:
        arrays = []
        for n, values in enumerate(columns):
            try:
                array = decoders[n](values)
                arrays.append(array.cast(kinds.setdefault(n, array.type)))
            except UNFIT:
                decoders[n], kinds[n] = any_text, pa.string()
                arrays.append(any_text(values))
        yield pa.RecordBatch.from_arrays(arrays, names)
