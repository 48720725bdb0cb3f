"""Binds each column of a query to its table, through aliases, CTEs and subqueries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import ErrorLevel, exp

from leadline.core.source import CheckedQuery
from leadline.core.tables import Column, Table
from leadline.query.trees import arms, clause, lies_in, own, parse_query, quoted, table_at


class Origin(NamedTuple):
    """A stored column."""

    table: Table
    column: Column


@dataclass(frozen=True, slots=True, eq=False)
class Relation:
    """One item of a FROM clause. A function or an unknown table has neither table nor query."""

    node: exp.Expr
    table: Table | None = None
    query: exp.Expr | None = None
    """The body of the CTE or subquery that it reads."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Relation) and other.node is self.node

    def __hash__(self) -> int:
        return id(self.node)

    @property
    def name(self) -> str:
        return self.node.alias_or_name

    @property
    def title(self) -> str:
        """What to call it in a sentence: a table's name rather than its alias."""
        return self.node.name if isinstance(self.node, exp.Table) else self.name or "the subquery"

    @property
    def join(self) -> exp.Join | None:
        return self.node.parent if isinstance(self.node.parent, exp.Join) else None

    def qualifier(self) -> exp.Expr | None:
        alias = self.node.args.get("alias")
        named = alias.this if alias and alias.this else self.node.this
        return named.copy() if isinstance(named, exp.Identifier) else None

    def column(self, name: str) -> exp.Column:
        """Name a stored column exactly, and any other as the query does, quoted or not."""
        stored = self.table.column(name) if self.table else None
        written = () if stored else self.node.root().find_all(exp.Identifier)
        spelt = next((each.copy() for each in written if each.name == name), None)
        return exp.Column(
            this=spelt or quoted(stored.name if stored else name), table=self.qualifier()
        )


class Output(NamedTuple):
    """A column that a SELECT gives: an expression, or one that a star takes from a relation."""

    name: str
    source: exp.Expr | Relation

    def value(self) -> exp.Expr:
        source = self.source
        return source.column(self.name) if isinstance(source, Relation) else source.copy()


