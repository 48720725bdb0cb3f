"""From a resolved statement to the SQL that runs."""

from collections import Counter
from collections.abc import Iterable

from sqlglot import exp
from sqlglot.errors import SqlglotError

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.source import WORKBENCH, CheckedQuery
from leadline.core.tables import Table
from leadline.dialects import dialect_named
from leadline.guard import syntax
from leadline.guard.clearances import Clearances
from leadline.guard.redaction import redacted
from leadline.guard.rewrite import (
    confine,
    names_in,
    needed_columns,
    permitted_rows,
    point_at,
    rename_ctes,
    without_denied_fields,
)
from leadline.guard.scope import Binding, Clearance, Use
from leadline.guard.statement import parse_text
from leadline.guard.structure import check_functions, check_nodes
from leadline.guard.trees import nodes_of, table_at


def assemble(
    binding: Binding, display: str, source: str, dialect: str, clearances: Clearances
) -> CheckedQuery:
    inputs: tuple[tuple[str, CheckedQuery], ...] = ()
    if source == WORKBENCH:
        inputs = _stage(binding, clearances)
    else:
        confine(binding, clearances)
    read = [use.clearance for use in binding.uses]
    return CheckedQuery(
        sql=_verified_sql(binding.tree, dialect, clearances),
        display_sql=display,
        source=source,
        tree=binding.tree,  # type: ignore[arg-type]
        tables=_described(read, clearances),
        filtered=tuple(dict.fromkeys(found.table.id for found in read if found.filtered)),
        inputs=inputs,
    )


def regenerate(tree: exp.Expr, dialect: str) -> str:
    try:
        return syntax.generate(tree, dialect)
    except (SqlglotError, AttributeError, IndexError, TypeError, ValueError) as error:
        title = dialect_named(dialect).title
        raise InvalidQuery(
            f"The statement uses syntax that {title} does not have.",
            rule="syntax",
            remedy=f"Write it in {title}'s SQL.",
        ) from error


def _stage(binding: Binding, clearances: Clearances) -> tuple[tuple[str, CheckedQuery], ...]:
    """Point each real table of a workbench query at an input that is fetched beforehand."""
    mentioned = names_in(binding.tree)
    rename_ctes(binding)
    by_table: dict[str, list[Use]] = {}
    for use in binding.uses:
        if use.clearance.table.source == WORKBENCH:
            point_at(use.node, use.clearance.table.path)
        else:
            by_table.setdefault(use.clearance.table.id, []).append(use)
    inputs = []
    for number, uses in enumerate(by_table.values(), 1):
        name = f"input_{number}"
        columns = needed_columns(uses, mentioned)
        inputs.append((name, _input(uses[0].clearance, columns, clearances)))
        for use in uses:
            point_at(use.node, [name])
    return tuple(inputs)


def _input(clearance: Clearance, names: list[str], clearances: Clearances) -> CheckedQuery:
    table = clearance.table
    engine = clearances.engine_of(table)
    dialect = engine.name
    tree = without_denied_fields(permitted_rows(clearance, names, clearances), clearance, engine)
    shown = exp.select(*(exp.column(name, quoted=True) for name in names))
    shown.from_(table_at(table.path), copy=False)
    return CheckedQuery(
        sql=_verified_sql(tree, dialect, clearances),
        display_sql=regenerate(shown, dialect),
        source=table.source,
        tree=tree,
        tables=_described([clearance], clearances),
        filtered=(table.id,) if clearance.filtered else (),
    )


def _described(read: Iterable[Clearance], clearances: Clearances) -> tuple[Table, ...]:
    distinct = {found.table.id: found for found in read}.values()
    if not clearances.rules.restrictive:
        return tuple(found.table for found in distinct)
    return tuple(redacted(found, clearances) for found in distinct)


def _verified_sql(tree: exp.Expr, dialect: str, clearances: Clearances) -> str:
    """Generate the SQL and read it back, so that a flaw in quoting cannot smuggle anything in."""
    engine, nodes = dialect_named(dialect), nodes_of(tree)
    tables = _tables_among(nodes)
    names = _names_among(nodes) if engine.syntax.plain else None
    sql = regenerate(tree, dialect)
    try:
        echo = nodes_of(parse_text(sql, dialect))
        check_nodes(echo, engine)
        check_functions(echo, engine, clearances.rules.functions)
        faithful = _tables_among(echo) == tables
        # The generic generator leaves out, without a word, a clause that it does not know.
        faithful &= not names or names <= _names_among(echo)
    except Refused:
        faithful = False
    if not faithful:
        raise InvalidQuery(
            "The guard cannot write this statement back exactly as it understood it.",
            rule="construct",
            remedy=f"Write it in plainer {engine.title} SQL.",
        )
    return sql


def _names_among(nodes: Iterable[exp.Expr]) -> Counter[str]:
    names = (node for node in nodes if type(node) is exp.Identifier)
    return Counter(node.name for node in names if node.arg_key != "columns")


def _tables_among(nodes: Iterable[exp.Expr]) -> list[tuple[str, str, str]]:
    return sorted((node.catalog, node.db, node.name) for node in nodes if type(node) is exp.Table)
