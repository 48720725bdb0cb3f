"""Finds the way from the tables of a query to another, along foreign keys."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.core.tables import Table
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import own

LONGEST_PATH = 4


@dataclass(frozen=True, slots=True)
class JoinStep:
    """One step: `columns` of `start` equal `references` of `end`."""

    start: Table
    columns: tuple[str, ...]
    end: Table
    references: tuple[str, ...]
    fans_out: bool

    def condition(self, start: Relation, end: Relation) -> exp.Expr:
        pairs = zip(self.columns, self.references, strict=True)
        return exp.and_(*(start.column(near).eq(end.column(far)) for near, far in pairs))


Path = tuple[JoinStep, ...]


def shortest_paths(query: ResolvedQuery, starts: Sequence[Table], goal: Table) -> list[Path]:
    """Return the best ways to the goal: the shortest, and of those the least apt to repeat rows."""
    reached = {table.id for table in starts}
    paths: list[Path] = [(link,) for table in starts for link in _links(query, table)]
    for _ in range(LONGEST_PATH):
        paths = [path for path in paths if path[-1].end.id not in reached]
        if arrived := [path for path in paths if path[-1].end.id == goal.id]:
            least = min(map(_fanning, arrived))
            return [path for path in arrived if _fanning(path) == least]
        reached.update(path[-1].end.id for path in paths)
        paths = [(*path, link) for path in paths for link in _links(query, path[-1].end)]
    return []


def _fanning(path: Path) -> int:
    """Count the steps from one row to many. Those after a step up pair unrelated rows."""
    went_up = False
    count = 0
    for link in path:
        count += link.fans_out * (1 + went_up)
        went_up = went_up or not link.fans_out
    return count


def _links(query: ResolvedQuery, table: Table) -> Iterator[JoinStep]:
    for other in query.tables:
        if other.id == table.id:
            continue
        for near, far, fans_out in ((table, other, False), (other, table, True)):
            keys = [
                (key.columns, key.references) for key in near.foreign_keys if key.table == far.id
            ]
            for columns, references in dict.fromkeys(keys):
                is_whole = len(columns) == len(references) and all(map(near.column, columns))
                if is_whole and all(map(far.column, references)):
                    ours, theirs = (references, columns) if fans_out else (columns, references)
                    yield JoinStep(table, ours, other, theirs, fans_out)


def pin_bare_columns(query: ResolvedQuery, select: exp.Select, newcomers: Sequence[Table]) -> None:
    """Qualify the columns that would turn ambiguous once these tables are joined."""
    for column in own(select, exp.Column):
        is_shared = not column.table and any(table.column(column.name) for table in newcomers)
        if is_shared and (owners := query.owners(column)):
            column.set("table", owners[0].qualifier())
    for star in [item for item in select.expressions if isinstance(item, exp.Star)]:
        relations = query.relations(select)
        star.replace([exp.Column(this=exp.Star(), table=r.qualifier()) for r in relations])


def join_along(query: ResolvedQuery, select: exp.Select, path: Path) -> Relation:
    """Join each table of the path to the query, and return the last."""
    pin_bare_columns(query, select, [link.end for link in path])
    last = next(r for r in query.relations(select) if r.table == path[0].start)
    # An inner join would drop the unmatched rows that an outer join is there to keep.
    side = "LEFT" if any(join.side for join in select.args.get("joins") or ()) else None
    for link in path:
        joined = Relation(query.reference(link.end), link.end)
        condition = link.condition(last, joined)
        select.append("joins", exp.Join(this=joined.node, on=condition, side=side))
        last = joined
    return last
