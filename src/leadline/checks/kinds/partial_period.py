"""A total for a month, or another period, of which the data covers only a part."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from sqlglot import exp

from leadline.checks.building import QueryDraft, count_distinct, count_if, named
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import may_hold_dates, title
from leadline.checks.periods import UNITS, bare, bounds, day_of, period, unit_of
from leadline.checks.totals import paths, select_of
from leadline.dialects import dialect_named
from leadline.query import Origin, ResolvedQuery
from leadline.query.trees import conjuncts, own

_DAY = timedelta(days=1)
_LEAST_MISSING = 0.1
_BY_CHANCE = 0.01


@dataclass(frozen=True, slots=True)
class _Series:
    """A date column that a SELECT cuts into periods."""

    select: exp.Select
    column: exp.Column
    origin: Origin
    unit: str


def check(inspection: Inspection) -> Iterator[Finding]:
    for series in _series(inspection):
        column, table = named(series.origin.column.name), series.origin.table
        ends = exp.Min(this=column.copy()), exp.Max(this=column)
        rows = inspection.rows_in(table, *table.column_names)
        first, last = map(day_of, inspection.fact(rows.select(*ends))[0])
        if not first or not last or last.year == date.max.year or first.year == date.min.year:
            continue
        if period(first, series.unit) == period(last, series.unit):
            continue
        for edge, find in ((last, _late), (first, _early)):
            start, end = period(edge, series.unit)
            missing = (end - last).days - 1 if find is _late else (first - start).days
            if missing < _LEAST_MISSING * (end - start).days or _skips(
                inspection.query, series, start, end
            ):
                continue
            # So many days without a row must be rare, in data that is this dense.
            filled = _days_with_rows(inspection, series.origin) / ((last - first).days + 1)
            if math.pow(1 - filled, missing) < _BY_CHANCE:
                yield from find(inspection, series, edge)


def _skips(query: ResolvedQuery, series: _Series, start: date, end: date) -> bool:
    """Whether the query's filter plainly leaves out a period."""
    return any(
        (bound.sign in (exp.LT, exp.LTE) and bound.day < start + _DAY * (bound.sign is exp.LT))
        or (bound.sign in (exp.GT, exp.GTE) and bound.day >= end)
        for test in conjuncts(series.select.args.get("where"))
        for bound in bounds(test)
        if bound.test is test and query.origin(bare(bound.value)) == series.origin
    )


def _days_with_rows(inspection: Inspection, origin: Origin) -> int:
    column = named(origin.column.name)
    if origin.column.kind.has_date:
        day: exp.Expr = exp.cast(column, "DATE")
    else:
        day = exp.Substring(this=column, start=exp.convert(1), length=exp.convert(10))
    rows = inspection.rows_in(origin.table, *origin.table.column_names)
    return int(inspection.fact(rows.select(count_distinct(day)))[0][0])


def _series(inspection: Inspection) -> Iterator[_Series]:
    query = inspection.query
    adding = [t for t in inspection.totals if not isinstance(t.call, exp.Avg)]
    below = (relation for t in adding for path in paths(query, t.select) for relation in path)
    for select in {id(each): each for each in map(select_of, below)}.values():
        columns: dict[Origin, list[exp.Column]] = {}
        for column in own(select, exp.Column):
            if (origin := query.origin(column)) and may_hold_dates(origin.column):
                columns.setdefault(origin, []).append(column)
        for origin, uses in columns.items():
            units = {unit_of(use) for use in uses if not use.find_ancestor(exp.Where)}
            units = units - {None} or {*map(unit_of, uses), _unit_of_range(query, select, origin)}
            unit = next((unit for unit in UNITS if unit in units), "day")
            if unit != "day":
                yield _Series(select, uses[0], origin, unit)


def _unit_of_range(query: ResolvedQuery, select: exp.Select, origin: Origin) -> str | None:
    """Name the period that a filter such as `>= '2026-06-01' AND < '2026-07-01'` picks."""
    ours = [
        b for b in bounds(select) if query.origin(bare(b.value)) == origin and b.day.year < 9999
    ]
    starts = {b.day for b in ours if b.sign is exp.GTE}
    ends = {b.day + _DAY * (b.sign is exp.LTE) for b in ours if b.sign in (exp.LT, exp.LTE)}
    return next(
        (
            u
            for u in UNITS[2:]
            for start in starts
            for end in ends
            if period(start, u) == (start, end)
        ),
        None,
    )


def _late(inspection: Inspection, series: _Series, last: date) -> Iterator[Finding]:
    start, end = period(last, series.unit)
    is_earlier = series.column < _literal(inspection, series, start)
    without = _keeping(inspection, series, is_earlier)
    if not inspection.is_changed_by(without):
        return
    earlier = exp.case().when(is_earlier, series.column)
    ends = inspection.over_rows_read(
        series.select, exp.Min(this=earlier), exp.Max(this=earlier.copy())
    )
    earliest, latest = map(day_of, ends)
    remedy, suggestion = "", None
    if earliest and latest:
        before, after = period(latest, series.unit)
        as_far = before + (last - start) + _DAY
        if latest < as_far:
            return  # The query already compares like with like.
        if earliest >= before or _is_side_by_side(series):
            beyond = _between(inspection, series, as_far, after)
            remedy = f"Comparing the same days of each {series.unit}"
            suggestion = _keeping(inspection, series, exp.not_(beyond))
        else:
            remedy, suggestion = f"Leaving out that {series.unit}", without
    yield Finding(
        f"The last {series.unit} of {title(series.origin)} is incomplete.",
        (series.origin,),
        f"It ends on {last}, after {(last - start).days + 1} of {(end - start).days} days.",
        remedy,
        suggestion if suggestion and inspection.is_changed_by(suggestion) else None,
    )


def _early(inspection: Inspection, series: _Series, first: date) -> Iterator[Finding]:
    start, end = period(first, series.unit)
    later = series.column >= _literal(inspection, series, end)
    without = _keeping(inspection, series, later)
    if inspection.is_changed_by(without):
        has_more = inspection.over_rows_read(series.select, count_if(later))[0]
        yield Finding(
            f"The first {series.unit} of {title(series.origin)} is incomplete.",
            (series.origin,),
            f"It begins on {first}, after {(first - start).days} of {(end - start).days} days.",
            f"Leaving out that {series.unit}",
            without if has_more and not _is_side_by_side(series) else None,
        )


def _is_side_by_side(series: _Series) -> bool:
    """Whether the periods are picked by a CASE or a FILTER, each for a column of its own."""
    return series.column.find_ancestor(exp.AggFunc, exp.Filter) is not None


def _keeping(inspection: Inspection, series: _Series, test: exp.Expr) -> ResolvedQuery:
    draft = QueryDraft(inspection.query)
    draft[series.select].where(test.copy(), copy=False)
    return draft.query


def _between(inspection: Inspection, series: _Series, start: date, end: date) -> exp.Expr:
    low, high = (_literal(inspection, series, day) for day in (start, end))
    return exp.paren(exp.and_(series.column >= low, series.column < high))


def _literal(inspection: Inspection, series: _Series, day: date) -> exp.Expr:
    phrases = dialect_named(inspection.query.dialect).from_sqlite
    is_typed = phrases and phrases.needs_typed_moments and series.origin.column.kind.has_date
    return exp.cast(exp.convert(str(day)), "DATE") if is_typed else exp.convert(str(day))
