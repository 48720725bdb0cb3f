"""Walks a query scope by scope, tracing every name to a table, a column or a WITH entry."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.dialects import Dialect, Naming, ascii_lower
from leadline.dialects.spelling import WRITTEN, bare_name
from leadline.guard.chained_calls import is_dotted_name, unchain
from leadline.guard.columns import ColumnResolver, covers_denied, denied_column
from leadline.guard.from_clause import FromClause, renamed
from leadline.guard.hidden_fields import is_read_by_alias, is_traceable, may_pass_hidden
from leadline.guard.messages import place
from leadline.guard.result_names import derived_name, is_named_by_text, may_spread
from leadline.guard.scope import (
    UNKNOWN,
    Binding,
    BoundRelation,
    Clearance,
    CommonTable,
    Field,
    Scope,
    Shape,
    Use,
)
from leadline.guard.stars import check_pattern, expand_star, is_star
from leadline.guard.structure import not_understood
from leadline.guard.trees import quoted, search_table, select_all, swap
from leadline.query.trees import arms, own

MAX_COLUMNS = 20_000
_QUERIES = (exp.Query, exp.Values, exp.Summarize)


def bind(
    tree: exp.Expr,
    text: str,
    engine: Dialect,
    find_table: Callable[[exp.Table], Clearance],
    *,
    in_view: bool = False,
) -> Binding:
    """Resolve a statement in place. Raises Refused; a mere mistake is left in the binding."""
    binder = Binder(ColumnResolver(engine, text, in_view=in_view), find_table)
    shape = binder.query(tree, Scope())
    binder.columns.settle_quoted_text()
    binder.pin_names()
    return Binding(tree, shape, tuple(binder.uses), tuple(binder.ctes), binder.columns.mistake)


class Binder:
    def __init__(
        self, columns: ColumnResolver, find_table: Callable[[exp.Table], Clearance]
    ) -> None:
        self.columns = columns
        self.find_table = find_table
        self.uses: list[Use] = []
        self.ctes: list[CommonTable] = []
        self._engine = columns.engine
        self._scoping = columns.engine.scoping
        self._names: list[tuple[exp.Select, int, str]] = []
        self._values_of: dict[int, list[exp.Expr]] = {}
        """By a SELECT's id, the values that its WITH names, which may read its columns."""

    def query(self, node: exp.Expr, outer: Scope) -> Shape:
        outer = self._with(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, outer)
        if isinstance(node, exp.Subquery):
            shape = self.query(node.this, outer)
            scope = Scope(outer, [BoundRelation("", Shape(shape.fields, open=True))])
            self.rest(node, scope, "this", "with_")
            return shape
        if isinstance(node, exp.Values):
            self.rest(node, outer, "with_")
            return self._values(node)
        if isinstance(node, exp.Summarize):
            if isinstance(node.this, exp.Table):  # It takes no alias, and no subquery in its place.
                node.set("this", select_all(node.this))
            self.rest(node, outer)
            return UNKNOWN
        if isinstance(node, exp.Pivot):
            scope = FromClause(self, outer).read(node.this)
            scope.relations.append(BoundRelation("", UNKNOWN))
            for relation in scope.relations:
                self.columns.read_whole(relation, node)
            self.rest(node, scope, "this", "with_")
            return UNKNOWN
        raise not_understood(node)

    def rest(self, node: exp.Expr, scope: Scope, *handled: str) -> None:
        """Resolve whatever a node holds besides the parts that were already handled."""
        children = [child for child in node.iter_expressions() if child.arg_key not in handled]
        self.expressions(children, scope)

    def expressions(self, nodes: Iterable[exp.Expr], scope: Scope) -> None:
        # A stack, since a long chain of ORs is as deep as it is long.
        stack = list(nodes)[::-1]
        while stack:
            stack += list(self._expression(stack.pop(), scope))[::-1]

    def pin_names(self) -> None:
        """Give each result column the name that the engine would take from the written text."""
        for select, index, name in self._names:
            projection = select.expressions[index]
            alias = exp.Alias(alias=quoted(name))
            swap(projection, alias)
            alias.set("this", projection)

    def _expression(self, node: exp.Expr, scope: Scope) -> Iterable[exp.Expr]:
        """Resolve one node, and return those below it that remain."""
        if is_star(node):
            return self._inner_star(node, scope)
        if isinstance(node, exp.Column):
            if not _is_label(node):
                self.columns.resolve(node, scope)
            return ()
        if isinstance(node, _QUERIES) or (isinstance(node, exp.Pivot) and node.this):
            self.query(node, scope)
            return ()
        if isinstance(node, exp.Table | exp.With | exp.From | exp.Join):
            raise not_understood(node)
        if isinstance(node, exp.Lambda | exp.Comprehension):
            self._lambda(node, scope)
            return ()
        if isinstance(node, exp.Dot):
            return self._dot(node, scope)
        if isinstance(node, exp.In) and self._engine.calls.as_value:
            self._settle_in(node, scope)
        elif isinstance(node, exp.Columns):
            check_pattern(node, scope, self.columns)
        elif isinstance(node, exp.PositionalColumn):
            for relation in scope.relations:
                if relation.shape.hidden:
                    raise covers_denied("A position", node)
                self.columns.read_whole(relation, node)
        return node.iter_expressions()

    def _settle_in(self, test: exp.In, scope: Scope) -> None:
        """Leave the engine no choice whether `x IN name` searches a value or a table."""
        operands = [test.args["field"]] if test.args.get("field") else test.expressions
        name = bare_name(operands[0]) if len(operands) == 1 else None
        if not name:
            return
        if isinstance(name, exp.Column) and not scope.knows(name.parts[0].name):
            search_table(test, name)
        else:
            name.replace(exp.Anonymous(this=self._engine.calls.as_value, expressions=[name.copy()]))

    def _inner_star(self, node: exp.Expr, scope: Scope) -> Iterable[exp.Expr]:
        counts_rows = isinstance(node, exp.Star) and isinstance(node.parent, exp.Count)
        if not counts_rows:
            shape = expand_star(node, scope, self.columns)
            self.columns.read_whole(BoundRelation("", shape), node)
        return _replacements(node)

    def _lambda(self, node: exp.Expr, scope: Scope) -> None:
        declared = [*node.expressions, node.args.get("expression"), node.args.get("position")]
        names = [name for part in filter(None, declared) for name in part.find_all(exp.Identifier)]
        if self.columns.in_view:
            # `a -> b` may be a JSON step that was parsed as a lambda.
            for name in names:
                if any(r.shape.find(name.name) in r.shape.hidden for r in scope.all_relations()):
                    raise denied_column(name.name, name)
        inner = Scope(
            scope, aliases=Shape(tuple(Field(self.columns.declared(name)) for name in names))
        )
        self.rest(node, inner)

    def _dot(self, node: exp.Dot, scope: Scope) -> Iterable[exp.Expr]:
        owner, member = node.this.unnest(), node.expression
        if isinstance(member, exp.Func):
            if self._engine.calls.chained and unchain(node, scope):
                return [member]
            # What precedes the call is its schema, which the allow-list judges.
            if not is_dotted_name(node.this):
                raise not_understood(node)
            return [member]
        if isinstance(owner, exp.Column) and not owner.table and not is_star(owner):
            is_column = any(r.shape.find(owner.name) for r in scope.all_relations())
            if not is_column and self.columns.relations_named(owner.parts, scope):
                column = exp.Column(this=member, table=owner.this)
                node.replace(column)
                return [column]
        if self._engine.calls.as_fields and member.name not in ("*", "key", "value"):
            raise Refused(
                f"{self._engine.title} may run (...).{member.name} as a function{place(member)}.",
                rule="function",
                remedy=f"Read a field as to_jsonb(value) ->> '{member.name}'.",
            )
        return [node.this, *_replacements(member)]

    def _with(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return outer
        values = [cte for cte in clause.expressions if cte.args.get("scalar")]
        scope = Scope(outer, aliases=Shape(tuple(Field(cte.alias) for cte in values)))
        entries = [CommonTable(cte) for cte in clause.expressions if not cte.args.get("scalar")]
        self.ctes += entries
        recursive = clause.args.get("recursive") or self._scoping.implicit_recursion
        for entry in entries:
            alias = entry.node.args["alias"]
            name = self._engine.name_key(self.columns.declared(alias.this))
            if name in scope.ctes:
                problem = f"WITH defines {entry.node.alias!r} twice{place(alias)}."
                self.columns.note(InvalidQuery(problem, rule="syntax", remedy="Rename one."))
            body = entry.node.this
            if recursive and isinstance(body.unnest(), exp.SetOperation):
                scope.ctes[name] = entry
            entry.shape = renamed(self.query(body, scope), alias, self.columns)
            scope.ctes[name] = entry
            self.rest(entry.node, Scope(scope, [BoundRelation("", entry.shape)]), "this", "alias")
        for extra in clause.iter_expressions():
            if extra.arg_key != "expressions" and extra.find(exp.Query, exp.Table):
                raise not_understood(extra)
        if values:
            self._name_values(node, values)
        return scope

    def _name_values(self, query: exp.Expr, values: list[exp.Expr]) -> None:
        first = next(arms(query), None)
        # In a subquery the same value reads other columns, which a view's tracing would miss.
        travels = any(own(value, exp.Column) for value in values)
        if not first or (
            self.columns.in_view and travels and len(list(query.find_all(exp.Select))) > 1
        ):
            raise not_understood(query.args["with_"])
        self._values_of.setdefault(id(first), []).extend(values)

    def _set_operation(self, node: exp.SetOperation, outer: Scope) -> Shape:
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        shape = self.query(chain[-1].this, outer)
        holder = node.find_ancestor(exp.CTE, exp.Select)
        for entry in self.ctes:
            if entry.node is holder:  # Its later arms may read it.
                entry.shape = renamed(shape, entry.node.args["alias"], self.columns)
        for link in reversed(chain):
            arm = self.query(link.expression, outer)
            if link.args.get("by_name"):
                added = tuple(item for item in arm.fields if not shape.find(item.name))
                shape = Shape(shape.fields + added, shape.open or arm.open)
            # ORDER BY may repeat any arm's expression, which the engine matches by itself.
            relations = [BoundRelation("", Shape(shape.fields, open=True))]
            if link.args.get("order") and not self.columns.in_view:
                read = {part.alias_or_name for part in link.find_all(exp.Table, exp.Subquery)}
                relations += [BoundRelation(name, UNKNOWN) for name in sorted(read) if name]
            self.rest(link, Scope(outer, relations), "this", "expression", "with_")
        return shape

    def _values(self, node: exp.Values) -> Shape:
        first = node.expressions[0]
        width = len(first.expressions) if isinstance(first, exp.Tuple) else 1
        if prefix := self._scoping.values_prefix:
            return Shape(tuple(Field(f"{prefix}{n + 1}") for n in range(width)))
        return Shape((Field(""),) * width, open=True)

    def _select(self, node: exp.Select, outer: Scope) -> Shape:
        if not node.expressions:
            problem = f"SELECT names no column{place(node)}."
            remedy = "List the columns, and quote any name that is a keyword."
            self.columns.note(InvalidQuery(problem, rule="syntax", remedy=remedy))
        source = node.args.get("from_")
        clause = FromClause(self, outer)
        joins, views = (node.args.get(key) or () for key in ("joins", "laterals"))
        scope = clause.read(source.this if source else None, joins, views)
        given = self._names_given(node)
        scope.aliases = Shape(given)
        for entry in self._values_of.pop(id(node), ()):
            self.expressions([entry.this], scope)
        fields: list[Field] = []
        aliases: list[Field] = []
        is_open = False
        for projection in list(node.expressions):
            shape = self._projection(projection, node, scope)
            fields += shape.fields
            is_open |= shape.open
            if len(fields) > MAX_COLUMNS:
                raise Refused(
                    f"A select list has more than {MAX_COLUMNS:,} columns.",
                    rule="length",
                    remedy="Name the columns that you need.",
                )
            if isinstance(projection, exp.Alias):
                aliases += shape.fields
                if self._scoping.sibling_aliases:
                    scope.aliases = Shape((*aliases, *given))
        scope.aliases = Shape((*aliases, *given))
        self.expressions(clause.conditions, scope)
        late = ("group", "having", "qualify", "order", "distinct")
        self.rest(node, scope, "with_", "from_", "joins", "laterals", "expressions", *late)
        scope.aliases = Shape((*aliases, *fields, *given))
        self.expressions(filter(None, map(node.args.get, late)), scope)
        if self._scoping.numbers_repeats:
            is_open |= len({item.name.casefold() for item in fields}) < len(fields)
        shape = Shape(tuple(fields), is_open or node.args.get("kind") == "VALUE")
        if self.columns.in_view and shape.hidden and not is_traceable(node, shape):
            raise covers_denied("A subquery", node)
        return shape

    def _names_given(self, select: exp.Select) -> tuple[Field, ...]:
        """Return the names that hold from the start of a SELECT, though no table has them."""
        if self._scoping.global_aliases:
            return tuple(Field(alias.alias) for alias in own(select, exp.Alias))
        group = select.args.get("group")
        calls = (
            (key.name.lower() for key in group.expressions if isinstance(key, exp.Anonymous))
            if group
            else ()
        )
        return tuple(Field(name) for name in calls if name in self._engine.calls.window_keys)

    def _projection(self, node: exp.Expr, select: exp.Select, scope: Scope) -> Shape:
        may_hide = self.columns.in_view and may_pass_hidden(select)
        if may_hide and self._scoping.global_aliases:
            may_hide = not is_read_by_alias(node, select)
        if is_star(node):
            shape = expand_star(node, scope, self.columns)
            if not may_hide:
                self.columns.read_whole(BoundRelation("", shape), node)
            self.expressions(_replacements(node), scope)
            return shape
        written, index = node.meta.get(WRITTEN, ""), node.index or 0
        value = node.unalias().unnest() if not isinstance(node.unalias(), exp.Query) else node
        found = None
        try:
            if isinstance(value, exp.Column) and not is_star(value):
                found = self.columns.resolve(value, scope)
            else:
                self.expressions([node], scope)
        except Refused as refusal:
            if not (may_hide and refusal.rule == "denied-column" and self._is_one_value(node)):
                raise
            name = node.alias_or_name if isinstance(node, exp.Alias | exp.Column) else ""
            # It must still resolve, since the definition may run in the view's place.
            self.expressions([node], scope.unmasked())
            return Shape((Field(name, hidden=True),))
        node = select.expressions[index]
        spreads = self._scoping.nested_values and may_spread(node)
        if isinstance(node, exp.Alias | exp.Subquery) and node.alias:
            alias = node.args["alias"]
            name = alias.this if isinstance(alias, exp.TableAlias) else alias
            return Shape((Field(self.columns.declared(name)),), spreads)
        if found:
            return Shape((Field(found.name),))
        if is_named_by_text(node, self._scoping.naming) and written and not spreads:
            name = written[: self._scoping.longest_name].strip()
            self._names.append((select, index, name))
            return Shape((Field(name),))
        is_certain = self._scoping.naming is Naming.FUNCTION
        return Shape((Field(derived_name(node)),), open=not is_certain)

    def _is_one_value(self, node: exp.Expr) -> bool:
        calls = {ascii_lower(call.name) for call in node.find_all(exp.Anonymous)}
        adds_rows = calls & {*self._engine.calls.table_functions, *self._engine.calls.row_makers}
        # A window may set the order of the rows, and SQLite's MAX the row that a bare column shows.
        telling = node.find(exp.Query, exp.Star, exp.Columns, exp.Window, exp.Min, exp.Max)
        return not (adds_rows or telling)


def _is_label(node: exp.Column) -> bool:
    """Say whether a name labels an argument or a collation, rather than reading anything."""
    parent = node.parent
    if isinstance(parent, exp.PropertyEQ | exp.Kwarg):
        return node.arg_key == "this" and isinstance(parent.parent, exp.Anonymous)
    return isinstance(parent, exp.Collate) and node.arg_key == "expression"


def _replacements(node: exp.Expr) -> list[exp.Expr]:
    star = node.this if isinstance(node, exp.Column) else node
    return [part for part in star.iter_expressions() if part.arg_key in ("replace", "ilike")]
