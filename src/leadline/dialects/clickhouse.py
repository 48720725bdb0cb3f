from typing import Any

from sqlglot import TokenType, exp
from sqlglot.generators.clickhouse import ClickHouseGenerator
from sqlglot.parser import Parser
from sqlglot.parsers.clickhouse import ClickHouseParser

from leadline.dialects.dialect import Case, Dialect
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
from leadline.dialects.spelling import WRITTEN, bare_name
from leadline.dialects.structs import by_cast

_HIGHER_ORDER = """
    arrayall arrayavg arraybottomk arraycompact arraycount arraycumsum arraycumsumnonnegative
    arraydifference arrayexists arrayfill arrayfilter arrayfirst arrayfirstindex arrayfirstornull
    arrayfold arraylast arraylastindex arraylastornull arraymap arraymax arraymaxindex arraymin
    arrayminindex arraypackbitgroupstofixedstring arraypackbitgroupstostring
    arraypackbitgroupstouint64 arraypackbitstofixedstring arraypackbitstostring
    arraypackbitstouint64 arraypartialreversesort arraypartialsort arrayproduct arrayreversefill
    arrayreversesort arrayreversesplit arraysort arraysplit arraysum arraytopk mapall mapapply
    mapexists mapfilter mappartialreversesort mappartialsort mapreversesort mapsort
"""
_TAKES_A_FUNCTION = frozenset(_HIGHER_ORDER.split())
_AS_VALUE = "identity"


def _refuse_clause(parser: Parser) -> Any:
    raise forbidden(
        f"A query may not have a {parser._curr.text.upper()} clause.", "Leave the clause out."
    )


def _parse_either_limit(parser: Parser) -> tuple[str, exp.Expr | None]:
    """sqlglot has one place for `LIMIT 1 BY key` and for the `LIMIT 10` that may follow it."""
    limit = parser._parse_limit()
    return "limit_by" if limit and limit.expressions else "limit", limit


class _ClickHouseParser(PlainParser):
    FUNCTION_PARSERS = own_grammar("POSITION", "SUBSTRING", "TRIM") | {
        "COLUMNS": ClickHouseParser.FUNCTION_PARSERS["COLUMNS"]
    }
    FUNC_TOKENS = ClickHouseParser.FUNC_TOKENS | {TokenType.VALUES}
    QUERY_MODIFIER_PARSERS = ClickHouseParser.QUERY_MODIFIER_PARSERS | {
        TokenType.SETTINGS: _refuse_clause,
        TokenType.FORMAT: _refuse_clause,
        TokenType.LIMIT: _parse_either_limit,
    }

    _parse_function = Parser._parse_function
    _parse_value = Parser._parse_value

    def _parse_window(self, this: exp.Expr | None, alias: bool = False) -> exp.Expr | None:
        if isinstance(this, exp.Anonymous):
            if self._curr.token_type == TokenType.L_PAREN:  # As in `quantile(0.9)(x)`.
                this.set("params", this.expressions)
                this.set("expressions", self._parse_wrapped_csv(self._parse_lambda))
            takes_function = this.name.lower() in _TAKES_A_FUNCTION and len(this.expressions) > 1
            if takes_function and (name := bare_name(this.expressions[0])):
                # `arrayMap(file, paths)` would call file().
                name.replace(exp.Anonymous(this=_AS_VALUE, expressions=[name.copy()]))
        return super()._parse_window(this, alias)

    def _parse_table_hints(self) -> list[exp.Expr] | None:
        return [exp.var("FINAL")] if self._match(TokenType.FINAL) else None

    def _parse_derived_table_values(self, *args: Any, **kwargs: Any) -> exp.Values | None:
        # Without brackets it is a table function, whose first row may declare the columns.
        if self._curr.token_type == TokenType.VALUES:
            return None
        return super()._parse_derived_table_values(*args, **kwargs)


