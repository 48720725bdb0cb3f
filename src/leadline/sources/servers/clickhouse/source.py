"""One database of a ClickHouse server, or all of them, as a source."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from leadline.core.deadline import Deadline
from leadline.core.errors import Refused
from leadline.core.hooks import PastQuery
from leadline.core.notes import Note
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table, table_id
from leadline.sources.servers.address import parse
from leadline.sources.servers.base import ServerSource, promptly
from leadline.sources.servers.clickhouse import catalog, history, settings
from leadline.sources.servers.clickhouse.session import ClickHouseSession

_WARNINGS = {
    "final": ("unmerged_rows", "Rows that have been replaced may still be counted."),
    "aggregate_functions_null_for_empty": (
        "empty_aggregates",
        "Where no row matches, a sum, minimum or maximum reads 0 and not NULL.",
    ),
}


class ClickHouseSource(ServerSource):
    dialect = "clickhouse"

    def __init__(self, url: str, *, name: str | None = None) -> None:
        address = parse(url).require(options=settings.OPTIONS, path_parts=1)
        if url.lower().partition("://")[0].endswith("+https"):
            address = replace(address, options={"secure": "true", **address.options})
        super().__init__(address, name or "".join(address.path) or "clickhouse")
        self._prefix = (self.name,) if name else ()
        self._arguments = settings.connect_arguments(address)
        self._scope = catalog.ONE_DATABASE if address.path else catalog.EVERY_DATABASE

    def tables(self) -> Iterator[Table]:
        with self._catalog() as reader:
            listing = catalog.read_listing(reader, self._scope)
        return listing.tables(self.name, self._path_of)

    def run(self, query: CheckedQuery, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        if needed := settings.needed_by(query.tree, self._locked):
            raise Refused(
                "ClickHouse's settings could make this result wrong, and the account may not "
                "change them.",
                rule="settings",
                remedy=_remedy(needed),
            )
        yield from super().run(query, deadline)

    def notes(self, id: str) -> Sequence[Note]:
        """Warn of what the account's profile keeps Leadline from putting right."""
        return [
            Note(kind, f"{text} {_remedy([setting])}", "warning", (id,))
            for setting, (kind, text) in _WARNINGS.items()
            if setting in self._locked and (setting != "final" or self._collapses(id))
        ]

    def past_queries(self, deadline: Deadline) -> Sequence[PastQuery]:
        with self._reader(deadline) as reader:
            return history.read_queries(reader, self._scope)

    def conventions(self) -> str:
        return (
            "An alias hides a column of the same name everywhere in its SELECT, even in WHERE: "
            "never reuse a column's name. A decimal quotient keeps only its dividend's scale: "
            "cast to Float64 first. LAG and LEAD give 0 for a missing row unless their argument "
            "is wrapped in toNullable."
        )

    @cached_property
    def _locked(self) -> set[str]:
        with promptly(self._address) as deadline, self._pool.session(deadline) as session:
            assert isinstance(session, ClickHouseSession)
            return session.locked

    def _collapses(self, id: str) -> bool:
        with self._catalog() as reader:
            natives = catalog.read_collapsing(reader, self._scope)
        return any(table_id(*self._path_of(native)) == id for native in natives)

    def _marks(self) -> object:
        with self._catalog() as reader:
            return catalog.read_marks(reader, self._scope)

    def _connect(self, deadline: Deadline) -> ClickHouseSession:
        return ClickHouseSession(self._address, self._arguments, deadline)


def _remedy(names: Sequence[str]) -> str:
    wanted = ", ".join(f"{name} = {settings.MEANINGS[name]}" for name in names)
    return f"Give the account readonly = 2, or put {wanted} in its profile."
