"""Finds the sums, averages and counts of a query, and the tables whose rows each one takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.query import Origin, Relation, ResolvedQuery
from leadline.query.trees import aggregates, branches, function_name, own

Path = tuple[Relation, ...]
"""A relation of a SELECT, then one of the subquery that it is, and so on down."""


@dataclass(frozen=True, slots=True)
class Measure:
    """A column whose values go into a total."""

    path: Path
    name: str

    @property
    def origin(self) -> Origin | None:
        table = self.path[-1].table
        column = table.column(self.name) if table else None
        return Origin(table, column) if table and column else None


@dataclass(frozen=True, slots=True)
class AggregateCall:
    call: exp.Expr
    select: exp.Select
    value: exp.Expr | None
    """None for COUNT(*)."""
    measures: tuple[Measure, ...]
    """Empty where it only counts rows, as SUM(CASE WHEN ... THEN 1 END) does too."""
    is_distinct: bool
    is_term: bool = False
    """Whether its value is only one of those that the call adds or subtracts."""

    @property
    def is_count(self) -> bool:
        return isinstance(self.call, exp.Count) or not self.measures


def totals(query: ResolvedQuery) -> Iterator[AggregateCall]:
    for select in query.selects():
        adding = [call for call in own(select, exp.Anonymous) if function_name(call) == "total"]
        yield from _read(query, select, [*aggregates(select), *adding])


def window_totals(query: ResolvedQuery) -> Iterator[AggregateCall]:
    """Yield the totals with an OVER that take the joined rows, and not groups of them."""
    for select in query.selects():
        if not select.args.get("group") and not aggregates(select):
            yield from _read(query, select, own(select, exp.AggFunc))


def _read(
    query: ResolvedQuery, select: exp.Select, calls: Sequence[exp.Expr]
) -> Iterator[AggregateCall]:
    for call in calls:
        if not isinstance(call, exp.Sum | exp.Avg | exp.Count | exp.CountIf | exp.Anonymous):
            continue
        value = call.expressions[0] if isinstance(call, exp.Anonymous) else call.this
        is_distinct = isinstance(value, exp.Distinct)
        value = value.expressions[0] if is_distinct else value
        value = None if value is None or value.is_star else value
        measures = tuple(measures_of(query, value)) if value else ()
        yield AggregateCall(call, select, value, measures, is_distinct)


def window_of(call: exp.Expr) -> dict[str, Any] | None:
    """Return the parts of a call's OVER, with those of the windows that it names."""
    window = (call.parent if isinstance(call.parent, exp.Filter) else call).parent
    if not isinstance(window, exp.Window) or not (select := call.parent_select):
        return None
    named = {each.name.lower(): each for each in select.args.get("windows") or ()}
    parts: dict[str, Any] = {}
    while window is not None:
        parts = {key: part for key, part in window.args.items() if part} | parts
        window = named.pop(window.alias.lower(), None)
    return parts


def keys_of(query: ResolvedQuery, call: exp.Expr, select: exp.Select) -> list[exp.Expr]:
    """List what the rows that go into one figure of a total have in common."""
    window = window_of(call)
    keys = query.group_keys(select) if window is None else window.get("partition_by", ())
    return [key for key in keys if key.find(exp.Column)]


def terms(query: ResolvedQuery, total: AggregateCall) -> Iterator[AggregateCall]:
    """Yield the columns that a sum adds or subtracts, each as a total of its own."""
    if not total.value or not isinstance(total.call, exp.Sum) or total.is_distinct:
        return
    joining = (exp.Add, exp.Sub, exp.Paren, exp.Coalesce)
    for node in total.value.walk(prune=lambda each: not isinstance(each, joining)):
        measures = tuple(measures_of(query, node)) if isinstance(node, exp.Column) else ()
        if len(measures) == 1 and any(each.path != measures[0].path for each in total.measures):
            yield replace(total, value=node, measures=measures, is_term=True)


def measures_of(query: ResolvedQuery, value: exp.Expr, above: Path = ()) -> Iterator[Measure]:
    if isinstance(value, exp.Column):
        if (meant := query.meaning(value)) is not value:
            yield from measures_of(query, meant, above)
        for owner in query.owners(value)[:1] if meant is value else ():
            yield from _through(query, (*above, owner), value.name)
    elif not isinstance(value, exp.Predicate | exp.Query):
        inner = (
            branches(value) if isinstance(value, exp.Case | exp.If) else value.iter_expressions()
        )
        for part in inner:
            yield from measures_of(query, part, above)


def _through(query: ResolvedQuery, path: Path, name: str) -> Iterator[Measure]:
    body = plain_body(path[-1])
    if body is None:
        yield Measure(path, name)
        return
    selected = [item for item in body.expressions if not item.is_star]
    for part in query.definitions(path[-1], name):
        if not isinstance(part, Origin) and any(part is item.unalias() for item in selected):
            yield from measures_of(query, part, path)
        elif inner := next((r for r in query.relations(body) if query.has(r, name)), None):
            yield from _through(query, (*path, inner), name)


def plain_body(relation: Relation) -> exp.Select | None:
    """Return the subquery that a relation is, if each of its rows is one row of its tables."""
    body = relation.query.unnest() if relation.query else None
    if not isinstance(body, exp.Select) or aggregates(body):
        return None
    return None if body.args.get("group") or body.args.get("distinct") else body


def whole_table(query: ResolvedQuery, relation: Relation) -> Table | None:
    """Return the table of which a relation has every row, once."""
    body = plain_body(relation)
    if body is None or any(map(body.args.get, ("where", "limit", "qualify"))):
        return relation.table
    inner = query.relations(body)
    return whole_table(query, inner[0]) if len(inner) == 1 else None


def paths(query: ResolvedQuery, select: exp.Select, above: Path = ()) -> Iterator[Path]:
    """Yield every relation that a SELECT's rows are made of."""
    for relation in query.relations(select):
        if body := plain_body(relation):
            yield from paths(query, body, (*above, relation))
        else:
            yield (*above, relation)


def select_of(relation: Relation) -> exp.Select:
    select = relation.node.parent_select
    assert select is not None
    return select


def stored_paths(query: ResolvedQuery, total: AggregateCall) -> Iterator[tuple[Path, Table]]:
    """Yield the sources' tables below a total. An earlier result was checked when it was made."""
    for path in paths(query, total.select):
        if (table := path[-1].table) and table.source != WORKBENCH:
            yield path, table
