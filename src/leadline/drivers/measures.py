"""Reads an aggregate as a sum over rows, or as a ratio of two, so that it can be split up."""

from dataclasses import dataclass

from sqlglot import exp

from leadline.checks.building import count, not_null
from leadline.core.errors import BadInput

_WRAPPERS = (exp.Paren, exp.Alias, exp.Cast, exp.Round)
ONE = exp.Literal.number(1)


@dataclass(frozen=True, slots=True)
class RowValues:
    """The measure is SUM(numerator), over SUM(denominator) if there is one. Neither is NULL."""

    numerator: exp.Expr
    denominator: exp.Expr | None = None

    @property
    def counts_distinct(self) -> bool:
        return any(each and each.find(exp.Window) for each in (self.numerator, self.denominator))


def row_values(node: exp.Expr, period: exp.Expr) -> RowValues:
    """`period` tells the periods apart. Raises BadInput for what is no sum or ratio."""
    is_guard = isinstance(node, exp.Nullif | exp.Coalesce) and _is_zero_guard(node)
    if isinstance(node, _WRAPPERS) or is_guard:
        return row_values(node.this, period)
    if isinstance(node, exp.Filter):
        return _aggregate(node.this, node.expression.this, period)
    if isinstance(node, exp.Neg):
        inner = row_values(node.this, period)
        return RowValues(exp.Neg(this=exp.paren(inner.numerator)), inner.denominator)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.SafeDivide):
        return _arithmetic(node, period)
    return _aggregate(node, None, period)


def _is_zero_guard(node: exp.Expr) -> bool:
    others = node.expressions or [node.expression]
    return all(each.is_number and not float(each.to_py()) for each in others)


def _arithmetic(node: exp.Expr, period: exp.Expr) -> RowValues:
    kind = exp.Div if isinstance(node, exp.SafeDivide) else type(node)

    def combined(left: exp.Expr, right: exp.Expr) -> exp.Expr:
        return kind(this=exp.paren(left), expression=exp.paren(right))

    sides = [node.this, node.expression]
    left, right = (row_values(s, period) if s.find(exp.AggFunc) else None for s in sides)
    if left and right:
        if kind is exp.Div and not (left.denominator or right.denominator):
            return RowValues(left.numerator, right.numerator)
        if kind in (exp.Add, exp.Sub) and left.denominator == right.denominator:
            return RowValues(combined(left.numerator, right.numerator), left.denominator)
    elif only := left or right:
        constant = sides[1] if left else sides[0]
        is_scaled = kind is exp.Mul or (kind is exp.Div and left)
        is_shifted = kind in (exp.Add, exp.Sub) and only.denominator
        if (is_scaled or is_shifted) and not constant.find(exp.Column):
            if is_shifted and only.denominator:
                constant = exp.paren(constant) * exp.paren(only.denominator)
            pair = (only.numerator, constant) if left else (constant, only.numerator)
            return RowValues(combined(*pair), only.denominator)
    raise _unsplittable(node)


def _aggregate(call: exp.Expr, test: exp.Expr | None, period: exp.Expr) -> RowValues:
    def kept(value: exp.Expr) -> exp.Expr:
        return exp.case().when(test, value) if test else value.copy()

    value = call.this
    if isinstance(call, exp.CountIf):
        return RowValues(_present(kept(exp.case().when(value, ONE))))
    if isinstance(call, exp.Count) and isinstance(value, exp.Distinct):
        if len(value.expressions) != 1:
            raise _unsplittable(call)
        # Each thing counts once in a period, shared out equally among its rows.
        thing = kept(value.expressions[0])
        rows = exp.Window(this=count(), partition_by=[period.copy(), thing.copy()], over="OVER")
        return RowValues(_number(_present(thing)) / rows)
    if isinstance(call, exp.Count):
        is_every_row = value is None or isinstance(value, exp.Star | exp.Literal)
        counted = kept(ONE if is_every_row else value)
        return RowValues(ONE if counted == ONE else _number(_present(counted)))
    if not isinstance(call, exp.Sum | exp.Avg) or isinstance(value, exp.Distinct):
        raise _unsplittable(call)
    amount = kept(value)
    return RowValues(_number(amount), _present(amount) if isinstance(call, exp.Avg) else None)


def _present(value: exp.Expr) -> exp.Expr:
    return exp.case().when(not_null(exp.paren(value)), ONE).else_("0")


def _number(value: exp.Expr) -> exp.Expr:
    if isinstance(value.unnest(), exp.Predicate | exp.Connector):
        value = exp.case().when(value, ONE)
    double = exp.Cast(this=value.copy(), to=exp.DataType.build("DOUBLE"))
    return exp.Coalesce(this=double, expressions=[exp.Literal.number(0)])


def _unsplittable(node: exp.Expr) -> BadInput:
    return BadInput(
        f"A change in {node.sql()[:200]} cannot be split into parts that add up.",
        remedy="Use SUM, COUNT or AVG, a sum or difference of those, or a ratio of two sums.",
    )
