"""A sum, average or count that takes a row several times, because a join repeats it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.checks.building import Draft, count, count_distinct, not_null, rows_read, spelt_out
from leadline.checks.counting import said_to_count
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import is_unique, links, row_key, unsettled
from leadline.checks.names import has_word
from leadline.checks.totals import Path, Total, select_of
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import clause, lies_in, quoted

_RATE = (
    r"\w*(price|cost|rate)|fee|unit|mrr|msrp|duration|length|weight|credit|point|calory"
    r"|\w*second|minute|hour"
)
_WHOLE = r"\w*total\w*|amount|amt|revenue|balance|budget|freight|shipping|salary|population|paid"
_DEAL = (
    r"\w*(order|item|line|invoice)|sale|purchase|booking|reservation|subscription|transaction"
    r"|payment|rental|ticket|shipment|enroll?ment|registration|play|stream|usage|visit|appointment"
)
_ROWS_PER_GROUP = 1.2
_JOINED = "joined"


@dataclass(frozen=True, slots=True)
class _Repeat:
    total: Total
    homes: tuple[Path, ...]
    by: Relation
    times: float
    is_proven: bool


def check(inspection: Inspection) -> Iterator[Finding]:
    every = [total for total in inspection.totals if not (total.is_distinct and total.is_count)]
    for select in inspection.query.selects():
        ours = [total for total in every if total.select is select]
        if repeats := [repeat for each in ours if (repeat := _repeat(inspection, each, ours))]:
            yield _finding(inspection, select, repeats)


def _repeat(inspection: Inspection, total: Total, beside: Sequence[Total]) -> _Repeat | None:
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
    draft = Draft(inspection.query)
    identity, select = _identity(inspection, draft, homes), draft[total.select]
    keys = [spelt_out(draft.query, key) for key in _keys(draft.query, select)]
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
        if (
            distinct
            < _ROWS_PER_GROUP * inspection.measure(exp.select(count()).from_(groups), select)[0][0]
        ):
            return None  # Each group is one such row, so it is the joined rows that are counted.
    return _Repeat(
        total, homes, repeaters[0], float(taken) / distinct, _is_proven(inspection, total)
    )


def _keys(query: ResolvedQuery, select: exp.Select) -> list[exp.Expr]:
    return [key for key in query.group_keys(select) if key.find(exp.Column)]


def _repeaters(inspection: Inspection, total: Total, homes: Sequence[Path]) -> list[Relation]:
    on_the_way = [relation for path in homes for relation in path]
    found = []
    for select in {id(each): each for each in map(select_of, on_the_way)}.values():
        keys = inspection.query.group_keys(select) if select is total.select else []
        found += unsettled(inspection, select, on_the_way, keys)
    return found


def _is_rate(total: Total, repeaters: Sequence[Relation]) -> bool:
    """A product's price is rightly added once for each sale."""
    return (
        not total.is_count
        and all(has_word(m.name, _RATE) and not has_word(m.name, _WHOLE) for m in total.measures)
        and not any(has_word(measure.path[-1].title, _DEAL) for measure in total.measures)
        and all(has_word(relation.title, _DEAL) for relation in repeaters)
    )


def _is_shared_out(query: ResolvedQuery, total: Total) -> bool:
    """A fee that is divided by the number of its order's items adds up right."""
    value = query.trace(total.value) if total.value else None
    divisions = value.find_all(exp.Div) if isinstance(value, exp.Expr) else ()
    divisors = (query.trace(each) for d in divisions for each in d.right.walk())
    return any(isinstance(divisor, exp.Count | exp.Window) for divisor in divisors)


def _identity(inspection: Inspection, draft: Draft, homes: Sequence[Path]) -> list[exp.Expr]:
    """Make the columns that tell the rows of these relations apart reachable from the top."""
    found: list[exp.Expr] = []
    for path in homes:
        home = path[-1]
        names = row_key(inspection, home)
        if not names:
            names = [draft.number_rows(home)]
        found += [draft.reach(path, name) for name in names]
    return found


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
        _once_each(inspection, select, repeats),
        "error" if worst.is_proven else "warning",
        certain=all(repeat.is_proven for repeat in repeats),
    )


