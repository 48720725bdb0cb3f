"""A BigQuery project, or some of its datasets, as a source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed
from leadline.core.hooks import PastQuery
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.servers.base import ServerSource
from leadline.sources.servers.bigquery.catalog import BigQueryCatalog, grouped
from leadline.sources.servers.bigquery.history import read_statements
from leadline.sources.servers.bigquery.session import BigQuerySession
from leadline.sources.servers.bigquery.settings import read_address
from leadline.sources.servers.previews import first_rows_of


class BigQuerySource(ServerSource):
    dialect = "bigquery"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = read_address(url)
        super().__init__(address, name or address.host)
        listed = address.options.get("datasets", "").split(",")
        self._datasets = [*address.path, *filter(None, map(str.strip, listed))]
        self._notices: Sequence[str] = ()

    def tables(self) -> Iterator[Table]:
        with self._bigquery_catalog() as catalog:
            return catalog.tables(self.name)

    def estimate_bytes(self, query: CheckedQuery, deadline: Deadline) -> int | None:
        with self._session(deadline) as session:
            return session.dry_run(query.sql, deadline)

    def preview(self, query: CheckedQuery, deadline: Deadline) -> Iterator[pa.RecordBatch] | None:
        if (wanted := first_rows_of(query)) is None:
            return None
        with self._session(deadline) as session:
            batches = session.first_rows(wanted, deadline)
        return iter(batches) if batches else None

    def past_queries(self, deadline: Deadline) -> Sequence[PastQuery]:
        with self._session(deadline) as session:
            return read_statements(session, deadline)

    def conventions(self) -> str:
        return (
            "Every byte of each column that is read costs money, whatever the LIMIT: select few "
            "columns, and compare a table's partition column with constants. Double quotes make "
            "a string, not a name. Division by zero is an error: use SAFE_DIVIDE."
        )

    def notices(self) -> Sequence[str]:
        return self._notices

    def _marks(self) -> object:
        with self._bigquery_catalog() as catalog:
            return catalog.marks()

    @contextmanager
    def _bigquery_catalog(self) -> Iterator[BigQueryCatalog]:
        with self._catalog() as reader:
            assert isinstance(reader.session, BigQuerySession)
            locations = dict.fromkeys(self._datasets, "")
            if len(locations) != 1:
                found = reader.session.locations(reader.deadline)
                if absent := locations.keys() - found.keys():
                    raise QueryFailed(f"It has no dataset {min(absent)}.")
                locations = {name: found[name] for name in locations or found}
            groups = list(grouped(self._address.host, locations))
            catalog = BigQueryCatalog(reader, groups, whole=bool(self._datasets))
            yield catalog
            self._notices = tuple(catalog.notices)

    @contextmanager
    def _session(self, deadline: Deadline) -> Iterator[BigQuerySession]:
        with self._pool.session(deadline) as session:
            assert isinstance(session, BigQuerySession)
            yield session

    def _connect(self, deadline: Deadline) -> BigQuerySession:
        return BigQuerySession(self._address)
