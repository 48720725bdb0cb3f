"""Writes out the conversions that SQLite makes silently."""

import re
from typing import Literal

from sqlglot import exp

from leadline.core.kinds import ColumnKind
from leadline.query import ResolvedQuery
from leadline.query.trees import (
    template,
)

Kind = Literal["integer", "real", "text", "moment", "boolean", "unknown"]

_STORED: dict[ColumnKind, Kind] = {
    ColumnKind.INTEGER: "integer",
    ColumnKind.DECIMAL: "real",
    ColumnKind.FLOAT: "real",
    ColumnKind.TEXT: "text",
    ColumnKind.DATE: "moment",
    ColumnKind.TIMESTAMP: "moment",
    ColumnKind.BOOLEAN: "boolean",
}
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_DAY_OR_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d(\.\d+)?)?)?")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_KEEPS_KIND = (exp.Paren, exp.Neg, exp.Sum, exp.Min, exp.Max, exp.Abs, exp.Coalesce, exp.Window)
_TAKES_TEXT = (exp.Like, exp.Substring, exp.Length, exp.Lower, exp.Upper, exp.Trim, exp.Left)
_TRUE_WORDS = {"1": True, "t": True, "true": True, "y": True, "yes": True}
_TRUTH = _TRUE_WORDS | dict.fromkeys(("0", "f", "false", "n", "no"), False)


def kind_of(node: exp.Expr, query: ResolvedQuery) -> Kind:
    if stored := query.origin(node):
        return _STORED.get(stored.column.kind, "unknown")
    if isinstance(node, _KEEPS_KIND):
        return kind_of(node.this, query)
    if isinstance(node, _ARITHMETIC):
        kinds = {kind_of(node.left, query), kind_of(node.right, query)}
        return "integer" if kinds == {"integer"} else "real"
    if node.is_int or isinstance(node, exp.Count | exp.Length | exp.IntDiv):
        return "integer"
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
        return "integer"
    if node.is_number or isinstance(node, exp.Avg | exp.Round):
        return "real"
    is_datetime = isinstance(node, exp.Anonymous) and node.name.lower() == "datetime"
    if is_datetime or isinstance(node, exp.Date | exp.Datetime):
        return "moment"
    if node.is_string or isinstance(node, exp.TimeToStr | exp.Substring | exp.DPipe):
        return "text"
    return "boolean" if isinstance(node, exp.Predicate | exp.Connector | exp.Not) else "unknown"


def carry_types(query: ResolvedQuery, dialect: str) -> None:
    carrier = _Carrier(query, dialect)
    for node in reversed(list(query.tree.walk())):
        carrier.carry(node)


