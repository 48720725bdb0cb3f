"""Writes out the conversions that SQLite makes silently."""

import re

from sqlglot import exp

from leadline.core.kinds import ColumnKind
from leadline.dialects import Phrases, dialect_named
from leadline.query import ResolvedQuery
from leadline.query.kinds import kind_of
from leadline.query.trees import ARITHMETIC, function_name, template

_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_DAY_OR_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d(\.\d+)?)?)?")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_TAKES_TEXT = (exp.Like, exp.Substring, exp.Length, exp.Lower, exp.Upper, exp.Trim, exp.Left)
_TRUE_WORDS = {"1": True, "t": True, "true": True, "y": True, "yes": True}
_TRUTH = _TRUE_WORDS | dict.fromkeys(("0", "f", "false", "n", "no"), False)


def carry_types(query: ResolvedQuery, dialect: str, phrases: Phrases) -> None:
    carrier = _Carrier(query, dialect, phrases)
    for node in reversed(list(query.tree.walk())):
        carrier.carry(node)


class _Carrier:
    def __init__(self, query: ResolvedQuery, dialect: str, phrases: Phrases) -> None:
        self._query, self._dialect, self._phrases = query, dialect, phrases

    def _kind(self, node: exp.Expr) -> ColumnKind:
        return kind_of(node, self._query)

    def carry(self, node: exp.Expr) -> None:
        if isinstance(node, _COMPARISONS):
            self._compare(node)
        elif isinstance(node, (*ARITHMETIC, exp.Sum, exp.Avg)):
            for operand in list(node.iter_expressions()):
                self._to_number(operand)
            if isinstance(node, exp.Div):
                self._divide(node)
        elif isinstance(node, _TAKES_TEXT):
            self._to_text(node.this)
            if isinstance(node, exp.Like) and not dialect_named(self._dialect).like_ignores_case:
                node.replace(exp.ILike(**node.args))
        elif isinstance(node, exp.DPipe):
            self._to_text(node.left)
            self._to_text(node.right)
        elif isinstance(node, exp.Cast):
            self._cast(node)
        elif isinstance(node, exp.Round) and self._phrases.rounds_only_decimals:
            node.set("this", exp.cast(node.this, "DECIMAL"))
        elif isinstance(node, exp.Min | exp.Max) and node.expressions:
            widest = exp.Least if isinstance(node, exp.Min) else exp.Greatest
            node.replace(widest(this=node.this, expressions=node.expressions, ignore_nulls=False))
        elif function_name(node) == "total" and node.expressions:
            node.replace(template("COALESCE(SUM(:x), 0.0)", "sqlite", x=node.expressions[0]))

    def _compare(self, test: exp.Expr) -> None:
        sides = list(test.iter_expressions())
        literals = [side for side in sides if isinstance(side, exp.Literal)]
        subject = next((side for side in sides if not isinstance(side, exp.Literal)), None)
        if subject is None or not literals:
            return
        kind, texts = self._kind(subject), [literal.name for literal in literals]
        if kind.has_date and all(map(_DAY_OR_MOMENT.fullmatch, texts)):
            for literal in literals if self._phrases.needs_typed_moments else ():
                literal.replace(exp.cast(literal, "TIMESTAMP"))
        elif kind.has_date:
            self._to_text(subject)
            kind = ColumnKind.TEXT
        is_ordering = not isinstance(test, exp.EQ | exp.NEQ | exp.In)
        if (
            kind is ColumnKind.TEXT
            and is_ordering
            and all(literal.is_number for literal in literals)
        ):
            self._to_number(subject)
            if self._kind(test.this) is not ColumnKind.TEXT and not self._is_spelt_moment(
                test.this
            ):
                return
        for literal in literals:
            if kind is ColumnKind.TEXT and literal.is_number:
                width = 2 if isinstance(subject, exp.TimeToStr) and "%w" not in subject.sql() else 0
                literal.replace(exp.Literal.string(literal.name.zfill(width)))
            elif kind.is_number and _NUMBER.fullmatch(literal.name):
                literal.replace(exp.Literal.number(literal.name.strip()))
            elif kind is ColumnKind.BOOLEAN and literal.name.lower() in _TRUTH:
                literal.replace(exp.Boolean(this=_TRUTH[literal.name.lower()]))

    def _is_spelt_moment(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Cast) and self._kind(node.this).has_date

    def _to_number(self, node: exp.Expr) -> None:
        kind = self._kind(node)
        if kind is ColumnKind.BOOLEAN:
            sql = "CASE WHEN :x THEN 1 WHEN NOT (:x) THEN 0 END"
            node.replace(template(sql, "sqlite", x=node))
        elif kind is ColumnKind.TEXT and isinstance(node, exp.TimeToStr):
            node.replace(exp.cast(node, "BIGINT"))
        elif kind is ColumnKind.TEXT:
            node.replace(exp.TryCast(this=node.copy(), to=exp.DataType.build("DOUBLE")))

    def _to_text(self, node: exp.Expr) -> None:
        if self._kind(node).is_number or self._kind(node).has_date:
            node.replace(exp.cast(node, "VARCHAR"))

    def _divide(self, division: exp.Div) -> None:
        if self._kind(division) is ColumnKind.INTEGER:
            divisor = division.right
            if not divisor.is_int or not divisor.to_py():
                divisor = exp.Nullif(this=divisor, expression=exp.Literal.number(0))
            whole = self._phrases.whole_quotient
            division.replace(template(whole, self._dialect, x=division.left, y=divisor))
        elif self._phrases.rounds_quotients:
            division.set("this", exp.cast(division.left, "DOUBLE"))

    def _cast(self, cast: exp.Cast) -> None:
        if cast.to.is_type(*exp.DataType.REAL_TYPES):
            cast.set("to", exp.DataType.build("DOUBLE"))
        elif cast.to.is_type(*exp.DataType.INTEGER_TYPES):
            cast.set("to", exp.DataType.build("BIGINT"))
            if self._kind(cast.this) in (ColumnKind.DECIMAL, ColumnKind.FLOAT):
                # SQLite cuts the fraction off, where others round.
                sql = "SIGN(:x) * FLOOR(ABS(:x))"
                cast.set("this", template(sql, "sqlite", x=cast.this))
