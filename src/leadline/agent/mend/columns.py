"""Finds a home for each column that the query's own tables lack."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.agent.mend.joins import join_along, shortest_paths
from leadline.agent.mend.names import near_miss
from leadline.core.kinds import ColumnKind
from leadline.core.matching import words
from leadline.core.tables import Table
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import output_aliases, own, quoted

# Words that engines read as values or units, and the parser may take for columns.
_BUILT_IN = frozenset(
    {"_rowid_", "ctid", "current_role", "current_schema", "current_user", "localtime"}
    | {"localtimestamp", "oid", "rowid", "session_user", "sysdate", "user", "xmax", "xmin"}
)


def is_lost(column: exp.Column, query: ResolvedQuery) -> bool:
    """Whether a column certainly cannot be resolved as it is written."""
    if column.is_star or column.db or column.name.casefold() in _BUILT_IN or query.owners(column):
        return False
    if _may_be_a_string(column) or column.find_ancestor(
        exp.Lambda, exp.Comprehension, exp.Pivot, exp.Star
    ):
        return False
    visible = [relation for relations in query.visible(column) for relation in relations]
    first = (column.table or column.name).casefold()
    named = [relation for relation in visible if relation.name.casefold() == first]
    if column.table and named:
        return query.column_names(named[0]) is not None
    if named or not visible or any(_may_have(relation, first, query) for relation in visible):
        return False
    around = column.root().find_all(exp.Select)
    defined = column.find_ancestor(exp.Alias)
    is_own_alias = defined is not None and defined.alias.casefold() == first
    return is_own_alias or not any(first in output_aliases(select) for select in around)


def _may_have(relation: Relation, name: str, query: ResolvedQuery) -> bool:
    """In `address.city`, the first part may be a column that holds a struct."""
    if relation.table is None:
        return query.column_names(relation) is None or query.has(relation, name)
    column = relation.table.column(name)
    return column is not None and column.kind in (ColumnKind.NESTED, ColumnKind.UNKNOWN)


def _may_be_a_string(column: exp.Column) -> bool:
    """SQLite and MySQL read the end of `city = "Oslo"` as text."""
    is_compared = isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
    return is_compared and not column.table and bool(column.this.args.get("quoted"))


def place_columns(query: ResolvedQuery, *, may_inflate: bool = False) -> Iterator[str]:
    """`may_inflate` allows a join that repeats the rows which the query counts or adds up."""
    for select in query.selects():
        for column in own(select, exp.Column):
            if is_lost(column, query):
                yield from _place(column, select, query, may_inflate)
        yield from _qualify_shared_keys(select, query)


def _place(
    column: exp.Column, select: exp.Select, query: ResolvedQuery, may_inflate: bool
) -> Iterator[str]:
    written = ".".join(part.name for part in column.parts)
    present = [relation for relation in query.relations(select) if relation.table]
    is_placed = column.table.casefold() in (relation.name.casefold() for relation in present)
    if not is_placed and len(present) < len(query.relations(select)):
        return  # A subquery may well be where the column was meant to come from.
    home = next(filter(None, _homes(column, select, present, query)), None)
    if home is None:
        return
    table, name = home
    relation = next((relation for relation in present if relation.table == table), None)
    if relation is None:
        path = shortest_paths(query, _tables(present), table)[0]
        if not may_inflate and any(link.fans_out for link in path) and _tallies(select, query):
            return
        relation = join_along(query, select, path)
        yield f"Joined {', '.join(link.end.name for link in path)} to reach {name}."
    column.set("table", relation.qualifier() if len(query.relations(select)) > 1 else None)
    if name.casefold() != column.name.casefold():
        column.set("this", quoted(name))
    if written.casefold() not in (name.casefold(), f"{relation.name}.{name}".casefold()):
        yield f"Read {written} as {relation.name}.{name}."


def _tallies(select: exp.Select, query: ResolvedQuery) -> bool:
    """Whether a query counts, adds up or averages the rows that it already has."""
    return any(
        not isinstance(total.this, exp.Distinct)
        and not any(is_lost(column, query) for column in total.find_all(exp.Column))
        for total in own(select, exp.Count, exp.Sum, exp.Avg)
    )


def _homes(
    column: exp.Column, select: exp.Select, present: list[Relation], query: ResolvedQuery
) -> Iterator[tuple[Table, str] | None]:
    """Offer the table and the name that were meant, the surest reading first."""
    inside = _tables(present)
    if len({table.id for table in inside}) < len(inside):
        return
    outside = [table for table in query.tables if table not in inside]
    qualifier = column.table.casefold()
    named = _tables([relation for relation in present if relation.name.casefold() == qualifier])
    if qualifier and not named:
        meant = near_miss(qualifier, {table.name for table in query.tables})
        named = [table for table in query.tables if table.name == meant]
    # A join's own condition must keep comparing two tables.
    in_condition = column.find_ancestor(exp.Join, exp.Select) is not select
    if in_condition:
        joined = [table for table in named if table in inside]
        searches = [(joined, True), (joined, False)]
    elif any(table.name.casefold() == qualifier and table.column(column.name) for table in named):
        # It names a real column. If no key leads there, a namesake is still another column.
        searches = [(named, True)]
    else:
        searches = [(named, True), (inside, True), (named, False), (inside, False)]
        # With `name` asked of a table that has `full_name`, another table's is no surer.
        if not any(_has_words(table, column.name) for table in inside):
            searches += [(outside, True), (outside, False)]
    for tables, exact in searches:
        found = [(table, name) for table in tables if (name := _spelling(column, table, exact))]
        yield _nearest(found, inside, query)


def _has_words(table: Table, name: str) -> bool:
    return any(set(words(name)) <= set(words(other)) for other in table.column_names)


def _spelling(column: exp.Column, table: Table, exact: bool) -> str | None:
    if not exact:
        return near_miss(column.name, table.column_names, owner=table.name)
    found = table.column(column.name)
    return found.name if found else None


def _nearest(
    found: list[tuple[Table, str]], inside: list[Table], query: ResolvedQuery
) -> tuple[Table, str] | None:
    """Choose the candidate that is the fewest joins away, unless another is as near."""
    by_distance: dict[int, list[tuple[Table, str]]] = {}
    for table, name in found:
        if table in inside:
            by_distance.setdefault(0, []).append((table, name))
        for path in shortest_paths(query, inside, table):
            by_distance.setdefault(len(path), []).append((table, name))
    nearest = by_distance[min(by_distance)] if by_distance else []
    return nearest[0] if len(nearest) == 1 else None


def _tables(relations: list[Relation]) -> list[Table]:
    return [relation.table for relation in relations if relation.table]


def _qualify_shared_keys(select: exp.Select, query: ResolvedQuery) -> Iterator[str]:
    """Qualify a column that two tables have, where an inner join makes the two equal."""
    joins = select.args.get("joins") or []
    if any(join.side or join.method or join.args.get("using") for join in joins):
        return
    equated = [
        {side.sql(normalize=True).casefold().replace('"', "") for side in (test.left, test.right)}
        for join in joins
        for test in join.find_all(exp.EQ)
        if not test.find_ancestor(exp.Or, exp.Not)
    ]
    outputs = {name.casefold() for name in select.named_selects}
    for column in own(select, exp.Column):
        is_output = column.find_ancestor(exp.Order, exp.Group) and column.name.casefold() in outputs
        owners = [] if column.table or is_output else query.owners(column)
        if {f"{owner.name}.{column.name}".casefold() for owner in owners} in equated:
            column.set("table", owners[0].qualifier())
            yield f"Read {column.name} as {owners[0].name}.{column.name}."
