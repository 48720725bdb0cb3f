"""How the tables of one SELECT are tied together, and which of them can repeat another's rows."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.checks.building import count, named, not_null
from leadline.checks.inspection import LARGE_TABLE, Inspection
from leadline.checks.names import is_key, own_key
from leadline.core.tables import Table
from leadline.query import Origin, Relation, ResolvedQuery
from leadline.query.trees import aggregates, arms, conjuncts

_FIRST_ROWS = 10_000


@dataclass(frozen=True, slots=True)
class Link:
    """A column of `relation` equals something that is read from `others`, or a constant."""

    relation: Relation
    column: str
    others: frozenset[Relation]
    other_column: str = ""
    """Set where the other side is a plain column too."""


def conditions(select: exp.Select) -> list[exp.Expr]:
    """List the ANDed conditions of a SELECT's joins and of its WHERE."""
    ons = [join.args.get("on") for join in select.args.get("joins") or ()]
    return [test for each in (*ons, select.args.get("where")) for test in conjuncts(each)]


def readers(query: ResolvedQuery, part: exp.Expr, select: exp.Select) -> frozenset[Relation]:
    """Find the relations of a SELECT that a part of it reads."""
    owners = (owner for column in part.find_all(exp.Column) for owner in query.owners(column)[:1])
    return frozenset(owner for owner in owners if owner.node.parent_select is select)


def links(query: ResolvedQuery, select: exp.Select) -> list[Link]:
    """List each equality of a SELECT, once from either side."""
    found = []
    for relation, name, other in shared_columns(query, select):
        found += [
            Link(relation, name, frozenset([other]), name),
            Link(other, name, frozenset([relation]), name),
        ]
    for test in (each for condition in conditions(select) for each in _implied(condition)):
        if isinstance(test, exp.EQ | exp.NullSafeEQ):
            sides = [
                (side.unnest(), readers(query, side, select)) for side in (test.left, test.right)
            ]
            for (near, ours), (far, others) in (sides, sides[::-1]):
                if isinstance(near, exp.Column) and ours and not ours & others:
                    column = far.name if isinstance(far, exp.Column) else ""
                    found.append(Link(next(iter(ours)), near.name, others, column))
    return found


def _implied(test: exp.Expr) -> list[exp.Expr]:
    """Of an OR, keep what holds in all of its branches."""
    if not isinstance(test, exp.Or):
        return [test]
    first, *others = map(conjuncts, test.flatten())
    return [each for each in first if all(each in other for other in others)]


def shared_columns(
    query: ResolvedQuery, select: exp.Select
) -> Iterator[tuple[Relation, str, Relation]]:
    """Yield each USING or NATURAL column, with the joined relation and the earlier one."""
    relations = query.relations(select)
    for relation in relations:
        for name in query.shared_names(relation.join) if relation.join else ():
            yield relation, name, next(r for r in relations if query.has(r, name))


def unsettled(
    inspection: Inspection,
    select: exp.Select,
    start: Collection[Relation],
    keys: Iterable[exp.Expr] = (),
) -> list[Relation]:
    """List the relations that may hold several rows for one row of `start`, in one group."""
    query = inspection.query
    waiting = [r for r in query.relations(select) if r not in start and not adds_no_rows(r)]
    ties = links(query, select) if waiting else []
    for key in keys if waiting else ():
        if isinstance(key, exp.Column):
            ties += [Link(owner, key.name, frozenset()) for owner in query.owners(key)]
    while True:
        for relation in waiting:
            fixed = {
                t.column for t in ties if t.relation == relation and t.others.isdisjoint(waiting)
            }
            if is_unique(inspection, relation, fixed):
                waiting.remove(relation)
                break
        else:
            return waiting


def adds_no_rows(relation: Relation) -> bool:
    join = relation.join
    return join is not None and (join.is_semi_or_anti_join or join.method == "ASOF")


