"""Works out which table a column of a parsed query belongs to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from leadline.core.tables import Column, Table

LONGEST_SQL = 20_000
DEEPEST_TREE = 100

_NUMERIC = re.compile(
    r"(?<!po)int(?!erval)|dec|(?<!e)num|real|floa|doub|money|serial", re.IGNORECASE
)
_TEMPORAL = re.compile(r"date|timestamp", re.IGNORECASE)
_TEXTUAL = re.compile(r"char|text|string|clob|enum", re.IGNORECASE)


def parse_query(sql: str, dialect: str) -> exp.Expr | None:
    """Parse one query. Anything else is left for the guard to judge."""
    if len(sql) > LONGEST_SQL:
        return None
    try:
        parsed = sqlglot.parse(sql, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    trees = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    if len(trees) != 1 or not isinstance(trees[0], exp.Select | exp.SetOperation):
        return None
    return None if any(node.depth > DEEPEST_TREE for node in trees[0].walk()) else trees[0]


def template(sql: str, dialect: str, **parts: exp.Expr) -> exp.Expr:
    """Parse an expression, and put a copy of each part where `:name` stands."""
    tree = sqlglot.parse_one(re.sub(r"(?<![\w:]):([a-z]+)", r"__\1__", sql), read=dialect)
    for slot in list(tree.find_all(exp.Column)):
        part = parts[slot.name.strip("_")].copy()
        is_operand = isinstance(part, exp.Binary) and isinstance(slot.parent, exp.Binary)
        slot.replace(exp.paren(part) if is_operand else part)
    return tree


def is_numeric(column: Column) -> bool:
    return bool(_NUMERIC.search(_type_name(column)))


def is_temporal(column: Column) -> bool:
    return bool(_TEMPORAL.search(_type_name(column)))


def is_textual(column: Column) -> bool:
    return bool(_TEXTUAL.search(_type_name(column)))


def _type_name(column: Column) -> str:
    """Leave out an enum's labels and a struct's fields, which may spell any type."""
    return column.type.partition("(")[0]


@dataclass(frozen=True, slots=True)
class Relation:
    """One item of a FROM clause."""

    node: exp.Expr
    table: Table | None
    """None for a subquery, a CTE, a function or an unknown table: any column may be theirs."""

    @property
    def name(self) -> str:
        return self.node.alias_or_name

    def has(self, column: str) -> bool:
        return bool(self.table and self.table.column(column))

    def qualifier(self) -> exp.Expr:
        alias = self.node.args.get("alias")
        named: exp.Expr = alias.this if alias and alias.this else self.node.this
        return named.copy()

    def column(self, name: str) -> exp.Column:
        return exp.Column(this=quoted(name), table=self.qualifier())


def quoted(name: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=True)


class Schema:
    """The tables that a query may name, each by an end of its id."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tuple(tables)

    def ending_in(self, path: Sequence[str]) -> list[Table]:
        wanted = tuple(part.casefold() for part in path)
        return [
            table
            for table in self.tables
            if tuple(part.casefold() for part in table.path[-len(wanted) :]) == wanted
        ]

    def reference(self, table: Table) -> exp.Table:
        """Name a table by the shortest end of its id that is its alone."""
        ends = (table.path[start:] for start in reversed(range(len(table.path))))
        path = next((end for end in ends if len(self.ending_in(end)) == 1), table.path)
        parts = zip(("this", "db", "catalog"), map(quoted, reversed(path)), strict=False)
        return exp.Table(**dict(parts))

    def table_of(self, node: exp.Expr) -> Table | None:
        if not is_stored(node):
            return None
        assert isinstance(node, exp.Table)
        found = self.ending_in([part.name for part in node.parts])
        return found[0] if len(found) == 1 else None

    def relations(self, select: exp.Expr) -> list[Relation]:
        clauses = [
            select.args.get("from_"),
            *(select.args.get("joins") or ()),
            *(select.args.get("laterals") or ()),
        ]
        return [Relation(clause.this, self.table_of(clause.this)) for clause in clauses if clause]

    def visible(self, node: exp.Expr) -> Iterator[list[Relation]]:
        """Yield the relations of each query around a node, from the inside out."""
        while select := node.find_ancestor(exp.Select):
            yield self.relations(select)
            node = select

    def owners(self, column: exp.Column) -> list[Relation]:
        """Return the known relations that the column may be read from."""
        for relations in self.visible(column):
            named = [r for r in relations if column.table.casefold() in ("", r.name.casefold())]
            found = [relation for relation in named if relation.has(column.name)]
            if found or any(column.table or relation.table is None for relation in named):
                return found
        return []

    def stored(self, node: exp.Expr) -> tuple[Table, Column] | None:
        """Return the stored column that a node is a plain reference to."""
        owners = self.owners(node) if isinstance(node, exp.Column) else []
        table = owners[0].table if owners else None
        column = table.column(node.name) if table else None
        return (table, column) if table and column else None


def is_stored(node: exp.Expr) -> bool:
    """Whether a FROM item names a stored table, with its columns as they are."""
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
        return False
    if node.alias_column_names or node.args.get("pivots") or node.args.get("joins"):
        return False
    defined = {cte.alias.casefold() for cte in node.root().find_all(exp.CTE)}
    return bool(node.db) or node.name.casefold() not in defined


def own_columns(select: exp.Expr) -> list[exp.Column]:
    """List the column references of one query, leaving out those of its subqueries."""
    return [
        column
        for column in select.find_all(exp.Column, bfs=False)
        if column.find_ancestor(exp.Select, exp.SetOperation) is select
    ]


def output_aliases(select: exp.Expr) -> dict[str, exp.Expr]:
    aliases = (item for item in select.expressions if isinstance(item, exp.Alias))
    return {alias.alias.casefold(): alias.this for alias in aliases}
