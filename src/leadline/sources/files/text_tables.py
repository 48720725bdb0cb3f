"""Loads a delimited file: in memory when it is small, and streamed when it is large."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import duckdb

from leadline.core.errors import BadInput
from leadline.sources.ddl import literal
from leadline.sources.files import bulk, limits
from leadline.sources.files.cells import (
    Cell,
    Row,
    as_text,
    column_letters,
    filled_rows,
    is_ruled,
    squared,
)
from leadline.sources.files.columns import Habits
from leadline.sources.files.delimited import (
    NO_DELIMITER,
    Dialect,
    is_utf8,
    open_text,
    read_rows,
    sniff,
)
from leadline.sources.files.extract import Extract, extract_tables, trailing_notes
from leadline.sources.files.headers import Heading, figure_columns
from leadline.sources.files.options import flag
from leadline.sources.files.store import Origin, Store
from leadline.sources.files.totals import is_total_label

_SNIFFED_CHARS = 200_000
_HEAD_CELLS = 40_000
_TAIL_ROWS = 40
_TAIL_BYTES = 16_384


def load_delimited(store: Store, path: Path, encoding: str, origin: Origin) -> None:
    small = path.stat().st_size <= limits.IN_MEMORY_BYTES
    with open_text(path, encoding) as file:
        text = file.read() if small else file.read(_SNIFFED_CHARS)
    dialect = sniff(text, origin.options.get("delimiter"), whole=small)
    shown = {"\t": "tab", NO_DELIMITER: ""}.get(dialect.delimiter, dialect.delimiter)
    origin = replace(
        origin,
        habits=Habits(semicolons=dialect.delimiter == ";"),
        facts={**origin.facts, "delimiter": shown},
    )
    if small:
        _load_small(store, text, dialect, origin)
    else:
        # Cells written as ="007" are unwrapped by `read_rows` alone.
        formulas = any(start + '="' in text for start in (dialect.delimiter, "\n", '"'))
        scannable = is_utf8(encoding) and not dialect.padded and not formulas
        _load_large(store, path, encoding, dialect, origin, scannable=scannable)


def _load_small(store: Store, text: str, dialect: Dialect, origin: Origin) -> None:
    records = list(read_rows(io.StringIO(text), dialect, origin.file))
    widths = {row.number: len(row.cells) for row in records}
    tables = _tables(records, origin)
    if len(tables) > 1 and tables[0].header_rows:
        tables[0].doubts.append(
            f"was read as {len(tables)} tables ({', '.join(table.range for table in tables[:5])}). "
            f"To read it as one, pass {flag('', 'header', str(tables[0].header_rows[0]))}."
        )
    for table in tables:
        if table.header_rows and table.rows:
            named = max(widths[number] for number in table.header_rows)
            _note_surplus(table, [r.number for r in table.rows if widths[r.number] > named], named)
            last = table.rows[-1].number
            if last == records[-1].number and widths[last] < named and not text.endswith("\n"):
                _note_truncation(table, last)
            _note_unsplit(table)
        store.add_extract(table, origin)


def _tables(records: list[Row], origin: Origin) -> list[Extract]:
    rows = filled_rows(squared(records, origin.file))
    if not rows:
        raise BadInput(f"{origin.file} is empty.", remedy="Check that the export finished.")
    return extract_tables(rows, origin.options)


def _note_surplus(table: Extract, long_rows: list[int], named: int) -> None:
    if long_rows and table.columns[-1] >= named:
        table.doubts.append(
            f"has more cells than headings in row {long_rows[0]}"
            f"{f' and {len(long_rows) - 1:,} more' if long_rows[1:] else ''}, so values there may "
            "be in the wrong columns. Quote any cell that holds the separator, or pass "
            f"{flag('', 'delimiter', ';')} with the right one."
        )


def _note_truncation(table: Extract, row: int) -> None:
    table.doubts.append(f"stops in the middle of row {row}, so it may be truncated.")


def _note_unsplit(table: Extract) -> None:
    """Report columns that are lined up with spaces, or rows that are each quoted whole."""
    if len(table.headings) > 1 or len(table.rows) < 2:
        return
    marks = (mark for mark in (",", ";", "|", "  ") if mark[0] in table.headings[0].name)
    if any(all(mark in as_text(row.cells[0]) for row in table.rows) for mark in marks):
        table.doubts.append(
            "was read as one column, though each row seems to hold several values. If so, save "
            "it with commas or tabs between them, and without quotation marks around whole rows."
        )


def _load_large(
    store: Store, path: Path, encoding: str, dialect: Dialect, origin: Origin, *, scannable: bool
) -> None:
    # Whatever needs the whole table in view is turned off, as the head is only a part of it.
    options = origin.options.overriding({("", "labels"): "keep", ("", "totals"): "keep"})
    with open_text(path, encoding) as file:
        records = _first_rows(read_rows(file, dialect, origin.file))
    widths = {row.number: len(row.cells) for row in records}
    tables = _tables(records, replace(origin, options=options))
    head = max(tables, key=lambda table: len(table.rows))
    start = head.rows[0].number if head.rows else records[-1].number + 1
    head.notes = [row for row in head.notes if row.number < start]
    if head is not tables[0]:
        top = min([start, *head.header_rows])
        head.notes = filled_rows(row for row in records if row.number < top)
        head.doubts.append(
            f"has another table above row {top}. In a file of this size it is kept with the notes."
        )
    head.set_aside = {kind: [n for n in rows if n < start] for kind, rows in head.set_aside.items()}
    head.range = head.range.rstrip("0123456789")
    width = len(records[0].cells)
    named = max((widths[number] for number in head.header_rows), default=0)

    regular = head.header_rows == [1] and start == 2 and len(head.columns) == width
    headers = [row.cells for row in records if row.number in head.header_rows and row.size > 1]
    if regular and scannable and _ends_plainly(path, dialect):
        # DuckDB's reader is many times faster, but gives up on a ragged row.
        with suppress(duckdb.InvalidInputException):
            scan = _scan(path, dialect, width, headers)
            bulk.write_large(store, head, scan, head.columns, origin)
            return

    with open_text(path, encoding) as file:
        rows = (row for row in read_rows(file, dialect, origin.file) if row.number >= start)
        body = (row for row in rows if not is_ruled(row) and row.cells not in headers)
        cut_below = 0 if _ends_a_line(path) else named
        data = _without_tail(body, head, width, origin, cut_below)
        widest = bulk.stage(store.connection, data, width)
    for index in sorted(set(range(widest)) - set(head.columns)):
        if store.connection.sql(f"SELECT count(c{index}) FROM {bulk.STAGED}").fetchall()[0][0]:
            head.doubts.append(
                f"has values under no heading in column {column_letters(index)}, so some rows may "
                "be shifted. Quote any cell that holds the separator."
            )
            head.columns.append(index)
            head.headings.append(Heading(""))
    squared(head.rows, origin.file, len(head.columns))
    head.totals = [row.narrowed(head.columns) for row in squared(head.totals, origin.file, widest)]
    bulk.write_large(store, head, bulk.STAGED, head.columns, origin)


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    first = list(islice(rows, 100))
    width = max((len(row.cells) for row in first), default=0)
    return first + list(islice(rows, _HEAD_CELLS // max(width, 1)))


def _scan(path: Path, dialect: Dialect, width: int, headers: list[list[Cell]]) -> str:
    """Select the rows that are neither empty nor the header again, as in files joined together."""
    fields = [f"c{index}" for index in range(width)]
    kept = [f"coalesce({', '.join(fields)}) IS NOT NULL"]
    for header in headers:
        names = [literal(as_text(name).replace("\0", "")) for name in header]
        cells = ", ".join(f"trim(coalesce({field}, ''), ' \ufeff')" for field in fields)
        # trim() is slow, so a quicker test comes first.
        kept.append(
            f"CASE WHEN contains({fields[-1]}, {names[-1]}) "
            f"THEN [{cells}] != [{', '.join(names)}] ELSE true END"
        )
    quote = '"' if dialect.quoted else ""
    escape = "\\" if dialect.backslashes else quote
    columns = ", ".join(f"{field}: 'VARCHAR'" for field in fields)
    return (
        f"(FROM read_csv({bulk.file_pattern(path)}, auto_detect = false, header = true, "
        f"hive_partitioning = false, compression = 'none', columns = {{{columns}}}, "
        f"delim = {literal(dialect.delimiter)}, quote = '{quote}', escape = '{escape}') "
        f"WHERE {' AND '.join(kept)})"
    )


def _last_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(-min(_TAIL_BYTES, path.stat().st_size), io.SEEK_END)
        return file.read()


def _ends_a_line(path: Path) -> bool:
    return _last_bytes(path).rstrip(b"\0").endswith((b"\n", b"\r"))


def _ends_plainly(path: Path, dialect: Dialect) -> bool:
    """Whether the file's last lines are neither totals nor notes."""
    lines = _last_bytes(path).decode(errors="replace").splitlines()[1:]
    ending = [line.split(dialect.delimiter) for line in lines if line.strip()][-3:]
    rows = [Row(0, [cell.strip(' "') for cell in cells]) for cells in ending]
    return not any(row.size == 1 < len(row.cells) or _is_total(row) for row in rows)


