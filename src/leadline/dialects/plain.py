"""A parser and a generator for engines whose SQL sqlglot rewrites even for that same engine.

They stand on sqlglot's generic rules, which translate next to nothing.
"""

import re
from collections.abc import Callable
from typing import Any

from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import trim_sql
from sqlglot.generator import Generator
from sqlglot.parser import Parser

from leadline.core.errors import Refused


def own_grammar(*names: str) -> dict[str, Callable[..., Any]]:
    """Choose the calls that hold keywords. Any other is read as a list of arguments."""
    return {name: Parser.FUNCTION_PARSERS[name] for name in ("CAST", "EXTRACT", *names)}


def forbidden(problem: str, remedy: str) -> Refused:
    return Refused(problem, rule="construct", remedy=remedy)


class PlainParser(Parser):
    def _parse_position(self, haystack_first: bool = False) -> Any:
        first = self._parse_bitwise()
        if self._match(TokenType.IN):
            return exp.StrPosition(this=self._parse_bitwise(), substr=first)
        self._match(TokenType.COMMA)
        return exp.Anonymous(
            this="position", expressions=[first, *self._parse_csv(self._parse_bitwise)]
        )

    def _parse_interval_span(self, this: exp.Expr, *args: Any, **kwargs: Any) -> exp.Interval:
        interval = super()._parse_interval_span(this, *args, **kwargs)
        if this.is_number:  # sqlglot makes a string of it.
            interval.set("this", this)
        return interval


class PlainGenerator(Generator):
    def strposition_sql(self, expression: exp.StrPosition) -> str:
        return f"position({self.sql(expression, 'substr')} IN {self.sql(expression, 'this')})"

    def trim_sql(self, expression: exp.Trim) -> str:
        return trim_sql(self, expression)

    def intdiv_sql(self, expression: exp.IntDiv) -> str:
        return self.binary(expression, "DIV")

    def windowspec_sql(self, expression: exp.WindowSpec) -> str:
        sql = super().windowspec_sql(expression)
        if expression.args.get("end"):
            return sql
        return sql.replace(" BETWEEN", "", 1).replace(" AND CURRENT ROW", "")

    def array_sql(self, expression: exp.Array) -> str:
        return f"[{self.expressions(expression, flat=True)}]"

    def jsonextract_sql(self, expression: exp.JSONExtract) -> str:
        """Write a path into a variant, such as `payload:items[0].name`."""
        if not expression.args.get("variant_extract"):
            self.unsupported("There is no such operator.")
        steps, mark = [], ":"
        for step in expression.expression.expressions:
            if isinstance(step, exp.JSONPathKey):
                quoted = step.args.get("quoted") or not re.fullmatch(r"\w+", step.name)
                steps.append(mark + self.sql(exp.Identifier(this=step.name, quoted=quoted)))
                mark = "."
            elif isinstance(step, exp.JSONPathSubscript):
                steps.append(f"[{'*' if isinstance(step.this, exp.Expr) else step.this}]")
        return self.sql(expression, "this") + "".join(steps)
