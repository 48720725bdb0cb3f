"""An Arrow, pandas or Polars frame as a source of one table."""

import secrets
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Column, Table, distinct_names, table_id
from leadline.sources.duckdb_engine import DuckDBEngine
from leadline.sources.files import limits


class FrameSource(Source):
    """Queries the frame in memory, under its own types. Nothing is written to disk."""

    dialect = "duckdb"
    location = ""

    def __init__(self, frame: object, *, name: str) -> None:
        self.name = name
        self._id = table_id(name)
        self._data = _as_arrow(frame, name)
        self._engine = DuckDBEngine(None)
        self._fingerprint = secrets.token_hex(16)
        try:
            with self._engine.connection() as connection:
                relation = connection.from_arrow(self._data)
                columns = tuple(map(Column, relation.columns, map(str, relation.types)))
        except duckdb.Error as error:
            raise BadInput(
                f"The frame {name} has a type that DuckDB cannot read: {error}",
                remedy="Convert that column to text.",
            ) from error
        self._table = Table(
            self._id, columns, source=name, native=(self._id,), row_estimate=self._data.num_rows
        )

    def fingerprint(self) -> str:
        return self._fingerprint

    def tables(self) -> Iterator[Table]:
        yield self._table

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        return self._engine.run(query.sql, deadline, {self._id: self._data})

    def close(self) -> None:
        self._engine.close()


def _as_arrow(frame: Any, name: str) -> pa.Table:
    library = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "polars" in library and hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    try:
        table = _from_pandas(frame) if "pandas" in library else pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise BadInput(
            f"{name} cannot be read as a table: {error}",
            remedy="Pass an Arrow table, or a pandas or Polars data frame.",
        ) from error
    if not table.num_columns:
        raise BadInput(f"The frame {name} is empty: it has no columns.")
    limits.check_shape(f"The frame {name}", table.num_columns)
    names = (old or f"column_{at}" for at, old in enumerate(table.column_names, start=1))
    return table.rename_columns(distinct_names(names))


def _from_pandas(frame: Any) -> pa.Table:
    """Keep an index that means something, join stacked headings, and read mixed cells as text."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    names, arrays = [], []
    for label, series in frame.items():
        parts = label if isinstance(label, tuple) else (label,)
        names.append(" ".join(map(str, parts)).strip())
        if str(series.dtype).startswith(("period", "interval")):
            series = series.astype("string")
        try:
            arrays.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            arrays.append(pa.array(series.astype("string"), from_pandas=True))
    return pa.Table.from_arrays(arrays, names)
