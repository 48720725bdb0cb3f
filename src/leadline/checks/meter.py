"""Runs counter-queries through the gateway, within one budget for all the checks of a query."""

import time
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from leadline.core.errors import LeadlineError, Refused
from leadline.core.source import WORKBENCH
from leadline.gateway.gateway import Gateway
from leadline.query import ResolvedQuery

Row = tuple[Any, ...]

PURPOSE: ContextVar[str] = ContextVar("purpose", default="")
"""What the trail says of this thread's next counter-query."""


@dataclass(frozen=True, slots=True)
class CheckBudget:
    """The policy's limits on one query's time and rows also hold for all its checks together."""

    seconds: float = 15
    queries: int = 80


class CheckBudgetSpent(LeadlineError):
    def __init__(self) -> None:
        super().__init__("The checks used up their budget.")


class Meter:
    def __init__(self, gateway: Gateway, budget: CheckBudget) -> None:
        self.gateway, limits = gateway, gateway.policy.limits
        self._ends = time.monotonic() + min(budget.seconds, limits.timeout_s)
        self._queries_left, self._rows_left = budget.queries, limits.max_scan_rows
        self._measured: dict[str, list[Row]] = {}

    def rows(self, query: ResolvedQuery) -> list[Row]:
        sql = query.sql()
        with self.gateway.turns.alone((self, sql)):
            if sql not in self._measured:
                self._measured[sql] = self._run(query, sql)
        return self._measured[sql]

    def fact(self, query: ResolvedQuery) -> list[Row]:
        """Run a query of stored tables, unless an earlier question did, on the same data."""
        sources = sorted({table.source for table in query.tables})
        if WORKBENCH in sources:
            return self.rows(query)
        cache, key = self.gateway.runtime.cache, (query.sql(), *map(self.gateway.version, sources))
        rows: list[Row] | None = cache.get(key)
        if rows is None:
            cache.put(key, rows := self.rows(query))
        return rows

    def _run(self, query: ResolvedQuery, sql: str) -> list[Row]:
        # Where bytes are counted, a check of a few partitions is cheap however large the table.
        counted = (table for table in query.tables_read() if not self.gateway.is_metered(table))
        cost = sum(table.row_estimate or 0 for table in counted)
        seconds = self._ends - time.monotonic()
        if seconds <= 0 or not self._queries_left or cost > self._rows_left:
            raise CheckBudgetSpent
        self._queries_left -= 1
        self._rows_left -= cost
        # Half of what is left, so that one slow check cannot starve the others.
        seconds /= 2
        try:
            return self.gateway.measure(
                sql, query.dialect, summary=PURPOSE.get(), timeout_s=seconds
            )
        except Refused as error:
            if error.rule == "cost":
                raise CheckBudgetSpent from error
            raise
