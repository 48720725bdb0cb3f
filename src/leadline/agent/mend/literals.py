"""Snaps a literal to the stored value that it evidently means."""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from leadline.core.matching import snap
from leadline.core.tables import Table
from leadline.query import ResolvedQuery
from leadline.query.trees import output_aliases, template

Values = Callable[[Table, str], Sequence[str]]
"""A sample of a column's values."""
MayHold = Callable[[Table, str, str], bool]
"""Whether a column may hold a value that its sample lacks."""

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


def snap_literals(query: ResolvedQuery, values: Values, may_hold: MayHold) -> Iterator[str]:
    tests = [(node, literal, query.origin(node)) for node, literal in compared_literals(query.tree)]
    tested = {(found, literal.name) for _, literal, found in tests}
    for node, literal, found in tests:
        if (
            found is None
            or found[1].kind.is_number
            or found[1].kind.has_date
            or _may_be_an_output(node)
        ):
            continue
        table, column = found
        written, stored = literal.name, values(table, column.name)
        meant = snap(written, stored, respell=len(stored) <= MOST_VALUES_FOR_RESPELLING)
        if meant is None:
            if not (_is_branch(written, stored) and may_hold(table, column.name, written)):
                yield from _widen(literal, node, stored)
        # A query that also names the stored spelling is telling the two apart.
        elif written.strip() and (found, meant) not in tested:
            if may_hold(table, column.name, written):
                continue
            literal.replace(exp.Literal.string(meant))
            yield f"Read '{written}' as the stored value '{meant}'."


def _may_be_an_output(column: exp.Column) -> bool:
    """In `SELECT upper(city) AS city ... HAVING city = 'OSLO'`, no stored value is tested."""
    select = column.parent_select
    output = output_aliases(select).get(column.name.casefold()) if select else None
    if column.table or output is None or isinstance(output, exp.Column):
        return False
    clause = column.find_ancestor(exp.Having, exp.Qualify, exp.Order, exp.Select)
    return clause is not select


def _widen(literal: exp.Expr, column: exp.Column, stored: Sequence[str]) -> Iterator[str]:
    """Match a branch of accounts such as `Expenses:Food`, or one tag of a list `a,b`."""
    test, written = literal.parent, literal.name
    if not isinstance(test, exp.EQ | exp.NEQ):
        return
    subject: exp.Expr = column
    if _is_branch(written, stored):
        pattern = f"{written}:%"
        meaning = f"every {column.name} like '{pattern}'"
    elif _is_tag(written, stored):
        # Between commas, the tag art is no part of the tag party.
        subject = template("(',' || replace(:tags, ', ', ',') || ',')", "sqlite", tags=column)
        pattern, meaning = f"%,{written},%", f"one item of the list in {column.name}"
    else:
        return
    like = subject.like(exp.Literal.string(pattern))
    test.replace(like if isinstance(test, exp.EQ) else exp.not_(like))
    yield f"Read '{written}' as {meaning}."


def _is_branch(written: str, stored: Sequence[str]) -> bool:
    return (
        written[:1].isupper()
        and any(value.startswith(f"{written}:") for value in stored)
        and all(":" in value or " " not in value for value in stored)
    )


def _is_tag(written: str, stored: Sequence[str]) -> bool:
    is_listed = any(written in value.split(",") and " " not in value for value in stored)
    return is_listed and written[:1].isalpha()
