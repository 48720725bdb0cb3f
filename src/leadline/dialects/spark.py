"""Spark SQL, which Databricks runs too."""

from functools import partial
from itertools import pairwise
from typing import Any

from sqlglot import TokenType, exp
from sqlglot.generators.spark import SparkGenerator
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token

from leadline.dialects.dialect import Dialect
from leadline.dialects.phrases import DatePhrases, Phrases
from leadline.dialects.plain import PlainGenerator, PlainParser, forbidden, own_grammar
from leadline.dialects.rules import (
    Calls,
    Naming,
    Scoping,
    Syntax,
    SystemTables,
    each,
    function_names,
    unit_at,
)
from leadline.dialects.structs import by_field


class _SparkParser(PlainParser):
    FUNCTION_PARSERS = own_grammar("TRY_CAST", "POSITION", "SUBSTRING", "TRIM", "OVERLAY") | {
        "SUBSTR": SparkParser.FUNCTION_PARSERS["SUBSTRING"]
    }
    ADD_JOIN_ON_TRUE = False
    COLON_IS_VARIANT_EXTRACT = True
    STRICT_CAST = True

    def parse(self, raw_tokens: list[Token], sql: str) -> list[exp.Expr | None]:
        for token, following in pairwise(raw_tokens):
            if token.token_type == TokenType.WINDOW and following.text in ("(", ".", ","):
                token.token_type = TokenType.VAR  # The function window(), or its column.
        return super().parse(raw_tokens, sql)

    def _parse_transform(self) -> Any:
        if not self._match(TokenType.L_PAREN, advance=False):
            self._retreat(self._index - 1)
            return None
        arguments = self._parse_wrapped_csv(self._parse_lambda)
        if len(arguments) != 2 or not isinstance(arguments[1], exp.Lambda):
            raise forbidden(
                "TRANSFORM without a lambda would run a program.", "Write transform(a, x -> ...)."
            )
        return exp.Anonymous(this="transform", expressions=arguments)


class _SparkGenerator(PlainGenerator):
    AFTER_HAVING_MODIFIER_TRANSFORMS = SparkGenerator.AFTER_HAVING_MODIFIER_TRANSFORMS
    SUPPORTS_GROUPING_SETS_AS_SUFFIX = True
    TABLESAMPLE_WITH_METHOD = False

    def generate(self, expression: exp.Expr, copy: bool = True) -> str:
        sql = super().generate(expression, copy)
        # The substitution precedes parsing, so no quote stops it.
        if "${" in sql:
            raise forbidden(
                "Spark would replace ${...} with a setting or a variable of its environment.",
                "Write the text as '$' || '{'.",
            )
        return sql

    def array_sql(self, expression: exp.Array) -> str:
        return self.func("array", *expression.expressions)

    def regexplike_sql(self, expression: exp.RegexpLike) -> str:
        return self.binary(expression, "RLIKE")


def _each_element(array: exp.Expr, name: exp.Identifier, element: exp.Expr) -> exp.Expr:
    rebuild = exp.Lambda(this=element, expressions=[name])
    return exp.Anonymous(this="transform", expressions=[array, rebuild])


DIALECT = Dialect(
    "spark",
    "Spark",
    quote_mark="`",
    calls=Calls(
        function_names("spark"),
        table_functions=each(
            "explode explode_outer inline inline_outer json_tuple posexplode posexplode_outer "
            "stack variant_explode variant_explode_outer",
            None,
        )
        | {"range": ("id",)},
        window_keys=frozenset({"window", "session_window"}),
        units=unit_at(
            0,
            "date_add date_diff dateadd datediff timediff timestampadd timestampdiff",
            arguments=3,
        ),
    ),
    system=SystemTables(catalogs=("system",)),
    scoping=Scoping(
        naming=Naming.TREE, values_prefix="col", nested_values=True, views_use_search_path=True
    ),
    syntax=Syntax(
        parser=_SparkParser,
        generator=_SparkGenerator,
        plain=True,
        nodes=frozenset({exp.Cluster, exp.Distribute, exp.Sort}),
        lambdas=True,
        whole_intervals=True,
        prunes_partitions=True,
        # A LIMIT would send every row to one task. No predicate is moved past a call whose value
        # depends on the rows before it.
        fence=("where", "monotonically_increasing_id() >= 0"),
        narrow=partial(by_field, _each_element),
    ),
    from_sqlite=Phrases(
        DatePhrases(
            "TIMESTAMPADD({unit}, :n, :t)",
            "DATE_TRUNC('{unit}', :t)",
            "(DAYOFWEEK(:t) - 1)",
            "TIMESTAMPDIFF(SECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), :t)",
        ),
        any_value="ANY_VALUE(:value)",
        whole_quotient=":x DIV :y",
    ),
)
