"""Writes typed tables into the database, and records how each was read."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import duckdb
import numpy as np
import pyarrow as pa

from leadline.core.notes import Note
from leadline.core.source import Document
from leadline.core.tables import Column, Table
from leadline.core.wording import counted
from leadline.sources.ddl import quoted
from leadline.sources.files.cells import Kind, Row, column_letters, one_line
from leadline.sources.files.columns import Habits
from leadline.sources.files.contents import Contents, FileProfile
from leadline.sources.files.extract import Extract
from leadline.sources.files.options import ReadOptions, flag
from leadline.sources.files.survey import Survey
from leadline.sources.files.typed import TypedColumn, column_notes, type_columns

_DESCRIPTION_CHARS = 700
_CONVENTIONS = {"comma": "decimal comma", "dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True, slots=True)
class FileOrigin:
    """Where a table comes from, and the id that it should get."""

    id: str
    file: str
    options: ReadOptions
    updated: str
    sheet: str = ""
    habits: Habits = field(default_factory=Habits)
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    """What holds for every table of the file."""

    @property
    def label(self) -> str:
        return f"{self.file}, sheet {self.sheet}" if self.sheet else self.file


class Cells(Protocol):
    """Where the cells of a table's rows are: in the rows themselves, or on disk."""

    def surveys(self, table: Extract, rows: Sequence[Row]) -> list[Survey]:
        """Survey the cells under each heading."""

    def converted(
        self, table: Extract, rows: Sequence[Row], columns: Sequence[TypedColumn]
    ) -> pa.Table | pa.RecordBatchReader:
        """Return each column as text that DuckDB casts to its type exactly."""


class _HeldCells:
    def surveys(self, table: Extract, rows: Sequence[Row]) -> list[Survey]:
        counts = (Counter(row.cells[i] for row in rows) for i in range(len(table.headings)))
        return [Survey.of(count.items()) for count in counts]

    def converted(
        self, table: Extract, rows: Sequence[Row], columns: Sequence[TypedColumn]
    ) -> pa.Table:
        arrays = []
        for column in columns:
            cells = [row.cells[column.index] for row in rows]
            values = {cell: column.reading.convert(cell) for cell in dict.fromkeys(cells)}
            arrays.append(_text_array([values[cell] for cell in cells]))
        return pa.Table.from_arrays(arrays, [f"c{at}" for at in range(len(arrays))])


def _text_array(texts: Sequence[str | None]) -> pa.Array:
    """`pa.array` would import pandas if it is installed, which takes longer than a small file."""
    encoded = [(text or "").encode() for text in texts]
    starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    valid = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    buffers = map(pa.py_buffer, (starts, b"".join(encoded), valid))
    return pa.LargeStringArray.from_buffers(len(texts), *buffers)


HELD: Cells = _HeldCells()


