"""One catalog of a Spark cluster, or one schema of it, as a source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leadline.core.deadline import Deadline
from leadline.core.hooks import PastQuery
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import ServerSource
from leadline.sources.servers.spark import cost, history
from leadline.sources.servers.spark.catalog import SparkCatalog
from leadline.sources.servers.spark.session import SparkConnection
from leadline.sources.servers.spark.settings import OPTIONS, signed_in


class SparkSource(ServerSource):
    dialect = "spark"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = parse(url).require(options=OPTIONS, path_parts=2)
        super().__init__(address, name or next(iter(address.path), "spark"))
        self._login = signed_in(address)
        self._notices: Sequence[str] = ()

    def tables(self) -> Iterator[Table]:
        with self._spark_catalog() as catalog:
            listing = catalog.listing()
        self._notices = tuple(catalog.notices)
        return listing.tables(self.name, lambda native: (self.name, *native[1:]))

    def estimate_bytes(self, query: CheckedQuery, deadline: Deadline) -> int | None:
        with self._pool.session(deadline) as session:
            assert isinstance(session, SparkConnection)
            return cost.estimate(session.explain(query.sql, deadline))

    def past_queries(self, deadline: Deadline) -> Sequence[PastQuery]:
        with self._reader(deadline) as reader:
            return history.read_queries(reader)

    def conventions(self) -> str:
        return (
            "Double quotes make a string, not a name. A bad CAST or a division by zero is an "
            "error: use TRY_CAST and TRY_DIVIDE. Date patterns are Java's, as in 'yyyy-MM-dd'."
        )

    def notices(self) -> Sequence[str]:
        return self._notices

    def _marks(self) -> object:
        with self._spark_catalog() as catalog:
            return catalog.marks()

    @contextmanager
    def _spark_catalog(self) -> Iterator[SparkCatalog]:
        with self._catalog() as reader:
            assert isinstance(reader.session, SparkConnection)
            yield SparkCatalog(reader.session, reader.deadline, self._address.path)

    def _connect(self, deadline: Deadline) -> SparkConnection:
        return SparkConnection(self._login)
