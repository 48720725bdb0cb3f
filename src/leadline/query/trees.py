"""Small questions about the parts of a SQL tree, which need no knowledge of its tables."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

import sqlglot
from sqlglot import exp

LONGEST_SQL = 20_000
DEEPEST_TREE = 100
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)

Node = TypeVar("Node", bound=exp.Expr)

SQLITE_DATE_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "unixepoch")


def parse_query(sql: str, dialect: str) -> exp.Query | None:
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


def quoted(name: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=True)


def table_at(path: Sequence[exp.Expr]) -> exp.Table:
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(path), strict=False)))


def arms(query: exp.Expr) -> Iterator[exp.Select]:
    """Yield the SELECT, or each SELECT of a UNION."""
    query = query.unnest()
    if isinstance(query, exp.SetOperation):
        yield from arms(query.left)
        yield from arms(query.right)
    elif isinstance(query, exp.Select):
        yield query


def own(part: exp.Expr, *kinds: type[Node]) -> list[Node]:
    """List the nodes of these kinds in a SELECT or a part of one, but not in its subqueries."""
    nodes = part.walk(bfs=False, prune=lambda n: n is not part and isinstance(n, exp.Query))
    return [node for node in nodes if isinstance(node, kinds)]


def lies_in(node: exp.Expr | None, whole: exp.Expr) -> bool:
    while node is not None and node is not whole:
        node = node.parent
    return node is whole


def clause(node: exp.Expr) -> exp.Expr:
    """Return the clause, or the selected expression, that holds a node."""
    while node.parent and not isinstance(node.parent, exp.Select | exp.SetOperation):
        node = node.parent
    return node


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """Split a condition, a WHERE or a HAVING at its ANDs."""
    if isinstance(condition, exp.Where | exp.Having | exp.Qualify | exp.Paren):
        return conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return [*conjuncts(condition.left), *conjuncts(condition.right)]
    return [condition] if condition else []


def output_aliases(select: exp.Expr) -> dict[str, exp.Expr]:
    aliases = (item for item in select.expressions if isinstance(item, exp.Alias))
    return {alias.alias.casefold(): alias.this for alias in aliases}


def is_aggregate(node: exp.Expr) -> bool:
    """Whether a call folds a group of rows, unlike SQLite's `max(a, b)` or a window function."""
    takes_several = isinstance(node, exp.Min | exp.Max) and node.expressions
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    is_windowed = isinstance(call.parent, exp.Window) and call.arg_key == "this"
    return isinstance(node, exp.AggFunc) and not takes_several and not is_windowed


def aggregates(select: exp.Expr) -> list[exp.AggFunc]:
    return [call for call in own(select, exp.AggFunc) if is_aggregate(call)]


def branches(choice: exp.Case | exp.If) -> list[exp.Expr]:
    """List the values among which a CASE or an IF chooses."""
    ifs = choice.args["ifs"] if isinstance(choice, exp.Case) else [choice]
    otherwise = choice.args.get("default") or choice.args.get("false")
    return [*(each.args["true"] for each in ifs), *filter(None, [otherwise])]


def function_name(node: exp.Expr) -> str:
    """Name a function that the parser does not know."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""