def _is_total(row: Row) -> bool:
    words = [cell for cell in row.cells if isinstance(cell, str) and any(map(str.isalpha, cell))]
    return len(words) == 1 and is_total_label(words[0])


def _without_tail(
    rows: Iterable[Row], head: Extract, width: int, origin: Origin, cut_below: int
) -> Iterator[Row]:
    """Yield the rows, less the totals and notes at their end, which are added to `head`.

    A last row with fewer cells than `cut_below` is reported as cut short.
    """
    held: deque[Row] = deque()
    for row in rows:
        row.after_gap = bool(held) and row.number > held[-1].number + 1
        held.append(row)
        if len(held) > _TAIL_ROWS:
            yield held.popleft()
    short = held[-1] if held and len(held[-1].cells) < cut_below else None
    tail = squared(list(held), origin.file, width)
    keep_notes = origin.options.get("notes") == "keep"
    for _ in range(0 if keep_notes else trailing_notes(tail, figure_columns(tail))):
        head.set_aside["notes"].insert(0, tail[-1].number)
        head.notes.append(tail.pop())
    while tail and _is_total(tail[-1]) and origin.options.get("totals") != "keep":
        head.totals.insert(0, tail.pop())
    head.set_aside["totals"] = [row.number for row in head.totals]
    if tail and tail[-1] is short:
        _note_truncation(head, short.number)
    yield from tail
