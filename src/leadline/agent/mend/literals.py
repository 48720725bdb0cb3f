"""Snaps a literal to the stored value that it evidently means."""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from leadline.agent.mend.scopes import Schema, is_numeric, is_temporal
from leadline.core.matching import snap
from leadline.core.tables import Table

Values = Callable[[Table, str], Sequence[str]]

# Among more values than this, a near spelling may well be a value that the sample missed.
MOST_VALUES_FOR_RESPELLING = 500


def compared_literals(tree: exp.Expr) -> Iterator[tuple[exp.Column, exp.Expr]]:
    """Yield each column that is tested for equality with a string, and that string."""
    for test in list(tree.find_all(exp.EQ, exp.NEQ, exp.In)):
        sides = [test.this, *(test.expressions or [test.expression])]
        columns = [side for side in sides if isinstance(side, exp.Column)]
        for side in sides:
            if len(columns) == 1 and side is not None and side.is_string:
                yield columns[0], side


def snap_literals(tree: exp.Expr, schema: Schema, values: Values) -> Iterator[str]:
    for node, literal in compared_literals(tree):
        found = schema.stored(node)
        if found is None or is_numeric(found[1]) or is_temporal(found[1]):
            continue
        table, column = found
        written, stored = literal.name, values(table, column.name)
        meant = snap(written, stored, respell=len(stored) <= MOST_VALUES_FOR_RESPELLING)
        if written.strip() and meant is not None and meant != written:
            literal.replace(exp.Literal.string(meant))
            yield f"Read '{written}' as the stored value '{meant}'."
