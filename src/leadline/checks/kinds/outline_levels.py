"""A total over rows of which some already include others, as regions do their towns."""

import math
from collections.abc import Iterator
from itertools import combinations

from sqlglot import exp

from leadline.checks.building import (
    QueryDraft,
    count,
    count_distinct,
    group_values,
    rows_read,
)
from leadline.checks.counting import counted_paths
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import reads_as
from leadline.checks.totals import AggregateCall, Path, stored_paths
from leadline.core.layout import OUTLINE_DEPTH
from leadline.core.tables import Column, Table
from leadline.query import Origin

_LEVEL = r"(\w+_)?(level|lvl|depth|granularity)|(row|line|geo|area|entity)_type|is_(sub)?total"
_MOST_LEVELS = 12
_ROUNDING = 0.005


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for total in inspection.totals:
        levels = {p: Origin(t, c) for p, t in stored_paths(query, total) if (c := _level(t))}
        for path in counted_paths(inspection, total, list(levels)):
            yield from _across(inspection, total, path, levels[path])


def _level(table: Table) -> Column | None:
    known = [column for column in table.columns if column.description.startswith(OUTLINE_DEPTH)]
    return next(iter(known or [c for c in table.columns if reads_as(c.name, _LEVEL)]), None)


def _across(
    inspection: Inspection, total: AggregateCall, path: Path, level: Origin
) -> Iterator[Finding]:
    query, is_sum = inspection.query, isinstance(total.call, exp.Sum) and not total.is_count
    is_known = level.column.description.startswith(OUTLINE_DEPTH)
    if not (is_known or is_sum) or (is_known and _names_rows(total.select)):
        return
    draft = QueryDraft(query)
    own = path[-1].column(level.column.name)
    column, select = draft.reach(path, level.column.name), draft[total.select]
    rows = rows_read(draft.query, select)
    keys = group_values(draft.query, select)
    mixing = rows.select(count()).having(count_distinct(column) > 1)
    if not inspection.measure((mixing.group_by(*keys) if keys else mixing).limit(1), select):
        return
    figure = draft[total.call].copy() if is_sum else count()
    by_level = rows.select(column.copy(), count(), figure).group_by(column.copy())
    found = [
        r for r in inspection.measure(by_level.limit(_MOST_LEVELS), select) if r[0] is not None
    ]
    # Where only a name suggests an outline, two levels must add up to the same from unlike rows.
    equal = [
        min(a, b, key=lambda row: row[1])
        for a, b in combinations(found, 2)
        if a[2]
        and b[2]
        and math.isclose(a[2], b[2], rel_tol=_ROUNDING)
        and max(a[1], b[1]) >= 2 * min(a[1], b[1])
    ]
    if not (is_known or equal):
        return
    top = min(row[0] for row in found) if is_known else max(found, key=lambda row: row[1])[0]
    yield Finding(
        f"Some rows of {level.table.name} include others, and the query takes several values of "
        f"{level.column.name} at once.",
        (level,),
        f"It takes {len(found)} levels.",
        "Taking one level",
        QueryDraft(query).restrict(path[-1], own.eq(top)) if is_sum else None,
        "error" if is_sum else "warning",
    )


def _names_rows(select: exp.Select) -> bool:
    """Rows that are picked by name may lie at several levels without including each other."""
    where = select.args.get("where")
    picks = where.find_all(exp.In, exp.Or) if where else ()
    texts = [
        each
        for pick in picks
        if not isinstance(pick.parent, exp.Not)
        for each in pick.find_all(exp.Literal)
    ]
    return any(each.is_string and not each.name[:4].isdigit() for each in texts)
