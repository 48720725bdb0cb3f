"""A PostgreSQL database as a source."""

import os
from collections.abc import Iterator

from psycopg import pq

from leadline.core.deadline import Deadline
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import ServerSource
from leadline.sources.servers.postgres import catalog, cost
from leadline.sources.servers.postgres.session import PostgresSession


class PostgresSource(ServerSource):
    dialect = "postgres"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = parse(url)
        known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
        address.require(options={*known, "schemas"}, path_parts=1)
        given = {
            "host": address.host,
            "port": str(address.port or ""),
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

    def tables(self) -> Iterator[Table]:
        with self._catalog() as reader:
            listing = catalog.read_listing(reader, self._schemas)
        return listing.tables(self.name, lambda native: (self.name, *native))

    def estimate_rows(self, query: CheckedQuery, deadline: Deadline) -> float | None:
        with self._reader(deadline) as reader:
            return cost.estimate(reader, query.sql)

    def conventions(self) -> str:
        return (
            "Dividing one integer by another drops the remainder, and ROUND(x, n) takes no float: "
            "cast to NUMERIC first."
        )

    def _marks(self) -> object:
        with self._catalog() as reader:
            return catalog.read_marks(reader)

    def _connect(self, deadline: Deadline) -> PostgresSession:
        return PostgresSession(self._address, self._parameters, deadline)
