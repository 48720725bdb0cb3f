"""Rewrites a SELECT so that its totals take each row once, however often a join repeats it."""

from collections.abc import Sequence

from sqlglot import exp

from leadline.checks.building import QueryDraft, count_distinct, spelt_out
from leadline.checks.inspection import Inspection
from leadline.checks.joins import row_key
from leadline.checks.totals import AggregateCall, Path, keys_of, select_of, window_of
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import clause, lies_in, quoted

_JOINED = "joined"


def row_identity(
    inspection: Inspection, draft: QueryDraft, homes: Sequence[Path]
) -> list[exp.Expr]:
    """Make the columns that tell the rows of these relations apart reachable from the top."""
    found: list[exp.Expr] = []
    for path in homes:
        home = path[-1]
        names = row_key(inspection, home)
        if not names:
            names = [draft.number_rows(home)]
        found += [draft.reach(path, name) for name in names]
    return found


def once_each(
    inspection: Inspection,
    select: exp.Select,
    repeats: Sequence[tuple[AggregateCall, Sequence[Path]]],
) -> ResolvedQuery | None:
    """Number the copies of each row within its group, and take only the first."""
    if select.find(exp.Rollup, exp.Cube, exp.GroupingSets) or select.is_star:
        return None
    if any(_slides_by_rows(total.call) for total, _ in repeats):
        return None
    draft = QueryDraft(inspection.query)
    twin = draft[select]
    copies: list[exp.Expr] = []
    for total, homes in repeats:
        call = draft[total.call]
        identity = row_identity(inspection, draft, homes)
        keys = [spelt_out(draft.query, key) for key in keys_of(draft.query, call, twin)]
        window = window_of(call)
        is_plain = total.value is None or total.value.name == identity[0].name
        if isinstance(call, exp.Count) and len(identity) == 1 and is_plain and window is None:
            call.replace(count_distinct(identity[0]))
            continue
        value = draft[total.value] if total.value else exp.Literal.number(1)
        # A CASE or a FILTER may pass over the first copy of a row, and take a later one.
        varying = (
            [] if isinstance(value, exp.Column | exp.Literal) else [spelt_out(draft.query, value)]
        )
        if isinstance(call.parent, exp.Filter):
            varying.append(exp.case().when(call.parent.expression.this, "1"))
        # A running total takes each row where it first comes.
        order = window and window.get("order")
        copy = exp.Window(
            this=exp.RowNumber(),
            partition_by=[each.copy() for each in (*keys, *identity, *varying)],
            order=order.copy() if order else exp.Order(expressions=[identity[0].copy()]),
            over="OVER",
        )
        copies += [] if copy in copies else [copy]
        first = exp.column(f"copy_{copies.index(copy) + 1}", _JOINED).eq(1)
        once = exp.case().when(first, value)
        if total.is_term:
            value.replace(once.else_("0"))
            continue
        call.set(*(("expressions", [once]) if isinstance(call, exp.Anonymous) else ("this", once)))
    if copies:
        _push_down(draft.query, twin, copies)
    return draft.query


def _slides_by_rows(call: exp.Expr) -> bool:
    """In `ROWS 2 PRECEDING`, a copy takes a place even when its value is left out."""
    frame = (window_of(call) or {}).get("spec")
    return bool(frame and frame.text("kind").upper() == "ROWS" and frame.find(exp.Literal))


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
