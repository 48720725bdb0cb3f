"""Finds the table of each semantic model, and says what of it a role may read."""

import re
from collections.abc import Iterable
from functools import cache

from leadline.catalog.lineage import fits
from leadline.catalog.names import marks_of
from leadline.catalog.semantic.definitions import SemanticModel
from leadline.catalog.semantic.dimensions import Read
from leadline.catalog.semantic.joins import may_hold
from leadline.catalog.snapshot import Visible
from leadline.core.tables import Table, TableLookup, table_id


class TableBinding:
    """Holds for one state of the catalog and the policy."""

    def __init__(self, lookup: TableLookup, visible: Visible | None) -> None:
        self._lookup = lookup
        self._visible = visible or (lambda table: table)
        self.tables = cache(self._tables)
        self._hidden = cache(self._hidden_columns)

    def table(self, model: SemanticModel) -> Table | None:
        """Return the one table that a model means, if the role may read it."""
        found = self.tables(model)
        return self._visible(found[0]) if len(found) == 1 else None

    def at(self, relation: tuple[str, ...]) -> Table | None:
        found = _best(relation, self._lookup.named(table_id(relation[-1])))
        return self._visible(found[0]) if len(found) == 1 else None

    def allows(self, reads: Iterable[Read]) -> bool:
        return all(self._allows(model, expr) for model, expr in reads)

    def _allows(self, model: SemanticModel, expr: str) -> bool:
        if (hidden := self._hidden(model)) is None or any(each.search(expr) for each in hidden):
            return False
        # A subquery may read any table. This errs on the side of hiding.
        words = re.findall(r"\w+", expr) if re.search(r"(?i)\bselect\b", expr) else ()
        others = (table for word in words for table in self._lookup.named(word))
        return all(
            (shown := self._visible(each)) and shown.columns == each.columns for each in others
        )

    def _hidden_columns(self, model: SemanticModel) -> list[re.Pattern[str]] | None:
        if (shown := self.table(model)) is None:
            return None
        hidden = set(self.tables(model)[0].column_names) - set(shown.column_names)
        return [re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE) for name in hidden]

    def _tables(self, model: SemanticModel) -> list[Table]:
        namesakes = self._lookup.named(table_id(model.relation[-1]))
        return _best(model.relation, [each for each in namesakes if may_hold(each, model)])


def _best(relation: tuple[str, ...], tables: Iterable[Table]) -> list[Table]:
    """Keep those in the stated schema, then database, and then those outside any raw layer."""

    def merit(table: Table) -> tuple[bool, bool, bool]:
        in_schema, in_database = (fits(table_id(*relation[-n:]), table) for n in (2, 3))
        return in_schema, in_database, not marks_of(table.id)

    found = list(tables)
    best = max(map(merit, found), default=None)
    return [table for table in found if merit(table) == best]
