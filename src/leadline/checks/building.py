"""Builds counter-queries and suggestions out of the parts of a query."""

from collections.abc import Sequence
from typing import cast

from sqlglot import exp

from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import Node, arms, conjuncts, lies_in, quoted


def named(name: str) -> exp.Column:
    return exp.Column(this=quoted(name))


def count(value: exp.Expr | None = None) -> exp.Count:
    return exp.Count(this=value.copy() if value else exp.Star())


def count_distinct(value: exp.Expr) -> exp.Count:
    return exp.Count(this=exp.Distinct(expressions=[value.copy()]))


def count_if(test: exp.Expr) -> exp.Count:
    return count(exp.case().when(test, "1"))


def is_null(value: exp.Expr) -> exp.Expr:
    return value.is_(exp.null())


def not_null(value: exp.Expr) -> exp.Expr:
    return exp.not_(is_null(value))


def unqualified(expression: Node) -> Node:
    copy = expression.copy()
    for column in copy.find_all(exp.Column):
        for part in ("table", "db", "catalog"):
            column.set(part, None)
    return copy


def spelt_out(query: ResolvedQuery, expression: exp.Expr) -> exp.Expr:
    """Copy an expression so that it holds without its SELECT's aliases."""
    expression = query.meaning(expression)
    whole = exp.Paren(this=expression.copy())
    twins = zip(expression.find_all(exp.Column), whole.this.find_all(exp.Column), strict=True)
    for column, twin in list(twins):
        if (meant := query.meaning(column)) is not column:
            twin.replace(exp.paren(spelt_out(query, meant)))
    copy: exp.Expr = whole.this.pop()
    return copy


def group_values(query: ResolvedQuery, select: exp.Select) -> list[exp.Expr]:
    return [spelt_out(query, key) for key in query.group_keys(select) if key.find(exp.Column)]


def rows_read(query: ResolvedQuery, select: exp.Select, *despite: exp.Expr) -> exp.Select:
    """Start a query of the rows that a SELECT reads, before it groups, sorts or cuts them.

    It leaves out the filters that hold a node of `despite`, and those tied to an outer query.
    """
    rows = exp.Select()
    if source := select.args.get("from_"):
        rows.set("from_", source.copy())
    for key in ("joins", "laterals"):
        rows.set(key, [each.copy() for each in select.args.get(key) or ()])
    for test in conjuncts(select.args.get("where")):
        is_suspect = any(lies_in(node, test) for node in despite)
        if not is_suspect and not is_correlated(query, test, select):
            rows.where(spelt_out(query, test), copy=False)
    return rows


def is_correlated(query: ResolvedQuery, part: exp.Expr, select: exp.Expr) -> bool:
    """Whether a part of a SELECT reads a table of a query around it."""
    return select.parent_select is not None and any(
        not lies_in(owner.node, select)
        for column in part.find_all(exp.Column)
        for owner in query.owners(column)
    )


def with_ctes(counter: exp.Query, beside: exp.Expr) -> exp.Query:
    """Give a query the CTEs that are defined where the node `beside` stands."""
    ctes: list[exp.Expr] = []
    inner, is_recursive = beside, False
    outer: exp.Expr | None = beside
    while outer is not None:
        defined = outer if isinstance(outer, exp.With) else outer.args.get("with_")
        if defined and defined is not inner:
            # A CTE is given itself too, in case it is recursive.
            end = (inner.index or 0) + bool(defined.args.get("recursive"))
            ctes[:0] = defined.expressions[:end] if defined is outer else defined.expressions
            is_recursive = is_recursive or bool(defined.args.get("recursive"))
        inner, outer = outer, outer.parent
    counter = counter.copy()
    if ctes:
        counter.set("with_", exp.With(expressions=[c.copy() for c in ctes], recursive=is_recursive))
    return counter


class QueryDraft:
    """A copy of a query to edit, addressed by the nodes of the original."""

    def __init__(self, original: ResolvedQuery) -> None:
        self.query = original.copy()
        nodes = zip(original.tree.walk(), self.query.tree.walk(), strict=True)
        self._twins = {id(node): twin for node, twin in nodes}
        self._numbered: dict[Relation, str] = {}

    def __getitem__(self, node: Node) -> Node:
        return cast(Node, self._twins[id(node)])

    def replace(self, node: exp.Expr, replacement: exp.Expr) -> ResolvedQuery:
        """Replace a node. A selected column keeps its name."""
        if isinstance(node, exp.Column) and isinstance(node.parent, exp.Select):
            replacement = exp.alias_(replacement, node.this)
        elif isinstance(replacement, exp.Connector) and not isinstance(node.parent, exp.Where):
            replacement = exp.paren(replacement)
        self[node].replace(replacement)
        return self.query

    def drop(self, test: exp.Expr) -> None:
        """Take one of its ANDed conditions out of a WHERE."""
        twin = self[test]
        where = twin.find_ancestor(exp.Where)
        assert where is not None
        kept = [each for each in conjuncts(where) if each is not twin]
        where.replace(exp.Where(this=exp.and_(*kept, copy=False)) if kept else None)

    def restrict(self, relation: Relation, test: exp.Expr) -> ResolvedQuery:
        """Keep only some rows of a relation, without undoing its outer join."""
        join, select = relation.join, self[relation.node].parent_select
        if join and join.side == "LEFT" and join.args.get("on"):
            self[join].on(test, copy=False)
        elif join and join.side == "LEFT":
            self.read_instead(relation, exp.select("*").where(unqualified(test)))
        elif select:
            select.where(test, copy=False)
        return self.query

    def read_instead(self, relation: Relation, rows: exp.Select) -> ResolvedQuery:
        """Put a query of a relation in its place, under its name."""
        node = self[relation.node]
        rows = rows.from_(node.copy())
        self._twins[id(relation.node)] = node.replace(rows.subquery(relation.qualifier() or "rows"))
        return self.query

    def number_rows(self, relation: Relation) -> str:
        """Give a relation a column that tells its rows apart, and return its name."""
        if relation not in self._numbered:
            name = self._numbered[relation] = self._unused_name("row")
            numbered = exp.Window(this=exp.RowNumber(), over="OVER").as_(quoted(name))
            self.read_instead(relation, exp.select("*", numbered))
        return self._numbered[relation]

    def _unused_name(self, stem: str) -> str:
        taken = {each.name.lower() for each in self.query.tree.find_all(exp.Identifier)}
        names = (f"{stem}_{number}" for number in range(1, len(taken) + 2))
        return next(name for name in names if name.lower() not in taken)

    def reach(self, path: Sequence[Relation], name: str) -> exp.Column:
        """Pass a column of a path's last relation up through its subqueries, to the first."""
        column = path[-1].column(name)
        for relation in reversed(path[:-1]):
            assert relation.query is not None and relation.query.parent is not None
            twin = Relation(self[relation.node], query=self[relation.query])
            body = next(arms(self[relation.query]))
            given = [output.value() for output in self.query.outputs(body) or ()]
            passed = [
                offered
                for offered, value in zip(self.query.column_names(twin) or (), given, strict=False)
                if isinstance(value, exp.Column)
                and value.name.lower() == column.name.lower()
                and value.table.lower() in ("", column.table.lower())
            ]
            if not passed:
                passed = [self._unused_name(name)]
                body.select(column.as_(quoted(passed[0])), copy=False)
                for holder in (self[relation.query.parent], twin.node):
                    if holder.alias_column_names and passed[0] not in holder.alias_column_names:
                        holder.args["alias"].append("columns", quoted(passed[0]))
            column = twin.column(passed[0])
        return column
