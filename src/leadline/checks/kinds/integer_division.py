"""A quotient of whole numbers whose fraction the engine drops."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.inspection import Finding, Inspection
from leadline.core.kinds import ColumnKind
from leadline.dialects import dialect_named
from leadline.query import ResolvedQuery
from leadline.query.kinds import kind_of
from leadline.query.trees import ARITHMETIC, lies_in


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    phrases = dialect_named(query.dialect).from_sqlite
    for division in query.tree.find_all(exp.Div):
        is_whole = division.args.get("typed") and all(
            _may_be_whole(query, operand) for operand in (division.left, division.right)
        )
        if not is_whole or _is_meant_whole(query, division):
            continue
        if phrases and phrases.rounds_quotients:
            exact: exp.Expr = exp.cast(division.left, "DOUBLE")
        else:
            exact = exp.Mul(this=division.left.copy(), expression=exp.Literal.number("1.0"))
        # Minutes from seconds may be wanted whole. A ratio is not.
        is_ratio = not division.right.unnest().is_number
        yield Finding(
            "One whole number is divided by another, and the engine drops the fraction.",
            tuple(query.origins(division)),
            remedy="Keeping it",
            suggestion=QueryDraft(query).replace(division.left, exact),
            weight="error" if is_ratio else "warning",
            certain=is_ratio,
        )


def _may_be_whole(query: ResolvedQuery, operand: exp.Expr) -> bool:
    operand = operand.unnest() if isinstance(operand, exp.Paren) else operand
    if isinstance(operand, ARITHMETIC):
        return _may_be_whole(query, operand.left) and _may_be_whole(query, operand.right)
    kind = kind_of(operand, query)
    # With loose types, a DECIMAL column stores 5.00 as the integer 5.
    is_loose = not dialect_named(query.dialect).enforces_types and not operand.find(exp.Cast)
    loose = (ColumnKind.DECIMAL, ColumnKind.UNKNOWN, ColumnKind.BOOLEAN) if is_loose else ()
    return kind is ColumnKind.INTEGER or (kind in loose and bool(query.origins(operand)))


def _is_meant_whole(query: ResolvedQuery, division: exp.Div) -> bool:
    """As in `year / 10 * 10`, `FLOOR(a / b)`, `(month + 2) / 3` or a key to group by."""
    select, around = division.parent_select, division.parent
    while isinstance(around, exp.Paren):
        around = around.parent
    is_bucket = isinstance(around, exp.Mul) and division.right in (around.left, around.right)
    is_cut = isinstance(around, exp.Floor | exp.Mod) or (
        isinstance(around, exp.Cast) and kind_of(around, query) is ColumnKind.INTEGER
    )
    is_key = select and any(lies_in(division, key) for key in query.group_keys(select))
    is_date_part = division.right.is_number and division.left.find(exp.TimeToStr, exp.Month)
    is_indexed = division.find_ancestor(exp.Limit, exp.Offset, exp.EQ, exp.In)
    is_position = is_indexed and division.right.is_number
    return bool(is_bucket or is_cut or is_key or is_date_part or is_position)
