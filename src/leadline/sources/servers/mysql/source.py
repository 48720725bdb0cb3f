"""One database of a MySQL or MariaDB server, or all of them, as a source."""

from collections.abc import Iterator
from functools import cached_property

from leadline.core.deadline import Deadline
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import ServerSource
from leadline.sources.servers.listing import Native
from leadline.sources.servers.mysql import catalog, cost
from leadline.sources.servers.mysql.session import MySqlSession
from leadline.sources.servers.mysql.settings import OPTIONS, connect_arguments

_UTC = "+00:00"


class MySqlSource(ServerSource):
    dialect = "mysql"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = parse(url)
        address.require(options=OPTIONS, path_parts=1)
        super().__init__(address, name or "".join(address.path) or address.scheme)
        self._is_named = bool(name)
        self._arguments = connect_arguments(address)
        self._timezone = address.options.get("timezone", _UTC)
        self._scope = catalog.ONE_DATABASE if address.path else catalog.EVERY_DATABASE

    def tables(self) -> Iterator[Table]:
        with self._catalog() as reader:
            listing = catalog.read_listing(reader, self._scope)
        return listing.tables(self.name, self._path_of)

    def estimate_rows(self, query: CheckedQuery, deadline: Deadline) -> float | None:
        explain = "EXPLAIN EXTENDED" if self._is_mariadb else "EXPLAIN FORMAT=TRADITIONAL"
        with self._reader(deadline) as reader:
            return cost.estimate(reader.records(f"{explain} {query.sql}"), query.tree)

    def conventions(self) -> str:
        server = (
            "The server is MariaDB: it has no LATERAL, and no ->> (use JSON_VALUE)."
            if self._is_mariadb
            else "The server is MySQL."
        )
        zone = "UTC" if self._timezone == _UTC else self._timezone
        return f"{server} There is no FULL JOIN, and NOW() and TIMESTAMP columns are in {zone}."

    @cached_property
    def _is_mariadb(self) -> bool:
        with self._catalog() as reader:
            return "mariadb" in reader.rows("SELECT VERSION()")[0][0].lower()

    def _marks(self) -> object:
        with self._catalog() as reader:
            return catalog.read_marks(reader, self._scope)

    def _path_of(self, native: Native) -> Native:
        if self._address.path:
            return self.name, native[-1]
        return (self.name, *native) if self._is_named else native

    def _connect(self, deadline: Deadline) -> MySqlSession:
        return MySqlSession(self._address, self._arguments, self._timezone, deadline)
