"""A range of dates that stops as its last day begins."""

from collections.abc import Iterator
from datetime import timedelta

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import title
from leadline.checks.periods import Bound, bounds
from leadline.checks.readings import sample
from leadline.core.kinds import ColumnKind
from leadline.dialects import dialect_named
from leadline.query import Origin

_DAY = timedelta(days=1)


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    every = list(bounds(query.tree))
    for bound in every:
        origin = query.origin(bound.value)
        if not origin or bound.has_time or bound.day.year == bound.day.max.year:
            continue
        starts = [b.day for b in every if b.sign is exp.GTE and query.origin(b.value) == origin]
        in_months = any(start.day == 1 for start in starts)
        if bound.sign is exp.LT and in_months and (bound.day + _DAY).day == 1:
            gist = f"The range on {title(origin)} leaves out the last day of the month."
            is_proven = False
        elif bound.sign in (exp.LTE, exp.EQ) and _has_times(inspection, origin):
            # From the 1st to a later 1st, midnight is where the range was meant to stop.
            if bound.day.day == 1 and any(s.day == 1 and s < bound.day for s in starts):
                continue
            gist = f"{title(origin)} has times of day, so the filter stops as its last day begins."
            is_proven = bound.day.day > 1 or bool(starts) or bound.sign is exp.EQ
        else:
            continue
        yield Finding(
            gist,
            (origin,),
            remedy="Taking all of that day",
            suggestion=QueryDraft(query).replace(bound.test, _through_day(bound)),
            weight="error" if is_proven else "warning",
            certain=is_proven,
        )


def _has_times(inspection: Inspection, origin: Origin) -> bool:
    kind = origin.column.kind
    if kind.has_date and dialect_named(inspection.query.dialect).enforces_types:
        return kind is ColumnKind.TIMESTAMP
    return any(isinstance(each, str) and each[10:] for each in sample(inspection, origin))


def _through_day(bound: Bound) -> exp.Expr:
    before_next = bound.value < bound.on(bound.day + _DAY)
    if bound.sign is exp.EQ:
        return exp.and_(bound.value >= bound.literal, before_next)
    if isinstance(bound.test, exp.Between):
        return exp.and_(bound.value >= bound.test.args["low"], before_next)
    return before_next
