"""Types a table that is too large for memory, by the same rules as a small one.

DuckDB converts the plainly written cells itself; only the others pass through Python.
"""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from leadline.core.tables import Table
from leadline.sources.ddl import literal, quoted
from leadline.sources.files.cells import PADDING, Kind, Row, as_text, trimmed
from leadline.sources.files.columns import Reading
from leadline.sources.files.extract import Extract
from leadline.sources.files.store import (
    Origin,
    Store,
    TypedColumn,
    tally,
    text_names,
    type_columns,
)
from leadline.sources.files.survey import Survey
from leadline.sources.files.totals import SQL_LABEL, SQL_MENTION

STAGED = '"leadline.staged"'

_LABEL_COLUMNS = 4
_BATCH_CELLS = 500_000
_SURPRISE = "leadline: a cell unlike the first rows"
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_ISO_DATE = r"[12]\d{3}-\d\d-\d\d"
_ISO_TIME = _ISO_DATE + r"[ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?"
_NUMBER_SHAPE = r"[^\pL\d]*\d[\d,' ]*(\.\d+|(\.\d{3})*,\d+)?[^\pL\d]*"


def file_pattern(path: Path) -> str:
    """Quote a path for DuckDB's readers, which take brackets and stars for wildcards."""
    return literal(glob.escape(str(path)))


