"""Shares a prompt's budget of characters: the likeliest tables in full, the next in outline."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from leadline.agent.inquiry import Inquiry
from leadline.agent.schema_text import schema_text
from leadline.core.briefing import ShownTable
from leadline.core.model import Model
from leadline.core.tables import Table

_OUTLINED_COLUMNS = 12
_OFFERED_COLUMNS = 6
_OFFERED_SHARE = 0.4
"""Of the budget, for the outlines among which the Selector chooses."""
_FULL_SHARE = 0.8
_FURTHER_SHARE = 0.18
"""How much the outlines of further tables may lengthen a prompt."""
_INSTRUCTIONS = 3_000
"""About how many characters a prompt has besides its schema."""
_FEWEST_SHARED_COLUMNS = 4
_NAMED_NEIGHBOURS = 12


class Shortlist:
    def __init__(self, inquiry: Inquiry, task: str, model: Model) -> None:
        self._inquiry, self._asked = inquiry, inquiry.with_hints(task)
        # As many characters as the context has tokens fill about a third of it.
        self._budget = min(model.profile.schema_characters, model.profile.context_tokens)

    def within_budget(self, leading: Sequence[ShownTable]) -> list[ShownTable]:
        """Keep the first table in full, and as many others as fit. The rest are outlined."""
        if _size(leading) <= _FULL_SHARE * self._budget:
            return list(leading)
        outlines = [
            self.outlined(each.table, leading[: min(at, 1)]) for at, each in enumerate(leading)
        ]
        room = _FULL_SHARE * self._budget - _size(outlines)
        full, rest = list[ShownTable](), list[ShownTable]()
        for whole, outline in zip(leading, outlines, strict=True):
            more = _size([whole]) - _size([outline])
            if more <= room or not full:
                full.append(whole)
                room -= more
            else:
                rest.append(outline)
        return [*full, *rest]

    def widened(self, shown: Sequence[ShownTable], others: Sequence[Table]) -> list[ShownTable]:
        """Outline further tables. Behind a clear lead, only one for each thing that is asked."""
        used = _size(shown)
        room = min(_FURTHER_SHARE * (used + _INSTRUCTIONS), self._budget - used)
        linker = self._inquiry.linker
        is_sure = linker.is_sure(self._asked, (each.table for each in shown))
        most = linker.breadth(self._asked) if is_sure else len(others)
        return self._filled(shown, _besides(others, shown)[:most], room, _OUTLINED_COLUMNS)

    def offer(self, leading: Sequence[ShownTable], others: Sequence[Table]) -> list[ShownTable]:
        """Outline every table that may be needed, with any value of it that the question names."""
        outlines: list[ShownTable] = []
        for each in leading:
            outline = self.outlined(each.table, outlines)
            kept = {column.column for column in outline.columns}
            columns = tuple(c for c in each.columns if c.matches or c.column in kept)
            outlines.append(replace(outline, columns=columns))
        room = _OFFERED_SHARE * self._budget - _size(outlines)
        return self._filled(outlines, _besides(others, leading), room, _OFFERED_COLUMNS)

    def naming_neighbours(self, shown: Sequence[ShownTable]) -> tuple[ShownTable, ...]:
        """Name the likeliest of the tables that are not shown, but join one that is in full."""
        linker = self._inquiry.linker
        around = {
            each.table.id: _besides(linker.neighbours(each.table), shown)
            for each in shown
            if not each.is_outline
        }
        unshown = {table.id: table for tables in around.values() for table in tables}
        ranked = (hit.table.id for hit in linker.ranking(self._asked) if hit.table.id in unshown)
        named = list(dict.fromkeys([*ranked, *unshown]))[:_NAMED_NEIGHBOURS] if unshown else []

        def paths(tables: Iterable[Table]) -> tuple[tuple[str, ...], ...]:
            return tuple(linker.shortest_path(table) for table in tables if table.id in named)

        return tuple(replace(s, neighbours=paths(around.get(s.table.id, ()))) for s in shown)

    def outlined(
        self, table: Table, earlier: Sequence[ShownTable] = (), width: int = _OUTLINED_COLUMNS
    ) -> ShownTable:
        """Of a table that has all the columns of an `earlier` one, list only the others."""
        names = set(table.column_names)
        bases = [
            each
            for each in earlier
            if len(each.table.columns) >= _FEWEST_SHARED_COLUMNS
            and names.issuperset(each.table.column_names)
        ]
        base = max(bases, key=lambda each: len(each.table.columns), default=None)
        shared = set(base.table.column_names if base else ())
        own = replace(table, columns=tuple(c for c in table.columns if c.name not in shared))
        (shown,) = self._inquiry.linker.outline(self._asked, [own], width=width)
        return replace(
            shown,
            table=replace(table, description=shown.table.description),
            rules=self._inquiry.team.rules([table])[table.id],
            is_outline=True,
            extends=base,
        )

    def _filled(
        self, shown: Sequence[ShownTable], others: Sequence[Table], room: float, width: int
    ) -> list[ShownTable]:
        filled = list(shown)
        for table in others:
            outline = self.outlined(table, filled, width)
            if (size := _size([outline])) <= room:
                filled.append(outline)
                room -= size
        return filled


def _besides(tables: Iterable[Table], shown: Sequence[ShownTable]) -> list[Table]:
    ids = {each.table.id for each in shown}
    return [table for table in tables if table.id not in ids]


def _size(shown: Sequence[ShownTable]) -> int:
    return len(schema_text(shown, ""))
