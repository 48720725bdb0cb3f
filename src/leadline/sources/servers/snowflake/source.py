"""A Snowflake account, or one database or schema of it, as a source."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.hooks import PastQuery
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.dialects import dialect_named
from leadline.sources.servers.base import MetadataReader, ServerSource
from leadline.sources.servers.listing import Listing
from leadline.sources.servers.previews import first_rows_of
from leadline.sources.servers.snowflake import catalog, history
from leadline.sources.servers.snowflake.session import SnowflakeSession
from leadline.sources.servers.snowflake.settings import read_address


class SnowflakeSource(ServerSource):
    dialect = "snowflake"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = read_address(url)
        super().__init__(address, name or next(iter(address.path), "snowflake").strip('"'))

    def tables(self) -> Iterator[Table]:
        listing = Listing()
        with self._catalog() as reader:
            for database in self._databases(reader):
                catalog.add_database(listing, reader, database)
        return listing.tables(self.name, self._path_of)

    def estimate_bytes(self, query: CheckedQuery, deadline: Deadline) -> int | None:
        """The plan counts every column of the partitions that a filter does not rule out."""
        with self._reader(deadline) as reader:
            plan = json.loads(reader.rows(f"EXPLAIN USING JSON {query.sql}")[0][0])
        assigned: int | None = plan.get("GlobalStats", {}).get("bytesAssigned")
        return assigned

    def preview(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch] | None:
        """Such a query stops at its LIMIT, though its plan may count the whole table."""
        return self.run(query, deadline) if first_rows_of(query) else None

    def past_queries(self, deadline: Deadline) -> Sequence[PastQuery]:
        with self._reader(deadline) as reader:
            return history.read_statements(reader)

    def conventions(self) -> str:
        return (
            "A name without quotes is read in upper case. Compare a table's partition column "
            "with constants, to scan less. Cast what a path gives, as in payload:city::STRING. "
            "Division by zero is an error: use NULLIF."
        )

    def _marks(self) -> object:
        """Sizes change with every load, so they are read again only the next day."""
        with self._catalog() as reader:
            return catalog.read_marks(reader, self._databases(reader)), datetime.now(UTC).date()

    def _databases(self, reader: MetadataReader) -> list[catalog.Database]:
        if path := self._address.path:
            stored = dialect_named(self.dialect).stored_name
            return [catalog.Database(*(stored(n.strip('"'), quoted='"' in n) for n in path))]
        names = sorted(shown["name"] for shown in reader.records("SHOW DATABASES"))
        return [catalog.Database(name) for name in names if name != "SNOWFLAKE"]

    def _connect(self, deadline: Deadline) -> SnowflakeSession:
        return SnowflakeSession(self._address)
