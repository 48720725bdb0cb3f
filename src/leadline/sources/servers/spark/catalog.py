"""Spark's catalog. It has no information_schema, so many commands are sent in each request."""

import datetime
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed
from leadline.sources.servers.listing import Listing, Native
from leadline.sources.servers.spark.describe import add_table
from leadline.sources.servers.spark.session import SparkConnection

# The server asks its metastore about each table in turn.
_FEW_TABLES = 50
_MOST_REQUESTS = 10
_FEWEST_PER_REQUEST = 200


@dataclass(frozen=True, slots=True)
class SparkCatalog:
    session: SparkConnection
    deadline: Deadline
    scope: Native
    """Nothing for the current catalog, a catalog, or a catalog and one of its schemas."""
    notices: list[str] = field(default_factory=list)

    def marks(self) -> object:
        """Spark keeps no version, so a large catalog is judged by its names, and by the day."""
        natives = self._natives()
        if len(natives) <= _FEW_TABLES:
            return self._described(natives).marks()
        return natives, datetime.date.today()

    def listing(self) -> Listing:
        return self._described(self._natives())

    def _natives(self) -> list[Native]:
        found: dict[Native, list[Any]]
        if len(self.scope) == 2:
            [rows] = self.session.show([f"SHOW TABLES IN {_quoted(self.scope)}"], self.deadline)
            found = {self.scope: rows}
        else:
            found = dict(self._each("SHOW TABLES IN", self._schemas()))
        return sorted(
            (*schema, name)
            for schema, rows in found.items()
            for _, name, is_temporary in rows
            if not is_temporary
        )

    def _schemas(self) -> list[Native]:
        command = f"SHOW SCHEMAS IN {_quoted(self.scope)}" if self.scope else "SHOW SCHEMAS"
        [rows] = self.session.show([command], self.deadline)
        [[[current]]] = self.session.show(["SELECT current_catalog()"], self.deadline)
        names = (name[1:-1].replace("``", "`") if name[0] == "`" else name for (name,) in rows)
        return [(*(self.scope or [current]), n) for n in names if n != "information_schema"]

    def _described(self, natives: Sequence[Native]) -> Listing:
        listing = Listing()
        size = max(_FEWEST_PER_REQUEST, math.ceil(len(natives) / _MOST_REQUESTS))
        for start in range(0, len(natives), size):
            for native, rows in self._each("DESCRIBE EXTENDED", natives[start : start + size]):
                add_table(listing, native, rows)
        return listing

    def _each(self, verb: str, paths: Sequence[Native]) -> Iterator[tuple[Native, list[Any]]]:
        """Ask about all at once. One that fails spoils its request, so it is found by halving."""
        commands = [f"{verb} {_quoted(path)}" for path in paths]
        try:
            found = self.session.show(commands, self.deadline) if paths else []
        except QueryFailed as error:
            if len(paths) == 1:
                self.notices.append(f"{'.'.join(paths[0])} was left out. {error.problem}")
            else:
                yield from self._each(verb, paths[: len(paths) // 2])
                yield from self._each(verb, paths[len(paths) // 2 :])
        else:
            yield from zip(paths, found, strict=True)


def _quoted(path: Native) -> str:
    return ".".join(exp.to_identifier(part, quoted=True).sql("spark") for part in path)
