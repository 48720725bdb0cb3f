"""Writes the join conditions that the shorthand leaves out, and finds needless joins."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.agent.compact.names import name_stems, roots, stems_of
from leadline.agent.mend.joins import JoinStep, Path, pin_bare_columns, shortest_paths
from leadline.agent.mend.names import name_key
from leadline.checks.joins import links, uses
from leadline.core.tables import Table
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import own


def idle_joins(question: str, query: ResolvedQuery, select: exp.Select) -> Iterator[Relation]:
    """A table that gives no column and links nothing can only repeat or drop rows."""
    ties, asked = links(query, select), roots(stems_of(question))
    for joined in query.relations(select) if ties else ():
        neighbours = {other for tie in ties if tie.relation == joined for other in tie.others}
        is_idle = joined.table and len(neighbours) == 1 and not uses(query, select, joined)
        if is_idle and not roots(name_stems(joined.title)) & asked:
            yield joined


def complete_joins(query: ResolvedQuery) -> None:
    for select in query.selects():
        joins = select.args.get("joins") or []
        relations = query.relations(select)
        if any(map(_lacks_condition, joins)) and all(relation.table for relation in relations):
            _rejoin(select, relations, query)


def _lacks_condition(join: exp.Join) -> bool:
    is_explicit = join.method or join.kind == "CROSS" or join.args.get("using")
    return not is_explicit and join.args.get("on") in (None, exp.true())


def _rejoin(select: exp.Select, relations: list[Relation], query: ResolvedQuery) -> None:
    """Join each table as soon as something links it to those before, adding bridges as needed."""
    placed = [relations[0]]
    waiting = list(zip(select.args["joins"], relations[1:], strict=True))
    joins: list[exp.Join] = []
    while waiting:
        join, relation = waiting[0]
        path: Path = ()
        if _lacks_condition(join):
            if any(relation.name.casefold() == other.name.casefold() for other in placed):
                waiting.pop(0)
                continue
            ways = [(_way(query, placed, r), j, r) for j, r in waiting if _lacks_condition(j)]
            path, join, relation = min(ways, key=lambda way: len(way[0]) or len(query.tables) + 1)
        waiting = [pair for pair in waiting if pair[0] is not join]
        if _lacks_condition(join) and not path:
            # A product of unrelated tables would run, and give a wrong figure. This cannot.
            if not _is_used(relation, select, query):
                continue
            join.set("on", exp.column("no_key_links_these_tables"))
        for link in path:
            start = next(other for other in placed if other.table == link.start)
            if link is path[-1]:
                join.set("on", link.condition(start, relation))
            else:
                bridge = Relation(query.reference(link.end), link.end)
                pin_bare_columns(query, select, [link.end])
                condition = link.condition(start, bridge)
                joins.append(exp.Join(this=bridge.node, on=condition, side=join.side or None))
                placed.append(bridge)
        joins.append(join)
        placed.append(relation)
    select.set("joins", joins)


def _is_used(relation: Relation, select: exp.Select, query: ResolvedQuery) -> bool:
    return any(relation in query.owners(column)[:1] for column in own(select, exp.Column))


def _way(query: ResolvedQuery, placed: list[Relation], goal: Relation) -> Path:
    """Follow foreign keys, from the latest table where there is a choice, or else a shared name."""
    starts = [relation.table for relation in reversed(placed) if relation.table]
    assert goal.table
    declared = next(iter(shortest_paths(query, starts, goal.table)), ())
    guesses = (link for start in starts for link in _namesakes(start, goal.table))
    return declared or tuple(guesses)[:1]


def _namesakes(start: Table, end: Table) -> list[JoinStep]:
    """Pair `shop_id` with `shop.id`, then columns that bear the same name, keys first."""
    pairs = [
        (near, far)
        for near in start.column_names
        for far in end.column_names
        if name_key(near) == name_key(end.name) + name_key(far)
        or name_key(far) == name_key(start.name) + name_key(near)
        or (name_key(near) == name_key(far) and name_key(near) not in ("id", "name"))
    ]
    pairs.sort(key=lambda pair: not name_key(pair[0]).endswith(("id", "code", "key")))
    return [JoinStep(start, (near,), end, (far,), fans_out=True) for near, far in pairs]
