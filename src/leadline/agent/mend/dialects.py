"""Carries SQLite to another engine, keeping what its loose rules made the query mean."""

from dataclasses import replace

from sqlglot import exp

from leadline.agent.mend.conversions import carry_types
from leadline.agent.mend.dates import carry_dates
from leadline.agent.mend.grouping import carry_grouping
from leadline.agent.mend.mending import Mended
from leadline.dialects import dialect_named
from leadline.query import ResolvedQuery
from leadline.query.trees import output_aliases, quoted


def to_dialect(written: Mended, dialect: str) -> str:
    """Rewrite a SQLite query. What did not parse comes back as it is, for the guard."""
    phrases = dialect_named(dialect).from_sqlite
    if phrases is None or written.query is None:
        return written.sql
    query = written.query.copy()
    _spell_exactly(query)
    carry_types(query, dialect, phrases)
    carry_grouping(query, dialect, phrases)
    if phrases.dates:
        carry_dates(query.tree, dialect, phrases.dates)
    return replace(query, dialect=dialect).sql()


def _orders(key: exp.Column, query: exp.Expr) -> bool:
    return key.find_ancestor(exp.Order) is query.args.get("order")


def _spell_exactly(query: ResolvedQuery) -> None:
    """SQLite ignores the case of a name, and lets any clause use an output's alias."""
    tree = query.tree
    for alias in tree.find_all(exp.Alias):
        alias.set("alias", quoted(alias.alias) if alias.parent is tree else alias.args["alias"])
    for node in tree.find_all(exp.Table):
        if table := query.table_of(node):
            for part, name in zip(reversed(node.parts), reversed(table.path), strict=False):
                part.replace(quoted(name))
    inlined = []
    for column in list(tree.find_all(exp.Column)):
        select = column.find_ancestor(exp.Select)
        aliases = output_aliases(select) if select and not column.table else {}
        aliased = aliases.get(column.name.casefold())
        is_sort_key = (
            isinstance(column.parent, exp.Ordered) and column.parent.parent_select is select
        )
        stored = None if aliased and is_sort_key else query.stored(column)
        if stored:
            column.set("this", quoted(stored[1].name))
        elif aliased and aliased.parent and is_sort_key and _orders(column, tree):
            # BigQuery does not match a sort key's expression with the alias of a group.
            column.set("this", quoted(aliased.parent.alias))
        elif (
            aliased
            and (is_sort_key or not query.owners(column))
            and column.find_ancestor(exp.Alias, exp.Select) is select
        ):
            inlined.append((column, aliased))
        named = [r for relations in query.visible(column) for r in relations if column.table]
        if owner := next((r for r in named if r.name.casefold() == column.table.casefold()), None):
            column.set("table", owner.qualifier())
    for column, meaning in inlined:
        column.replace(exp.paren(meaning) if isinstance(meaning, exp.Binary) else meaning.copy())
