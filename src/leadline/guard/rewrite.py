"""Puts in each table's place what the role may see of it.

A restricted table becomes a subquery over its permitted columns and rows. So no star, whole-row
reference or pattern around it can reach the rest, however the engine reads them.
"""

from collections.abc import Sequence, Set
from copy import deepcopy
from functools import reduce

from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.tables import Table
from leadline.dialects import Dialect
from leadline.guard.binder import bind
from leadline.guard.clearances import Clearances
from leadline.guard.from_clause import alias_for
from leadline.guard.pruning import take_conditions
from leadline.guard.scope import Binding, Clearance, Use
from leadline.guard.statement import parse_text
from leadline.guard.structure import check_functions, check_nodes
from leadline.guard.trees import nodes_of, quoted, select_all

_AROUND_A_TABLE = ("alias", "joins", "pivots")


def confine(binding: Binding, clearances: Clearances, *, hide: bool = True) -> None:
    """Rewrite a query for one source, in place. `hide` is off inside a view's definition."""

    def restricted(use: Use) -> bool:
        return use.clearance.filtered or (hide and use.clearance.withholds)

    mentioned = names_in(binding.tree) if any(map(restricted, binding.uses)) else set()
    rename_ctes(binding)
    for use in binding.uses:
        clearance = use.clearance
        if not restricted(use):
            point_at(use.node, clearance.table.native or clearance.table.path)
            continue
        engine = clearances.engine_of(clearance.table)
        early = take_conditions(use) if engine.syntax.prunes_partitions else []
        names = needed_columns([use], mentioned, hide=hide)
        _keep_name(use.node)
        around = {key: use.node.args.pop(key, None) for key in _AROUND_A_TABLE}
        if clearance.filtered and engine.syntax.samples_subqueries:
            # A sample of ten rows means ten permitted ones. Other engines sample only tables.
            around["sample"] = use.node.args.pop("sample", None)
        subquery = exp.Subquery(**around)
        use.node.replace(subquery)
        select = permitted_rows(clearance, names, clearances, use.node)
        if early:
            select.where(*early, copy=False)
        if clearance.filtered and engine.scoping.global_aliases:
            _refuse_shadowing(binding.tree, select)
        select = without_denied_fields(select, clearance, engine) if hide else select
        subquery.set("this", _fenced(select, engine) if clearance.filters else select)


def permitted_rows(
    clearance: Clearance,
    names: Sequence[str],
    clearances: Clearances,
    node: exp.Table | None = None,
) -> exp.Select:
    """Select columns from a table's permitted rows. `node` brings options such as a sample."""
    table = clearance.table
    node = node or exp.Table()
    engine = clearances.engine_of(table)
    alias = alias_for(table, (table.native or table.path)[-1], engine)
    declared = set(table.column_names)
    columns: list[exp.Expr] = []
    for name in names:
        # Qualified, since SQLite would read a dropped column's name as a string.
        column = exp.Column(this=quoted(name), table=quoted(alias))
        columns.append(column if name in declared else column.as_(quoted(name)))
    select = exp.Select(expressions=columns, from_=exp.From(this=node))
    if clearance.definition or engine.scoping.rows_before_columns:
        node.set("alias", exp.TableAlias(this=quoted(alias)))
    if clearance.definition:
        definition = _copy_of(clearance.definition)
        confine(definition, clearances, hide=False)
        head = exp.TableAlias(this=quoted("_view"), columns=list(map(quoted, table.column_names)))
        select.set("with_", exp.With(expressions=[exp.CTE(this=definition.tree, alias=head)]))
        _set_path(node, ["_view"])
    else:
        _set_path(node, table.native or table.path)
    try:
        conditions = [row_filter(text, table, clearances) for text in clearance.filters]
    except Refused as error:
        # The details may name denied columns, so only `validate` gives them.
        raise Refused(
            f"The policy's row filter does not fit the table {table.id}.",
            rule="row-filter",
            remedy="Ask the policy's owner to correct it.",
        ) from error
    if conditions:
        select.set("where", exp.Where(this=reduce(_both, conditions)))
    return select


def without_denied_fields(rows: exp.Select, clearance: Clearance, engine: Dialect) -> exp.Select:
    """Rebuild nested columns in a layer of their own, since a row filter may read them whole."""
    names = [column.alias_or_name for column in rows.expressions]
    if not engine.syntax.narrow or clearance.narrowed.keys().isdisjoint(names):
        return rows
    columns = []
    for name in names:
        value: exp.Expr = exp.Column(this=quoted(name), table=quoted("_whole"))
        if narrowed := clearance.narrowed.get(name):
            value = engine.syntax.narrow(value, narrowed.type.copy()).as_(quoted(name))
        columns.append(value)
    return exp.select(*columns).from_(rows.subquery(quoted("_whole"), copy=False), copy=False)


