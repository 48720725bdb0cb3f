"""Finds the sums, averages and counts of a query, and the tables whose rows each one takes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from leadline.checks.inspection import Inspection
from leadline.checks.joins import unsettled
from leadline.checks.names import parts, subject
from leadline.core.matching import singular, words
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.query import Origin, Relation, ResolvedQuery
from leadline.query.trees import aggregates, arms, branches, function_name, own

Path = tuple[Relation, ...]
"""A relation of a SELECT, then one of the subquery that it is, and so on down."""

_COUNTING = re.compile(r"(?:how many|number of|count of|count the|count all)((?: \w+){1,3})")
_COUNT_WORDS = {"n", "num", "number", "no", "of", "count", "cnt", "total", "nb"}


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
class Total:
    call: exp.Expr
    select: exp.Select
    value: exp.Expr | None
    """None for COUNT(*)."""
    measures: tuple[Measure, ...]
    """Empty where it only counts rows, as SUM(CASE WHEN ... THEN 1 END) does too."""
    is_distinct: bool

    @property
    def is_count(self) -> bool:
        return isinstance(self.call, exp.Count) or not self.measures


def totals(query: ResolvedQuery) -> Iterator[Total]:
    for select in query.selects():
        adding = [call for call in own(select, exp.Anonymous) if function_name(call) == "total"]
        for call in (*aggregates(select), *adding):
            if not isinstance(call, exp.Sum | exp.Avg | exp.Count | exp.CountIf | exp.Anonymous):
                continue
            value = call.expressions[0] if isinstance(call, exp.Anonymous) else call.this
            is_distinct = isinstance(value, exp.Distinct)
            value = value.expressions[0] if is_distinct else value
            value = None if value is None or value.is_star else value
            measures = tuple(_measures(query, value)) if value else ()
            yield Total(call, select, value, measures, is_distinct)


def _measures(query: ResolvedQuery, value: exp.Expr, above: Path = ()) -> Iterator[Measure]:
    if isinstance(value, exp.Column):
        if (meant := query.meaning(value)) is not value:
            yield from _measures(query, meant, above)
        for owner in query.owners(value)[:1] if meant is value else ():
            yield from _through(query, (*above, owner), value.name)
    elif not isinstance(value, exp.Predicate | exp.Query):
        inner = (
            branches(value) if isinstance(value, exp.Case | exp.If) else value.iter_expressions()
        )
        for part in inner:
            yield from _measures(query, part, above)


def _through(query: ResolvedQuery, path: Path, name: str) -> Iterator[Measure]:
    body = plain_body(path[-1])
    if body is None:
        yield Measure(path, name)
        return
    selected = [item for item in body.expressions if not item.is_star]
    for part in query.definitions(path[-1], name):
        if not isinstance(part, Origin) and any(part is item.unalias() for item in selected):
            yield from _measures(query, part, path)
        elif inner := next((r for r in query.relations(body) if query.has(r, name)), None):
            yield from _through(query, (*path, inner), name)


def plain_body(relation: Relation) -> exp.Select | None:
    """Return the subquery that a relation is, if each of its rows is one row of its tables."""
    body = relation.query.unnest() if relation.query else None
    if not isinstance(body, exp.Select) or aggregates(body):
        return None
    return None if body.args.get("group") or body.args.get("distinct") else body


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


def counted_paths(inspection: Inspection, total: Total, among: list[Path]) -> list[Path]:
    """Keep the relations whose rows a total takes, unlike those in which it only looks up."""
    if total.measures:
        return [path for path in among if any(each.path == path for each in total.measures)]
    return [
        path
        for path in among
        if not any(unsettled(inspection, select_of(relation), [relation]) for relation in path)
    ]


def stored_paths(query: ResolvedQuery, total: Total) -> Iterator[tuple[Path, Table]]:
    """Yield the sources' tables below a total. An earlier result was checked when it was made."""
    for path in paths(query, total.select):
        if (table := path[-1].table) and table.source != WORKBENCH:
            yield path, table


def counted_tables(
    inspection: Inspection, wanted: Callable[[Table], object], *, distinct: bool
) -> Iterator[tuple[Relation, Table]]:
    """Yield once each wanted table whose rows go into a total, also by way of a UNION ALL."""
    query, seen = inspection.query, set[Relation]()
    waiting = [total for total in totals(query) if distinct or not total.is_distinct]
    for total in waiting:
        tables = {p: table for p, table in stored_paths(query, total) if wanted(table)}
        for path in counted_paths(inspection, total, [p for p in tables if p[-1] not in seen]):
            seen.add(path[-1])
            yield path[-1], tables[path]
        for *_, relation in paths(query, total.select):
            union = relation.query and relation.query.unnest()
            if isinstance(union, exp.Union) and not union.args.get("distinct"):
                waiting += [Total(total.call, arm, None, (), False) for arm in arms(union)]


def said_to_count(inspection: Inspection, total: Total) -> Path | None:
    """Find the table that a count's alias names, or else the question's `how many ...`."""
    subjects = {subject(table): path for path, table in stored_paths(inspection.query, total)}
    holder = total.call.parent
    alias = parts(holder.alias) if isinstance(holder, exp.Alias) else ()
    nouns = [tuple(word for word in alias if word not in _COUNT_WORDS)]
    asked = _COUNTING.findall(" ".join(words(inspection.question)))
    if (
        len(asked) == 1
        and total.select is inspection.query.tree
        and len(aggregates(total.select)) == 1
    ):
        said = asked[0].split()
        plural = next((at for at, word in enumerate(said) if singular(word) != word), -1)
        nouns += [tuple(map(singular, said[start : plural + 1])) for start in range(plural + 1)]
    ends = {key[-1:]: path for key, path in subjects.items()} | subjects
    return next((ends[noun] for noun in nouns if noun in ends), None)
