"""Reads a FROM clause into the relations that it brings into scope."""

from collections.abc import Callable, Iterable
from typing import Protocol

from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.tables import Table, distinct_names
from leadline.dialects import Dialect, ascii_lower
from leadline.guard.columns import ColumnResolver, covers_denied, denied_column
from leadline.guard.messages import nearest, place, try_one_of
from leadline.guard.scope import (
    UNKNOWN,
    BoundRelation,
    Clearance,
    CommonTable,
    Field,
    Scope,
    Shape,
    Use,
    permitted_names,
)
from leadline.guard.structure import not_understood
from leadline.guard.trees import quoted
from leadline.guard.wildcards import is_wildcard

MAX_JOINED = 200
_OWN_PARTS = ("this", "db", "catalog", "alias", "joins", "pivots", "hints", "indexed", "partition")


class QueryResolver(Protocol):
    """Resolves the queries and expressions that a FROM clause holds."""

    columns: ColumnResolver
    find_table: Callable[[exp.Table], Clearance]
    uses: list[Use]

    def query(self, node: exp.Expr, outer: Scope) -> Shape: ...

    def expressions(self, nodes: Iterable[exp.Expr], scope: Scope) -> None: ...

    def rest(self, node: exp.Expr, scope: Scope, *handled: str) -> None: ...


