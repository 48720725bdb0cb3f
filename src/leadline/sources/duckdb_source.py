"""A DuckDB file as a source."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import duckdb
import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, SourceUnavailable
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Table
from leadline.sources.duckdb_engine import DuckDBEngine
from leadline.sources.duckdb_schema import describe
from leadline.sources.stamps import stamp


class DuckDBSource(Source):
    dialect = "duckdb"

    def __init__(self, path: Path, *, name: str) -> None:
        self.name = name
        self._path = path.resolve()
        self.location = str(self._path)
        self._engine = DuckDBEngine(self._path, hold=False)
        self._notices: Sequence[str] = ()
        try:
            with self._engine.connection():
                pass
        except SourceUnavailable as error:
            raise BadInput(error.problem, remedy=error.remedy) from error

    def fingerprint(self) -> str:
        return stamp(self._path, self._path.with_name(f"{self._path.name}.wal"))

    def tables(self) -> Iterator[Table]:
        try:
            with self._engine.connection() as connection:
                tables, self._notices = describe(self.name, connection)
        except duckdb.Error as error:
            raise SourceUnavailable(
                f"Cannot list the tables of {self.location}: {error}",
                remedy="Check the disk, or restore the file from a copy.",
            ) from error
        return iter(tables)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch]:
        return self._engine.run(query.sql, deadline)

    def notices(self) -> Sequence[str]:
        return self._notices

    def kept_open(self) -> AbstractContextManager[object]:
        return self._engine.connection()

    def close(self) -> None:
        self._engine.close()
