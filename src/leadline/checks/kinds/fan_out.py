"""A sum, average or count that takes a row several times, because a join repeats it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from leadline.checks.building import (
    QueryDraft,
    count,
    not_null,
    rows_read,
    spelt_out,
)
from leadline.checks.counting import said_to_count
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import is_unique, links, unsettled
from leadline.checks.names import has_word, parts, reads_as
from leadline.checks.once_each import once_each, row_identity
from leadline.checks.totals import (
    AggregateCall,
    Measure,
    Path,
    keys_of,
    select_of,
    terms,
    window_totals,
)
from leadline.query import Relation, ResolvedQuery

_PRICE = r"\w*(price|cost|rate)|mrr|msrp"
_EXTENT = r"fee|duration|length|weight|credit|point|calory|\w*second|minute|hour"
_WHOLE = r"\w*total\w*|amount|amt|revenue|balance|budget|freight|shipping|salary|population|paid"
_AMOUNT = f"{_WHOLE}|fee"
_DEAL = (
    r"\w*(order|item|line|invoice)|sale|purchase|booking|reservation|subscription|transaction"
    r"|payment|rental|ticket|shipment|enroll?ment|registration|play|stream|usage|visit|appointment"
)
_CATALOG = "product|item|article|plan|tariff|rate|price|menu|room|service|course|track|film"
_LABEL = r"(\w+_)?(name|title|label|sku)"
_ROWS_PER_GROUP = 1.2


@dataclass(frozen=True, slots=True)
class _Repeat:
    total: AggregateCall
    homes: tuple[Path, ...]
    by: Relation
    times: float
    is_proven: bool
    """Whether no reading of the query wants the repeats."""
    is_likely: bool


def check(inspection: Inspection) -> Iterator[Finding]:
    found = [*inspection.totals, *window_totals(inspection.query)]
    every = [total for total in found if not (total.is_distinct and total.is_count)]
    for select in inspection.query.selects():
        ours = [total for total in every if total.select is select]
        if repeats := [repeat for each in ours for repeat in _repeats(inspection, each, ours)]:
            yield _finding(inspection, select, repeats)


def _repeats(
    inspection: Inspection, total: AggregateCall, beside: Sequence[AggregateCall]
) -> Iterator[_Repeat]:
    """In SUM(o.total - p.amount) no pair of rows repeats, but an order's total does."""
    if whole := _repeat(inspection, total, beside):
        yield whole
        return
    for term in terms(inspection.query, total):
        if has_word(term.measures[0].name, _AMOUNT) and (part := _repeat(inspection, term, beside)):
            yield replace(part, is_proven=False, is_likely=False)


def _repeat(
    inspection: Inspection, total: AggregateCall, beside: Sequence[AggregateCall]
) -> _Repeat | None:
    homes = tuple(dict.fromkeys(measure.path for measure in total.measures))
    if total.is_count:
        meant = said_to_count(inspection, total)
        # COUNT(id) is a common way to count the joined rows, as under a share's CASE ... THEN 1.
        shares = any(each.value and not each.measures for each in beside)
        if shares or (homes and meant and meant not in homes):
            return None
        homes = homes or ((meant,) if meant else ())
    repeaters = _repeaters(inspection, total, homes)
    if not repeaters or _is_rate(total, repeaters) or _is_shared_out(inspection.query, total):
        return None
    if _is_weighted(inspection, total, repeaters):
        return None
    draft = QueryDraft(inspection.query)
    identity, select = row_identity(inspection, draft, homes), draft[total.select]
    keys = [spelt_out(draft.query, key) for key in keys_of(draft.query, draft[total.call], select)]
    rows = rows_read(draft.query, select).select(count().as_("copies")).group_by(*keys, *identity)
    rows.where(not_null(identity[0]), copy=False)
    if total.value:
        rows.where(not_null(spelt_out(inspection.query, total.value)), copy=False)
    figures = exp.select(exp.Sum(this=exp.column("copies")), count())
    taken, distinct = inspection.measure(figures.from_(rows.subquery("once")), select)[0]
    if not distinct or taken == distinct:
        return None
    if total.is_count and keys:
        groups = rows_read(draft.query, select).select("1 AS one").group_by(*keys).subquery("g")
        ((group_count,),) = inspection.measure(exp.select(count()).from_(groups), select)
        if distinct < _ROWS_PER_GROUP * group_count:
            return None  # Each group is one such row, so it is the joined rows that are counted.
    # An average may be weighted on purpose.
    is_sum = not (total.is_count or total.is_distinct or isinstance(total.call, exp.Avg))
    is_proven = is_sum and all(_is_whole(inspection, measure) for measure in total.measures)
    starts_at_home = homes[0][0] == inspection.query.relations(total.select)[0]
    is_likely = is_sum and starts_at_home and not any(map(_is_per_unit, total.measures))
    return _Repeat(total, homes, repeaters[0], float(taken) / distinct, is_proven, is_likely)


