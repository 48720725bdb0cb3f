"""Writes typed tables into the database, and records how each was read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import duckdb
import pyarrow as pa

from leadline.core.source import Document
from leadline.core.tables import Column, Table, distinct_names
from leadline.core.wording import counted
from leadline.sources.ddl import quoted
from leadline.sources.files.cells import Cell, Kind, Row, as_text, column_letters, one_line
from leadline.sources.files.columns import Habits, Reading, decide
from leadline.sources.files.contents import Contents
from leadline.sources.files.extract import Extract
from leadline.sources.files.options import ReadOptions, flag
from leadline.sources.files.survey import Survey

_DESCRIPTION_CHARS = 700
_NAMES_LISTED = 5
_CONVENTIONS = {"comma": "decimal comma", "dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a table comes from, and the id that it should get."""

    id: str
    file: str
    options: ReadOptions
    updated: str
    sheet: str = ""
    habits: Habits = field(default_factory=Habits)
    facts: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.file}, sheet {self.sheet}" if self.sheet else self.file


@dataclass(frozen=True, slots=True)
class TypedColumn:
    name: str
    about: str
    survey: Survey
    reading: Reading


def column_names(table: Extract) -> list[str]:
    return distinct_names(
        heading.name or f"column_{number}" for number, heading in enumerate(table.headings, start=1)
    )


def tally(rows: Sequence[Row], index: int) -> Counter[Cell]:
    return Counter(row.cells[index] for row in rows)


def type_columns(table: Extract, surveys: Sequence[Survey], origin: Origin) -> list[TypedColumn]:
    habits = origin.habits.learn(surveys)
    columns = []
    for name, heading, survey in zip(column_names(table), table.headings, surveys, strict=True):
        reading = Reading() if heading.is_text else decide(name, survey, habits, origin.options)
        columns.append(TypedColumn(name, heading.description, survey, reading))
    return columns


def text_names(columns: Sequence[TypedColumn]) -> dict[int, str]:
    """Name the extra columns that keep cells as written, by the position of their original."""
    lossy = [index for index, column in enumerate(columns) if column.reading.keeps_text]
    wanted = [column.name for column in columns] + [f"{columns[i].name}_text" for i in lossy]
    return dict(zip(lossy, distinct_names(wanted)[len(columns) :], strict=True))


