"""What a check is given, and what it gives back."""

from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from leadline.checks.building import is_null, named, rows_read, unqualified, with_ctes
from leadline.checks.effects import Returned, same_rows
from leadline.checks.meter import Meter, Row
from leadline.checks.totals import AggregateCall, totals
from leadline.core.notes import Weight
from leadline.core.result import HEAD_ROWS
from leadline.core.tables import Table
from leadline.query import Origin, ResolvedQuery
from leadline.query.trees import conjuncts, quoted, table_at

LARGE_TABLE = 1_000_000


@dataclass(frozen=True, slots=True)
class Finding:
    """It counts only if its `suggestion`, where it has one, gives another result."""

    gist: str
    """The problem, in a sentence without stored values."""
    about: tuple[Origin, ...]
    size: str = ""
    """What was measured, as a sentence."""
    remedy: str = ""
    """What the suggestion does, as the subject of `... gives 73,594`."""
    suggestion: ResolvedQuery | None = None
    weight: Weight = "warning"
    certain: bool = False
    """Whether the suggestion is the one thing that the query can have meant."""
    reorders: bool = False
    """Whether the same rows in another order count as another result."""


@dataclass(frozen=True)
class Inspection:
    query: ResolvedQuery
    result: Returned
    question: str
    meter: Meter

    @cached_property
    def totals(self) -> list[AggregateCall]:
        return list(totals(self.query))

    def measure(self, counter: exp.Query, beside: exp.Expr) -> list[Row]:
        """Run a counter-query, which may read the CTEs that the node `beside` can."""
        return self.meter.rows(replace(self.query, tree=with_ctes(counter, beside)))

    def over_rows_read(self, select: exp.Select, *figures: exp.Expr) -> Row:
        """Work out aggregates over the rows that a SELECT reads."""
        return self.measure(rows_read(self.query, select).select(*figures), select)[0]

    def fact(self, counter: exp.Query) -> list[Row]:
        """Run a counter-query of stored tables, whose answer later questions may use."""
        return self.meter.fact(replace(self.query, tree=counter))

    def rows_in(self, table: Table, *despite: str) -> exp.Select:
        """Start a query of one table, for a fact. Its columns take no qualifier.

        A large table keeps the query's filters on it, but for those on the columns `despite`.
        """
        query = self.query
        nodes = [node for node in query.tree.find_all(exp.Table) if query.table_of(node) == table]
        path = [part.copy() for part in nodes[0].parts] if nodes else map(quoted, table.path)
        rows = exp.Select().from_(table_at(list(path)), copy=False)
        select = nodes[0].parent_select if len(nodes) == 1 else None
        if (table.row_estimate or LARGE_TABLE + 1) <= LARGE_TABLE or select is None:
            return rows
        if any(join.side for join in select.args.get("joins") or ()):
            return rows
        for test in conjuncts(select.args.get("where")):
            origins = [query.stored(column) for column in test.find_all(exp.Column)]
            is_own = all(o and o.table == table and o.column.name not in despite for o in origins)
            if is_own and not test.find(exp.Select):
                rows.where(unqualified(test), copy=False)
        return rows

    def shown(self, value: exp.Expr) -> list[object] | None:
        """Return a value's column of the result, if it is there, and all its rows are held."""
        tree, rows = self.query.tree, self.result.rows
        places = [at for at, item in enumerate(tree.selects) if item.unalias() == value]
        if not places or rows is None or tree.is_star or value.parent_select is not tree:
            return None
        return [row[places[0]] for row in rows]

    def has_nulls(self, origin: Origin) -> bool:
        rows = self.rows_in(origin.table, origin.column.name).select("1")
        return bool(self.fact(rows.where(is_null(named(origin.column.name))).limit(1)))

    def result_of(self, other: ResolvedQuery) -> Returned:
        if self.result.rows is not None:
            limited = (
                other.tree if other.tree.args.get("limit") else other.tree.limit(HEAD_ROWS + 1)
            )
            if len(rows := self.meter.rows(replace(other, tree=limited))) <= HEAD_ROWS:
                return Returned(len(rows), rows)
        counting = exp.select(exp.Count(this=exp.Star())).from_(other.tree.subquery("result"))
        return Returned(int(self.meter.rows(replace(other, tree=counting))[0][0]), None)

    def is_changed_by(self, other: ResolvedQuery, *, in_order: bool = False) -> bool:
        ours, theirs = self.result, self.result_of(other)
        if ours.rows is not None and theirs.rows is not None:
            return not same_rows(ours.rows, theirs.rows, in_order=in_order)
        if in_order or ours.row_count != theirs.row_count:
            return True
        new, old = (exp.select("*").from_(q.tree.subquery("result")) for q in (other, self.query))
        return bool(self.meter.rows(replace(other, tree=new.except_(old).limit(1))))
