"""A total that loses the rows for which an inner join finds nothing to look up."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import is_null, named
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import Link, conditions, is_joining, links, looks_up, readers
from leadline.checks.rejoining import rejoined
from leadline.checks.totals import counted_paths, paths, select_of, totals
from leadline.query import Origin, Relation, ResolvedQuery


def check(inspection: Inspection) -> Iterator[Finding]:
    query, seen = inspection.query, set[Relation]()
    for total in totals(query):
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
    filtered = {
        relation
        for test in conditions(select)
        if not is_joining(query, test, select)
        for relation in readers(query, test, select)
    }
    reached = [home]
    for many in reached:
        for tie in ties:
            one = tie.relation
            is_outer = one.join is not None and bool(one.join.side)
            if tie.others != {many} or one in reached or is_outer or not one.table:
                continue
            beyond = _beyond(one, reached, ties)
            if not {*beyond}.isdisjoint(filtered | counted):
                continue
            reached.append(one)
            if inspection.meter.gateway.runtime.guard.is_filtered(one.table):
                continue  # It is the policy that leaves such rows without a match.
            # A figure for each customer is not asked of the orders that have none.
            if any(
                key.name.lower() == tie.column.lower() and one in readers(query, key, select)
                for key in query.group_keys(select)
            ):
                continue
            keys = _ends(query, tie)
            if (
                not keys
                or not _has_strays(inspection, *keys)
                or not looks_up(inspection, select, one, many)
            ):
                continue
            inner = [each for each in beyond if not (each.join and each.join.side)]
            if suggestion := rejoined(query, select, optional=inner):
                yield Finding(
                    f"Rows of {many.title} that have no match in {one.title} are left out.",
                    keys[:1],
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
