from functools import partial
from typing import Any, ClassVar

from sqlglot import TokenType, exp
from sqlglot.generators.bigquery import BigQueryGenerator
from sqlglot.parser import Parser

from leadline.dialects.dialect import Dialect
from leadline.dialects.phrases import DatePhrases, Phrases
from leadline.dialects.plain import PlainGenerator, PlainParser, own_grammar
from leadline.dialects.rules import Calls, Scoping, Syntax, SystemTables, function_names, unit_at
from leadline.dialects.spelling import SPELT_OUT
from leadline.dialects.structs import by_field


class _BigQueryParser(PlainParser):
    FUNCTION_PARSERS = own_grammar("SAFE_CAST")
    # The guard knows the names in scope, and so tells `FROM t, t.items` from a table.
    SUPPORTS_IMPLICIT_UNNEST = False
    BRACKET_OFFSETS: ClassVar[dict[str, Any]] = {}

    _parse_column_ops = Parser._parse_column_ops
    _parse_unnest = Parser._parse_unnest

    def _parse_cast(self, strict: bool, safe: bool | None = None) -> exp.Expr:
        """Keep a FORMAT, of which sqlglot would make another function."""
        value = self._parse_assignment()
        kind = self._parse_types() if self._match(TokenType.ALIAS) else None
        if not kind:
            self.raise_error("Expected AS and a type")
        pattern = self._parse_disjunction() if self._match(TokenType.FORMAT) else None
        return self.build_cast(strict=strict, this=value, to=kind, format=pattern, safe=safe)


class _BigQueryGenerator(PlainGenerator):
    AFTER_HAVING_MODIFIER_TRANSFORMS = BigQueryGenerator.AFTER_HAVING_MODIFIER_TRANSFORMS
    UNNEST_WITH_ORDINALITY = False
    UNPIVOT_ALIASES_ARE_IDENTIFIERS = False
    UNWRAPPED_INTERVAL_VALUES = (exp.Expr,)

    def table_parts(self, expression: exp.Table) -> str:
        if not isinstance(expression.this, exp.Identifier):
            return super().table_parts(expression)
        # In separate parts, an alias named like the project would make it a path into an array.
        path = ".".join(part.name for part in expression.parts)
        return self.sql(exp.to_identifier(path, quoted=True))

    def in_unnest_op(self, unnest: exp.Unnest) -> str:
        return self.sql(unnest)

    def trycast_sql(self, expression: exp.TryCast) -> str:
        return self.cast_sql(expression, safe_prefix="SAFE_")

    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        value = expression.this
        if expression.meta.get(SPELT_OUT) or not isinstance(value, exp.Array | exp.Struct):
            return super().cast_sql(expression, safe_prefix)
        items = self.expressions(value, flat=True)
        brackets = f"[{items}]" if isinstance(value, exp.Array) else f"({items})"
        return self.sql(expression, "to") + brackets

    def parsejson_sql(self, expression: exp.ParseJSON) -> str:
        return f"JSON {self.sql(expression, 'this')}"

    def currentdatetime_sql(self, _: exp.CurrentDatetime) -> str:
        return "CURRENT_DATETIME"

    def rawstring_sql(self, expression: exp.RawString) -> str:
        text = expression.name
        if text.isprintable() and "'" not in text and not text.endswith("\\"):
            return f"r'{text}'"
        return super().rawstring_sql(expression)


def _each_element(array: exp.Expr, name: exp.Identifier, element: exp.Expr) -> exp.Expr:
    place = exp.to_identifier(f"{name.name}_at", quoted=True)
    rows = exp.Unnest(expressions=[array], alias=exp.TableAlias(columns=[name]), offset=place)
    select = exp.select(element).from_(rows).order_by(exp.column(place))
    return exp.Anonymous(this="ARRAY", expressions=[select])


DIALECT = Dialect(
    "bigquery",
    "BigQuery",
    quote_mark="`",
    backslash_in_names=True,
    calls=Calls(
        function_names("bigquery"),
        table_functions={"unnest": None},
        schema="safe",
        units=unit_at(0, "week", arguments=1)
        | unit_at(1, "date_trunc datetime_trunc time_trunc timestamp_trunc", arguments=2)
        | unit_at(1, "last_day normalize normalize_and_casefold", arguments=2)
        | unit_at(1, "timestamp_trunc", arguments=3)
        | unit_at(2, "date_diff datetime_diff time_diff timestamp_diff", arguments=3),
    ),
    system=SystemTables(prefixes=("__tables", "__partitions", "information_schema")),
    scoping=Scoping(
        pseudo_columns=("_table_suffix", "_partitiontime", "_partitiondate", "_file_name"),
        whole_rows=True,
        rows_before_columns=True,
        nested_values=True,
        implicit_unnest=True,
        wildcard_tables=True,
        sibling_aliases=False,
    ),
    syntax=Syntax(
        parser=_BigQueryParser,
        generator=_BigQueryGenerator,
        plain=True,
        parsed_calls=frozenset({"SAFE_CAST"}),
        nodes=frozenset({exp.CurrentDatetime, exp.HavingMax}),
        lambdas=True,
        whole_intervals=True,
        prunes_partitions=True,
        narrow=partial(by_field, _each_element),
    ),
    from_sqlite=Phrases(
        DatePhrases(
            "DATETIME_ADD(:t, INTERVAL (:n) {unit})",
            "CAST(FORMAT_DATETIME('{floor}', :t) AS DATETIME)",
            "(EXTRACT(DAYOFWEEK FROM :t) - 1)",
            "UNIX_SECONDS(CAST(:t AS TIMESTAMP))",
        ),
        any_value="ANY_VALUE(:value)",
        whole_quotient="DIV(:x, :y)",
    ),
)
