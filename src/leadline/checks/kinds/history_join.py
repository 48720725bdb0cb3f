"""A table of versions, joined without the dates between which each version held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from sqlglot import exp

from leadline.checks.building import QueryDraft, count, is_null, named
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import is_unique, links
from leadline.checks.names import has_word, may_hold_dates, reads_as
from leadline.checks.periods import day_of
from leadline.checks.totals import Path, paths, select_of, stored_paths
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, Table
from leadline.query import Origin, Relation, ResolvedQuery

_STARTS = "from|start|started|begin|since|effective"
_ENDS = "to|end|ended|until|till|through|thru|expiry|expiration|expired|expire"
_VALIDITY = "valid|validity|effective|eff|scd"
_CURRENT = r"(is_)?(current|latest)(_(flag|row|record|version|ind))*"
_AUDIT = r"updated|modified|deleted|load(ed)?|synced|ingested|etl|birth|due|expected"
_SAMPLED_KEYS = 40
_LEAST_CHAINED = 0.9

_Moment = tuple[Path, Column]


@dataclass(frozen=True, slots=True)
class _History:
    path: Path
    table: Table
    start: Column
    end: Column


def check(inspection: Inspection) -> Iterator[Finding]:
    query, seen = inspection.query, set[tuple[Path, bool]]()
    for total in inspection.totals:
        for path, table in [] if total.is_distinct else stored_paths(query, total):
            history = _history(path, table)
            is_own = not total.is_count and all(each.path == path for each in total.measures)
            if history and (path, is_own) not in seen:
                seen.add((path, is_own))
                yield from _unbounded(inspection, history, is_own)


def _history(path: Path, table: Table) -> _History | None:
    dated = [column for column in table.columns if may_hold_dates(column)]
    end = next((column for column in dated if has_word(column.name, _ENDS)), None)
    start = next((c for c in dated if has_word(c.name, _STARTS) and c is not end), None)
    return _History(path, table, start, end) if start and end else None


def _unbounded(inspection: Inspection, history: _History, is_own: bool) -> Iterator[Finding]:
    """`is_own` marks a total of the versions' own figures, which is wrong only as a look-up."""
    query, table = inspection.query, history.table
    is_named = has_word(history.end.name, _VALIDITY)
    if _picks_versions(query, history) or (is_own and not is_named):
        return
    for depth, joined in enumerate(history.path):
        select = select_of(joined)
        ties = [t for t in links(query, select) if t.relation == joined and len(t.others) == 1]
        ties = [tie for tie in ties if tie.others == ties[0].others]
        key = [tie.column for tie in ties if table.column(tie.column)]
        if not key or is_unique(inspection, history.path[-1], key):
            continue
        if (gap := _gap(inspection, history, key)) is None:
            continue
        (other,) = ties[0].others
        is_subject = is_unique(inspection, other, [tie.other_column for tie in ties])
        if is_own and is_subject:
            continue
        moment = _moment(query, select, other, [joined, *[other] * is_subject])
        yield Finding(
            f"{table.name} keeps several versions of a row, and the join does not pick one by "
            f"{history.start.name} and {history.end.name}.",
            (Origin(table, history.start), Origin(table, history.end)),
            remedy=f"Taking the version that held {f'at {moment[1].name}' if moment else 'today'}",
            suggestion=_bounded(query, replace(history, path=history.path[depth:]), moment, gap),
            weight="error" if moment and is_named else "warning",
        )


def _picks_versions(query: ResolvedQuery, history: _History) -> bool:
    """To compare only its start with another date is not enough to pick one version."""
    read = {origin.column for origin in query.columns_read() if origin.table == history.table}
    starts = (
        column.parent
        for column in query.tree.find_all(exp.Column)
        if query.origin(column) == (history.table, history.start)
    )
    return (
        history.end in read
        or any(reads_as(column.name, _CURRENT) for column in read)
        or not all(isinstance(use, exp.LT | exp.LTE | exp.GT | exp.GTE) for use in starts)
    )


def _bounded(
    query: ResolvedQuery, history: _History, moment: _Moment | None, gap: int
) -> ResolvedQuery:
    draft, joined = QueryDraft(query), history.path[0]
    start, end = (draft.reach(history.path, each.name) for each in (history.start, history.end))
    at: exp.Expr = draft.reach(moment[0], moment[1].name) if moment else exp.CurrentDate()
    if gap and moment and moment[1].kind is not ColumnKind.DATE:
        at = exp.cast(at, "DATE")
    held = exp.and_(start <= at, exp.or_(is_null(end), at <= end if gap else at < end))
    select = draft[select_of(joined)]
    if joined.join and joined.join.side and joined.join.args.get("on"):
        draft[joined.join].on(held, copy=False)
    elif any(join.side for join in select.args.get("joins") or ()):
        select.where(exp.or_(is_null(start), held), copy=False)
    else:
        select.where(held, copy=False)
    return draft.query


def _gap(inspection: Inspection, history: _History, key: Sequence[str]) -> int | None:
    """Return the days from one version's end to the next one's start, if versions form a chain."""
    rows, names = inspection.rows_in(history.table), [named(name) for name in key]
    span = [named(history.start.name), named(history.end.name)]
    repeated = (
        rows.select(names[0].copy()).group_by(*names).having(count() > 1).limit(_SAMPLED_KEYS)
    )
    some = rows.select(*names, *span).where(
        names[0].isin(query=exp.select("*").from_(repeated.subquery("k")))
    )
    found = inspection.fact(some.order_by(*names, span[0]).limit(20 * _SAMPLED_KEYS))
    gaps = [
        (start - end).days if (end := day_of(old[-1])) and (start := day_of(new[-2])) else None
        for _, versions in groupby(found, key=lambda row: row[:-2])
        for old, new in pairwise(versions)
    ]
    # A column named for validity needs only that its versions do not overlap.
    is_named = has_word(history.end.name, _VALIDITY)
    chained = [gap for gap in gaps if gap in (0, 1) or (is_named and gap is not None and gap > 0)]
    if not gaps or len(chained) < _LEAST_CHAINED * len(gaps):
        return None
    return int(chained.count(1) > chained.count(0))


def _moment(
    query: ResolvedQuery, select: exp.Select, near: Relation, timeless: Sequence[Relation]
) -> _Moment | None:
    """Find when the joined rows happened: best in the nearest table, by a date that is used."""
    read = query.columns_read()
    found = [
        (
            path,
            column,
            (path[0] != near, (table, column) not in read, has_word(column.name, "created")),
        )
        for path in paths(query, select)
        if path[0] not in timeless and (table := path[-1].table)
        for column in table.columns
        if may_hold_dates(column) and not has_word(column.name, _AUDIT)
    ]
    return min(found, key=lambda each: each[2])[:2] if found else None
