"""Explains an empty result by the dates that the data covers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from leadline.agent.attempts import EMPTY_PERIOD
from leadline.agent.inquiry import Inquiry
from leadline.core.actions import Aggregate
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH
from leadline.core.values import as_text, rows_of
from leadline.query import Origin, ResolvedQuery

_PERIOD = re.compile(r"((?:19|20)\d\d(?:-\d\d){0,2})(?!\d)")
_MOST_COLUMNS = 2
_BOTH_BOUNDS = (exp.EQ, exp.Between, exp.In, exp.Like)
_LOWER_BOUNDS = (exp.GT, exp.GTE, *_BOTH_BOUNDS)
_UPPER_BOUNDS = (exp.LT, exp.LTE, *_BOTH_BOUNDS)


@dataclass
class _Bounds:
    starts: list[str] = field(default_factory=list)
    ends: list[str] = field(default_factory=list)


def explain(inquiry: Inquiry, rows: Rows) -> Iterator[Note]:
    """Say where the data begins or ends, if the period that the query asks for lies outside it."""
    query = inquiry.gateway.resolve(rows.query) if rows.query and _counts_nothing(rows) else None
    filters = _date_filters(query).items() if query else ()
    dated = [(origin, bounds) for origin, bounds in filters if inquiry.linker.holds_dates(*origin)]
    for (table, column), bounds in dated[:_MOST_COLUMNS]:
        span = inquiry.gateway.perform(Aggregate(table.id, "range", column.name))
        if not isinstance(span, Rows) or any(note.kind == "partial" for note in span.notes):
            continue
        first, last = (as_text(end)[:10] for end in rows_of(span.result.head)[0])
        if span.is_empty:
            text = f"{table.name} has no row with a {column.name}."
        elif bounds.starts and all(day > last[: len(day)] for day in bounds.starts):
            text = f"The data ends on {last} ({table.name}.{column.name})."
        elif bounds.ends and all(day < first[: len(day)] for day in bounds.ends):
            text = f"The data begins on {first} ({table.name}.{column.name})."
        else:
            continue
        gist = "The table has no rows in that period."
        yield Note(EMPTY_PERIOD, text, "info", (table.id,), (column.name,), True, gist=gist)
        return


def _counts_nothing(rows: Rows) -> bool:
    """Whether a result is empty, or is the single row of zeros that counting nothing gives."""
    if rows.result.row_count != 1:
        return rows.is_empty
    return all(cell is None or cell == 0 for cell in rows_of(rows.result.head)[0])


def _date_filters(query: ResolvedQuery) -> dict[Origin, _Bounds]:
    """Find each stored column that is compared with dates, and the bounds that it is given."""
    filters: dict[Origin, _Bounds] = {}
    for comparison in query.tree.find_all(*_LOWER_BOUNDS, *_UPPER_BOUNDS):
        literals = (_PERIOD.match(literal.name) for literal in comparison.find_all(exp.Literal))
        days = sorted(match[1] for match in literals if match)
        if not days or isinstance(comparison.parent, exp.Not):
            continue
        for origin in query.origins(comparison.this):
            if origin.table.source != WORKBENCH:
                bounds = filters.setdefault(origin, _Bounds())
                bounds.starts += days[:1] if isinstance(comparison, _LOWER_BOUNDS) else []
                bounds.ends += days[-1:] if isinstance(comparison, _UPPER_BOUNDS) else []
    return filters