class _Carrier:
    def __init__(self, query: ResolvedQuery, dialect: str) -> None:
        self._query, self._dialect = query, dialect

    def _kind(self, node: exp.Expr) -> Kind:
        return kind_of(node, self._query)

    def carry(self, node: exp.Expr) -> None:
        if isinstance(node, _COMPARISONS):
            self._compare(node)
        elif isinstance(node, (*_ARITHMETIC, exp.Sum, exp.Avg)):
            for operand in list(node.iter_expressions()):
                self._to_number(operand)
            if isinstance(node, exp.Div):
                self._divide(node)
        elif isinstance(node, _TAKES_TEXT):
            self._to_text(node.this)
            if isinstance(node, exp.Like) and self._dialect != "mysql":
                node.replace(exp.ILike(**node.args))
        elif isinstance(node, exp.DPipe):
            self._to_text(node.left)
            self._to_text(node.right)
        elif isinstance(node, exp.Cast):
            self._cast(node)
        elif isinstance(node, exp.Round) and self._dialect == "postgres":
            node.set("this", exp.cast(node.this, "DECIMAL"))
        elif isinstance(node, exp.Min | exp.Max) and node.expressions:
            widest = exp.Least if isinstance(node, exp.Min) else exp.Greatest
            node.replace(widest(this=node.this, expressions=node.expressions, ignore_nulls=False))
        elif isinstance(node, exp.Anonymous) and node.name.lower() == "total" and node.expressions:
            node.replace(template("COALESCE(SUM(:x), 0.0)", "sqlite", x=node.expressions[0]))

    def _compare(self, test: exp.Expr) -> None:
        sides = list(test.iter_expressions())
        literals = [side for side in sides if isinstance(side, exp.Literal)]
        subject = next((side for side in sides if not isinstance(side, exp.Literal)), None)
        if subject is None or not literals:
            return
        kind, texts = self._kind(subject), [literal.name for literal in literals]
        if kind == "moment" and all(map(_DAY_OR_MOMENT.fullmatch, texts)):
            for literal in literals if self._dialect == "trino" else ():
                literal.replace(exp.cast(literal, "TIMESTAMP"))
        elif kind == "moment":
            self._to_text(subject)
            kind = "text"
        is_ordering = not isinstance(test, exp.EQ | exp.NEQ | exp.In)
        if kind == "text" and is_ordering and all(literal.is_number for literal in literals):
            self._to_number(subject)
            if self._kind(test.this) != "text" and not self._is_spelt_moment(test.this):
                return
        for literal in literals:
            if kind == "text" and literal.is_number:
                width = 2 if isinstance(subject, exp.TimeToStr) and "%w" not in subject.sql() else 0
                literal.replace(exp.Literal.string(literal.name.zfill(width)))
            elif kind in ("integer", "real") and _NUMBER.fullmatch(literal.name):
                literal.replace(exp.Literal.number(literal.name.strip()))
            elif kind == "boolean" and literal.name.lower() in _TRUTH:
                literal.replace(exp.Boolean(this=_TRUTH[literal.name.lower()]))

    def _is_spelt_moment(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Cast) and self._kind(node.this) == "moment"

    def _to_number(self, node: exp.Expr) -> None:
        kind = self._kind(node)
        if kind == "boolean":
            sql = "CASE WHEN :x THEN 1 WHEN NOT (:x) THEN 0 END"
            node.replace(template(sql, "sqlite", x=node))
        elif kind == "text" and isinstance(node, exp.TimeToStr):
            node.replace(exp.cast(node, "BIGINT"))
        elif kind == "text":
            node.replace(exp.TryCast(this=node.copy(), to=exp.DataType.build("DOUBLE")))

    def _to_text(self, node: exp.Expr) -> None:
        if self._kind(node) in ("integer", "real", "moment"):
            node.replace(exp.cast(node, "VARCHAR"))

    def _divide(self, division: exp.Div) -> None:
        if self._kind(division) != "integer":
            # Trino would round a quotient of decimals to their own few places.
            if self._dialect == "trino":
                division.set("this", exp.cast(division.left, "DOUBLE"))
        elif self._dialect != "trino":
            divisor = division.right
            if not divisor.is_int or not divisor.to_py():
                divisor = exp.Nullif(this=divisor, expression=exp.Literal.number(0))
            whole = exp.IntDiv(this=division.left, expression=divisor)
            if self._dialect == "mysql":
                sql = "CAST(TRUNCATE(:x / :y, 0) AS SIGNED)"
                division.replace(template(sql, "mysql", x=whole.left, y=divisor))
            else:
                division.replace(whole)

    def _cast(self, cast: exp.Cast) -> None:
        if cast.to.is_type(*exp.DataType.REAL_TYPES):
            cast.set("to", exp.DataType.build("DOUBLE"))
        elif cast.to.is_type(*exp.DataType.INTEGER_TYPES):
            cast.set("to", exp.DataType.build("BIGINT"))
            if self._kind(cast.this) == "real":
                # SQLite cuts the fraction off, where others round.
                sql = "SIGN(:x) * FLOOR(ABS(:x))"
                cast.set("this", template(sql, "sqlite", x=cast.this))
