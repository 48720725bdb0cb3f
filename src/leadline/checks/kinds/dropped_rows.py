"""A total that loses the rows for which an inner join finds nothing to look up."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import is_null, named
from leadline.checks.counting import counted_paths
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import Link, conditions, is_joining, links, looks_up, readers
from leadline.checks.names import has_word
from leadline.checks.rejoining import rejoined
from leadline.checks.totals import paths, select_of, whole_table
from leadline.query import Origin, Relation, ResolvedQuery


def check(inspection: Inspection) -> Iterator[Finding]:
    query, seen = inspection.query, set[Relation]()
    for total in inspection.totals:
        # In a ranking, or among groups that pass a test, the rows without a name have no place.
        is_picking = any(map(total.select.args.get, ("limit", "having")))
        every = list(paths(query, total.select))
        if total.is_distinct or is_picking or not every[1:]:
            continue
        counted = {
            relation for path in counted_paths(inspection, total, every) for relation in path
        }
        for relation in counted - seen:
            seen.add(relation)
            yield from _unmatched(inspection, relation, counted)


def _unmatched(inspection: Inspection, home: Relation, counted: set[Relation]) -> Iterator[Finding]:
    query, select = inspection.query, select_of(home)
    ties = [tie for tie in links(query, select) if len(tie.others) == 1 and tie.other_column]
    filters = [test for test in conditions(select) if not is_joining(query, test, select)]
    picking = counted.union(*(readers(query, test, select) for test in filters))
    reached = [home]
    for many in reached:
        for tie in ties:
            one = tie.relation
            if tie.others != {many} or one in reached or (one.join and one.join.side):
                continue
            beyond = _beyond(one, reached, ties)
            if picking.isdisjoint(beyond) and all(_is_whole(inspection, each) for each in beyond):
                reached.append(one)
                yield from _strays(inspection, select, tie, beyond)


def _is_whole(inspection: Inspection, relation: Relation) -> bool:
    """A join to part of a table, even the part that the policy shows, is meant to filter."""
    table = whole_table(inspection.query, relation)
    return table is not None and not inspection.meter.gateway.runtime.guard.is_filtered(table)


def _strays(
    inspection: Inspection, select: exp.Select, tie: Link, beyond: list[Relation]
) -> Iterator[Finding]:
    query, one, (many,) = inspection.query, tie.relation, tie.others
    # A figure for each customer is not asked of the orders that have none.
    is_each = has_word(inspection.question, "each|every")
    keys = [
        key
        for key in query.group_keys(select)
        if key.name.lower() == tie.column.lower() or (is_each and has_word(key.name, "name|title"))
    ]
    if any(one in readers(query, key, select) for key in keys) or not (ends := _ends(query, tie)):
        return
    if _has_strays(inspection, *ends) and looks_up(inspection, select, one, many):
        inner = [each for each in beyond if not (each.join and each.join.side)]
        if suggestion := rejoined(query, select, optional=inner):
            yield Finding(
                f"Rows of {many.title} that have no match in {one.title} are left out.",
                ends[:1],
                remedy="Keeping them",
                suggestion=suggestion,
            )


def _beyond(start: Relation, behind: list[Relation], ties: list[Link]) -> list[Relation]:
    """List a relation and those that are joined by way of it."""
    found = [start]
    for relation in found:
        for tie in ties:
            if tie.others == {relation} and tie.relation not in (*behind, *found):
                found.append(tie.relation)
    return found


def _ends(query: ResolvedQuery, tie: Link) -> tuple[Origin, ...]:
    """Return the stored column that refers, and the one that it refers to."""
    (many,) = tie.others
    found = query.definitions(many, tie.other_column) + query.definitions(tie.relation, tie.column)
    ends = [part if isinstance(part, Origin) else query.origin(part) for part in found]
    return tuple(filter(None, ends)) if len(ends) == 2 and all(ends) else ()


def _has_strays(inspection: Inspection, many: Origin, one: Origin) -> bool:
    near = inspection.rows_in(many.table).select(named(many.column.name).as_("near"))
    far = inspection.rows_in(one.table, *one.table.column_names).select(
        named(one.column.name).as_("far")
    )
    pairs = exp.select("1").from_(near.subquery("a"))
    pairs = pairs.join(far.subquery("b"), on="near = far", join_type="left")
    return bool(inspection.fact(pairs.where(is_null(exp.column("far"))).limit(1)))