def _is_proven(inspection: Inspection, total: Total) -> bool:
    """An average may be weighted on purpose, and a figure that is looked up may be a rate."""
    if total.is_count or total.is_distinct or isinstance(total.call, exp.Avg):
        return False
    for measure in total.measures:
        home = measure.path[-1]
        ties = [
            tie.column for tie in links(inspection.query, select_of(home)) if tie.relation == home
        ]
        is_whole = has_word(measure.name, _WHOLE) or has_word(home.title, _DEAL)
        if not is_whole and (not ties or is_unique(inspection, home, ties)):
            return False
    return True


def _once_each(
    inspection: Inspection, select: exp.Select, repeats: Sequence[_Repeat]
) -> ResolvedQuery | None:
    """Number the copies of each row within its group, and take only the first."""
    if select.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return None
    draft = Draft(inspection.query)
    twin = draft[select]
    keys = [spelt_out(draft.query, key) for key in _keys(draft.query, twin)]
    copies: list[exp.Expr] = []
    for repeat in repeats:
        total, call = repeat.total, draft[repeat.total.call]
        identity = _identity(inspection, draft, repeat.homes)
        is_plain = total.value is None or total.value.name == identity[0].name
        if isinstance(call, exp.Count) and len(identity) == 1 and is_plain:
            call.replace(count_distinct(identity[0]))
            continue
        value = draft[total.value] if total.value else exp.Literal.number(1)
        # A CASE or a FILTER may pass over the first copy of a row, and take a later one.
        varying = (
            [] if isinstance(value, exp.Column | exp.Literal) else [spelt_out(draft.query, value)]
        )
        if isinstance(call.parent, exp.Filter):
            varying.append(exp.case().when(call.parent.expression.this, "1"))
        copy = exp.Window(
            this=exp.RowNumber(),
            partition_by=[each.copy() for each in (*keys, *identity, *varying)],
            order=exp.Order(expressions=[identity[0].copy()]),
            over="OVER",
        )
        copies += [] if copy in copies else [copy]
        first = exp.column(f"copy_{copies.index(copy) + 1}", _JOINED).eq(1)
        once = exp.case().when(first, value)
        call.set(*(("expressions", [once]) if isinstance(call, exp.Anonymous) else ("this", once)))
    if copies:
        _push_down(draft.query, twin, copies)
    return draft.query


def _push_down(query: ResolvedQuery, select: exp.Select, copies: Sequence[exp.Expr]) -> None:
    """Move a SELECT's tables and filter into a subquery, which numbers the copies."""
    below = ("from_", "joins", "laterals", "where")
    moved = [each for each in select.iter_expressions() if each.arg_key in below]
    if where := select.args.get("where"):
        where.set("this", spelt_out(query, where.this))
    needed = [
        (column, owners[0])
        for column in select.find_all(exp.Column)
        if not any(lies_in(column, part) for part in moved)
        and query.meaning(column) is column
        and (owners := query.owners(column))
        and select_of(owners[0]) is select
    ]
    names: dict[tuple[Relation, str], str] = {}
    inner = exp.Select()
    for column, owner in needed:
        if (key := (owner, column.name.lower())) not in names:
            is_taken = column.name.lower() in map(str.lower, names.values())
            names[key] = f"{owner.name}_{column.name}" if is_taken else column.name
            inner.select(column.as_(quoted(names[key])), copy=False)
        outer: exp.Expr = exp.Column(this=quoted(names[key]), table=exp.to_identifier(_JOINED))
        is_renamed = clause(column) is column and names[key] != column.name
        column.replace(outer.as_(column.this) if is_renamed else outer)
    inner.select(*(copy.as_(f"copy_{n}") for n, copy in enumerate(copies, 1)), copy=False)
    for key_name in below:
        inner.set(key_name, select.args.get(key_name))
        select.set(key_name, None)
    select.from_(inner.subquery(_JOINED, copy=False), copy=False)
