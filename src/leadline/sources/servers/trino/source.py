"""A Trino cluster, one of its catalogs, or one schema, as a source."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from leadline.core.deadline import Deadline
from leadline.core.errors import SourceUnavailable
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import MetadataReader, ServerSource
from leadline.sources.servers.listing import Listing
from leadline.sources.servers.trino import catalog, cost
from leadline.sources.servers.trino.catalog import CatalogScope
from leadline.sources.servers.trino.session import OPTIONS, TrinoSession, http_scheme


class TrinoSource(ServerSource):
    dialect = "trino"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = parse(url).require(options=OPTIONS, path_parts=2)
        self._http_scheme = http_scheme(address)
        super().__init__(address, name or next(iter(address.path), "trino"))
        self._notices: tuple[str, ...] = ()

    def tables(self) -> Iterator[Table]:
        listing = Listing()
        for scope in self._each_scope(partial(catalog.read_into, listing)):
            # Some connectors refuse to plan a scan without a filter; sizes are then unknown.
            with suppress(SourceUnavailable), self._catalog() as reader:
                catalog.read_sizes(listing, reader, scope)
        return listing.tables(self.name, self._path_of)

    def estimate_rows(self, query: CheckedQuery, deadline: Deadline) -> float | None:
        with self._reader(deadline) as reader:
            [(explained,)] = reader.rows(f"EXPLAIN (TYPE DISTRIBUTED, FORMAT JSON) {query.sql}")
        return cost.estimate(explained)

    def conventions(self) -> str:
        return (
            "Text is never converted implicitly: write dates as DATE '2024-01-31', and CAST "
            "numbers. Dividing one integer by another drops the remainder."
        )

    def notices(self) -> Sequence[str]:
        return self._notices

    def _marks(self) -> object:
        return self._each_scope(catalog.read_marks)

    def _each_scope(
        self, read: Callable[[MetadataReader, CatalogScope], object]
    ) -> dict[CatalogScope, object]:
        """Read what the URL names. Of a whole cluster, a broken catalog does not hide the rest."""
        if self._address.path:
            scope = CatalogScope(*(part.lower() for part in self._address.path))
            with self._catalog() as reader:
                return {scope: read(reader, scope)}
        with self._catalog() as reader:
            scopes = [CatalogScope(name) for (name,) in reader.rows(catalog.CATALOGS)]
        found, notices = {}, []
        for scope in scopes:
            try:
                with self._catalog() as reader:
                    found[scope] = read(reader, scope)
            except SourceUnavailable as error:
                notices.append(f"The catalog {scope.catalog} was left out. {error.problem}")
        self._notices = tuple(notices)
        return found

    def _connect(self, deadline: Deadline) -> TrinoSession:
        return TrinoSession(self._address, self._http_scheme)
