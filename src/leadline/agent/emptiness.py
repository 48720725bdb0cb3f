"""Explains an empty result by the dates that the data covers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from leadline.agent.inquiry import Inquiry
from leadline.core.actions import Aggregate
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH
from leadline.core.tables import Column, Table
from leadline.core.values import as_text, rows_of

_PERIOD = re.compile(r"((?:19|20)\d\d(?:-\d\d){0,2})(?!\d)")
_MOST_COLUMNS = 2
_BOTH_BOUNDS = (exp.EQ, exp.Between, exp.In, exp.Like)
_LOWER_BOUNDS = (exp.GT, exp.GTE, *_BOTH_BOUNDS)
_UPPER_BOUNDS = (exp.LT, exp.LTE, *_BOTH_BOUNDS)


def counts_nothing(rows: Rows) -> bool:
    """Whether a result is empty, or is the single row of zeros that counting nothing gives."""
    if rows.result.row_count != 1:
        return rows.is_empty
    return all(cell is None or cell == 0 for cell in rows_of(rows.result.head)[0])


def explain(inquiry: Inquiry, rows: Rows) -> str:
    """Say where the data begins or ends, if the period that the query asks for lies outside it."""
    for table, column, period in list(_date_filters(inquiry, rows))[:_MOST_COLUMNS]:
        span = inquiry.gateway.perform(Aggregate(table.id, "range", column.name))
        if not isinstance(span, Rows) or span.is_partial:
            continue
        if span.is_empty:
            return f"{table.name} has no row with a {column.name}."
        first, last = (as_text(end)[:10] for end in rows_of(span.result.head)[0])
        if period.starts and all(day > last[: len(day)] for day in period.starts):
            return f"The data ends on {last} ({table.name}.{column.name})."
        if period.ends and all(day < first[: len(day)] for day in period.ends):
            return f"The data begins on {first} ({table.name}.{column.name})."
    return ""


@dataclass
class _Period:
    starts: list[str] = field(default_factory=list)
    ends: list[str] = field(default_factory=list)


def _date_filters(inquiry: Inquiry, rows: Rows) -> Iterator[tuple[Table, Column, _Period]]:
    """Yield each date column that the query filters on, with the bounds that it is given."""
    if rows.query is None:
        return
    filters: dict[str, _Period] = {}
    for comparison in rows.query.tree.find_all(*_LOWER_BOUNDS, *_UPPER_BOUNDS):
        literals = (_PERIOD.match(literal.name) for literal in comparison.find_all(exp.Literal))
        days = sorted(match[1] for match in literals if match)
        if not days or isinstance(comparison.parent, exp.Not):
            continue
        for column in comparison.this.find_all(exp.Column):
            period = filters.setdefault(column.name, _Period())
            period.starts += days[:1] if isinstance(comparison, _LOWER_BOUNDS) else []
            period.ends += days[-1:] if isinstance(comparison, _UPPER_BOUNDS) else []
    for name, period in filters.items():
        owners = [table for table in rows.query.tables if table.column(name)]
        if len(owners) == 1 and owners[0].source != WORKBENCH:
            dated = owners[0].column(name)
            if dated and inquiry.survey.holds_dates(owners[0], dated):
                yield owners[0], dated, period
