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
        elif meant is None and (pattern := _pattern_for(written, stored)):
            yield from _widen(literal, node, pattern)


def _pattern_for(written: str, stored: Sequence[str]) -> str | None:
    """Recognise a branch of accounts such as `Expenses:Food`, or one tag of a list `a,b`."""
    if written[:1].isupper() and any(value.startswith(f"{written}:") for value in stored):
        return f"{written}:%" if all(":" in value or " " not in value for value in stored) else None
    is_listed = any(written in value.split(",") and " " not in value for value in stored)
    return f"%{written}%" if is_listed and written[:1].isalpha() else None


def _widen(literal: exp.Expr, column: exp.Column, pattern: str) -> Iterator[str]:
    test = literal.parent
    if isinstance(test, exp.EQ | exp.NEQ):
        like = column.like(exp.Literal.string(pattern))
        test.replace(like if isinstance(test, exp.EQ) else exp.not_(like))
        yield f"Read '{literal.name}' as every {column.name} like '{pattern}'."