def stage(connection: duckdb.DuckDBPyConnection, rows: Iterable[Row], width: int) -> int:
    """Copy rows into `STAGED` as text columns c0, c1 and so on. Returns the greatest width."""
    columns = ", ".join(f"c{index} VARCHAR" for index in range(width))
    connection.execute(f"CREATE OR REPLACE TEMP TABLE {STAGED} ({columns})")
    remaining = iter(rows)
    while batch := [row.cells for row in islice(remaining, _BATCH_CELLS // width)]:
        for index in range(width, max(map(len, batch))):
            connection.execute(f"ALTER TABLE {STAGED} ADD COLUMN c{index} VARCHAR")
            width += 1
        for cells in batch:
            cells += [""] * (width - len(cells))
        arrays = [pa.array(map(as_text, cells), pa.string()) for cells in zip(*batch, strict=True)]
        connection.register("leadline batch", pa.table(arrays, [f"c{n}" for n in range(width)]))
        connection.execute(
            f"""INSERT INTO {STAGED} SELECT nullif(COLUMNS(*), '') FROM "leadline batch" """
        )
        connection.unregister("leadline batch")
    return width


def write_large(
    store: Store, head: Extract, relation: str, positions: Iterable[int], origin: Origin
) -> None:
    """Write some of a relation's text columns c0, c1 and so on as a typed table.

    `head` holds its first rows. A column that starts plainly gets the type of those rows, and
    every later cell is checked on the way in. If one does not fit, all are surveyed in full.
    """
    fields = [f"c{position}" for position in positions]
    surveys = [Survey.of(tally(head.rows, index).items()) for index in range(len(fields))]
    columns = type_columns(head, surveys, origin)
    worded = {index for index, column in enumerate(columns) if _is_surely_text(column)}
    guessed = {index for index, column in enumerate(columns) if _is_plain(column, head, index)}

    def survey(indexes: Iterable[int]) -> list[TypedColumn]:
        for index in indexes:
            surveys[index] = Survey.of(_distinct(store.connection, relation, fields[index]))
        return type_columns(head, surveys, origin)

    columns = survey(set(range(len(fields))) - worded - guessed)
    try:
        added = _create(store, columns, guessed, relation, fields, origin)
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        if _SURPRISE not in str(error) and not isinstance(error, duckdb.ConversionException):
            raise
        columns = survey(guessed)
        added = _create(store, columns, set(), relation, fields, origin)
    if origin.options.get("totals") != "keep":
        head.doubts += _doubt_totals(store.connection, added, columns)
    store.finish(head, columns, added, origin)
    store.connection.execute(f"DROP TABLE IF EXISTS temp.{STAGED}")


def _doubt_totals(
    connection: duckdb.DuckDBPyConnection, table: Table, columns: Sequence[TypedColumn]
) -> list[str]:
    """Report rows called Total. One like `North total` counts if it has no other label."""
    texts = [column.name for column in columns if column.reading.kind is Kind.TEXT]
    labels = [*texts[:_LABEL_COLUMNS], *list(text_names(columns).values())[:_LABEL_COLUMNS]]
    if not labels or not any(column.reading.kind is Kind.NUMBER for column in columns):
        return []
    filled = " + ".join(f"({quoted(label)} IS NOT NULL)::INT" for label in labels)
    labelled = " OR ".join(
        f"CASE WHEN {filled} = 1 THEN regexp_matches({label}, {literal(SQL_MENTION)}) "
        f"ELSE regexp_full_match({label}, {literal(SQL_LABEL)}) END"
        for label in map(quoted, labels)
    )
    found = connection.sql(f"SELECT count(*) FROM main.{quoted(table.native[-1])} WHERE {labelled}")
    count = found.fetchall()[0][0]
    doubt = (
        f"has rows labelled as totals among its data ({count:,}). In a file of this size they stay "
        "in the table, so sums include them."
    )
    return [doubt] if count else []


def _is_surely_text(column: TypedColumn) -> bool:
    survey = column.survey
    figures = survey.numbers + survey.dates + survey.truths
    settled = survey.codes > 0 or (survey.present >= 100 and 10 * figures < survey.present)
    return column.reading == Reading() and settled


def _is_plain(column: TypedColumn, head: Extract, index: int) -> bool:
    pattern = _plain_pattern(column.reading)
    if not pattern or column.reading.doubt or not column.survey.present:
        return False
    cells = tally(head.rows, index).keys() - {"", *column.survey.missing}
    return all(re.fullmatch(pattern, as_text(cell)) for cell in cells)


def _plain_pattern(reading: Reading) -> str:
    """Match the cells that DuckDB's own cast reads exactly as `reading` would."""
    if reading.kind is Kind.TRUTH:
        return "true|false|TRUE|FALSE|True|False"
    if reading.kind is Kind.DATE:
        zone = r"(Z|[-+]\d\d:\d\d)"
        return {"DATE": _ISO_DATE, "TIMESTAMP": _ISO_TIME}.get(reading.type, _ISO_TIME + zone)
    if reading.kind is Kind.TEXT:
        return ""
    places = re.search(r",([1-9]\d*)\)", reading.type)
    if reading.convention == "point" and places:
        return _WHOLE + rf"(\.\d{{1,{places[1]}}})?"
    if reading.convention == "point" and reading.type == "DOUBLE":
        return _WHOLE + r"(\.\d+)?(e[-+]\d\d)?"
    return _WHOLE


def _distinct(
    connection: duckdb.DuckDBPyConnection, relation: str, field: str
) -> Iterator[tuple[str, int]]:
    """Yield a column's values with counts. Numbers of one shape are stood for by two of them."""
    alike = (
        f"regexp_full_match({field}, {literal(_NUMBER_SHAPE)}) OR "
        f"regexp_full_match({field}, '{_ISO_TIME}.*') AND TRY_CAST({field} AS DATE) IS NOT NULL"
    )
    found = connection.execute(
        f"SELECT min({field}), max({field}), count(*) FROM {relation} WHERE {field} IS NOT NULL "
        f"GROUP BY CASE WHEN {alike} THEN translate({field}, '23456789', '11111111') "
        f"ELSE {field} END"
    )
    while groups := found.fetchmany(10_000):
        for lowest, highest, count in groups:
            if lowest != highest:
                yield trimmed(highest), 1
            yield trimmed(lowest), count - (lowest != highest)


def _create(
    store: Store,
    columns: Sequence[TypedColumn],
    guessed: set[int],
    relation: str,
    fields: Sequence[str],
    origin: Origin,
) -> Table:
    with ExitStack() as cleanup:
        selected = []
        for index, (column, field) in enumerate(zip(columns, fields, strict=True)):
            if column.reading.kind is Kind.TEXT:
                value = _trimmed(field)
            elif index in guessed:
                value = _checked_cast(field, column)
            else:
                function = f"leadline_convert_{index}"
                _register(store.connection, function, column.reading)
                cleanup.callback(store.connection.remove_function, function)
                value = _converted(field, column.reading, function)
            selected.append(f"{value} AS {quoted(column.name)}")
        for index, name in text_names(columns).items():
            selected.append(f"{_trimmed(fields[index])} AS {quoted(name)}")
        return store.add_query(f"SELECT {', '.join(selected)} FROM {relation}", origin)


def _trimmed(field: str) -> str:
    # trim() is slow, and few cells need it.
    ends = " OR ".join(f"suffix({field}, chr({ord(end)}))" for end in " \t\r\n\0")
    untidy = f"{field} < '!' OR {ends} OR strlen({field}) > length({field})"
    padding = " || ".join(f"chr({ord(character)})" for character in PADDING)
    tidied = f"nullif(nfc_normalize(trim(replace({field}, chr(160), ' '), {padding})), '')"
    return f"CASE WHEN {untidy} THEN {tidied} ELSE {field} END"


def _checked_cast(field: str, column: TypedColumn) -> str:
    marks = "".join(f" OR {field} = {literal(mark)}" for mark in column.survey.missing)
    return (
        f"CASE WHEN regexp_full_match({field}, '{_plain_pattern(column.reading)}') THEN {field} "
        f"WHEN {field} IS NULL{marks} THEN NULL ELSE error('{_SURPRISE}') END"
        f"::{column.reading.type}"
    )


def _converted(field: str, reading: Reading, function: str) -> str:
    return (
        f"TRY_CAST(CASE WHEN regexp_full_match({field}, '{_plain_pattern(reading)}') THEN {field} "
        f"WHEN {field} IS NOT NULL THEN {function}({field}) END AS {reading.type})"
    )


def _register(connection: duckdb.DuckDBPyConnection, name: str, reading: Reading) -> None:
    @lru_cache(maxsize=20_000)
    def convert(text: str | None) -> str | None:
        return reading.convert(trimmed(text or ""))

    def convert_all(texts: pa.ChunkedArray) -> pa.Array:
        return pa.array(map(convert, texts.to_pylist()), pa.string())

    text = duckdb.sqltype("VARCHAR")
    connection.create_function(
        name,
        convert_all,
        [text],
        text,
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
    )