class FileStore:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, source: str, earlier: Iterable[Contents]
    ) -> None:
        """`earlier` describes the tables that the database holds already."""
        self.connection = connection
        self.contents = Contents()
        self._source = source
        self._ids: dict[str, Contents] = {}
        self._natives = {t.native[-1].casefold() for part in earlier for t in part.tables}

    def begin(self) -> Contents:
        """Start on the next file."""
        self.contents = Contents()
        return self.contents

    def reclaim(self, earlier: Contents) -> bool:
        """Give a file's tables their ids again, unless reading it now would number them anew."""
        for wanted, table in zip(earlier.wanted_ids, earlier.tables, strict=True):
            if _unused(wanted, self._ids) != table.id:
                return False
            self._ids[table.id.casefold()] = earlier
        return True

    def drop(self, earlier: Contents) -> None:
        for table in earlier.tables:
            kind = "VIEW" if table.view_sql else "TABLE"
            self.connection.execute(f"DROP {kind} main.{quoted(table.native[-1])}")
            self._natives.remove(table.native[-1].casefold())
            if self._ids.get(table.id.casefold()) is earlier:
                del self._ids[table.id.casefold()]

    def add_query(self, select: str, origin: FileOrigin) -> Table:
        """Write a query's rows as a new table."""
        table, created = self._create("TABLE", origin.id, origin.sheet, select)
        rows = created[0][0]
        table = self.contents.tables[-1] = replace(table, row_estimate=rows, updated=origin.updated)
        place = {"file": origin.file, "sheet": origin.sheet, **origin.facts}
        self.contents.layouts[table.id] = {k: v for k, v in place.items() if v} | {"rows": rows}
        return table

    def add_view(self, wanted_id: str, select: str) -> Table:
        """Describe it as a derived table, which a policy on one column does not deny whole."""
        view, _ = self._create("VIEW", wanted_id, "", select)
        view = self.contents.tables[-1] = replace(view, view_sql=select)
        return view

    def add_document(self, name: str, text: str, annotates: Sequence[str] = ()) -> None:
        self.contents.documents.append(Document(name, text, annotates))

    def add_extract(self, table: Extract, origin: FileOrigin, cells: Cells = HELD) -> None:
        """Type, write and describe a table, and write its totals and notes beside it."""
        columns, added = self._write(table, table.rows, cells, origin)
        about = self._keep_notes(table.notes, added.id)
        doubts = list(table.doubts)
        if not added.row_estimate:
            doubts.append(Note("no_rows", "has a header and no rows.", "warning"))
        if table.totals:
            totals = self._add_totals(table, cells, columns, added, origin, about)
            about = f"Its totals rows are apart, in {totals.id}. {about}".strip()
            moved = counted(sum(row.count for row in table.totals), "totals row")
            text = (
                f"has {moved}, moved to {totals.id} so that "
                f"sums do not double ({flag('', 'totals', 'keep')} undoes this)."
            )
            doubts.append(Note("totals_apart", text))
        notes = [replace(note, text=f"{origin.label} {note.text}") for note in doubts]
        self._describe(added, columns, about, origin, notes)
        if any(heading.name for heading in table.headings):
            self.contents.profiles[added.id] = _profile(columns[: len(table.headings)])
        layout = {
            "range": table.range,
            "header_rows": table.header_rows,
            "set_aside": [{"kind": k, "rows": rows} for k, rows in table.set_aside.items() if rows],
            "columns": _how_columns_were_read(table, columns),
            "notices": [note.text for note in self.contents.notes[added.id]],
        }
        self.contents.layouts[added.id] |= {key: value for key, value in layout.items() if value}

    def _create(
        self, kind: str, wanted_id: str, sheet: str, select: str
    ) -> tuple[Table, list[tuple[int]]]:
        table_id = _unused(wanted_id, self._ids)
        native = _unused(sheet or table_id.rpartition(".")[2], self._natives)
        path = f"main.{quoted(native)}"
        created = self.connection.execute(f"CREATE {kind} {path} AS {select}").fetchall()
        self._ids[table_id.casefold()] = self.contents
        self._natives.add(native.casefold())
        relation = self.connection.sql(f"FROM {path}")
        columns = tuple(map(Column, relation.columns, map(str, relation.types)))
        self.contents.tables.append(Table(table_id, columns, self._source, ("main", native)))
        self.contents.wanted_ids.append(wanted_id)
        return self.contents.tables[-1], created

    def _write(
        self, table: Extract, rows: Sequence[Row], cells: Cells, origin: FileOrigin
    ) -> tuple[list[TypedColumn], Table]:
        surveys = cells.surveys(table, rows)
        columns = type_columns(table.headings, surveys, origin.habits, origin.options)
        selected = [f"#{n}::{c.reading.type} AS {quoted(c.name)}" for n, c in enumerate(columns, 1)]
        self.connection.register("leadline cells", cells.converted(table, rows, columns))
        added = self.add_query(f'SELECT {", ".join(selected)} FROM "leadline cells"', origin)
        self.connection.unregister("leadline cells")
        return columns, added

    def _add_totals(
        self,
        table: Extract,
        cells: Cells,
        parts: Sequence[TypedColumn],
        main: Table,
        origin: FileOrigin,
        about: str,
    ) -> Table:
        parts = parts[: len(table.headings)]
        marks = Counter(c.reading.convention for c in parts if c.reading.kind is Kind.NUMBER)
        habits = origin.habits.learn([column.survey for column in parts])
        habits = replace(habits, mark=habits.mark or max(marks, key=marks.__getitem__, default=""))
        signs = {(c.name.casefold(), "credits"): c.reading.credits for c in parts}
        options = origin.options.overriding(signs)
        beside = replace(origin, id=f"{main.id}_totals", options=options, habits=habits, sheet="")
        columns, added = self._write(table, table.totals, cells, beside)
        about = f"The totals rows of {main.id}, as the file states them. {about}".strip()
        self._describe(replace(added, upstream=(main.id,)), columns, about, beside)
        if origin.sheet:
            self.contents.layouts[added.id]["sheet"] = origin.sheet
        return added

    def _describe(
        self,
        table: Table,
        columns: Sequence[TypedColumn],
        about: str,
        origin: FileOrigin,
        notes: Sequence[Note] = (),
    ) -> None:
        every = [*origin.notes, *notes, *column_notes(columns, origin.label)]
        self.contents.notes[table.id] = [replace(note, tables=(table.id,)) for note in every]
        described = tuple(
            replace(column, description=typed.description)
            for column, typed in zip(table.columns, columns, strict=True)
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


def _profile(columns: Sequence[TypedColumn]) -> FileProfile:
    habits = Habits().learn([column.survey for column in columns])
    typed = [column for column in columns if column.reading.kind is not Kind.TEXT]
    return FileProfile(
        [column.name for column in columns],
        blank=[column.name for column in columns if not column.survey.present],
        misfits={c.name: c.reading.misfits for c in typed if c.reading.misfits},
        units={c.name: c.reading.description for c in typed if c.reading.description},
        mark=habits.mark,
        order=habits.order,
    )


def _is_caption(row: Row) -> bool:
    return row.size == 1 and isinstance(row.cells[row.filled[0]], str)


def _unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def _how_columns_were_read(table: Extract, columns: Sequence[TypedColumn]) -> dict[str, str]:
    told = {}
    for index, column in enumerate(columns[: len(table.headings)]):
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