class FromClause:
    def __init__(self, binder: QueryResolver, outer: Scope) -> None:
        self.conditions: list[exp.Expr] = []
        """The ON conditions, to be resolved once the whole scope is known."""
        self._binder = binder
        self._columns = binder.columns
        self._engine = binder.columns.engine
        self._outer = outer
        self._scope = Scope(outer)

    def read(
        self, first: exp.Expr | None, joins: Iterable[exp.Join] = (), views: Iterable[exp.Expr] = ()
    ) -> Scope:
        """`views` are Spark's LATERAL VIEWs."""
        if first:
            self._item(first)
        self._joins(joins, 0)
        for view in views:
            self._item(view)
        return self._scope

    def _item(self, node: exp.Expr) -> None:
        relations = self._scope.relations
        start = len(relations)
        if start >= MAX_JOINED:
            raise Refused(
                f"One FROM clause joins more than {MAX_JOINED} tables{place(node)}.",
                rule="length",
                remedy="Join fewer tables.",
            )
        if isinstance(node, exp.Table) and self._is_array(node):
            node = _unnested(node)
        if isinstance(node, exp.Subquery) and _is_joined_table(node.this):
            self._item(node.this)
            self._binder.rest(node, self._outer, *_OWN_PARTS)
            if node.alias:
                self._fuse(start, node, open_ended=False)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            relations.append(self._table(node))
            self._binder.rest(node, self._outer, *_OWN_PARTS)
        else:
            relations.append(self._aliased(node, self._derived(node)))
        self._pivots(node, start)
        self._joins(node.args.get("joins") or (), start)

    def _joins(self, joins: Iterable[exp.Join], start: int) -> None:
        relations = self._scope.relations
        for join in joins:
            if join.kind == "ARRAY":
                self._array_join(join)
                continue
            split = len(relations)
            self._item(join.this)
            self._merge(join, relations[start:split], relations[split:])
            conditions = [
                part
                for part in join.iter_expressions()
                if part.arg_key not in ("this", "using", "pivots")
            ]
            if self._engine.scoping.on_sees_all:
                self.conditions += conditions
            else:
                self._binder.expressions(conditions, self._scope)
            if join.kind in ("SEMI", "ANTI"):
                for relation in relations[split:]:
                    relation.in_star = False
            self._pivots(join, start)

    def _is_array(self, node: exp.Table) -> bool:
        """Say whether a dotted name starts at a table or a column in scope."""
        if not self._engine.scoping.implicit_unnest or not node.db or node.meta.get("quoted_table"):
            return False
        first = node.parts[0]
        if self._columns.relations_named([first], self._scope):
            return True
        try:  # A dataset may be named like a column.
            self._binder.find_table(node)
        except InvalidQuery:
            return self._scope.knows(first.name)
        return False

    def _array_join(self, join: exp.Join) -> None:
        arrays = list(join.iter_expressions())
        self._binder.expressions(arrays, self._scope)
        elements = Shape(tuple(Field(array.alias) for array in arrays if array.alias))
        self._scope.relations.append(BoundRelation("", elements))

    def _merge(self, join: exp.Join, left: list[BoundRelation], right: list[BoundRelation]) -> None:
        if join.method == "NATURAL":
            for relation in (*left, *right):
                if relation.use:
                    relation.use.whole = True
            for item in (item for relation in right for item in relation.shape.fields):
                if twins := _fields_named(item.name, left):
                    if any(twin.hidden for twin in (item, *twins)):
                        raise covers_denied("The NATURAL join", join)
                    for relation in right:
                        relation.merged.add(item.name.casefold())
        for key in join.args.get("using") or ():
            name = key.this if isinstance(key, exp.Column) else key
            for side in (left, right):
                self._using(name, side)
            for relation in right:
                relation.merged.add(name.name.casefold())

    def _using(self, name: exp.Expr, side: list[BoundRelation]) -> None:
        found = _fields_named(self._columns.declared(name), side)
        if any(item.hidden for item in found):
            raise denied_column(name.name, name)
        if found:
            self._columns.spell(name, found[0])
        elif not any(relation.shape.open for relation in side):
            known = permitted_names(relation.shape for relation in side)
            self._columns.note(
                InvalidQuery(
                    f"USING needs the column {name.name!r} on both sides{place(name)}.",
                    rule="unknown-column",
                    remedy=f"Join with ON. {try_one_of(nearest(name.name, known))}",
                )
            )

    def _pivots(self, node: exp.Expr, start: int) -> None:
        for pivot in node.args.get("pivots") or ():
            turned = self._scope.relations[start:]
            for relation in turned:
                self._columns.read_whole(relation, pivot)
            self._binder.rest(
                pivot, Scope(self._outer, [*turned, BoundRelation("", UNKNOWN)]), "alias"
            )
            self._fuse(start, pivot, open_ended=True)

    def _fuse(self, start: int, node: exp.Expr, *, open_ended: bool) -> None:
        """Make one relation of those from `start` on."""
        parts = self._scope.relations[start:]
        fields = tuple(
            item
            for part in parts
            for item in part.shape.fields
            if item.name.casefold() not in part.merged and (item.hidden or not open_ended)
        )
        for part in parts:
            if part.use:
                part.use.whole = True
        shape = Shape(fields, open_ended or any(part.shape.open for part in parts))
        self._scope.relations[start:] = [self._aliased(node, shape, parts[0].name)]

    def _table(self, node: exp.Table) -> BoundRelation:
        name = self._columns.declared(node.this)
        entries = self._entries(node)
        key = self._engine.name_key
        if entry := next((each for known, each in entries if known == key(name)), None):
            return self._read_entry(node, entry, name)
        # A name that would find nothing in the engine may mean an entry in another case.
        alike = next((each for known, each in entries if known.casefold() == name.casefold()), None)
        alike = None if self._columns.in_view else alike
        if (dummy := self._engine.scoping.dummy_table) and node.sql(
            comments=False
        ).upper() == dummy:
            node.set("this", exp.var(dummy))
            return BoundRelation("", Shape())
        try:
            clearance = self._binder.find_table(node)
        except InvalidQuery as mistake:
            if alike:
                return self._read_entry(node, alike, name)
            self._columns.note(mistake)
            return self._aliased(node, UNKNOWN, name)
        table = clearance.table
        if alike and key(name) not in map(key, (table.name, *table.native[-1:])):
            return self._read_entry(node, alike, name)
        node.this.args.update(this=name, quoted=True)  # It may become an alias.
        # A view reads a nested column whole, denied fields and all.
        hidden = clearance.hidden.union(clearance.narrowed if self._columns.in_view else ())
        fields = tuple(Field(column, column in hidden) for column in table.column_names)
        relation = self._aliased(node, Shape(fields), name)
        relation.use = Use(node, clearance, whole=bool(node.alias_column_names))
        self._binder.uses.append(relation.use)
        if not node.alias:
            relation.paths = (table.path, table.native)
            # `eu.orders, us.orders` need two names.
            taken = [other.name for other in self._scope.relations]
            relation.name = alias_for(table, name, self._engine, taken)
            if relation.name != name:
                node.set("alias", exp.TableAlias(this=quoted(relation.name)))
        return relation

    def _entries(self, node: exp.Table) -> list[tuple[str, CommonTable]]:
        """List the WITH entries that a name could mean, the innermost first."""
        levels = () if node.db else self._outer.outward()
        known = (item for level in levels for item in level.ctes.items())
        return [(name, entry) for name, entry in known if self._can_read(node, entry.node)]

    def _read_entry(self, node: exp.Table, entry: CommonTable, name: str) -> BoundRelation:
        entry.readers.append(node)
        node.this.args.update(this=name, quoted=True)
        return self._aliased(node, entry.shape, name)

    def _can_read(self, node: exp.Table, entry: exp.CTE) -> bool:
        if not self._engine.scoping.recurses_in_last_arm or not _is_within(node, entry):
            return True
        body = entry.this.unnest()
        recurses = isinstance(body, exp.Union) and not body.args.get("by_name")
        return recurses and _is_within(node, body.expression)

    def _derived(self, node: exp.Expr) -> Shape:
        """Resolve a subquery, a VALUES list or a function in FROM."""
        sees_siblings = isinstance(node, exp.Lateral) or self._engine.scoping.implicit_lateral
        scope = self._scope if sees_siblings else self._outer
        if isinstance(node, exp.Values | exp.Summarize):
            return self._binder.query(node, scope)
        body = node.this if isinstance(node, exp.Lateral | exp.Table | exp.Subquery) else node
        if isinstance(node, exp.Table) and isinstance(body, exp.Dot | exp.Bracket):
            raise not_understood(body)
        if body is not node:
            self._binder.rest(node, self._outer, *_OWN_PARTS)
        if isinstance(node, exp.Subquery) or isinstance(body, exp.Subquery):
            shape = self._binder.query(body, scope)
            return renamed(shape, body.args.get("alias"), self._columns)
        self._binder.expressions([body] if body else [], self._scope)
        return self._function_shape(node, body)

    def _function_shape(self, node: exp.Expr, call: exp.Expr | None) -> Shape:
        if isinstance(call, exp.Dot):
            call = call.expression
        if not isinstance(call, exp.Anonymous | exp.Unnest):
            return Shape() if self._engine.calls.any_in_from else UNKNOWN
        name = ascii_lower(call.name) if isinstance(call, exp.Anonymous) else "unnest"
        names = self._engine.calls.table_functions.get(name)
        if self._engine.calls.any_in_from:
            # Never open: PostgreSQL would run an unknown `alias.name` as name(alias).
            alias = node.args.get("alias")
            names = names or (self._columns.declared(alias.this) if node.alias and alias else name,)
        if names is None:
            return UNKNOWN
        fields = [Field(column) for column in names or (name,)]
        for holder in {node, call}:
            counter = holder.args.get("ordinality") or holder.args.get("offset")
            if counter:
                named = isinstance(counter, exp.Identifier)
                fields.append(Field(self._columns.declared(counter) if named else "ordinality"))
        return Shape(tuple(fields), open=self._engine.scoping.open_table_functions)

    def _aliased(self, node: exp.Expr, shape: Shape, name: str = "") -> BoundRelation:
        alias = node.args.get("alias")
        if not alias and isinstance(node, exp.Lateral):
            alias = node.this.args.get("alias")
        if alias and alias.this:
            name = self._columns.declared(alias.this)
        elif alias and self._engine.scoping.implicit_unnest:
            # The alias of an UNNEST names each element, whose fields are in scope too.
            name, alias = alias.columns[0].name, None
        elif isinstance(node.this, exp.Anonymous):
            name = self._engine.stored_name(ascii_lower(node.this.name), quoted=False)
        counter = node.args.get("offset")
        relation = BoundRelation(name, renamed(shape, alias, self._columns))
        if isinstance(counter, exp.Identifier) and not relation.shape.find(counter.name):
            fields = (*relation.shape.fields, Field(self._columns.declared(counter)))
            relation.shape = Shape(fields, shape.open)
        return relation