class _ClickHouseGenerator(PlainGenerator):
    GROUPINGS_SEP = ""
    TABLESAMPLE_KEYWORDS = "SAMPLE"
    TABLESAMPLE_REQUIRES_PARENS = False
    TABLESAMPLE_SIZE_IS_ROWS = False

    def anonymous_sql(self, expression: exp.Anonymous) -> str:
        if "params" not in expression.args:
            return super().anonymous_sql(expression)
        parameters = self.expressions(expression, key="params", flat=True)
        arguments = self.expressions(expression, flat=True)
        return f"{self.sql(expression, 'this')}({parameters})({arguments})"

    def offset_limit_modifiers(
        self, expression: exp.Expr, fetch: bool, limit: exp.Fetch | exp.Limit | None
    ) -> list[str]:
        last = super().offset_limit_modifiers(expression, fetch, limit)
        return [self.sql(expression, "limit_by"), *last]

    def select_sql(self, expression: exp.Select) -> str:
        early, source = expression.args.get("prewhere"), expression.args.get("from_")
        if early and source and isinstance(source.this, exp.Subquery):  # A restricted table.
            expression.where(early.pop().this, copy=False)
        return super().select_sql(expression)

    def prewhere_sql(self, expression: exp.PreWhere) -> str:
        return f" PREWHERE {self.sql(expression, 'this')}"

    def cte_sql(self, expression: exp.CTE) -> str:
        if expression.args.get("scalar"):
            return f"{self.sql(expression, 'this')} AS {self.sql(expression, 'alias')}"
        return super().cte_sql(expression)

    def casttostrtype_sql(self, expression: exp.CastToStrType) -> str:
        return self.func("CAST", expression.this, expression.args["to"])

    def currentdate_sql(self, _: exp.CurrentDate) -> str:
        return "CURRENT_DATE()"

    def if_sql(self, expression: exp.If) -> str:
        return self.func("if", expression.this, *map(expression.args.get, ("true", "false")))

    def regexplike_sql(self, expression: exp.RegexpLike) -> str:
        return self.binary(expression, "REGEXP")


def _narrow(value: exp.Expr, kind: exp.DataType) -> exp.Expr:
    kind.meta[WRITTEN] = kind.sql("clickhouse")
    return by_cast(value, kind)


DIALECT = Dialect(
    "clickhouse",
    "ClickHouse",
    backslash_in_names=True,
    case=Case.EXACT,
    lowers_only_ascii=True,
    calls=Calls(
        function_names("clickhouse"),
        table_functions=each("generate_series generateseries", ("generate_series",))
        | {"numbers": ("number",), "zeros": ("zero",)},
        row_makers=frozenset({"arrayjoin", "unnest"}),
        suffixes=(
            *("argmax", "argmin", "array", "distinct", "foreach", "if", "map", "merge"),
            *("ordefault", "ornull", "resample", "simplestate", "state"),
        ),
        units=unit_at(
            0,
            "date_add date_diff date_sub dateadd datediff datesub timestamp_add timestamp_diff "
            "timestamp_sub timestampadd timestampdiff timestampsub",
            arguments=3,
        ),
        as_value=_AS_VALUE,
    ),
    system=SystemTables(schemas=("system",)),
    scoping=Scoping(
        naming=Naming.TREE, nested_values=True, dotted_columns=True, global_aliases=True
    ),
    syntax=Syntax(
        parser=_ClickHouseParser,
        generator=_ClickHouseGenerator,
        plain=True,
        parsed_calls=frozenset({"COLUMNS"}),
        transforms={exp.JSONCast: ClickHouseGenerator.TRANSFORMS[exp.JSONCast]},
        nodes=frozenset({exp.CastToStrType, exp.JSONCast, exp.PreWhere, exp.WithFill}),
        lambdas=True,
        whole_intervals=True,
        prunes_partitions=True,
        narrow=_narrow,
    ),
    from_sqlite=Phrases(
        DatePhrases(
            ":t + INTERVAL (:n) {unit}",
            "CAST(DATE_TRUNC('{unit}', :t) AS DateTime)",
            "(toDayOfWeek(:t) % 7)",
            "toUnixTimestamp(:t)",
        ),
        any_value="any(:value)",
        beside_extreme="tupleElement({end}_BY(tuple(:value), :key), 1)",
        whole_quotient="intDiv(:x, :y)",
        rounds_quotients=True,
    ),
)
