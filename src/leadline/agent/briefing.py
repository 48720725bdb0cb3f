"""The tables that the planner has found so far. None is ever dropped."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.agent.inquiry import Inquiry
from leadline.agent.retrieve import briefed, outline, runners_up
from leadline.agent.shortlist import Shortlist
from leadline.checks.facts import Profiler
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.tables import Table

_IN_FULL = 14
_SHOWN_WHOLE = 3
_SMALL_TABLE_CELLS = 300


class KnownTables:
    def __init__(self, inquiry: Inquiry, tables: Sequence[Table]) -> None:
        self._inquiry = inquiry
        self._shown: list[ShownTable] = []
        self._shortlist = Shortlist(inquiry, inquiry.question, inquiry.planner)
        self.add(tables)

    @property
    def tables(self) -> list[Table]:
        return [shown.table for shown in self._shown]

    def add(self, tables: Sequence[Table]) -> list[Table]:
        """Put tables first, and return those that are new."""
        inquiry, known = self._inquiry, {table.id for table in self.tables}
        new = [table for table in tables if table.id not in known]
        shown = briefed(inquiry, inquiry.question, outline(inquiry, inquiry.question, new))
        self._shown[:0] = [*map(self._whole, shown[:_SHOWN_WHOLE]), *shown[_SHOWN_WHOLE:]]
        if known and new and inquiry.uses("facts"):
            profiler = Profiler(inquiry.gateway, inquiry.linker)
            self._shown[:_IN_FULL] = profiler.with_joins(self._shown[:_IN_FULL])
        return new

    def shown(self) -> list[ShownTable]:
        """List those in use and the latest in full, and any others and the next best in outline."""
        queries = (rows.query for rows in self._inquiry.grounds.results if rows.query)
        used = {table.id for query in queries for table in query.tables}
        ranked = self._shown
        if len(ranked) > _IN_FULL:
            ranked = sorted(ranked, key=lambda shown: shown.table.id not in used)
        inquiry, tables, shortlist = self._inquiry, self.tables, self._shortlist
        shown = [*ranked[:_IN_FULL], *(shortlist.outlined(s.table) for s in ranked[_IN_FULL:])]
        dialect = inquiry.linker.shared_dialect(tables)
        others = [
            table
            for table in runners_up(inquiry, inquiry.question, tables)
            if dialect in (None, inquiry.linker.shared_dialect([table]))
        ]
        return list(shortlist.naming_neighbours(shortlist.widened(shown, others)))

    def _whole(self, shown: ShownTable) -> ShownTable:
        """A small table's rows say more than any summary, and save a step."""
        rows = self._inquiry.linker.small_table(shown, _SMALL_TABLE_CELLS)
        self._inquiry.grounds.cells += [cell for row in rows for cell in row]
        bare = tuple(ShownColumn(each.column) for each in shown.columns)
        return replace(shown, rows=rows, columns=bare) if rows else shown
