"""Applies each kind of correction in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.agent.mend.columns import is_lost, place_columns
from leadline.agent.mend.literals import MayHold, Values, snap_literals
from leadline.agent.mend.names import correct_tables, quote_awkward_names, quote_keywords
from leadline.agent.mend.scopes import Schema, is_stored, parse_query
from leadline.core.tables import Table


@dataclass(frozen=True, slots=True)
class Mended:
    sql: str
    corrections: tuple[str, ...] = ()
    """One sentence for each change. They may quote stored values."""


def mend(
    sql: str,
    *,
    dialect: str,
    tables: Sequence[Table],
    values: Values,
    may_hold: MayHold = lambda table, column, text: False,
) -> Mended:
    """Correct what can only have meant one thing, and return any other SQL as it came."""
    schema = Schema(tables)
    tree = parse_query(sql, dialect)
    corrections: list[str] = []
    if faults := _faults(tree, schema):
        requoted, notes = quote_awkward_names(sql, schema, dialect)
        if notes and _faults(retried := parse_query(requoted, dialect), schema) < faults:
            tree, corrections = retried, notes
    if tree is None:
        return Mended(sql)
    corrections += quote_keywords(tree, schema)
    corrections += correct_tables(tree, schema)
    corrections += place_columns(tree, schema)
    corrections += snap_literals(tree, schema, values, may_hold)
    if not corrections:
        return Mended(sql)
    return Mended(tree.sql(dialect, comments=False), tuple(dict.fromkeys(corrections)))


def _faults(tree: exp.Expr | None, schema: Schema) -> float:
    if tree is None:
        return float("inf")
    unknown = [t for t in tree.find_all(exp.Table) if is_stored(t) and not schema.table_of(t)]
    return len(unknown) + sum(is_lost(column, schema) for column in tree.find_all(exp.Column))
