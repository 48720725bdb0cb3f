from typing import Any

from sqlglot import TokenType, exp
from sqlglot.parser import Parser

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

_NULLS = "nulls_written"


class _SnowflakeParser(PlainParser):
    FUNCTION_PARSERS = own_grammar("TRY_CAST", "POSITION") | {
        "DATE_PART": Parser.FUNCTION_PARSERS["EXTRACT"]
    }

    def _parse_table_parts(
        self,
        schema: bool = False,
        is_db_reference: bool = False,
        wildcard: bool = False,
        fast: bool = False,
    ) -> exp.Table | exp.Dot | None:
        if fast or not self._match_pair(TokenType.TABLE, TokenType.L_PAREN):
            return super()._parse_table_parts(schema, is_db_reference, wildcard, fast)
        call = super()._parse_table_parts()
        if not call or not isinstance(call.this, exp.Anonymous):
            raise forbidden("TABLE() may hold only a table function.", "Name the table itself.")
        self._match_r_paren()
        return call

    def _parse_parameter(self) -> exp.Expr:  # type: ignore[override]
        parameter = super()._parse_parameter()
        # `$1` is a column, and `$name` a variable of the session.
        return exp.PositionalColumn(this=parameter.this) if parameter.this.is_int else parameter

    def _parse_column_ops(self, this: exp.Expr | None) -> exp.Expr | None:
        value = super()._parse_column_ops(this)
        if self._curr.token_type == TokenType.DARROW or isinstance(value, exp.JSONExtractScalar):
            raise forbidden("Snowflake runs what follows ->> as a statement.", "Send one query.")
        return value

    def _parse_window(self, this: exp.Expr | None, alias: bool = False) -> exp.Expr | None:
        if isinstance(this, exp.Anonymous) and this.name.upper() == "NTH_VALUE":
            for end in ("FIRST", "LAST"):
                if self._match_text_seq("FROM", end):
                    this.set("counts_from", end)
        return super()._parse_window(this, alias)

    def _parse_ordered(self, *args: Any, **kwargs: Any) -> exp.Ordered | None:
        key = super()._parse_ordered(*args, **kwargs)
        # sqlglot drops what it takes for the default, which an account can change.
        if key and self._tokens[self._index - 2].text.upper() == "NULLS":
            key.meta[_NULLS] = self._prev.text.upper() in ("FIRST", "LAST")
        return key

    def _parse_query_modifiers(self, this: Any) -> Any:
        query = super()._parse_query_modifiers(this)
        if query and query.args.get("connect"):
            for column in list(query.find_all(exp.Column)):
                if column.sql().upper() == "LEVEL":
                    column.replace(exp.var("LEVEL"))
        return query

    def _parse_column(self) -> exp.Expr | None:
        value = super()._parse_column()
        for column in value.find_all(exp.Column) if value else ():
            if column.table and column.name.upper() == "NEXTVAL":
                raise forbidden("NEXTVAL would advance a sequence.", "Use ROW_NUMBER().")
        return value


class _SnowflakeGenerator(PlainGenerator):
    DIRECTED_JOINS = True
    STAR_EXCEPT = "EXCLUDE"
    SUPPORTS_MATCH_CONDITION = True

    def table_parts(self, expression: exp.Table) -> str:
        parts = super().table_parts(expression)
        return f"TABLE({parts})" if isinstance(expression.this, exp.Anonymous) else parts

    def anonymous_sql(self, expression: exp.Anonymous) -> str:
        end = expression.args.get("counts_from")
        return super().anonymous_sql(expression) + (f" FROM {end}" if end else "")

    def ordered_sql(self, expression: exp.Ordered) -> str:
        sql = super().ordered_sql(expression)
        nulls = " NULLS FIRST" if expression.args.get("nulls_first") else " NULLS LAST"
        return sql.removesuffix(nulls) + nulls if expression.meta.get(_NULLS) else sql

    def regexplike_sql(self, expression: exp.RegexpLike) -> str:
        return self.binary(expression, "RLIKE")

    def struct_sql(self, expression: exp.Struct) -> str:
        entries = (
            f"{self.sql(exp.Literal.string(entry.name))}: {self.sql(entry, 'expression')}"
            if isinstance(entry, exp.PropertyEQ)
            else self.sql(entry)
            for entry in expression.expressions
        )
        return f"{{{', '.join(entries)}}}"


DIALECT = Dialect(
    "snowflake",
    "Snowflake",
    case=Case.UPPER,
    calls=Calls(
        function_names("snowflake"),
        table_functions={
            "flatten": ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS"),
            "generator": None,
        }
        | each("split_to_table strtok_split_to_table", ("SEQ", "INDEX", "VALUE")),
        units=unit_at(0, "date_part date_trunc", arguments=2)
        | unit_at(0, "dateadd datediff timeadd timediff timestampadd timestampdiff", arguments=3)
        | unit_at(1, "last_day", arguments=2),
    ),
    system=SystemTables(catalogs=("snowflake",)),
    scoping=Scoping(
        naming=Naming.TEXT_IF_COMPUTED,
        longest_name=255,
        values_prefix="COLUMN",
        dummy_table="DUAL",
        implicit_recursion=True,
        recurses_in_last_arm=True,
        on_sees_all=True,
    ),
    syntax=Syntax(
        parser=_SnowflakeParser,
        generator=_SnowflakeGenerator,
        plain=True,
        transforms={exp.PositionalColumn: lambda _, column: f"${column.name}"},
        nodes=frozenset({exp.Connect, exp.Prior, exp.ConnectByRoot}),
        lambdas=True,
        whole_intervals=True,
        prunes_partitions=True,
        samples_subqueries=True,
    ),
    from_sqlite=Phrases(
        DatePhrases(
            "DATEADD({unit}, :n, :t)",
            "DATE_TRUNC('{unit}', :t)",
            "(DAYOFWEEKISO(:t) % 7)",
            "DATE_PART(EPOCH_SECOND, :t)",
        ),
        any_value="ANY_VALUE(:value)",
        whole_quotient="CAST(TRUNC(:x / :y) AS BIGINT)",
        rounds_quotients=True,
    ),
)
