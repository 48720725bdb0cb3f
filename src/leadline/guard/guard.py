"""The guard: the only maker of a CheckedQuery."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.policy import Policy
from leadline.core.source import WORKBENCH, CheckedQuery
from leadline.core.tables import Table, TableLookup
from leadline.dialects import WORKBENCH_DIALECT, dialect_named
from leadline.guard import syntax
from leadline.guard.assembly import assemble, regenerate
from leadline.guard.binder import bind
from leadline.guard.clearances import Clearances
from leadline.guard.nested import refuse_denied_fields
from leadline.guard.redaction import asks_for_withheld, redacted
from leadline.guard.rules import Rules
from leadline.guard.scope import Binding
from leadline.guard.statement import Statement, read_statement
from leadline.guard.structure import check_functions, check_nodes, check_types
from leadline.guard.translation import translate
from leadline.guard.trees import nodes_of
from leadline.guard.validation import Validation


class Guard:
    """Checks statements for one role. It may be used from several threads at once.

    `dialects` maps each source's name to sqlglot's name for its SQL.
    """

    def __init__(self, lookup: TableLookup, dialects: Mapping[str, str], policy: Policy) -> None:
        self._dialects = {**dialects, WORKBENCH: WORKBENCH_DIALECT}
        self._access = policy.access
        self._rules = Rules(policy.access)
        self._fresh_clearances = partial(Clearances, lookup, self._dialects, self._rules)
        # Only descriptions use what was traced earlier. Each check traces its views anew.
        self._described = self._fresh_clearances()

    def check(
        self, sql: str | exp.Expr, *, dialect: str | None = None, results: Sequence[Table] = ()
    ) -> CheckedQuery:
        """Check one statement, written in `dialect` or else in that of its tables' source.

        `results` are earlier results that it may read. Raises InvalidQuery for a mistake, and
        Refused for what is forbidden.
        """
        try:
            return _Check(self._fresh_clearances(), self._dialects, results).run(sql, dialect)
        except RecursionError as error:
            raise syntax.too_intricate() from error

    def forget(self) -> None:
        """Drop what was traced for descriptions, after the catalog has changed."""
        self._described = self._fresh_clearances()

    def visible(self, table: Table) -> Table | None:
        """Return the table as the role may see it, or None if it may not see it at all."""
        if not self._rules.restrictive or table.source == WORKBENCH:
            return table
        clearance = self._described.of(table)
        return redacted(clearance, self._described) if clearance else None

    def is_filtered(self, table: Table) -> bool:
        """Say whether the role sees only some rows of a table, or of what a view reads."""
        clearance = self._described.of(self._in_full(table))
        return clearance is not None and clearance.filtered

    def withheld(self, question: str, table: Table) -> bool:
        """Say whether a question plainly names this table, if denied, or a denied column of it."""
        table = self._in_full(table)
        clearance = self._described.of(table)
        if clearance is None and not (table.is_view or self._rules.denies(table)):
            return False  # It only summarises another table, which may still hold the answer.
        return asks_for_withheld(question, table, clearance)

    def validate(self, every_table: Callable[[], Iterable[Table]] | None = None) -> None:
        """Raise BadInput if an entry of the policy is mistyped, or a filter does not fit.

        Wildcards are checked only if `every_table` is given, and only they cause it to be called.
        """
        Validation(self._fresh_clearances(), self._access.may_be_absent, every_table).run()

    def _in_full(self, table: Table) -> Table:
        """Undo `visible`, whose result callers may pass back."""
        named = self._described.lookup.named(table.name) if self._rules.restrictive else ()
        return next((whole for whole in named if whole.id == table.id), table)


class _Check:
    """The passage of one statement through the guard."""

    def __init__(
        self, clearances: Clearances, dialects: Mapping[str, str], results: Sequence[Table]
    ) -> None:
        self._clearances = clearances
        self._dialects = dialects
        self._results = results

    def run(self, sql: str | exp.Expr, dialect: str | None) -> CheckedQuery:
        if not isinstance(sql, str):
            dialect = self._dialect_of_tree(sql)
            sql = translate(sql, dialect, dialect)
        if dialect is None:
            dialect, statement, binding = self._read_in_any(sql)
        else:
            statement, binding = self._read(sql, dialect)
        target = self._dialects[self._source(binding)]
        if target != dialect and not binding.mistake:
            text = translate(regenerate(binding.tree, dialect), dialect, target)
            dialect = target
            statement, binding = self._read(text, dialect)
        granted = self._clearances.rules.functions
        check_functions(nodes_of(binding.tree), dialect_named(dialect), granted)
        refuse_denied_fields(binding)
        if binding.mistake:
            raise binding.mistake
        return assemble(
            binding, statement.display, self._source(binding), dialect, self._clearances
        )

    def _read(self, text: str, dialect: str) -> tuple[Statement, Binding]:
        engine = dialect_named(dialect)
        statement = read_statement(text, dialect)
        check_nodes(nodes_of(statement.tree), engine)
        check_types(statement.tree, engine, self._clearances.lookup)
        find = partial(self._clearances.find, engine=engine, results=self._results)
        return statement, bind(statement.tree, statement.text, engine, find)

    def _read_in_any(self, text: str) -> tuple[str, Statement, Binding]:
        """Read the text in whichever dialect finds its tables, and then in their source's."""
        candidates = [name for source, name in self._dialects.items() if source != WORKBENCH]
        if len(candidates) != 1 or self._results:
            candidates.append(WORKBENCH_DIALECT)
        errors: list[Refused] = []
        for dialect in dict.fromkeys(candidates):
            try:
                statement, binding = self._read(text, dialect)
            except Refused as error:
                errors.append(error)
                continue
            target = self._dialects[self._source(binding)]
            if target != dialect:
                statement, binding = self._read(text, target)
            return target, statement, binding
        raise min(errors, key=lambda error: isinstance(error, InvalidQuery))

    def _dialect_of_tree(self, tree: exp.Expr) -> str:
        sources = set()
        for node in tree.find_all(exp.Table):
            # What does not resolve is reported when the tree is checked as text.
            with suppress(Refused):
                if node.name:
                    engine = dialect_named(WORKBENCH_DIALECT)
                    sources.add(self._clearances.find(node, engine, self._results).table.source)
        return self._dialects[self._one_of(sources)]

    def _source(self, binding: Binding) -> str:
        return self._one_of({use.clearance.table.source for use in binding.uses})

    def _one_of(self, sources: set[str]) -> str:
        return WORKBENCH if len(sources) > 1 else next(iter(sources or self._dialects))
