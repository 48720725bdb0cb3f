"""A range of dates that stops as its last day begins, or starts within the day before its first."""

import re
from collections.abc import Iterator, Sequence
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
_AFTER = re.compile(r"(?<!\bor )\bafter\b", re.IGNORECASE)
_NAMED_DAY = r"(?:yester|to|mon|tues|wednes|thurs|fri|satur|sun)day\b|last day|days? ago"


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    # In `> a AND <= b`, the end shows what the start means, and so is corrected after it.
    every = sorted(bounds(query.tree), key=lambda bound: bound.sign is not exp.GT)
    for bound in every:
        origin = query.origin(bound.value)
        if not origin or bound.has_time or bound.day.year == bound.day.max.year:
            continue
        beside = [b for b in every if query.origin(b.value) == origin]
        if bound.sign is exp.GT:
            yield from _early_start(inspection, bound, origin, beside)
            continue
        starts = [b.day for b in beside if b.sign is exp.GTE]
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


def _early_start(
    inspection: Inspection, bound: Bound, origin: Origin, beside: Sequence[Bound]
) -> Iterator[Finding]:
    """`> '2025-12-31'` is meant to start with 2026, whereas `> '2026-01-01'` may be too."""
    day, question = bound.day, inspection.question
    says_after = _AFTER.search(question)
    if not says_after and re.search(rf"(?i)(?<!\d)0?{day.day}(?!\d)|{_NAMED_DAY}", question):
        return  # "Since 31 January" takes that day in, and so does "since yesterday".
    has_end = any(each.sign is exp.LTE and not each.has_time for each in beside)
    is_proven = (day + _DAY).day == 1
    is_likely = day.day > 1 and (has_end or says_after)
    if (is_proven or is_likely) and _has_times(inspection, origin):
        from_next = bound.value >= bound.on(day + _DAY)
        yield Finding(
            f"{title(origin)} has times of day, so the filter takes in the day it starts after.",
            (origin,),
            remedy="Starting on the next day",
            suggestion=QueryDraft(inspection.query).replace(bound.test, from_next),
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
