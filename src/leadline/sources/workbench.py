"""The local engine for named results and for joins across sources."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from leadline.core.deadline import Deadline
from leadline.core.source import CheckedQuery

if TYPE_CHECKING:
    import pyarrow as pa

    from leadline.sources.duckdb_engine import DuckDBEngine


class Workbench:
    """An empty, locked-down DuckDB that sees only what each query is handed."""

    def run(
        self,
        query: CheckedQuery,
        deadline: Deadline,
        inputs: Mapping[str, object],
        time_zone: str | None = None,
    ) -> Iterator[pa.RecordBatch]:
        """Stream the result as `Source.run` does. `inputs` are Arrow tables or datasets.

        It works in the zone of the inputs' instants, or if they have none, in `time_zone`.
        """
        return self._engine.run(query.sql, deadline, inputs, time_zone)

    def close(self) -> None:
        if "_engine" in vars(self):
            self._engine.close()

    @cached_property
    def _engine(self) -> DuckDBEngine:
        from leadline.sources.duckdb_engine import DuckDBEngine

        return DuckDBEngine(None)
