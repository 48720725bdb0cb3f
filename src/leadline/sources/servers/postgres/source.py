"""A PostgreSQL database as a source."""

import os
import re
from collections.abc import Generator, Iterator, Sequence

import pyarrow as pa
from psycopg import pq

from leadline.core.deadline import Deadline
from leadline.core.hooks import PastQuery
from leadline.core.notes import Note
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table, table_id
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import ServerSource
from leadline.sources.servers.listing import Native
from leadline.sources.servers.postgres import catalog, cost, history, row_security
from leadline.sources.servers.postgres.session import PostgresSession, redshift_refusal

_REDSHIFT_HOST = re.compile(r"\.redshift(-serverless)?\.amazonaws\.com", re.IGNORECASE)


class PostgresSource(ServerSource):
    dialect = "postgres"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
        address = parse(url).require(options={*known, "schemas"}, path_parts=1, standbys=True)
        if _REDSHIFT_HOST.search(address.host):
            raise redshift_refusal()
        hosts, ports = zip(*address.endpoints, strict=True)
        given = {
            "host": ",".join(hosts),
            "port": ",".join(str(port or "") for port in ports) if any(ports) else "",
            "user": address.user,
            "password": address.password,
            "dbname": "".join(address.path),
            "fallback_application_name": "leadline",
            **address.options,
        }
        self._schemas = [schema for schema in given.pop("schemas", "").split(",") if schema]
        # What is left out, libpq takes from PGHOST, PGPASSWORD, ~/.pgpass and the like.
        self._parameters = {key: value for key, value in given.items() if value}
        database = given["dbname"] or given.get("service") or os.environ.get("PGDATABASE")
        super().__init__(address, name or database or address.user or "postgres")
        self._limited: dict[Native, row_security.RowLimit] | None = None

    def tables(self) -> Iterator[Table]:
        with self._catalog() as reader:
            listing = catalog.read_listing(reader, self._schemas)
        return listing.tables(self.name, lambda native: (self.name, *native))

    def run(self, query: CheckedQuery, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        for table in query.tables:
            if limit := self._row_limits().get(table.native):
                with self._reader(deadline) as reader:
                    is_blind = row_security.hides_every_row(reader, table, limit)
                if is_blind:
                    raise row_security.refusal(table)
        yield from super().run(query, deadline)

    def notes(self, id: str) -> Sequence[Note]:
        is_limited = any(table_id(self.name, *native) == id for native in self._row_limits())
        return [row_security.note(id)] if is_limited else []

    def estimate_rows(self, query: CheckedQuery, deadline: Deadline) -> float | None:
        with self._reader(deadline) as reader:
            return cost.estimate(reader, query.sql)

    def past_queries(self, deadline: Deadline) -> Sequence[PastQuery]:
        with self._reader(deadline) as reader:
            return history.read_statements(reader)

    def conventions(self) -> str:
        return (
            "Dividing one integer by another drops the remainder, and ROUND(x, n) takes no float: "
            "cast to NUMERIC first. Cast MONEY to NUMERIC too, to compare or average it."
        )

    def _row_limits(self) -> dict[Native, row_security.RowLimit]:
        if (limited := self._limited) is None:
            with self._catalog() as reader:
                limited = self._limited = row_security.read_limits(reader)
        return limited

    def _marks(self) -> object:
        self._limited = None
        with self._catalog() as reader:
            return catalog.read_marks(reader)

    def _connect(self, deadline: Deadline) -> PostgresSession:
        return PostgresSession(self._address, self._parameters, deadline)