def _repeaters(
    inspection: Inspection, total: AggregateCall, homes: Sequence[Path]
) -> list[Relation]:
    on_the_way = [relation for path in homes for relation in path]
    found = []
    for select in {id(each): each for each in map(select_of, on_the_way)}.values():
        keys = keys_of(inspection.query, total.call, select) if select is total.select else []
        found += unsettled(inspection, select, on_the_way, keys)
    return found


def _is_rate(total: AggregateCall, repeaters: Sequence[Relation]) -> bool:
    """A product's price is rightly added once for each sale, unlike a repair's for each part."""
    homes = [measure.path[-1] for measure in total.measures]
    owned = {(*parts(home.title)[-1:], part) for home in homes for part in ("item", "line")}
    return (
        not total.is_count
        and all(map(_is_per_unit, total.measures))
        and all(has_word(r.title, _DEAL) and parts(r.title)[-2:] not in owned for r in repeaters)
    )


def _is_per_unit(measure: Measure) -> bool:
    home = measure.path[-1]
    words = f"{_PRICE}|{_EXTENT}" if has_word(home.title, _CATALOG) else _PRICE
    return (
        _is_catalog(home) and has_word(measure.name, words) and not has_word(measure.name, _WHOLE)
    )


def _is_catalog(relation: Relation) -> bool:
    """Whether a table lists things that have names, rather than events."""
    names = relation.table.column_names if relation.table else ()
    if any(reads_as(name, "quantity|qty") for name in names):
        return False
    is_named = any(reads_as(name, _LABEL) for name in names)
    is_event = has_word(relation.title, _DEAL) and parts(relation.title) != ("item",)
    return not is_event and (is_named or has_word(relation.title, _CATALOG))


def _is_weighted(
    inspection: Inspection, total: AggregateCall, repeaters: Sequence[Relation]
) -> bool:
    """Whether an average looks a figure up for each row, in a table that the question ignores."""
    first = inspection.query.relations(total.select)[0]
    homes = {part for measure in total.measures for part in parts(measure.path[-1].title)}
    is_unasked = bool(inspection.question) and homes.isdisjoint(parts(inspection.question))
    return isinstance(total.call, exp.Avg) and first in repeaters and is_unasked


def _is_shared_out(query: ResolvedQuery, total: AggregateCall) -> bool:
    """A fee that is divided by the number of its order's items adds up right."""
    value = query.trace(total.value) if total.value else None
    divisions = value.find_all(exp.Div) if isinstance(value, exp.Expr) else ()
    divisors = (query.trace(each) for d in divisions for each in d.right.walk())
    return any(isinstance(divisor, exp.Count | exp.Window) for divisor in divisors)


def _finding(inspection: Inspection, select: exp.Select, repeats: Sequence[_Repeat]) -> Finding:
    worst = max(repeats, key=lambda repeat: (repeat.is_proven, repeat.times))
    total, home, by = worst.total, worst.homes[0][-1].title, worst.by.title
    if total.is_distinct:
        gist = f"DISTINCT undoes the repeats of {by}, but also merges equal values of {home}."
    elif total.is_count:
        gist = f"Each row of {home} is counted once for each of its rows in {by}."
    else:
        deed = "averaged" if isinstance(total.call, exp.Avg) else "added"
        gist = f"{home}.{total.measures[0].name} is {deed} once for each matching row of {by}."
    return Finding(
        gist,
        tuple(o for repeat in repeats for m in repeat.total.measures if (o := m.origin)),
        f"Each row comes {worst.times:,.{1 if worst.times >= 1.1 else 3}f} times on average.",
        f"Once per row of {home}",
        once_each(inspection, select, [(each.total, each.homes) for each in repeats]),
        "error" if worst.is_proven or worst.is_likely else "warning",
        certain=all(repeat.is_proven for repeat in repeats),
    )


def _is_whole(inspection: Inspection, measure: Measure) -> bool:
    """Whether a figure belongs to its own row, and cannot be a rate that others look up."""
    home = measure.path[-1]
    if has_word(measure.name, _WHOLE) or (has_word(home.title, _DEAL) and not _is_catalog(home)):
        return True
    ties = [tie.column for tie in links(inspection.query, select_of(home)) if tie.relation == home]
    return bool(ties) and not is_unique(inspection, home, ties)
