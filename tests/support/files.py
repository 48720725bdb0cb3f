"""Writes small files and loads them as a user would."""

from dataclasses import dataclass
from types import SimpleNamespace

import xlsxwriter

from leadline.core.deadline import Deadline
from leadline.sources.files import FileSource


@dataclass
class Loaded:
    source: object

    @property
    def ids(self):
        return [table.id for table in self.source.tables()]

    @property
    def notices(self):
        notes = (note.text for table_id in self.ids for note in self.notes(table_id))
        return "\n".join([*self.source.notices(), *notes])

    def notes(self, table_id=None):
        return self.source.notes(self.table(table_id).id)

    @property
    def documents(self):
        return {document.name: document.text for document in self.source.documents()}

    def table(self, table_id=None):
        return next(table for table in self.source.tables() if table_id in (None, table.id))

    def names(self, table_id=None):
        return list(self.table(table_id).column_names)

    def types(self, table_id=None):
        return [column.type.partition("(")[0] for column in self.table(table_id).columns]

    def rows(self, table_id=None, select="*"):
        path = ".".join('"' + part.replace('"', '""') + '"' for part in self.table(table_id).native)
        query = SimpleNamespace(sql=f"SELECT {select} FROM {path}")
        batches = list(self.source.run(query, Deadline(60)))
        return [
            row
            for batch in batches
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        ]


def load(path, options=None):
    name = path.name.partition(".")[0]
    return Loaded(FileSource(path, name=name, home=path.parent / ".home", options=options or {}))


def load_text(folder, text, name="t.csv", encoding="utf-8", options=None):
    (folder / name).write_bytes(text.encode(encoding))
    return load(folder / name, options)


def load_workbook(folder, sheets, merges=(), options=None):
    """Write sheets of rows. Each merge, as (top, left, bottom, right), is on the first sheet."""
    path = folder / "t.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for position, (name, rows) in enumerate(sheets.items()):
            sheet = book.add_worksheet(name)
            for merge in merges if position == 0 else ():
                sheet.merge_range(*merge, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return load(path, options)