def is_unique(inspection: Inspection, relation: Relation, names: Collection[str]) -> bool:
    """Whether no two rows of a relation are known to agree in these columns."""
    query = inspection.query
    parts = [part for name in names for part in query.definitions(relation, name)]
    if relation.table:
        columns = {part.column.name for part in parts if isinstance(part, Origin)}
        return _is_unique_in(inspection, relation.table, sorted(columns))
    if not relation.query or len(bodies := list(arms(relation.query))) != 1:
        return False
    body = bodies[0]
    if body.args.get("group") or aggregates(body):
        return all(key in parts for key in query.group_keys(body))
    if body.args.get("distinct") and len(parts) == len(query.column_names(relation) or ()):
        return True
    if len(inner := query.relations(body)) != 1:
        return not inner
    passed = [part.column.name if isinstance(part, Origin) else _plain_name(part) for part in parts]
    return is_unique(inspection, inner[0], list(filter(None, passed)))


def _plain_name(value: exp.Expr) -> str:
    return value.name if isinstance(value, exp.Column) else ""


def _is_unique_in(inspection: Inspection, table: Table, names: Sequence[str]) -> bool:
    if table.primary_key and set(table.primary_key) <= set(names):
        return True
    if not names or set(names) < set(table.primary_key):
        return False
    identifier = own_key(table)
    if (
        identifier
        and identifier.name in names
        and not _repeats(inspection, table, [identifier.name])
    ):
        return True
    # In a large table, a column that repeats at all mostly does so early.
    is_large = (table.row_estimate or 0) > LARGE_TABLE
    if is_large and _repeats(inspection, table, names, _FIRST_ROWS):
        return False
    return not _repeats(inspection, table, names)


def _repeats(inspection: Inspection, table: Table, names: Sequence[str], first: int = 0) -> bool:
    columns = [named(name) for name in names]
    rows = inspection.rows_in(table).select(*columns).where(*map(not_null, columns))
    tested = (rows.limit(first) if first else rows).subquery("keyed")
    repeated = exp.select("1").from_(tested).group_by(*columns).having(count() > 1)
    return bool(inspection.fact(repeated.limit(1)))


def row_key(inspection: Inspection, relation: Relation) -> Sequence[str]:
    """Find columns that tell a relation's rows apart, or none."""
    query, table = inspection.query, relation.table
    if table and table.primary_key:
        return table.primary_key
    own_name = [column.name for column in [table and own_key(table)] if column]
    keyed = own_name or list(filter(is_key, query.column_names(relation) or ()))[:1]
    if keyed and table:
        rows = inspection.rows_in(table).select("1").where(named(keyed[0]).is_(exp.null()))
        if is_unique(inspection, relation, keyed) and not inspection.fact(rows.limit(1)):
            return keyed
    return ()


def looks_up(inspection: Inspection, select: exp.Select, one: Relation, many: Relation) -> bool:
    """Whether the rows of `many` refer to those of `one`, as orders do to customers."""
    ties = [t for t in links(inspection.query, select) if t.relation == one and t.others == {many}]
    if not ties or not is_unique(inspection, one, [tie.column for tie in ties]):
        return False
    keys = many.table.foreign_keys if many.table and one.table else ()
    is_declared = any(one.table and key.table == one.table.id for key in keys)
    return is_declared or not is_unique(inspection, many, [tie.other_column for tie in ties])


def uses(query: ResolvedQuery, select: exp.Select, relation: Relation) -> list[exp.Expr]:
    """List where a SELECT reads a relation, other than to join it."""
    joining = [test for test in conditions(select) if is_joining(query, test, select)]
    skipped = {id(column) for test in joining for column in test.find_all(exp.Column)}
    stars = [item for item in select.expressions if item.is_star]
    return [
        *(star for star in stars if star.text("table").lower() in ("", relation.name.lower())),
        *(
            column
            for column in select.find_all(exp.Column)
            if id(column) not in skipped and query.owners(column)[:1] == [relation]
        ),
    ]


def is_joining(query: ResolvedQuery, test: exp.Expr, select: exp.Select) -> bool:
    return isinstance(test, exp.EQ) and len(readers(query, test, select)) > 1
