"""A query's result, as the rest of Leadline holds it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

HEAD_ROWS = 1_000


@dataclass(frozen=True, slots=True)
class ColumnSummary:
    """Statistics of one column. `minimum` and `maximum` are cells; the counts are not."""

    name: str
    type: str
    null_rate: float
    distinct: int | None = None
    distinct_is_exact: bool = True
    minimum: object = None
    maximum: object = None


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    """Random and unguessable; it names the stored file."""
    columns: tuple[ColumnSummary, ...]
    """In the query's order, under the query's names, which may repeat."""
    row_count: int
    head: pa.Table
    """The first `HEAD_ROWS` rows."""
    digest: str
    """Equal for equal rows, whatever their order, column names or numeric types."""
    path: Path | None = None
    """The Parquet file with every row. None for a small result, which `head` holds whole."""

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)
