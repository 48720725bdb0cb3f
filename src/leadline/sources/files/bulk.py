"""Hands over the cells of a table that is too large for memory, a batch at a time."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadline.sources.files.cells import Cell, Row
from leadline.sources.files.extract import Extract
from leadline.sources.files.parallel import mapped
from leadline.sources.files.spool import Batch, Spool
from leadline.sources.files.survey import Survey
from leadline.sources.files.typed import TypedColumn
from leadline.sources.files.vectors import BulkConverter, BulkSurvey, representatives

_SAMPLED_ROWS = 1_000
_FEWEST_SAMPLED = 100


class SpooledCells:
    """Implements `Cells`. A row with a run brings the others of its run along."""

    def __init__(self, spool: Spool, written: Mapping[int, Sequence[Cell]]) -> None:
        """`written` has the cells of each row that is in memory, before any was changed."""
        self._spool = spool
        self._written = written

    def surveys(self, table: Extract, rows: Sequence[Row]) -> list[Survey]:
        sample = rows[:: len(rows) // _SAMPLED_ROWS + 1]
        surveys = [
            Survey.of(Counter(row.cells[index] for row in sample).items())
            for index in range(len(table.headings))
        ]
        whole = {i: BulkSurvey() for i, survey in enumerate(surveys) if not _is_surely_text(survey)}
        batches = self._columns(table, rows) if whole else ()
        for found in mapped(lambda cells: [representatives(cells[i]) for i in whole], batches):
            for survey, counted in zip(whole.values(), found, strict=True):
                survey.add(counted)
        return [whole[i].result() if i in whole else survey for i, survey in enumerate(surveys)]

    def converted(
        self, table: Extract, rows: Sequence[Row], columns: Sequence[TypedColumn]
    ) -> pa.RecordBatchReader:
        schema = pa.schema((f"c{at}", pa.string()) for at in range(len(columns)))
        converters = [(column.index, BulkConverter(column.reading)) for column in columns]
        batches = mapped(
            lambda cells: pa.record_batch([c.convert(cells[i]) for i, c in converters], schema),
            self._columns(table, rows),
        )
        return pa.RecordBatchReader.from_batches(schema, batches)

    def _columns(self, table: Extract, rows: Sequence[Row]) -> Iterator[list[pa.Array]]:
        if not any(row.run for row in rows):
            held = Batch.of_rows(rows)
            if rows:
                yield [held.column(index) for index in range(len(table.headings))]
            return
        firsts = np.array([row.number for row in rows])
        lasts = np.array([row.last for row in rows])
        changes = [self._changes(table, rows, index) for index in range(len(table.headings))]
        for whole in self._spool:
            owners = np.searchsorted(firsts, whole.numbers, "right") - 1
            places = np.flatnonzero((owners >= 0) & (whole.numbers <= lasts[owners]))
            if not len(places):
                continue
            batch = whole.take(places)
            columns = [batch.column(position) for position in table.columns]
            columns += [pa.repeat("", len(batch))] * (len(changes) - len(columns))
            yield [
                column if changed is None else pc.coalesce(changed.take(owners[places]), column)
                for column, changed in zip(columns, changes, strict=True)
            ]

    def _changes(self, table: Extract, rows: Sequence[Row], index: int) -> pa.Array | None:
        """Return each row's cell where it is not as written, such as a label that was repeated."""
        cells: list[Cell | None] = [row.cells[index] for row in rows]
        if index < len(table.columns):
            position = table.columns[index]
            written = [self._written[row.number][position] for row in rows]
            if cells == written:
                return None
            cells = [None if new == old else new for new, old in zip(cells, written, strict=True)]
        return pa.array(cells, pa.string())


class SpooledRecords(SpooledCells):
    """Every row of the spool is a record. The rows in memory are only a sample."""

    def __init__(self, spool: Spool, with_text: Container[int]) -> None:
        """Columns not in `with_text` held nothing but numbers before they were spooled."""
        super().__init__(spool, {})
        self._with_text = with_text

    def surveys(self, table: Extract, rows: Sequence[Row]) -> list[Survey]:
        return [
            each if at in self._with_text else replace(each, stored=each.numbers, bare=0, codes=0)
            for at, each in enumerate(super().surveys(table, rows))
        ]

    def _columns(self, table: Extract, rows: Sequence[Row]) -> Iterator[list[pa.Array]]:
        for batch in self._spool:
            yield [batch.column(index) for index in range(len(table.headings))]


def _is_surely_text(sample: Survey) -> bool:
    figures = sample.numbers + sample.dates + sample.truths + sample.durations
    return sample.present >= _FEWEST_SAMPLED and 10 * figures < sample.present
