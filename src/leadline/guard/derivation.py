"""Carries the policy over to stored data that was computed from other data.

A source declares this in the `view_sql` of a table that is not a view. That SELECT never runs:

- FROM names the tables that its rows come from. A column inherits from its namesakes there.
- The select list names what else each column is computed from, as `column` or `table.column`.
- GROUP BY and PARTITION BY name the columns that every contributing row has in common.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp

from leadline.core.errors import Refused
from leadline.core.tables import Table
from leadline.dialects import dialect_named
from leadline.guard.nested import narrowed_columns
from leadline.guard.rules import Rules
from leadline.guard.statement import parse_text
from leadline.guard.trees import select_all, table_at


@dataclass(frozen=True, slots=True)
class Inheritance:
    hidden: frozenset[str] = frozenset()
    filters: tuple[str, ...] = ()


def derivation_of(table: Table, dialect: str) -> exp.Expr | None:
    if table.view_sql:
        return _parsed(table.view_sql, dialect)
    if len(table.upstream) == 1 and table.id.startswith(f"{table.upstream[0]}_totals"):
        # A file's totals rows are sums over the table that they were taken from.
        return select_all(table_at(table.upstream[0].split(".")))
    return None


def is_union(table: Table) -> bool:
    """Say whether a table only puts together the rows of like files."""
    return not table.is_view and " UNION ALL " in table.view_sql


def inherited(
    table: Table,
    derivation: exp.Expr,
    rules: Rules,
    find: Callable[[exp.Table], Table],
    dialect: str,
) -> Inheritance | None:
    """Return the terms that a table takes from its origins, or None if they put it off limits."""
    origins = list(map(find, derivation.find_all(exp.Table)))
    others = [origin for origin in origins if origin.id != table.id]
    filters = tuple(text for origin in others for text in rules.filters_of(origin))
    group = derivation.args.get("group")
    shared = _names(group.expressions if group else ())
    if any(map(rules.denies, others)) or not _read_only(filters, shared, dialect):
        return None

    def denies(origin: Table, name: str) -> bool:
        in_part = frozenset(narrowed_columns(origin, rules, dialect_named(dialect)))
        return rules.denies(origin) or name.casefold() in _folded(
            rules.hidden_columns(origin, in_part)
        )

    def reasons_to_hide(value: exp.Expr) -> Iterator[bool]:
        for column in value.find_all(exp.Column):
            if column.table:
                origin = find(table_at([column.table]))
                yield denies(origin, column.name) or bool(rules.filters_of(origin))
            else:
                yield any(denies(origin, column.name) for origin in origins)
        for window in value.find_all(exp.Window):  # It has read the rows that a filter drops.
            common = _names(window.args.get("partition_by") or ())
            yield not _read_only((*filters, *rules.filters_of(table)), common, dialect)

    hidden = {n for n in table.column_names if any(denies(origin, n) for origin in others)}
    hidden.update(value.alias for value in derivation.expressions if any(reasons_to_hide(value)))
    if len(others) < len(origins):  # One of its columns may be computed from another in turn.
        reads = {v.alias: _names(v.find_all(exp.Column)) for v in derivation.expressions}
        while more := {name for name in reads.keys() - hidden if reads[name] & _folded(hidden)}:
            hidden |= more
    return Inheritance(frozenset(hidden).intersection(table.column_names), filters)


def _read_only(filters: Iterable[str], columns: Set[str], dialect: str) -> bool:
    """Say whether filters read nothing but these columns, and so keep or drop whole groups."""
    try:
        conditions = [parse_text(text, dialect) for text in filters]
    except Refused:
        return False
    return all(
        columns
        and not condition.find(exp.Query, exp.Dot, exp.Star, exp.Columns, exp.PositionalColumn)
        and all(
            not c.table and c.name.casefold() in columns for c in condition.find_all(exp.Column)
        )
        for condition in conditions
    )


def _names(columns: Iterable[exp.Expr]) -> set[str]:
    return _folded(column.name for column in columns)


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}


@lru_cache
def _parsed(sql: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(sql, dialect=dialect)
