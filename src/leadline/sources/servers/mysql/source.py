"""One database of a MySQL or MariaDB server, or all of them, as a source."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import ServerSource
from leadline.sources.servers.mysql import catalog, cost, instants
from leadline.sources.servers.mysql.session import ExplainDenied, MySqlSession
from leadline.sources.servers.mysql.settings import OPTIONS, connect_arguments
from leadline.sources.zones import is_fixed


class MySqlSource(ServerSource):
    dialect = "mysql"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = parse(url).require(options=OPTIONS, path_parts=1)
        super().__init__(address, name or "".join(address.path) or address.scheme)
        self._prefix = (self.name,) if name else ()
        self._arguments = connect_arguments(address)
        self._scope = catalog.ONE_DATABASE if address.path else catalog.EVERY_DATABASE

    def tables(self) -> Iterator[Table]:
        with self._catalog() as reader:
            listing = catalog.read_listing(reader, self._scope)
        return listing.tables(self.name, self._path_of)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        sql = instants.with_epochs(query) if not is_fixed(self._time_zone) else query.sql
        with closing(super().run(replace(query, sql=sql), deadline)) as batches:
            for batch in batches:
                yield batch if sql == query.sql else instants.from_epochs(batch, self._time_zone)

    def estimate_rows(self, query: CheckedQuery, deadline: Deadline) -> float | None:
        explain = "EXPLAIN EXTENDED" if self._is_mariadb else "EXPLAIN FORMAT=TRADITIONAL"
        with suppress(ExplainDenied), self._reader(deadline) as reader:
            return cost.estimate(reader.records(f"{explain} {query.sql}"), query.tree)
        return None

    def conventions(self) -> str:
        server = (
            "The server is MariaDB: it has no LATERAL, and no ->> (use JSON_VALUE)."
            if self._is_mariadb
            else "The server is MySQL."
        )
        zone = self._time_zone
        return f"{server} There is no FULL JOIN, and NOW() and TIMESTAMP columns are in {zone}."

    @cached_property
    def _is_mariadb(self) -> bool:
        with self._catalog() as reader:
            return "mariadb" in reader.rows("SELECT VERSION()")[0][0].lower()

    @cached_property
    def _time_zone(self) -> str:
        return self.time_zone()

    def _marks(self) -> object:
        with self._catalog() as reader:
            return catalog.read_marks(reader, self._scope)

    def _connect(self, deadline: Deadline) -> MySqlSession:
        return MySqlSession(self._address, self._arguments, deadline)