def alias_for(table: Table, name: str, engine: Dialect, taken: Iterable[str] = ()) -> str:
    """Choose an alias as near to a table's name as the engine allows."""
    columns = table.column_names if engine.scoping.rows_before_columns else ()
    wanted = f"{name[:-1]}shards" if is_wildcard(table) else name
    return distinct_names([*taken, *columns, wanted])[-1]


def renamed(shape: Shape, alias: exp.Expr | None, columns: ColumnResolver) -> Shape:
    """Apply the column list of an alias such as `t(a, b)`."""
    names = alias.args.get("columns") if alias else None
    if not alias or not names:
        return shape
    if any(item.hidden for item in shape.fields[: len(names)]):
        raise covers_denied("Renaming columns by position", alias)
    bare = (name.this if isinstance(name, exp.ColumnDef) else name for name in names)
    fields = tuple(Field(columns.declared(name)) for name in bare)
    return Shape(fields + shape.fields[len(names) :], shape.open)


def _unnested(node: exp.Table) -> exp.Expr:
    """Spell `t.items` in FROM as the UNNEST that it means."""
    parts = [part.copy() for part in node.parts]
    array = exp.Column(**dict(zip(("this", "table", "db", "catalog"), parts[3::-1], strict=False)))
    alias = node.args.get("alias")
    unnest = exp.Unnest(
        expressions=[exp.Dot.build([array, *parts[4:]]) if parts[4:] else array],
        alias=exp.TableAlias(columns=[alias.this if alias else parts[-1].copy()]),
    )
    if any(map(node.args.get, ("joins", "pivots", "sample"))):
        raise not_understood(node)
    node.replace(unnest)
    return unnest


def _is_joined_table(node: exp.Expr) -> bool:
    """Say whether parentheses hold a FROM item, such as `(a JOIN b)`, rather than a query."""
    while isinstance(node, exp.Subquery) and not (node.alias or node.args.get("joins")):
        node = node.this
    return isinstance(node, exp.Table | exp.Subquery | exp.Unnest | exp.Lateral)


def _is_within(node: exp.Expr | None, holder: exp.Expr) -> bool:
    while node is not None and node is not holder:
        node = node.parent
    return node is holder


def _fields_named(name: str, relations: Iterable[BoundRelation]) -> list[Field]:
    return [found for relation in relations if (found := relation.shape.find(name))]
