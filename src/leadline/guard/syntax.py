"""A parser and a generator that give back what was written.

sqlglot is built to translate, so even within one dialect it renames functions, reorders their
arguments and swaps types. Here calls stay `Anonymous`, under the name that the allow-lists check,
and types, paths and orderings keep their spelling.
"""

import re
from collections.abc import Callable, Set
from functools import cache, partial
from typing import Any

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.generator import Generator
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from leadline.core.errors import Refused
from leadline.dialects import Dialect, dialect_named
from leadline.dialects.spelling import SPELT_OUT, WRITTEN
from leadline.guard.trees import search_table, select_all

QUOTED = (TokenType.STRING, TokenType.IDENTIFIER)

_LITERAL_TYPE = "literal_type"
_INFIX = "infix"
_ARROWS = {TokenType.ARROW: exp.JSONExtract, TokenType.DARROW: exp.JSONExtractScalar}
_AGGREGATES = {"SUM": exp.Sum, "AVG": exp.Avg, "COUNT": exp.Count, "MIN": exp.Min, "MAX": exp.Max}
_OWN_GRAMMAR = {"CAST", "TRY_CAST", "EXTRACT", "POSITION", "OVERLAY", "MATCH", "NORMALIZE"}
_CLAUSE_WORDS = {"FROM", "FOR", "USING", "SEPARATOR", "RETURNING", "COLUMNS", "ON", "WRAPPER", ":"}
_TYPE_TOKEN = re.compile(r"[A-Za-z0-9_ ]+|[(),\[\]<>=:-]")
_TYPE_TEXT = re.compile(r"[\w/+: -]*")
_STARTS_AN_AMOUNT = (TokenType.NUMBER, TokenType.STRING, TokenType.L_PAREN)
_ENDS_A_VALUE = {TokenType.COMMA, TokenType.FROM, TokenType.R_PAREN}
_ENDS_A_FROM = {TokenType.WHERE, TokenType.GROUP_BY, TokenType.R_PAREN, TokenType.SENTINEL}
_ENDS_AN_OPERAND = _ENDS_A_VALUE | _ENDS_A_FROM | {TokenType.EQ, TokenType.JOIN}
_REREAD_TOKENS = 20_000


class _Shortcuts(Parser):
    """Skips rules that cannot match. The subqueries that a policy adds are mostly such cases."""

    def _parse_expression(self) -> exp.Expr | None:
        return self._column_before(_ENDS_A_VALUE) or super()._parse_expression()

    def _parse_bitwise(self) -> exp.Expr | None:
        return self._column_before(_ENDS_AN_OPERAND) or super()._parse_bitwise()

    def _parse_wrapped_select(self, table: bool = False) -> exp.Expr | None:
        return super()._parse_wrapped_select(table and self._curr.token_type != TokenType.SELECT)

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        if self._curr.token_type in _ENDS_A_FROM:
            return None
        return super()._parse_join(*args, **kwargs)

    def _column_before(self, ends: Set[TokenType]) -> exp.Expr | None:
        """Parse `a` or `a.b`, if one of these tokens follows it."""
        if self._curr.token_type not in self.IDENTIFIER_TOKENS:
            return None
        after = self._index + (3 if self._next.token_type == TokenType.DOT else 1)
        if after < len(self._tokens) and self._tokens[after].token_type in ends:
            return self._parse_column()
        return None


