"""Explains an empty result by the dates that the data covers."""

import re
from collections.abc import Iterator

from sqlglot import exp

from leadline.agent.inquiry import Inquiry
from leadline.core.actions import Aggregate
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH
from leadline.core.tables import Column, Table
from leadline.core.values import as_text, rows_of

_PERIOD = re.compile(r"((?:19|20)\d\d(?:-\d\d){0,2})(?!\d)")
_MOST_COLUMNS = 2


def counts_nothing(rows: Rows) -> bool:
    """Whether a result is empty, or is the single row of zeros that counting nothing gives."""
    if rows.result.row_count != 1:
        return rows.is_empty
    return all(cell is None or cell == 0 for cell in rows_of(rows.result.head)[0])


def explain(inquiry: Inquiry, rows: Rows) -> str:
    """Say where the data begins or ends, if the period that the query asks for lies outside it."""
    for table, column, periods in list(_date_filters(inquiry, rows))[:_MOST_COLUMNS]:
        span = inquiry.gateway.perform(Aggregate(table.id, "range", column.name))
        if not isinstance(span, Rows) or any(note.startswith("Partial") for note in span.notes):
            continue
        if span.is_empty:
            return f"{table.name} has no row with a {column.name}."
        first, last = (as_text(end)[:10] for end in rows_of(span.result.head)[0])
        periods = periods or [str(inquiry.today)]
        if all(period > last[: len(period)] for period in periods):
            return f"The data ends on {last} ({table.name}.{column.name})."
        if all(period < first[: len(period)] or period == first for period in periods):
            return f"The data begins on {first} ({table.name}.{column.name})."
    return ""


def _date_filters(inquiry: Inquiry, rows: Rows) -> Iterator[tuple[Table, Column, list[str]]]:
    """Yield each date column that the query filters on, with the periods it is compared to."""
    if rows.query is None:
        return
    filters: dict[str, list[str]] = {}
    for comparison in rows.query.tree.find_all(exp.Predicate):
        literals = (_PERIOD.match(literal.name) for literal in comparison.find_all(exp.Literal))
        periods = [match[1] for match in literals if match]
        if periods or re.search("current_|now", comparison.sql(), re.IGNORECASE):
            for column in comparison.find_all(exp.Column):
                filters.setdefault(column.name, []).extend(periods)
    for name, periods in filters.items():
        owners = [table for table in rows.query.tables if table.column(name)]
        if len(owners) == 1 and owners[0].source != WORKBENCH:
            dated = owners[0].column(name)
            if dated and inquiry.survey.holds_dates(owners[0], dated):
                yield owners[0], dated, periods
