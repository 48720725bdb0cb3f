"""A result as a file for another program, written whole or not at all."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from leadline.core import mixed
from leadline.core.errors import BadInput, StorageFailed
from leadline.core.folders import drafted
from leadline.core.tables import distinct_names
from leadline.core.values import as_text, jsonable, rows_of, values_of
from leadline.results.columns import conform, parquet_schema, plain, regrouped
from leadline.results.parquet import writer_for
from leadline.results.workbook import write_workbook

_BATCH_ROWS = 65_536
_BATCH_BYTES = 8 * 2**20
_STARTS_A_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_HARMLESS = r"^(?:[+-]?[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]+)?%?|-+)$"
_NEEDS_QUOTES = r'^$|[",;\t\r\n]'


def check_export_path(path: Path, also: Sequence[str] = ()) -> None:
    """Raise BadInput for a path that `export` could not write, before any work is spent."""
    if path.suffix.lower() not in (*_WRITERS, *also):
        raise BadInput(
            f"Cannot tell which format to write to {path}.",
            remedy=f"End its name with one of {', '.join([*_WRITERS, *also[:1]])}.",
        )
    try:
        if path.is_dir():
            raise BadInput(f"{path} is a folder.", remedy="Name a file to write.")
        if not path.parent.is_dir():
            raise BadInput(f"There is no folder named {path.parent}.", remedy="Create it first.")
    except OSError as error:
        raise BadInput(
            f"Cannot write {path}: {error.strerror}.", remedy="Choose another."
        ) from error
    if not os.access(path.parent, os.W_OK):
        raise BadInput(f"You may not write to {path.parent}.", remedy="Choose another folder.")


def export(
    batches: Iterable[pa.RecordBatch],
    path: Path,
    *,
    for_excel: bool = False,
    further_sheets: Iterable[Iterable[pa.RecordBatch]] = (),
) -> None:
    """Write at least one batch, all of one schema, in the format that the suffix names.

    With `for_excel`, CSV gets the byte-order mark without which Excel does not take it for UTF-8.
    Only a workbook has room for `further_sheets`.
    """
    check_export_path(path)
    write = _WRITERS[path.suffix.lower()]
    if for_excel and write is _write_csv:
        write = partial(_write_csv, encoding="utf-8-sig")
    if write is write_workbook:
        write = partial(write_workbook, further=map(_stream, further_sheets))
    schema, stream = _stream(batches)
    try:
        with drafted(path.resolve()) as draft:
            write(schema, stream, draft)
    except OSError as error:
        raise StorageFailed(
            f"Cannot write {path}: {error.strerror or error}.",
            remedy="Free some disk space, close the file if it is open, or choose another path.",
        ) from error


def _stream(batches: Iterable[pa.RecordBatch]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    stream = regrouped(map(plain, batches), _BATCH_ROWS, _BATCH_BYTES)
    first = next(stream)
    return first.schema, chain([first], stream)


def _write_csv(
    schema: pa.Schema, batches: Iterator[pa.RecordBatch], path: Path, encoding: str = "utf-8"
) -> None:
    names = _quoted(_defused(pa.array(schema.names, pa.string())))
    # A blank line would be skipped by most readers, and its row lost.
    null = '""' if len(schema) == 1 else ""
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(",".join(names.to_pylist()) + "\n")
        for batch in batches:
            cells = map(_csv_cells, batch.columns, schema)
            lines = pc.binary_join_element_wise(
                *cells, ",", null_handling="replace", null_replacement=null
            )
            file.writelines(f"{line}\n" for line in lines.to_pylist())


def _csv_cells(column: pa.Array, field: pa.Field) -> pa.Array:
    """Return the cells as CSV. Arrow's own writer would quote every text, and garble times."""
    is_text = field.type in (pa.string(), pa.large_string())
    if pa.types.is_integer(field.type) or (is_text and not mixed.is_mixed(field)):
        cells = column.cast(pa.string())
    else:
        values = values_of(column, field)
        cells = pa.array([None if v is None else as_text(v) for v in values], pa.string())
    return _quoted(_defused(cells) if is_text else cells)


def _defused(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _STARTS_A_FORMULA),
        pc.match_substring_regex(texts, _HARMLESS),
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _quoted(texts: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)


def _write_json(schema: pa.Schema, batches: Iterator[pa.RecordBatch], path: Path) -> None:
    names = distinct_names(schema.names)
    encode = json.JSONEncoder(ensure_ascii=False).encode
    rows = chain.from_iterable(map(rows_of, batches))
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for number, row in enumerate(rows):
            file.write(",\n" if number else "\n")
            file.write(encode(dict(zip(names, map(jsonable, row), strict=True))))
        file.write("\n]\n")


def _write_parquet(schema: pa.Schema, batches: Iterator[pa.RecordBatch], path: Path) -> None:
    stored = parquet_schema(schema)
    with path.open("wb") as file, writer_for(file, stored) as writer:
        for batch in batches:
            writer.write_batch(conform(batch, stored))


_WRITERS: dict[str, Callable[[pa.Schema, Iterator[pa.RecordBatch], Path], None]] = {
    ".csv": _write_csv,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": write_workbook,
}