def row_filter(text: str, table: Table, clearances: Clearances) -> exp.Expr:
    """Compile a filter. It is the policy owner's, so it may read what the role may not."""
    known = clearances.rules.compiled_filters
    if compiled := known.get((text, table)):
        return compiled.copy()
    engine = clearances.engine_of(table)
    condition = parse_text(text, engine.name)
    if not isinstance(condition, exp.Condition) or isinstance(condition, exp.Query):
        raise InvalidQuery("It is not a condition.", rule="syntax")
    subject = exp.Table(this=quoted((table.native or table.path)[-1]))
    where = exp.Where(this=condition)
    select = select_all(subject)
    select.set("where", where)

    def find(node: exp.Table) -> Clearance:
        return Clearance(table if node is subject else clearances.beside(table, node))

    check_nodes(nodes_of(select), engine)
    # Without its text, a double-quoted typo cannot pass for a string.
    binding = bind(select, "", engine, find)
    check_functions(nodes_of(select), engine, clearances.rules.functions)
    if binding.mistake:
        raise binding.mistake
    confine(binding, clearances)
    resolved: exp.Expr = where.this.pop()
    if len(binding.uses) == 1:  # It depends on nothing else in the catalog.
        known[text, table] = resolved.copy()
    return resolved


def rename_ctes(binding: Binding) -> None:
    """Rename WITH entries, so that no engine takes one for a table, or a table for one."""
    for number, entry in enumerate(binding.ctes, 1):
        name = f"_with_{number}"
        entry.node.args["alias"].set("this", quoted(name))
        for reader in entry.readers:
            point_at(reader, [name])


def point_at(node: exp.Table, path: Sequence[str]) -> None:
    """Make a reference read another table, while the query knows it by the same name."""
    _keep_name(node)
    _set_path(node, path)


def _keep_name(node: exp.Table) -> None:
    if not node.alias:
        node.set("alias", exp.TableAlias(this=quoted(node.name)))


def _set_path(node: exp.Table, path: Sequence[str]) -> None:
    parts = list(path)
    for key in ("this", "db", "catalog"):
        node.set(key, quoted(parts.pop()) if parts else None)


def names_in(tree: exp.Expr) -> set[str]:
    return {node.name.casefold() for node in nodes_of(tree) if type(node) is exp.Identifier}


def needed_columns(uses: Sequence[Use], mentioned: Set[str], *, hide: bool = True) -> list[str]:
    """Choose the columns of one table that a statement might read, and at least one."""
    clearance, whole = uses[0].clearance, any(use.whole for use in uses)
    row_ids = sorted({name for use in uses for name in use.row_ids})
    if row_ids and whole:
        raise InvalidQuery(
            f"The row id of {clearance.table.name} cannot be read beside * here.",
            rule="unknown-column",
            remedy="Name the columns that you need.",
        )
    offered = clearance.permitted if hide else list(clearance.table.column_names)
    needed = [name for name in offered if whole or name.casefold() in mentioned]
    return needed + row_ids or offered[:1]


def _both(first: exp.Expr, second: exp.Expr) -> exp.Expr:
    return exp.And(this=exp.Paren(this=first), expression=exp.Paren(this=second))


def _fenced(select: exp.Select, engine: Dialect) -> exp.Select:
    """Keep outer predicates off hidden rows, where an error could give their values away."""
    clause, text = engine.syntax.fence
    if clause == "where":
        # Beside a filter's subquery, it would end up below the join that the subquery becomes.
        layer = select_all(select.subquery(quoted("_rows"), copy=False))
        return layer.where(parse_text(text, engine.name), copy=False)
    kind = exp.Limit if clause == "limit" else exp.Offset
    select.set(clause, kind(expression=exp.Literal.number(text)))
    return select


def _refuse_shadowing(tree: exp.Expr, filtered: exp.Select) -> None:
    """ClickHouse can carry `WITH value AS name` into a subquery, and so into a row filter."""
    for entry in tree.find_all(exp.CTE):
        if entry.args.get("scalar"):
            given = {alias.alias.casefold() for alias in entry.find_all(exp.CTE, exp.Alias)}
            if taken := given & names_in(filtered):
                raise InvalidQuery(
                    f"WITH gives the name {min(taken)!r}, which a filtered table already uses.",
                    rule="ambiguous-column",
                    remedy="Choose another name.",
                )


def _copy_of(binding: Binding) -> Binding:
    """Copy a binding with its tree, since one view may be read in several places."""
    tree = binding.tree.copy()
    twins: dict[int, object] = {
        id(node): twin for node, twin in zip(binding.tree.walk(), tree.walk(), strict=True)
    }
    twins.update((id(use.clearance), use.clearance) for use in binding.uses)
    return deepcopy(binding, twins)