class Store:
    def __init__(self, connection: duckdb.DuckDBPyConnection, source: str) -> None:
        self.connection = connection
        self.contents = Contents()
        self._source = source
        self._ids: set[str] = set()
        self._natives: set[str] = set()

    def add_extract(self, table: Extract, origin: Origin) -> None:
        """Type and write a table whose cells are in memory."""
        columns, added = self._write(table, table.rows, origin)
        self.finish(table, columns, added, origin)

    def add_query(self, select: str, origin: Origin) -> Table:
        """Write a query's rows as a new table."""
        table_id = _unused(origin.id, self._ids)
        native = _unused(origin.sheet or table_id.rpartition(".")[2], self._natives)
        created = self.connection.execute(f"CREATE TABLE main.{quoted(native)} AS {select}")
        rows = created.fetchall()[0][0]
        self._ids.add(table_id.casefold())
        self._natives.add(native.casefold())
        relation = self.connection.sql(f"FROM main.{quoted(native)}")
        columns = tuple(map(Column, relation.columns, map(str, relation.types)))
        table = Table(
            table_id,
            columns,
            source=self._source,
            native=("main", native),
            row_estimate=rows,
            updated=origin.updated,
        )
        self.contents.tables.append(table)
        place = {"file": origin.file, "sheet": origin.sheet, **origin.facts}
        self.contents.layouts[table_id] = {k: v for k, v in place.items() if v} | {"rows": rows}
        return table

    def add_document(self, name: str, text: str, annotates: Sequence[str] = ()) -> None:
        self.contents.documents.append(Document(name, text, annotates))

    def finish(
        self, table: Extract, columns: Sequence[TypedColumn], added: Table, origin: Origin
    ) -> None:
        """Describe a table that has been written, and write its totals and notes beside it."""
        about = self._keep_notes(table.notes, added.id)
        doubts = [f"{origin.label} {doubt}" for doubt in table.doubts]
        doubts += _column_doubts(columns, origin.label)
        remarks = _misfit_remarks(columns, origin.label)
        if not added.row_estimate:
            doubts.append(f"{origin.label} has a header and no rows.")
        if table.totals:
            totals = self._add_totals(table, columns, added, origin, about)
            about = f"Its totals rows are apart, in {totals.id}. {about}".strip()
            remarks.append(
                f"{origin.label}: {counted(len(table.totals), 'totals row')} moved to {totals.id}, "
                f"so that sums do not double ({flag('', 'totals', 'keep')} undoes this)."
            )
        self._describe(added, columns, about)
        self.contents.doubts += doubts
        self.contents.remarks += remarks
        layout = {
            "range": table.range,
            "header_rows": table.header_rows,
            "set_aside": [{"kind": k, "rows": rows} for k, rows in table.set_aside.items() if rows],
            "columns": _how_columns_were_read(table, columns),
            "notices": doubts + remarks,
        }
        self.contents.layouts[added.id] |= {key: value for key, value in layout.items() if value}

    def _write(
        self, table: Extract, rows: Sequence[Row], origin: Origin
    ) -> tuple[list[TypedColumn], Table]:
        counts = [tally(rows, index) for index in range(len(table.headings))]
        columns = type_columns(table, [Survey.of(count.items()) for count in counts], origin)
        arrays, selected = [], []
        for index, column in enumerate(columns):
            converted = {cell: column.reading.convert(cell) for cell in counts[index]}
            arrays.append([converted[row.cells[index]] for row in rows])
            selected.append(f"#{len(arrays)}::{column.reading.type} AS {quoted(column.name)}")
        for index, name in text_names(columns).items():
            arrays.append([as_text(row.cells[index]) or None for row in rows])
            selected.append(f"#{len(arrays)} AS {quoted(name)}")
        cells = pa.table({f"c{n}": pa.array(array, pa.string()) for n, array in enumerate(arrays)})
        self.connection.register("leadline cells", cells)
        added = self.add_query(f'SELECT {", ".join(selected)} FROM "leadline cells"', origin)
        self.connection.unregister("leadline cells")
        return columns, added

    def _add_totals(
        self, table: Extract, parts: Sequence[TypedColumn], main: Table, origin: Origin, about: str
    ) -> Table:
        marks = Counter(c.reading.convention for c in parts if c.reading.kind is Kind.NUMBER)
        habits = origin.habits.learn([column.survey for column in parts])
        habits = replace(habits, mark=habits.mark or max(marks, key=marks.__getitem__, default=""))
        signs = {(c.name.casefold(), "credits"): c.reading.credits for c in parts}
        options = origin.options.overriding(signs)
        beside = replace(origin, id=f"{main.id}_totals", options=options, habits=habits, sheet="")
        columns, added = self._write(table, table.totals, beside)
        about = f"The totals rows of {main.id}, as the file states them. {about}".strip()
        self._describe(replace(added, upstream=(main.id,)), columns, about)
        if origin.sheet:
            self.contents.layouts[added.id]["sheet"] = origin.sheet
        return added

    def _describe(self, table: Table, columns: Sequence[TypedColumn], about: str) -> None:
        texts = text_names(columns)
        notes = []
        for index, column in enumerate(columns):
            parts = [column.about, column.reading.description]
            if index in texts and column.reading.misfits:
                parts.append(f"NULL where the cell holds something else; see {texts[index]}.")
            notes.append(" ".join(filter(None, parts)))
        notes += [f"{columns[index].name} exactly as written." for index in texts]
        described = tuple(
            replace(column, description=note)
            for column, note in zip(table.columns, notes, strict=True)
        )
        tables = self.contents.tables
        at = next(at for at in reversed(range(len(tables))) if tables[at].id == table.id)
        tables[at] = replace(table, columns=described, description=about)

    def _keep_notes(self, notes: Sequence[Row], table_id: str) -> str:
        """Return a description. Notes that may hold data, or do not fit, become a document."""
        lines = list(dict.fromkeys(row.text for row in notes))
        captions = dict.fromkeys(row.text for row in notes if _is_caption(row))
        about = ""
        for caption in captions:
            if len(about) + len(caption) <= _DESCRIPTION_CHARS:
                about += caption + (" " if caption[-1] in ".:;!?" else ". ")
        if any(line not in about for line in lines):
            self.add_document(f"{table_id} notes", "\n".join(lines), [table_id])
        return about.strip()


def _is_caption(row: Row) -> bool:
    return row.size == 1 and isinstance(row.cells[row.filled[0]], str)


def _unused(name: str, taken: set[str]) -> str:
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_LISTED
    return ", ".join(map(quoted, names[:_NAMES_LISTED])) + (f" and {more} more" if more > 0 else "")


def _column_doubts(columns: Sequence[TypedColumn], label: str) -> list[str]:
    by_doubt: dict[str, list[str]] = {}
    for column in columns:
        if column.reading.doubt:
            by_doubt.setdefault(column.reading.doubt, []).append(column.name)
    return [
        f"{label}: {'each of the columns' if names[1:] else 'column'} {_listed(names)} {doubt}"
        for doubt, names in by_doubt.items()
    ]


def _misfit_remarks(columns: Sequence[TypedColumn], label: str) -> list[str]:
    texts = text_names(columns)
    unfit = [index for index, column in enumerate(columns) if column.reading.misfits]
    if not unfit:
        return []
    cells = counted(sum(columns[index].reading.misfits for index in unfit), "cell")
    return [
        f"{label}: {cells} in {_listed([columns[index].name for index in unfit])} could not be "
        f"read as a number or date and became NULL. The text is kept in "
        f"{_listed([texts[index] for index in unfit])}."
    ]


def _how_columns_were_read(table: Extract, columns: Sequence[TypedColumn]) -> dict[str, str]:
    told = {}
    for index, column in enumerate(columns):
        reading, survey = column.reading, column.survey
        facts = []
        if reading.convention == "comma" or (reading.kind is Kind.DATE and survey.doubts["/"]):
            facts.append(_CONVENTIONS.get(reading.convention, "year first"))
        if reading.from_numbers:
            facts.append("numbers read as dates")
        if reading.kind is not Kind.TEXT and survey.missing:
            facts.append(f"{', '.join(map(one_line, survey.missing))} read as missing")
        if reading.misfits:
            facts.append(f"{counted(reading.misfits, 'cell')} did not fit")
        if facts:
            where = [column_letters(at) for at in table.columns[index : index + 1]]
            told[column.name] = "; ".join([*(f"column {letter}" for letter in where), *facts])
    return told
