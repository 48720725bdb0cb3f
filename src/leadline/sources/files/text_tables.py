"""Loads a delimited file. A large one is streamed, and read by the same rules as a small one."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from leadline.core.errors import BadInput
from leadline.sources.files import limits
from leadline.sources.files.cells import Row, as_text, filled_rows, squared
from leadline.sources.files.delimited import NO_DELIMITER, CsvDialect, open_text, read_rows, sniff
from leadline.sources.files.extract import Extract, extract_tables
from leadline.sources.files.options import flag
from leadline.sources.files.store import HELD, Cells, FileOrigin, FileStore

_SNIFFED_CHARS = 200_000
_SAMPLED_ROWS = 300
_TAIL_BYTES = 65_536


def load_delimited(store: FileStore, path: Path, encoding: str, origin: FileOrigin) -> None:
    small = path.stat().st_size <= limits.IN_MEMORY_BYTES
    with open_text(path, encoding) as file:
        text = file.read() if small else file.read(_SNIFFED_CHARS)
    dialect = sniff(text, origin.options.get("delimiter"), whole=small)
    shown = {"\t": "tab", NO_DELIMITER: ""}.get(dialect.delimiter, dialect.delimiter)
    origin = replace(
        origin,
        habits=replace(origin.habits, semicolons=dialect.delimiter == ";"),
        facts={**origin.facts, "delimiter": shown},
    )
    if small:
        rows = list(read_rows(io.StringIO(text), dialect, origin.file))
        widths = {row.number: len(row.cells) for row in rows}
        unended = len(rows[-1].cells) if rows and not text.endswith("\n") else 0
        _add_tables(store, squared(rows, origin.file), HELD, origin, widths, unended)
    else:
        _load_large(store, path, encoding, dialect, origin)


def _load_large(
    store: FileStore, path: Path, encoding: str, dialect: CsvDialect, origin: FileOrigin
) -> None:
    from leadline.sources.files.bulk import SpooledCells
    from leadline.sources.files.runs import LargeFile, without_empty_rows
    from leadline.sources.files.spool import Spool, read_batches

    with open_text(path, encoding) as file, closing(Spool()) as spool:
        first: list[Row] = []
        with suppress(BadInput):  # The rows are read again below, which may know better.
            first.extend(islice(read_rows(file, dialect, origin.file), _SAMPLED_ROWS))
        widths = {row.number: len(row.cells) for row in first}
        usual = Counter(filter(None, widths.values())).most_common(1) or [(1, 0)]
        file.seek(0)
        for batch in map(without_empty_rows, read_batches(file, dialect, usual[0][0], origin.file)):
            if len(batch):
                spool.append(batch)
        rows = LargeFile(spool, origin.file).rows(origin.options) if len(spool) else []
        cells = SpooledCells(spool, {row.number: tuple(row.cells) for row in rows})
        if spool.width > usual[0][0]:
            widths = {row.number: row.filled[-1] + 1 for row in rows} | widths
        _add_tables(store, rows, cells, origin, widths, _unended(path, encoding, dialect))


def _unended(path: Path, encoding: str, dialect: CsvDialect) -> int:
    """Count the cells of the last line, if no line break ends it."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES) // 4 * 4)
        line = file.read().decode(encoding, "replace").replace("\r", "\n").rpartition("\n")[2]
    return len(next(dialect.records([line], strict=False))) if line else 0


def _add_tables(
    store: FileStore,
    rows: Sequence[Row],
    cells: Cells,
    origin: FileOrigin,
    widths: Mapping[int, int],
    unended: int,
) -> None:
    """`widths` has the length of rows as written, and `unended` that of an unfinished last one."""
    if not (filled := filled_rows(rows)):
        raise BadInput(f"{origin.file} is empty.", remedy="Check that the export finished.")
    tables = extract_tables(filled, origin.options)
    if len(tables) > 1 and tables[0].header_rows:
        tables[0].doubt(
            "several_tables",
            f"was read as {len(tables)} tables ({', '.join(table.range for table in tables[:5])}). "
            f"To read it as one, pass {flag('', 'header', str(tables[0].header_rows[0]))}.",
        )
    for table in tables:
        if table.header_rows and table.rows:
            named = max(widths.get(number, len(rows[0].cells)) for number in table.header_rows)
            _note_surplus(
                table, [r.number for r in table.rows if widths.get(r.number, 0) > named], named
            )
            last = table.rows[-1].number
            if last == rows[-1].number and 0 < unended < named:
                table.doubt(
                    "truncated", f"stops in the middle of row {last}, so it may be truncated."
                )
            _note_unsplit(table)
        store.add_extract(table, origin, cells)


def _note_surplus(table: Extract, long_rows: list[int], named: int) -> None:
    if long_rows and table.columns[-1] >= named:
        table.doubt(
            "surplus_cells",
            f"has more cells than headings in row {long_rows[0]}"
            f"{' and others' if long_rows[1:] else ''}, so values there may "
            "be in the wrong columns. Quote any cell that holds the separator, or pass "
            f"{flag('', 'delimiter', ';')} with the right one.",
        )


def _note_unsplit(table: Extract) -> None:
    """Report rows that are each quoted whole, or whose columns do not line up."""
    if len(table.headings) > 1 or len(table.rows) < 2:
        return
    marks = (mark for mark in (",", ";", "|", "  ") if mark[0] in table.headings[0].name)
    if any(all(mark in as_text(row.cells[0]) for row in table.rows) for mark in marks):
        table.doubt(
            "one_column",
            "was read as one column, though each row seems to hold several values. If so, save "
            "it with commas or tabs between them, and without quotation marks around whole rows.",
        )