@dataclass(frozen=True, slots=True)
class ResolvedQuery:
    """A query without the policy's rewrites, and the tables that it may name.

    Names are resolved when asked for, so the answers stay true while the tree is edited. A name
    that resolves to nothing is no error.
    """

    tree: exp.Query
    dialect: str
    tables: tuple[Table, ...]

    @classmethod
    def parse(cls, sql: str, dialect: str, tables: Sequence[Table]) -> ResolvedQuery | None:
        """Return None for anything but one SELECT or set operation of a sane size."""
        tree = parse_query(sql, dialect)
        return cls(tree, dialect, tuple(tables)) if tree else None

    @classmethod
    def of(cls, checked: CheckedQuery, dialect: str) -> ResolvedQuery | None:
        """Resolve a query that passed the guard, in the dialect of its source."""
        query = cls.parse(checked.display_sql, dialect, checked.tables)
        if query is None:
            return None
        for column in list(query.tree.find_all(exp.Column)):
            # The guard lets such a name pass only where the engine reads "x" as a string.
            if not column.table and column.this.args.get("quoted") and query._is_unknown(column):
                column.replace(exp.Literal.string(column.name))
        if "cross" not in checked.display_sql.lower():
            for join in query.tree.find_all(exp.Join):
                # The parser writes a comma as CROSS JOIN, which pins SQLite's order of joining.
                join.set("kind", None if join.kind == "CROSS" else join.args.get("kind"))
        return query

    def copy(self) -> ResolvedQuery:
        return ResolvedQuery(self.tree.copy(), self.dialect, self.tables)

    def settled(self) -> ResolvedQuery:
        """Return the same query, which remembers what it resolves. Only a copy may be edited."""
        return _Settled(self.tree, self.dialect, self.tables)

    def sql(self) -> str:
        return self.tree.sql(self.dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)

    def selects(self) -> list[exp.Select]:
        """List every SELECT, the outermost first."""
        return list(self.tree.find_all(exp.Select))

    def named(self, path: Sequence[str]) -> list[Table]:
        """List the tables whose id or native path ends like this, ignoring case."""
        wanted = [part.casefold() for part in path]

        def fits(full: Sequence[str]) -> bool:
            return [part.casefold() for part in full[-len(wanted) :]] == wanted

        return [table for table in self.tables if fits(table.path) or fits(table.native)]

    def reference(self, table: Table) -> exp.Table:
        """Name a table by the shortest end of its id that is its alone."""
        ends = (table.path[start:] for start in reversed(range(len(table.path))))
        path = next((end for end in ends if len(self.named(end)) == 1), table.path)
        return table_at([quoted(part) for part in path])

    def is_stored(self, node: exp.Expr) -> bool:
        """Whether a FROM item names a stored table, known or not, with its columns as they are."""
        if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
            return False
        is_reshaped = node.alias_column_names or node.args.get("pivots") or node.args.get("joins")
        return not is_reshaped and self._cte(node) is None

    def table_of(self, node: exp.Expr) -> Table | None:
        if not isinstance(node, exp.Table) or not self.is_stored(node):
            return None
        found = self.named([part.name for part in node.parts])
        found = [table for table in found if table.name == node.name] or found
        return found[0] if len(found) == 1 else None

    def tables_read(self) -> list[Table]:
        """List the known tables that the query names, once for each time."""
        return list(filter(None, map(self.table_of, self.tree.find_all(exp.Table))))

    def relations(self, select: exp.Expr) -> list[Relation]:
        clauses = [
            select.args.get("from_"),
            *(select.args.get("joins") or ()),
            *(select.args.get("laterals") or ()),
        ]
        nodes = [each.this for each in clauses if each]
        return [Relation(node, self.table_of(node), self._body(node)) for node in nodes]

    def visible(self, node: exp.Expr) -> Iterator[list[Relation]]:
        """Yield the relations of each query around a node, from the inside out."""
        while select := node.find_ancestor(exp.Select):
            if not (isinstance(node, exp.Select) and _is_from_item(node)):
                yield self.relations(select)
            node = select

    def column_names(self, relation: Relation) -> list[str] | None:
        """List a relation's columns, or return None where they cannot be known."""
        if relation.table:
            return list(relation.table.column_names)
        first = next(arms(relation.query), None) if relation.query else None
        outputs = self.outputs(first) if first else None
        if outputs is None or relation.query is None or relation.query.parent is None:
            return None
        renamed = relation.node.alias_column_names or relation.query.parent.alias_column_names
        return [*renamed, *(output.name for output in outputs[len(renamed) :])]

    def has(self, relation: Relation, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.column_names(relation) or ())

    def owners(self, column: exp.Column) -> list[Relation]:
        """Return the relations that are known to have the column: several if it is ambiguous."""
        for relations in self.visible(column):
            named = [r for r in relations if column.table.casefold() in ("", r.name.casefold())]
            found = [relation for relation in named if self.has(relation, column.name)]
            if found or any(column.table or self.column_names(r) is None for r in named):
                return found
        return []

    def stored(self, node: exp.Expr) -> Origin | None:
        """Return the column that a node plainly names, in a stored table of its own FROM."""
        owners = self.owners(node) if isinstance(node, exp.Column) else []
        table = owners[0].table if owners else None
        column = table.column(node.name) if table else None
        return Origin(table, column) if table and column else None

    def meaning(self, node: exp.Expr) -> exp.Expr:
        """Return the selected expression that an alias or a position stands for, or the node."""
        place = clause(node)
        if not isinstance(place.parent, exp.Select):
            return node
        items: list[exp.Expr] = place.parent.expressions
        key = node.parent if isinstance(node.parent, exp.Ordered) else node
        is_key = key.parent is place and place.arg_key in ("group", "order")
        if is_key and node.is_int and 0 < int(node.name) <= len(items):
            return items[int(node.name) - 1].unalias()
        if isinstance(node, exp.Column) and not node.table:
            before = items[: place.index] if place.arg_key == "expressions" else items
            aliased = [item for item in before if item.alias.casefold() == node.name.casefold()]
            if aliased and ((is_key and place.arg_key == "order") or not self.owners(node)):
                return aliased[0].unalias()
        return node

    def group_keys(self, select: exp.Select) -> list[exp.Expr]:
        """List what a SELECT groups by, with aliases, positions and ALL spelt out."""
        group = select.args.get("group")
        if group and group.args.get("all"):
            items = [item.unalias() for item in select.expressions]
            return [item for item in items if not own(item, exp.AggFunc, exp.Window)]
        return [self.meaning(key) for key in group.expressions] if group else []

    def definitions(self, relation: Relation, name: str) -> list[exp.Expr | Origin]:
        """Say what a relation's column is, one level down: once for each arm of a UNION."""
        if relation.table:
            column = relation.table.column(name)
            return [Origin(relation.table, column)] if column else []
        names = [each.casefold() for each in self.column_names(relation) or ()]
        if name.casefold() not in names or relation.query is None:
            return []
        position = names.index(name.casefold())
        found: list[exp.Expr | Origin] = []
        for arm in arms(relation.query):
            for inner, source in (self.outputs(arm) or [])[position : position + 1]:
                if isinstance(source, Relation):
                    found += self.definitions(source, inner)
                else:
                    found.append(source)
        return found

    def trace(self, node: exp.Expr) -> exp.Expr | Origin:
        """Follow a name down to the stored column or the computed expression that it stands for."""
        node = node.unalias()
        while isinstance(node, exp.Paren):
            node = node.this
        if (meant := self.meaning(node)) is not node:
            return self.trace(meant)
        owners = self.owners(node) if isinstance(node, exp.Column) else []
        found = self.definitions(owners[0], node.name) if owners else []
        if len(found) != 1:
            return node
        return found[0] if isinstance(found[0], Origin) else self.trace(found[0])

    def origin(self, node: exp.Expr) -> Origin | None:
        """Return the stored column whose values a node has unchanged, at any depth."""
        found = self.trace(node)
        return found if isinstance(found, Origin) else None

    def origins(self, node: exp.Expr) -> list[Origin]:
        """List the stored columns that go into an expression, at any depth."""
        found: dict[tuple[str, str], Origin] = {}
        waiting: list[exp.Expr | Origin] = [node]
        seen: set[int] = set()
        while waiting:
            part = waiting.pop(0)
            if isinstance(part, Origin):
                found[part.table.id, part.column.name] = part
            elif id(part) not in seen:
                seen.add(id(part))
                for column in part.find_all(exp.Column):
                    if (meant := self.meaning(column)) is not column:
                        waiting.append(meant)
                        continue
                    for owner in self.owners(column):
                        waiting += self.definitions(owner, column.name)
        return list(found.values())

    def columns_read(self) -> list[Origin]:
        """List the stored columns that the query names, joins on, or shows through a star."""
        found = self.origins(self.tree)
        shown = [output for arm in arms(self.tree) for output in self.outputs(arm) or ()]
        joined = [
            Output(name, relation)
            for select in self.selects()
            for join in select.args.get("joins") or ()
            for name in self.shared_names(join)
            for relation in self.relations(select)
        ]
        for name, source in (*shown, *joined):
            for part in self.definitions(source, name) if isinstance(source, Relation) else ():
                found += [part] if isinstance(part, Origin) else self.origins(part)
        return list({(each.table.id, each.column.name): each for each in found}.values())

    def shared_names(self, join: exp.Join) -> list[str]:
        """List the columns that a USING or NATURAL join makes equal."""
        if join.method != "NATURAL" or join.parent is None:
            return [name.name for name in join.args.get("using") or ()]
        *before, joined = self.relations(join.parent)[: (join.index or 0) + 2]
        names = self.column_names(joined) or ()
        return [name for name in names if any(self.has(other, name) for other in before)]

    def _is_unknown(self, column: exp.Column) -> bool:
        around = [relation for relations in self.visible(column) for relation in relations]
        names = [self.column_names(relation) for relation in around]
        aliases = {alias.alias.casefold() for alias in self.tree.find_all(exp.Alias)}
        is_value = isinstance(column.parent, exp.Binary | exp.Predicate | exp.Func)
        is_named = self.owners(column) or column.name.casefold() in aliases
        return is_value and None not in names and not is_named and not self.tree.find(exp.Lambda)

    def _cte(self, node: exp.Table) -> exp.CTE | None:
        """Find the CTE that a name means. One sees those before it, and itself if recursive."""
        inner: exp.Expr = node
        offered: list[exp.CTE]
        while not node.db and (outer := inner.parent):
            if isinstance(outer, exp.With):
                sees_itself = outer.recursive or not self.named([node.name])
                offered = outer.expressions[: (inner.index or 0) + bool(sees_itself)]
            else:
                defined = outer.args.get("with_")
                offered = defined.expressions if defined and defined is not inner else []
            for cte in offered:
                if cte.alias.casefold() == node.name.casefold():
                    return cte
            inner = outer
        return None

    def _body(self, node: exp.Expr) -> exp.Expr | None:
        if node.args.get("pivots") or node.args.get("joins"):
            return None
        if isinstance(node, exp.Lateral):
            return self._body(node.this)
        if isinstance(node, exp.Subquery):
            return node.this if isinstance(node.this, exp.Query) else None
        cte = self._cte(node) if isinstance(node, exp.Table) else None
        # Within itself a recursive CTE is left opaque, so that tracing ends.
        return cte.this if cte and not lies_in(node, cte) else None

    def outputs(self, select: exp.Select) -> list[Output] | None:
        """List a SELECT's columns with its stars spelt out, or None where they cannot be known."""
        outputs: list[Output] = []
        for item in select.expressions:
            if item.find(exp.Columns):
                return None
            if not item.is_star or isinstance(item, exp.Subquery):
                outputs.append(Output(item.output_name, item.unalias()))
            elif (starred := self._starred(item, select)) is None:
                return None
            else:
                outputs += starred
        return outputs

    def _starred(self, item: exp.Expr, select: exp.Select) -> list[Output] | None:
        star, table = item.find(exp.Star), item.text("table").casefold()
        relations = [r for r in self.relations(select) if table in ("", r.name.casefold())]
        if not relations or not star or star.args.get("replace") or star.args.get("rename"):
            return None
        excepted = [column.name for column in star.args.get("except_") or ()]
        outputs = []
        for relation in relations:
            if (names := self.column_names(relation)) is None:
                return None
            shared = self.shared_names(relation.join) if relation.join and not table else []
            left_out = {name.casefold() for name in (*excepted, *shared)}
            outputs += [Output(n, relation) for n in names if n.casefold() not in left_out]
        return outputs


@dataclass(frozen=True, slots=True)
class _Settled(ResolvedQuery):
    # Nodes compare by their contents, so they are keyed by id, and kept so that no id is reused.
    _relations: dict[int, tuple[exp.Expr, list[Relation]]] = field(default_factory=dict)
    _owners: dict[int, tuple[exp.Expr, list[Relation]]] = field(default_factory=dict)

    def relations(self, select: exp.Expr) -> list[Relation]:
        if id(select) not in self._relations:
            self._relations[id(select)] = select, ResolvedQuery.relations(self, select)
        return self._relations[id(select)][1]

    def owners(self, column: exp.Column) -> list[Relation]:
        if id(column) not in self._owners:
            self._owners[id(column)] = column, ResolvedQuery.owners(self, column)
        return self._owners[id(column)][1]


def _is_from_item(select: exp.Select) -> bool:
    """Whether a SELECT is a CTE or a FROM item of another, and so cannot see that one's tables."""
    node: exp.Expr = select
    while node.parent is not None and isinstance(node.parent, exp.Subquery | exp.SetOperation):
        node = node.parent
    is_item = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
    return is_item or isinstance(node.parent, exp.CTE)
