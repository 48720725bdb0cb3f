"""Keeps the cells of a large file on disk as trimmed text, a batch of rows at a time."""

import io
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from leadline.sources.files import limits
from leadline.sources.files.cells import PADDING, Row, as_text
from leadline.sources.files.delimited import QUOTED_FORMULA, CsvDialect, read_rows
from leadline.sources.files.parallel import mapped
from leadline.sources.files.vectors import end_bytes

Numbers = NDArray[np.int64]

_BATCH_CHARS = 4 * limits.MEGABYTE
_MOST_LINES_IN_A_CELL = 1_000
_NUMBER, _INDENT = "number", "indent"


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows of a file. An empty cell is empty text."""

    table: pa.RecordBatch

    @classmethod
    def of(cls, numbers: Numbers, indents: Numbers, columns: Sequence[pa.Array]) -> "Batch":
        names = [_NUMBER, _INDENT, *map(str, range(len(columns)))]
        return cls(pa.record_batch([pa.array(numbers), pa.array(indents), *columns], names))

    @classmethod
    def of_rows(cls, rows: Sequence[Row]) -> "Batch":
        width = max((len(row.cells) for row in rows), default=0)
        padded = (row.cells + [""] * (width - len(row.cells)) for row in rows)
        return cls.of(
            np.array([row.number for row in rows], np.int64),
            np.array([row.indent for row in rows], np.int64),
            [pa.array(map(as_text, cells), pa.string()) for cells in zip(*padded, strict=True)],
        )

    def __len__(self) -> int:
        return len(self.table)

    @property
    def width(self) -> int:
        return int(self.table.num_columns) - 2

    @property
    def numbers(self) -> Numbers:
        return np.asarray(self.table[_NUMBER])

    @property
    def indents(self) -> Numbers:
        return np.asarray(self.table[_INDENT])

    def column(self, position: int) -> pa.Array:
        return self.table[position + 2] if position < self.width else pa.repeat("", len(self))

    def take(self, places: Numbers) -> "Batch":
        return self if len(places) == len(self) else Batch(self.table.take(places))

    def rows(self) -> list[Row]:
        numbers, indents, *columns = (column.to_pylist() for column in self.table.columns)
        return [
            Row(number, cells, indent=indent)
            for number, indent, *cells in zip(numbers, indents, *columns, strict=True)
        ]


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="leadline-")  # noqa: SIM115
        self._places: list[tuple[int, int]] = []
        self.width = 0

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Batch]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, at: int) -> Batch:
        start, size = self._places[at]
        self._file.seek(start)
        return Batch(pa.ipc.open_stream(self._file.read(size)).read_next_batch())

    def append(self, batch: Batch) -> None:
        start = self._file.seek(0, io.SEEK_END)
        with pa.ipc.new_stream(self._file, batch.table.schema) as stream:
            stream.write_batch(batch.table)
        self._places.append((start, self._file.tell() - start))
        self.width = max(self.width, batch.width)

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True, slots=True)
class _Chunk:
    text: str
    batch: Batch | None = None
    """Its rows, numbered from 0, unless it must be parsed row by row."""
    ragged: Sequence[csv.InvalidRow] = ()
    """The rows of another width, which the batch lacks."""


class _Lines:
    """The lines of a chunk, and of those after it if a record needs them."""

    def __init__(self, first: _Chunk, rest: Iterator[_Chunk]) -> None:
        self._chunks = chain([first], rest)
        self.at_end_of_chunk = False

    def __iter__(self) -> Iterator[str]:
        for chunk in self._chunks:
            lines = io.StringIO(chunk.text).readlines()
            for number, line in enumerate(lines, start=1):
                self.at_end_of_chunk = number == len(lines)
                yield line


def read_batches(file: IO[str], dialect: CsvDialect, width: int, label: str) -> Iterator[Batch]:
    """Yield the same records as `read_rows`, many times faster if most have `width` cells."""
    first = 1
    chunks = mapped(partial(_parsed_at_once, dialect, width), _texts(file))
    for chunk in chunks:
        if chunk.batch is None:
            lines, rows = _Lines(chunk, chunks), []
            for row in read_rows(lines, dialect.suited_to(chunk.text), label, first):
                rows.append(row)
                if lines.at_end_of_chunk:
                    break
            batch = Batch.of_rows(rows)
        else:
            batch = Batch(
                chunk.batch.table.set_column(0, _NUMBER, pa.array(chunk.batch.numbers + first))
            )
            rows = [
                next(read_rows([row.text], dialect, label, first + row.number - 1))
                for row in chunk.ragged
            ]
            batch = _merged(batch, Batch.of_rows(rows)) if rows else batch
        if len(batch):
            first = int(batch.numbers[-1]) + 1
            yield batch


def _texts(file: IO[str]) -> Iterator[str]:
    """Cut the file at line ends, outside quotation marks as far as counting them can tell."""
    while text := file.read(_BATCH_CHARS):
        parts = [text, file.readline()]
        marks = sum(part.count('"') for part in parts if '"' in part)
        while marks % 2 and parts[-1] and len(parts) < _MOST_LINES_IN_A_CELL:
            parts.append(file.readline())
            marks += parts[-1].count('"')
        yield "".join(parts)


def _parsed_at_once(dialect: CsvDialect, width: int, text: str) -> _Chunk:
    """Parse with Arrow, unless the text holds something that it would read in its own way."""
    if not dialect.is_standard or not unicodedata.is_normalized("NFC", text):
        return _Chunk(text)
    if "\x1a" in text or text[:5].lstrip('"').lower().startswith("sep="):
        return _Chunk(text)
    data = text.replace("\xa0", " ").encode()
    if dialect.quoted and b'"' in data and not _is_well_quoted(data, dialect.delimiter):
        return _Chunk(text)
    ragged: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    raw = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    if len(data) > limits.CELL_BYTES and any(map(_is_oversized, raw)):
        return _Chunk(text)
    if b"=" in data and b'="' in data:  # One byte is much the quicker to look for.
        raw = [pc.replace_substring_regex(c, f"^{QUOTED_FORMULA.pattern}$", r"\1") for c in raw]
    columns = list(map(_trimmed, raw))
    numbers = np.delete(np.arange(len(table) + len(ragged)), [row.number - 1 for row in ragged])
    return _Chunk("", Batch.of(numbers, _indents(raw[0], columns[0]), columns), ragged)


def _trimmed(cells: pa.Array) -> pa.Array:
    """Trim a column, unless its cells all begin and end with visible ASCII."""
    filled = np.asarray(pc.binary_length(cells)) > 0
    untidy = any(((ends <= ord(" ")) & filled | (ends > 127)).any() for ends in end_bytes(cells))
    return pc.utf8_trim(cells, PADDING) if untidy else cells


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Whether every quotation closes, and does so at the end of its cell."""
    padded = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    marks = np.flatnonzero(padded == ord('"'))
    outside = np.concatenate([padded[marks[::2] - 1], padded[marks[1::2] + 1]])
    if len(marks) % 2 == 0 and np.isin(outside, list(f'{delimiter}\n"'.encode())).all():
        return True
    # The slower test also allows for a mark within a cell that is not quoted, as in 5" pipe.
    mark = f"\\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{mark}][^\n{mark}]*|)'
    pattern = rf"\A{cell}(?:[\n{mark}]{cell})*\z"
    return bool(pc.match_substring_regex(pa.scalar(data), pattern).as_py())


def _is_oversized(column: pa.Array) -> bool:
    return bool((pc.max(pc.binary_length(column)).as_py() or 0) > limits.CELL_BYTES)


def _indents(raw: pa.Array, trimmed: pa.Array) -> Numbers:
    if raw is trimmed:
        return np.zeros(len(raw), np.int64)
    rest = np.asarray(pc.utf8_length(pc.utf8_ltrim_whitespace(raw)), np.int64)
    return np.where(rest > 0, np.asarray(pc.utf8_length(raw)) - rest, 0)


def _merged(one: Batch, other: Batch) -> Batch:
    numbers = np.concatenate([one.numbers, other.numbers])
    columns = [
        pa.concat_arrays([one.column(position), other.column(position)])
        for position in range(max(one.width, other.width))
    ]
    both = Batch.of(numbers, np.concatenate([one.indents, other.indents]), columns)
    return Batch(both.table.take(np.argsort(numbers)))
