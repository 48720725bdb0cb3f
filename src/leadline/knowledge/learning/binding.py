"""Finds the tables that a past query read, though the log does not say where it ran."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sqlglot import exp

from leadline.core.tables import Table
from leadline.gateway.runtime import Runtime
from leadline.knowledge.learning.statements import without_parameters
from leadline.query import ResolvedQuery

_DEFAULT_SCHEMAS = ("public", "main", "dbo", "default")
_LENIENT = "sqlite"
"""The last dialect to try, since it reads names in quotes, backticks and brackets alike."""


class LogBinder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        own = (source.dialect for source in runtime.sources.values())
        self._dialects = list(dict.fromkeys([*own, _LENIENT]))
        self._named = cache(runtime.catalog.named)
        self._visible = cache(runtime.guard.visible)

    def parse(self, sql: str) -> ResolvedQuery | None:
        sql = without_parameters(sql)
        parsed = (ResolvedQuery.parse(sql, dialect, ()) for dialect in self._dialects)
        return next(filter(None, parsed), None)

    def bind(self, query: ResolvedQuery, place: str) -> ResolvedQuery | None:
        """Give a query its tables. `place` is the database or schema that it ran in, if known.

        None if it names no known table, or anything that the role may not see.
        """
        nodes = [node for node in query.tree.find_all(exp.Table) if query.is_stored(node)]
        choices = [self._candidates(query, node) for node in nodes]
        neighbours = Counter(schema for each in choices for schema in {t.path[:-1] for t in each})
        names = {column.name.casefold() for column in query.tree.find_all(exp.Column)}

        def fit(table: Table) -> tuple[int, ...]:
            holders = [part.casefold() for part in (*table.path[:-1], *table.native[:-1])]
            return (
                set(place.casefold().split(".")) <= set(holders),
                neighbours[table.path[:-1]],
                len(names.intersection(map(str.casefold, table.column_names))),
                not set(holders[-1:]).isdisjoint(_DEFAULT_SCHEMAS),
            )

        tables: dict[str, Table] = {}
        for candidates in filter(None, choices):
            best, *others = sorted(candidates, key=fit, reverse=True)
            if not others or fit(best) > fit(others[0]):
                tables[best.id] = best
        if len({table.source for table in tables.values()}) != 1:
            return None
        dialect = self._runtime.dialect_of(next(iter(tables.values())).source)
        bound = replace(query, dialect=dialect, tables=tuple(tables.values())).settled()
        return bound if self._is_permitted(bound) else None

    def _candidates(self, query: ResolvedQuery, node: exp.Table) -> Sequence[Table]:
        namesakes = replace(query, tables=tuple(self._named(node.name)))
        return namesakes.named([part.name for part in node.parts])

    def _is_permitted(self, query: ResolvedQuery) -> bool:
        if not self._runtime.policy.access.restricts:
            return True
        shown = {table.id: self._visible(table) for table in query.tables}
        return (
            all(shown.values())
            and self._runtime.names_nothing_denied(query.tree.sql(query.dialect))
            and all(
                (seen := shown[table.id]) and seen.column(column.name)
                for table, column in query.origins(query.tree)
            )
        )
