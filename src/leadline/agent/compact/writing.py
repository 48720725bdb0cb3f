"""The SQLite that a small model writes: plain names, no aliases, no ON along a foreign key."""

import re
from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from leadline.agent.compact.names import Names
from leadline.core.briefing import ShownTable
from leadline.core.tables import Table

_STRING = re.compile(r"('(?:[^']|'')*')")


def write_compact(sql: str, tables: Sequence[ShownTable]) -> str | None:
    """Rewrite a SQLite query as a training target. None if it does not fit the tables."""
    names = Names(tables)
    try:
        tree = sqlglot.parse_one(sql, read="sqlite")
        scopes = traverse_scope(tree)
    except sqlglot.errors.SqlglotError:
        return None
    _unquote_strings(tree, names)
    if not all(_shorten(scope, names) for scope in scopes):
        return None
    for ordered in tree.find_all(exp.Ordered):
        ordered.set("desc", ordered.args.get("desc") or None)
    pieces = _STRING.split(tree.sql("sqlite", comments=False))
    pieces[::2] = [_tidy(piece) for piece in pieces[::2]]
    return "".join(pieces)


def _tidy(code: str) -> str:
    code = (
        code.lower().replace(" <> ", " != ").replace(" on true", "").replace("inner join", "join")
    )
    return re.sub(r"\bnot ([\w.]+) (in|like|between)\b", r"\1 not \2", code)


def _unquote_strings(tree: exp.Expr, names: Names) -> None:
    """SQLite reads a double-quoted word that names no column as a string."""
    known = {name.casefold() for name in names.columns.values()}
    known.update(alias.alias.casefold() for alias in tree.find_all(exp.Alias))
    for column in list(tree.find_all(exp.Column)):
        is_quoted = column.this.args.get("quoted") and not column.table
        if is_quoted and column.name.casefold() not in known:
            column.replace(exp.Literal.string(column.name))


def _shorten(scope: Scope, names: Names) -> bool:
    select = scope.expression
    if not isinstance(select, exp.Select):
        return True
    by_name = {shown.table.name.casefold(): shown.table for shown in names.tables.values()}
    nodes = [
        node for node in scope.tables if isinstance(scope.sources[node.alias_or_name], exp.Table)
    ]
    if any(node.name.casefold() not in by_name for node in nodes):
        return False
    sources = {node.alias_or_name.casefold(): by_name[node.name.casefold()] for node in nodes}
    if len({table.id for table in sources.values()}) < len(nodes):
        return False
    joins = select.args.get("joins") or []
    for column in scope.find_all(exp.Column):
        owners = [table for table in sources.values() if table.column(column.name)]
        owner = sources.get(column.table.casefold()) if column.table else next(iter(owners), None)
        if owner is None and column.table and column.table not in scope.sources:
            return False
        if owner:
            column.set("table", exp.to_identifier(names.table(owner.id)) if joins else None)
        if not column.is_star:
            column.set("this", exp.Identifier(this=names.column(column.name), quoted=False))
    for alias in scope.find_all(exp.Alias):
        alias.set("alias", exp.Identifier(this=names.column(alias.alias), quoted=False))
    for node in nodes:
        plain = names.table(by_name[node.name.casefold()].id)
        node.args.update(alias=None, db=None, catalog=None)
        node.set("this", exp.Identifier(this=plain, quoted=False))
    _drop_evident_conditions(joins, list(sources.values()), names)
    return True


def _drop_evident_conditions(joins: list[exp.Join], tables: list[Table], names: Names) -> None:
    links: dict[frozenset[str], list[set[str]]] = {}
    for table in tables:
        for key in table.foreign_keys:
            near, far = names.table(table.id), names.table(key.table)
            ends = {
                f"{near}.{names.column(key.columns[0])}",
                f"{far}.{names.column(key.references[0])}",
            }
            known = links.setdefault(frozenset({table.id, key.table}), [])
            if len(key.columns) == 1 and ends not in known:
                known.append(ends)
    evident = [ends[0] for ends in links.values() if len(ends) == 1]
    for join in joins:
        if not (condition := join.args.get("on")):
            continue
        parts = condition.flatten() if isinstance(condition, exp.And) else [condition]
        if all(
            isinstance(part, exp.EQ) and {part.left.sql(), part.right.sql()} in evident
            for part in parts
        ):
            join.set("on", exp.true())