class _FaithfulParser(_Shortcuts):
    engine: Dialect
    _reread = 0

    def _retreat(self, index: int) -> None:
        # Some nestings make the parser backtrack exponentially.
        self._reread += max(0, self._index - index)
        if self._reread > _REREAD_TOKENS + 5 * len(self._tokens):
            raise too_intricate()
        super()._retreat(index)

    def _warn_unsupported(self) -> None:
        """Stay quiet: the opaque command that results is refused."""

    def _parse_projections(self) -> tuple[list[exp.Expr], list[exp.Expr] | None]:
        return self._parse_csv(self._parse_projection), None

    def _parse_projection(self) -> exp.Expr | None:
        first = self._curr
        projection = self._parse_expression()
        if projection:
            projection.meta[WRITTEN] = self.sql[first.start : self._prev.end + 1]
        return projection

    def _parse_function_call(
        self,
        functions: dict[str, Callable[..., Any]] | None = None,
        anonymous: bool = False,
        optional_parens: bool = True,
        any_token: bool = False,
    ) -> exp.Expr | None:
        name = self._curr.text.upper()
        if name in self.FUNCTION_PARSERS and self._next.token_type == TokenType.L_PAREN:
            anonymous = anonymous or not self._has_own_grammar(name)
        call = super()._parse_function_call(functions, anonymous, optional_parens, any_token)
        if isinstance(call, exp.Anonymous):
            position = self.engine.calls.units.get((name.lower(), len(call.expressions)))
            unit = None if position is None else call.expressions[position]
            if isinstance(unit, exp.Column) and not unit.table and unit.name.isidentifier():
                unit.replace(exp.var(unit.name))
        return call

    def _has_own_grammar(self, name: str) -> bool:
        """Say whether the call ahead holds more than a list of arguments."""
        if name in _OWN_GRAMMAR or name in self.engine.syntax.parsed_calls:
            return True
        words = _CLAUSE_WORDS | self.engine.syntax.clause_words
        if self.COLON_IS_VARIANT_EXTRACT:
            words -= {":"}
        depth = 0
        for index in range(self._index + 1, len(self._tokens)):
            token = self._tokens[index]
            depth += nesting_step(token)
            if depth == 0:
                break
            if depth == 1 and token.token_type not in QUOTED and token.text.upper() in words:
                return name not in _AGGREGATES
        return False

    def _parse_types(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        start = self._index
        kind = super()._parse_types(*args, **kwargs)
        # The tokenizer makes a cast of a literal's suffix, as in Spark's `1L`.
        is_suffix = start > 1 and self._tokens[start - 1].start == self._tokens[start - 2].start
        if is_suffix:
            return kind
        if isinstance(kind, exp.DataType) and not kind.find(exp.Query, exp.Func, exp.Column):
            kind.meta[WRITTEN] = self._spelling(start, self._index)
        return kind

    def _parse_type(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        start, first = self._index, self._curr
        value = super()._parse_type(*args, **kwargs)
        typed = first.token_type in self.TYPE_TOKENS and self._prev.token_type == TokenType.STRING
        if typed and isinstance(value, exp.Cast) and value.this.is_string:
            value.meta[_LITERAL_TYPE] = self._spelling(start, self._index - 1)
        return value

    def _spelling(self, start: int, end: int) -> str:
        """Return the text of a type, unless it holds more than words, numbers and brackets."""
        words = []
        for token in self._tokens[start:end]:
            if token.token_type == TokenType.STRING and _TYPE_TEXT.fullmatch(token.text):
                words.append(f"'{token.text}'")
            elif token.token_type not in QUOTED and _TYPE_TOKEN.fullmatch(token.text):
                words.append(token.text)
            else:
                return ""
        return re.sub(r" (?=[(),\[\]<>])|(?<=[(\[<]) ", "", " ".join(words))

    def _parse_interval(self, *args: Any, **kwargs: Any) -> Any:
        start = self._index
        interval = super()._parse_interval(*args, **kwargs)
        unitless = isinstance(interval, exp.Interval) and not interval.unit
        if unitless and self._tokens[start + 1].token_type not in _STARTS_AN_AMOUNT:
            self._retreat(start)  # A column, as in `ORDER BY interval DESC`.
            return None
        one_string = self._index == start + 2 and self._prev.token_type == TokenType.STRING
        if interval and one_string and self.engine.syntax.whole_intervals:
            return exp.Interval(this=exp.Literal.string(self._prev.text))
        is_sum = isinstance(interval, exp.Add) and self._tokens[start].text.upper() == "INTERVAL"
        # `d - INTERVAL 1 DAY 2 HOURS` takes away both.
        return exp.Paren(this=interval) if is_sum else interval

    def _parse_window(self, this: exp.Expr | None, alias: bool = False) -> exp.Expr | None:
        if type(this) not in _AGGREGATES.values() or this is None:
            return super()._parse_window(this, alias)
        # sqlglot would take an inner call's IGNORE NULLS for the aggregate's own.
        argument = this.args.pop("this", None)
        window = super()._parse_window(this, alias)
        this.args["this"] = argument
        return window

    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        test = super()._parse_is(this)
        if isinstance(test, exp.Not) and isinstance(test.this, exp.Is) and test is not this:
            return exp.Is(this=test.this.this, expression=test.this.expression, negate=True)
        return test

    def _negate_range(self, this: exp.Expr | None = None) -> exp.Expr | None:
        negated = super()._negate_range(this)
        plain = isinstance(this, exp.In | exp.Between | exp.Glob) and not (
            this.args.get("symmetric") or (this.args.get("unnest") and not self.engine.syntax.plain)
        )
        if negated and plain:
            negated.meta[_INFIX] = True
        return negated

    def _parse_factor(self, parse_mod: bool = True) -> exp.Expr | None:
        factor = super()._parse_factor(parse_mod)
        # The stock parser takes any % in a LIMIT for "percent".
        while self._curr.token_type == TokenType.MOD and self._next.token_type == TokenType.NUMBER:
            self._advance()
            factor = exp.Mod(this=factor, expression=super()._parse_factor(parse_mod))
        return factor

    def _parse_bracket(self, this: exp.Expr | None = None) -> exp.Expr | None:
        indexed_call = self._curr.token_type == TokenType.L_BRACKET and type(this) is exp.Anonymous
        if this and indexed_call and this.name.upper() in self.ARRAY_CONSTRUCTORS:
            this = exp.Paren(this=this)  # Or `array(...)[1]` would become `ARRAY[1]`.
        return super()._parse_bracket(this)

    def _parse_simplified_pivot(self, is_unpivot: bool | None = None) -> Any:
        pivot = super()._parse_simplified_pivot(is_unpivot)
        if self._curr.token_type not in (TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET):
            return pivot
        # A pivot's own node has no place for these clauses.
        return self._parse_query_modifiers(select_all(exp.Subquery(this=pivot)))

    def _parse_cast(self, strict: bool, safe: bool | None = None) -> exp.Expr:
        cast = super()._parse_cast(strict, safe)
        cast.meta[SPELT_OUT] = True
        return cast

    def _parse_in(self, this: exp.Expr | None, alias: bool = False) -> exp.In:
        test = super()._parse_in(this, alias)
        target = test.args.get("field")
        if target and not self.engine.scoping.nested_values:
            # SQLite reads `x IN name` as a search of that table.
            if not isinstance(target, exp.Column):
                self.raise_error("Expected a list in parentheses after IN")
            search_table(test, target)
        return test


class _FaithfulGenerator(Generator):
    def datatype_sql(self, expression: exp.DataType) -> str:
        if expression.this == exp.DType.CHARACTER_SET:  # Added after its spelling was taken.
            return super().datatype_sql(expression)
        return expression.meta.get(WRITTEN) or super().datatype_sql(expression)

    def not_sql(self, expression: exp.Not) -> str:
        if not expression.meta.get(_INFIX):
            return super().not_sql(expression)
        # `NOT a IN (b)` binds more loosely than `a NOT IN (b)`.
        test, subject = expression.this, expression.this.this
        test.args["this"] = exp.Var(this=f"{self.sql(subject)} NOT")
        try:
            return self.sql(test)
        finally:
            test.args["this"] = subject

    def values_sql(self, expression: exp.Values, values_as_table: bool = True) -> str:
        sql = super().values_sql(expression, values_as_table)
        # sqlglot forgets the brackets of a joined list without an alias.
        is_bare = isinstance(expression.parent, exp.Join) and sql.startswith("VALUES")
        return f"({sql})" if is_bare and not expression.alias else sql

    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        value, kind = self.sql(expression, "this"), self.sql(expression, "to")
        if expression.args.get("format"):
            kind += f" FORMAT {self.sql(expression, 'format')}"
        if expression.args.get("action"):
            kind += f" {self.sql(expression, 'action')}"
        if literal_type := expression.meta.get(_LITERAL_TYPE):
            return f"{literal_type} {value}"
        return f"{safe_prefix or ''}CAST({value} AS {kind})"


def nesting_step(token: Token) -> int:
    if token.token_type in (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE):
        return 1
    return -(token.token_type in (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE))


def too_intricate() -> Refused:
    return Refused(
        "The statement is nested too deeply to check.",
        rule="nesting",
        remedy="Move inner queries into WITH clauses, and give each JOIN its own ON.",
    )


def tokenize(sql: str, dialect: str) -> list[Token]:
    return _dialect(dialect).tokenize(sql)


def parse(tokens: list[Token], sql: str, dialect: str) -> exp.Expr | None:
    """Parse the tokens of one statement."""
    return _parser_class(dialect)(dialect=_dialect(dialect)).parse(tokens, sql)[0]


def generate(tree: exp.Expr, dialect: str) -> str:
    """Write a tree as SQL. The generator may tidy the tree as it goes."""
    generator = _generator_class(dialect)(
        dialect=_dialect(dialect),
        comments=False,
        normalize_functions=False,
        unsupported_level=ErrorLevel.RAISE,
    )
    return generator.generate(tree, copy=False)


@cache
def _dialect(name: str) -> sqlglot.Dialect:
    return sqlglot.Dialect.get_or_raise(name)


def _aggregate(name: str, args: list[exp.Expr]) -> exp.Expr:
    if len(args) == 1:
        return _AGGREGATES[name](this=args[0])
    return exp.Anonymous(this=name, expressions=args)


def _json_step(kind: type[exp.Expr], _: Parser, this: exp.Expr, path: exp.Expr) -> exp.Expr:
    return kind(this=this, expression=path)


@cache
def _parser_class(dialect: str) -> type[Parser]:
    engine = dialect_named(dialect)
    stock: type[Any] = _dialect(dialect).parser_class
    if engine.syntax.parser:
        stock = type("CorrectedParser", (engine.syntax.parser, stock), {})
    functions: dict[str, object] = {name: partial(_aggregate, name) for name in _AGGREGATES}
    for name in engine.syntax.parsed_calls - stock.FUNCTION_PARSERS.keys():
        functions[name] = stock.FUNCTIONS[name]
    lambdas = dict(stock.LAMBDAS)
    if not engine.syntax.lambdas:
        del lambdas[TokenType.ARROW]
    settings = {
        "engine": engine,
        "FUNCTIONS": functions,
        "FUNCTION_PARSERS": _without(stock.FUNCTION_PARSERS, *_AGGREGATES),
        "NO_PAREN_FUNCTION_PARSERS": _without(stock.NO_PAREN_FUNCTION_PARSERS, "IF"),
        "LAMBDAS": lambdas,
        "EXTRACT_FUNCTIONS": {},
        "ARRAY_CONSTRUCTORS": _without(stock.ARRAY_CONSTRUCTORS, "LIST"),
        # Otherwise a comma becomes CROSS JOIN, which fixes SQLite's join order.
        "JOINS_HAVE_EQUAL_PRECEDENCE": False,
    }
    for name in ("COLUMN_OPERATORS", "JSON_OPERATORS", "CONCAT_OPERATORS"):
        settings[name] = {
            token: partial(_json_step, _ARROWS[token]) if token in _ARROWS else build
            for token, build in getattr(stock, name, {}).items()
        }
    return type("FaithfulParser", (_FaithfulParser, stock), settings)


@cache
def _generator_class(dialect: str) -> type[Generator]:
    syntax = dialect_named(dialect).syntax
    stock = Generator if syntax.plain else _dialect(dialect).generator_class
    transforms = _without(stock.TRANSFORMS, exp.Select, exp.Cast, exp.DataType, exp.Table)
    settings = {"TRANSFORMS": {**transforms, **syntax.transforms}, "MULTI_ARG_DISTINCT": True}
    own = [syntax.generator] if syntax.generator else []
    bases = (*own, _FaithfulGenerator) if syntax.plain else (*own, _FaithfulGenerator, stock)
    return type("FaithfulGenerator", bases, settings)


def _without(table: dict[Any, Any], *keys: object) -> dict[Any, Any]:
    return {key: value for key, value in table.items() if key not in keys}
