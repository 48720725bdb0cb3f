"""What outlives a question: sources, their catalog, the guard and the stores."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pyarrow as pa

from leadline.catalog import Catalog
from leadline.core.deadline import Deadline
from leadline.core.errors import Refused
from leadline.core.layout import LaidOut
from leadline.core.policy import Policy
from leadline.core.result import Result
from leadline.core.source import WORKBENCH, CheckedQuery, Estimating, Source, Zoned
from leadline.core.tables import Hit, Table, distinct_names
from leadline.gateway.samples import SampleCache
from leadline.guard import Guard
from leadline.results import ResultStore
from leadline.sandbox import Sandbox
from leadline.sources import Workbench


@dataclass(frozen=True)
class Resources:
    sources: Mapping[str, Source]
    catalog: Catalog
    guard: Guard
    policy: Policy
    store: ResultStore
    workbench: Workbench = field(default_factory=Workbench)
    sandbox: Sandbox = field(default_factory=Sandbox)
    samples: SampleCache = field(default_factory=SampleCache)

    @property
    def restricts(self) -> bool:
        return self.policy.access.restricts

    def dialect_of(self, source: str) -> str:
        return "duckdb" if source == WORKBENCH else self.sources[source].dialect

    def layout(self, table: Table) -> Mapping[str, object]:
        """Say how a table was read. That names every column, so a restricted role is not told."""
        source = self.sources[table.source]
        return source.layout(table.id) if isinstance(source, LaidOut) and not self.restricts else {}

    def search(self, question: str, *, k: int, database: str | None = None) -> list[Hit]:
        visible = self.guard.visible if self.restricts else None
        return self.catalog.search(question, k=k, database=database, visible=visible)

    @contextmanager
    def stream(
        self, query: CheckedQuery, results: Mapping[str, Result], deadline: Deadline
    ) -> Iterator[Iterator[pa.RecordBatch]]:
        """Run a query where its tables are. One that spans sources is fed to the workbench."""
        with ExitStack() as cleanup:
            if query.source == WORKBENCH:
                used = [table for table in query.tables if table.source == WORKBENCH]
                inputs = {table.id: self._input(table, results[table.id]) for table in used}
                for name, fetch in query.inputs:
                    with self.stream(fetch, results, deadline) as fetched:
                        staged = self.store.save(self._capped(fetched, fetch), inline_rows=1_000)
                    cleanup.callback(self.store.discard, staged)
                    inputs[name] = self.store.dataset(staged)
                origins = (self.sources[fetch.source] for _, fetch in query.inputs)
                zone = next((each.time_zone() for each in origins if isinstance(each, Zoned)), None)
                batches = self.workbench.run(query, deadline, inputs, zone)
            else:
                source = self.sources[query.source]
                if isinstance(source, Estimating):
                    self._check_cost(source.estimate_rows(query, deadline))
                batches = source.run(query, deadline)
            if close := getattr(batches, "close", None):
                cleanup.callback(close)
            yield batches

    def close(self) -> None:
        self.sandbox.close()
        self.workbench.close()
        self.catalog.close()
        for source in self.sources.values():
            source.close()

    def _input(self, table: Table, result: Result) -> object:
        """Offer a result under the column names that the model knows, which may be stand-ins."""
        if list(table.column_names) == distinct_names(result.column_names):
            return self.store.dataset(result)
        return self.store.read(result).rename_columns(table.column_names)

    def _check_cost(self, rows: float | None) -> None:
        limit = self.policy.limits.max_scan_rows
        if rows is not None and rows > limit:
            raise Refused(
                f"The engine expects to process {rows:,.0f} rows; the limit is {limit:,}.",
                rule="cost",
                remedy="Filter on a date, partition or indexed column, and give every join a "
                "condition; or raise limits.max_scan_rows in the policy.",
            )

    def _capped(
        self, batches: Iterator[pa.RecordBatch], fetch: CheckedQuery
    ) -> Iterator[pa.RecordBatch]:
        room = limit = self.policy.limits.max_staged_rows
        for batch in batches:
            room -= batch.num_rows
            if room < 0:
                raise Refused(
                    f"{fetch.tables[0].id} has more than {limit:,} rows, too many to join with "
                    "another source.",
                    rule="cost",
                    remedy="Filter or aggregate it in a step of its own, then join that result; "
                    "or raise limits.max_staged_rows in the policy.",
                )
            yield batch
