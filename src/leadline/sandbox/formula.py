"""Arithmetic as people write it, in exact decimals. The text is parsed, and never executed."""

import ast
import decimal
import operator
import re
import statistics
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from leadline.core.errors import QueryFailed

_LONGEST_FORMULA = 5_000
_DIGITS = 76  # As many as a result's decimal column holds.
_INEXACT_DIGITS = 28

_SYMBOLS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**"})
_CURRENCY = "$€£¥₹₩₽₺₪"
_GROUPED = re.compile(rf"(?<![\w.])([{_CURRENCY}]?)([1-9]\d{{0,2}}(?:,\d{{3}})+)(?!\d)")
_NUMBER = re.compile(r"(?<![\w.])(?!0\d)(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?")
_PERCENT = re.compile(r"(?<=[')])\s*%(?!\s*[\w('])")
_BRACKET = re.compile(r"(\w*)\s*\(|\[|[)\]]")


def _round(value: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), decimal.ROUND_HALF_UP)


def _log(value: Decimal, base: Decimal | None = None) -> Decimal:
    return value.ln() if base is None else value.ln() / base.ln()


def _floor(value: Decimal) -> Decimal:
    return value.to_integral_value(decimal.ROUND_FLOOR)


def _mean(values: list[Decimal]) -> Decimal:
    return sum(values, Decimal(0)) / len(values)


_OPERATORS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda left, right: _floor(left / right),
    ast.Mod: lambda left, right: left - right * _floor(left / right),
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": abs,
    "ceil": lambda value: -_floor(-value),
    "exp": Decimal.exp,
    "floor": _floor,
    "ln": Decimal.ln,
    "log": _log,
    "log10": Decimal.log10,
    "pow": operator.pow,
    "round": _round,
    "sqrt": Decimal.sqrt,
}
_AGGREGATES: dict[str, Callable[[list[Decimal]], Decimal]] = {
    "average": _mean,
    "avg": _mean,
    "max": max,
    "mean": _mean,
    "median": statistics.median,
    "min": min,
    "sum": lambda values: sum(values, Decimal(0)),
}
_TAKE_MANY = {*_AGGREGATES, "pow"}


class _NoFormula(Exception):
    pass


def evaluate_formula(text: str) -> Decimal | None:
    """Return the value of a formula, or None if `text` is something else. Raises QueryFailed."""
    if len(text) > _LONGEST_FORMULA:
        return None
    traps: list[Any] = [decimal.InvalidOperation, decimal.DivisionByZero]
    traps += [decimal.Overflow, decimal.Subnormal]
    limits = decimal.Context(_DIGITS, Emin=-_DIGITS, Emax=_DIGITS - 1, traps=traps)
    try:
        with decimal.localcontext(limits) as context:
            value = _value(ast.parse(_as_python(text), mode="eval").body)
            if not value.is_finite():
                raise decimal.InvalidOperation
            if context.flags[decimal.Inexact] and len(value.as_tuple().digits) > _INEXACT_DIGITS:
                value = value.normalize(decimal.Context(_INEXACT_DIGITS))
            return Decimal(f"{value:zf}")
    except (_NoFormula, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        return None
    except ZeroDivisionError:
        raise QueryFailed("The formula divides by zero.", remedy="Check the divisor.") from None
    except (decimal.Overflow, decimal.Subnormal):
        raise QueryFailed(
            f"The formula reaches a number of more than {_DIGITS} digits.",
            remedy="Check its powers.",
        ) from None
    except decimal.InvalidOperation:
        raise QueryFailed(
            "The formula has no defined value.", remedy="Check its roots, powers and logarithms."
        ) from None


def _as_python(text: str) -> str:
    """Rewrite the notation, quoting each number so that none passes through a float."""
    if "'" in text or '"' in text or "#" in text:
        raise _NoFormula
    plain = " ".join(text.lower().translate(_SYMBOLS).split()).strip("`= ")
    plain = _GROUPED.sub(_ungrouped, plain)
    plain = re.sub(rf"[{_CURRENCY}]|\bmath\.", "", plain).replace("% of ", "% * ")
    plain = _NUMBER.sub(r"'\g<0>'", plain)
    if re.search(r"' ?'", plain):  # Python would join two numbers that lack an operator.
        raise _NoFormula
    return _PERCENT.sub(".percent", plain).strip()


def _ungrouped(number: re.Match[str]) -> str:
    """Tell `1,200` from the two arguments in `max(1,200)`."""
    arguments = _argument_list(number.string, number.start())
    is_one_number = number[1] or arguments is None or ", " in arguments
    return number[0].replace(",", "") if is_one_number else number[0]


def _argument_list(text: str, position: int) -> str | None:
    """Return the list of values that lies directly around `position`, if one does."""
    opened: list[re.Match[str]] = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] not in ")]":
            opened.append(bracket)
        elif opened and (start := opened.pop()).end() <= position < bracket.start():
            is_list = start[0] == "[" or start[1] in _TAKE_MANY
            return text[start.end() : bracket.start()] if is_list else None
    return None


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(str(digits)):
            return decimal.getcontext().create_decimal(digits)
        case ast.Attribute(operand, "percent"):
            return _value(operand) / 100
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            first, second = _value(left), _value(right)
            if not second and isinstance(sign, ast.Div | ast.FloorDiv | ast.Mod):
                raise ZeroDivisionError
            return _OPERATORS[type(sign)](first, second)
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*map(_value, arguments))
        case ast.Call(ast.Name(name), [ast.List(values) | ast.Tuple(values)], []) | ast.Call(
            ast.Name(name), values, []
        ) if name in _AGGREGATES and values:
            return _AGGREGATES[name]([_value(value) for value in values])
    raise _NoFormula
