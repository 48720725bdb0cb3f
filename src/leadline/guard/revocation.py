"""What a change of the policy has taken from a role."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.policy import Access
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table, TableLookup
from leadline.dialects import WORKBENCH_DIALECT, dialect_named
from leadline.guard.binder import bind
from leadline.guard.clearances import Clearances
from leadline.guard.rewrite import names_in
from leadline.guard.rules import Rules
from leadline.guard.scope import Binding, Clearance
from leadline.guard.statement import read_statement
from leadline.guard.structure import check_functions
from leadline.guard.trees import nodes_of


class Revocation:
    """Compares what the rules of `then` and of `now` give, in the catalog as it is now."""

    def __init__(
        self, lookup: TableLookup, dialects: Mapping[str, str], then: Access, now: Access
    ) -> None:
        self._dialects = {**dialects, WORKBENCH: WORKBENCH_DIALECT}
        self._then = Clearances(lookup, self._dialects, Rules(then))
        self._now = Clearances(lookup, self._dialects, Rules(now))

    def columns(self, table: Table) -> set[str]:
        """Name the columns of which some value could be read then, and cannot be now."""
        then, now = self._then.of(table), self._now.of(table)
        if then is None:
            return set()
        if now is None or not _filters(now) <= _filters(then):
            return set(then.permitted)
        return set(then.permitted).difference(now.permitted) | _lost_fields(then, now)

    def cleared_tables(self, sql: str, results: Sequence[str]) -> set[str] | None:
        """Name the tables and `results` that a statement read, if it may still read all it did."""
        named = [Table(name, (), source=WORKBENCH, native=(name,)) for name in results]
        try:
            before, after = (self._bind(sql, each, named) for each in (self._then, self._now))
        except (Refused, RecursionError):
            return None
        mentioned = names_in(after.tree)
        for old, new in zip(before.uses, after.uses, strict=False):
            then, now = old.clearance, new.clearance
            is_narrower = new.whole and not now.hidden <= then.hidden
            is_narrower |= any(
                new.whole or n.casefold() in mentioned for n in _lost_fields(then, now)
            )
            if now.table.id != then.table.id or is_narrower or not _filters(now) <= _filters(then):
                return None
        return {use.clearance.table.id for use in after.uses}

    def _bind(self, sql: str, clearances: Clearances, results: Sequence[Table]) -> Binding:
        """A recorded statement is in the dialect of the engine that ran it."""
        for dialect in dict.fromkeys(self._dialects.values()):
            with suppress(InvalidQuery):
                engine, statement = dialect_named(dialect), read_statement(sql, dialect)
                find = partial(clearances.find, engine=engine, results=results)
                binding = bind(statement.tree, statement.text, engine, find)
                sources = {use.clearance.table.source for use in binding.uses}
                ran_on = {WORKBENCH} if len(sources) > 1 else sources
                # The columns of results are not known here, so they do not resolve.
                is_whole = not binding.mistake or WORKBENCH in sources
                if is_whole and all(self._dialects[each] == dialect for each in ran_on):
                    check_functions(nodes_of(binding.tree), engine, self._now.rules.functions)
                    return binding
        raise InvalidQuery("The statement no longer fits the catalog.", rule="syntax")


def _lost_fields(then: Clearance, now: Clearance) -> set[str]:
    """Name the nested columns in which a field has since been denied."""
    earlier = {path for narrowed in then.narrowed.values() for path in narrowed.denied}
    return {name for name, rest in now.narrowed.items() if not rest.denied <= earlier} - then.hidden


def _filters(clearance: Clearance) -> set[tuple[str, str]]:
    """List the filters on a table, and on the tables under a view."""
    below = clearance.definition.uses if clearance.definition else ()
    own = {(clearance.table.id, condition) for condition in clearance.filters}
    return own.union(*(_filters(use.clearance) for use in below))
