"""Finds the table that a name means, and the terms on which the role may read it."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from sqlglot import exp
from sqlglot.errors import SqlglotError

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.tables import Table, TableLookup
from leadline.dialects import WORKBENCH_DIALECT, Dialect, dialect_named
from leadline.guard.binder import bind
from leadline.guard.derivation import Inheritance, derivation_of, inherited
from leadline.guard.messages import place, try_one_of
from leadline.guard.nested import narrowed_columns
from leadline.guard.rules import Rules
from leadline.guard.scope import Binding, Clearance, Shape, ends_with
from leadline.guard.statement import not_a_read, read_statement
from leadline.guard.structure import check_functions, check_nodes, reads_outside
from leadline.guard.trees import nodes_of
from leadline.guard.wildcards import WildcardLookup, is_wildcard

_FILE = re.compile(r"(?i)[/\\*]|\.(csv|tsv|parquet|(nd)?jsonl?|txt|xlsx?|db|duckdb|sqlite|gz|zst)$")
_MAX_VIEW_DEPTH = 24


class Clearances:
    """Remembers what it has traced, so it should not outlive a change to the catalog."""

    def __init__(self, lookup: TableLookup, dialects: Mapping[str, str], rules: Rules) -> None:
        self.rules = rules
        sharded = {s for s, name in dialects.items() if dialect_named(name).scoping.wildcard_tables}
        self.lookup = WildcardLookup(lookup, sharded)
        self._dialects = dialects
        self._traced: dict[Table, Clearance | None] = {}

    def engine_of(self, table: Table) -> Dialect:
        return dialect_named(self._dialects.get(table.source, WORKBENCH_DIALECT))

    def of(self, table: Table, within: tuple[str, ...] = ()) -> Clearance | None:
        """Return None for a table that the role may not read. `within` lists enclosing views."""
        if not self.rules.restrictive:
            return Clearance(table)
        if self.rules.denies(table):
            return None
        if not (table.is_view or table.view_sql or is_wildcard(table)):
            return self._stored(table)
        if table not in self._traced:
            untraced = self._sharded if is_wildcard(table) else self._stored
            self._traced[table] = self._trace(table, within) if table.is_view else untraced(table)
        return self._traced[table]

    def by_id(self, table_id: str) -> Clearance | None:
        """A table that the catalog lacks is judged by its id alone."""
        named = self.lookup.named(table_id.rpartition(".")[2])
        return self.of(next((t for t in named if t.id == table_id), Table(table_id, ())))

    def find(self, node: exp.Table, engine: Dialect, results: Sequence[Table] = ()) -> Clearance:
        """Resolve a name in a person's statement, to whom denied tables do not exist."""
        parts = [part.name for part in node.parts]
        matches = self._matches(parts)
        cleared = [found for table in _best(matches, node, engine) if (found := self.of(table))]
        if len(cleared) == 1:
            return cleared[0]
        if cleared:
            raise _ambiguous(node, [found.table for found in cleared])
        for result in results:
            if ends_with(result.path, parts):
                return Clearance(result)
        if matches:
            raise Refused(
                f"The policy denies access to the table {'.'.join(parts)}{place(node)}.",
                rule="denied-table",
                remedy="Leave it out, or ask for a role that may read it.",
            )
        raise self._unknown(node, engine, results)

    def beside(self, owner: Table, node: exp.Table) -> Table:
        """Resolve a name in a view's definition or a row filter, within its owner's source."""
        parts = [part.name for part in node.parts]
        matches = [table for table in self._matches(parts) if table.source == owner.source]
        matches = [table for table in matches if ends_with(table.native, parts)] or matches
        if not self.engine_of(owner).scoping.views_use_search_path:
            matches = [t for t in matches if t.native[:-1] == owner.native[:-1]] or matches
        matches = _best(matches, node, self.engine_of(owner))
        if len(matches) == 1:
            return matches[0]
        raise _ambiguous(node, matches) if matches else self._unknown(node, self.engine_of(owner))

    def _matches(self, parts: list[str]) -> list[Table]:
        return [
            table
            for table in self.lookup.named(parts[-1])
            if (ends_with(table.path, parts) or ends_with(table.native, parts))
            and not _in_system_schema(table.native, self.engine_of(table))
        ]

    def _stored(self, table: Table) -> Clearance | None:
        dialect, terms = self.engine_of(table).name, Inheritance()
        try:
            if derivation := derivation_of(table, dialect):
                find = partial(self.beside, table)
                if not (found := inherited(table, derivation, self.rules, find, dialect)):
                    return None
                terms = found
        except (Refused, SqlglotError):
            return None
        return self._on_terms(table, terms)

    def _sharded(self, wildcard: Table) -> Clearance | None:
        """Whatever restricts one shard restricts them all."""
        shards = self.lookup.shards_of(wildcard)
        cleared = [found for shard in shards if not shard.is_view and (found := self.of(shard))]
        if not shards or len(cleared) < len(shards):
            return None
        own = narrowed_columns(wildcard, self.rules, self.engine_of(wildcard))
        hidden = {name for found in cleared for name in found.hidden}
        for name, narrowed in (item for found in cleared for item in found.narrowed.items()):
            if not ((whole := own.get(name)) and narrowed.denied <= whole.denied):
                hidden.add(name)
        # The engine matches the shards' columns ignoring case.
        folded = {name.casefold() for name in hidden}
        hidden = {name for name in wildcard.column_names if name.casefold() in folded}
        filters = tuple(text for found in cleared for text in found.filters)
        return self._on_terms(wildcard, Inheritance(frozenset(hidden), filters))

    def _on_terms(
        self, table: Table, terms: Inheritance, traced: Binding | None = None
    ) -> Clearance | None:
        narrowed = narrowed_columns(table, self.rules, self.engine_of(table))
        lost = {name for name, rest in narrowed.items() if not rest}
        hidden = self.rules.hidden_columns(table, terms.hidden | lost)
        if hidden and hidden.issuperset(table.column_names):
            return None
        below = [use.clearance for use in traced.uses] if traced else []
        return Clearance(
            table,
            hidden,
            tuple(dict.fromkeys(self.rules.filters_of(table) + terms.filters)),
            definition=traced if any(found.filtered for found in below) else None,
            reaches_hidden=any(found.withholds or found.reaches_hidden for found in below),
            narrowed={name: rest for name, rest in narrowed.items() if rest and name not in hidden},
        )

    def _trace(self, view: Table, within: tuple[str, ...]) -> Clearance | None:
        if view.id in within or len(within) >= _MAX_VIEW_DEPTH:
            return None
        engine = self.engine_of(view)
        try:
            statement = read_statement(view.view_sql, engine.name)
            check_nodes(nodes_of(statement.tree), engine)
            find = partial(self._under_view, view, (*within, view.id))
            traced = bind(statement.tree, statement.text, engine, find, in_view=True)
            check_functions(nodes_of(traced.tree), engine, self.rules.functions)
        except (Refused, RecursionError):
            return None
        shape = traced.shape
        # A hidden column is told by its position, so the positions must be certain.
        if traced.mistake or (shape.hidden and len(shape.fields) != len(view.columns)):
            return None
        pairs = zip(view.column_names, shape.fields, strict=False)
        hidden = {name for name, item in pairs if item.hidden}
        # And by its name, since engines differ on where `*` puts the columns of USING.
        hidden.update(filter(Shape(tuple(shape.hidden)).find, view.column_names))
        return self._on_terms(view, Inheritance(frozenset(hidden)), traced)

    def _under_view(self, view: Table, within: tuple[str, ...], node: exp.Table) -> Clearance:
        found = self.of(self.beside(view, node), within)
        if found is None:
            raise Refused("The view reaches a denied table.", rule="denied-table")
        return found

    def _unknown(self, node: exp.Table, engine: Dialect, results: Sequence[Table] = ()) -> Refused:
        parts = [part.name for part in node.parts]
        name = ".".join(parts)
        if name.upper() == "SHOW" and node.alias and not node.this.args.get("quoted"):
            return not_a_read(name.upper(), place(node))  # The parser took it for a name.
        if _in_system_schema(parts, engine) or parts[-1].lower().startswith(engine.system.prefixes):
            return Refused(
                f"{name} is part of the engine's own catalog{place(node)}.",
                rule="system-catalog",
                remedy="Query the listed tables. `leadline tables` shows them and their columns.",
            )
        near = [*self.lookup.named(parts[-1]), *self.lookup.similar(parts[-1].partition(".")[0])]
        permitted = list(dict.fromkeys(table.id for table in near if self.of(table)))
        remedy = try_one_of([*permitted[:5], *(result.id for result in results[-3:])])
        if _FILE.search(name.removesuffix("*") if engine.scoping.wildcard_tables else name):
            return reads_outside(name, node, remedy)
        return InvalidQuery(
            f"There is no table {name!r}{place(node)}.",
            rule="unknown-table",
            remedy=remedy or "`leadline tables` lists the tables.",
        )


def _best(matches: list[Table], node: exp.Table, engine: Dialect) -> list[Table]:
    """A whole id wins over an end of one, and then the case that the engine would look for."""
    parts = [engine.stored_name(p.name, quoted=bool(p.args.get("quoted"))) for p in node.parts]
    size = len(parts)
    whole = [t for t in matches if len(t.path) == size and ends_with(t.path, parts)] or matches
    named = [t for t in whole if parts[-1] in (t.name, *t.native[-1:])] or whole
    return [t for t in named if tuple(parts) in (t.path[-size:], t.native[-size:])] or named


def _in_system_schema(path: Sequence[str], engine: Dialect) -> bool:
    schemas = [part.lower() for part in path[:-1]]
    reserved = engine.system.schemas + (engine.system.catalogs if len(path) == 3 else ())
    return "information_schema" in schemas or any(name in reserved for name in schemas[:1])


def _ambiguous(node: exp.Table, tables: Sequence[Table]) -> InvalidQuery:
    more = f" There are {len(tables) - 8} more." if len(tables) > 8 else ""
    return InvalidQuery(
        f"More than one table is called {node.name!r}{place(node)}.",
        rule="ambiguous-table",
        remedy=try_one_of(sorted(table.id for table in tables)[:8]) + more,
    )
