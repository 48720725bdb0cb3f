from sqlglot import TokenType, exp
from sqlglot.generator import Generator
from sqlglot.parser import Parser

from leadline.dialects.dialect import Dialect
from leadline.dialects.phrases import DatePhrases, Phrases
from leadline.dialects.rules import (
    Calls,
    Naming,
    Scoping,
    Syntax,
    SystemTables,
    each,
    function_names,
)
from leadline.dialects.spelling import JSON_ARROWS
from leadline.dialects.structs import by_cast


class _DuckDBParser(Parser):
    def _parse_lambda(self, alias: bool = False) -> exp.Expr | None:
        ahead = [token.token_type for token in self._tokens[self._index + 1 : self._index + 3]]
        if ahead == [TokenType.ARROW, TokenType.STRING]:
            return self._parse_disjunction()  # A JSON path.
        return super()._parse_lambda(alias)


DIALECT = Dialect(
    "duckdb",
    "DuckDB",
    calls=Calls(
        function_names("duckdb"),
        table_functions=each("generate_series range", ())
        | each("unnest repeat json_each json_tree", None),
        schema="main",
        chained=True,
    ),
    system=SystemTables(
        schemas=("pg_catalog", "system", "temp"), prefixes=("duckdb_", "pragma_", "sqlite_", "pg_")
    ),
    scoping=Scoping(
        naming=Naming.TREE,
        numbers_repeats=True,
        row_ids=("rowid",),
        whole_rows=True,
        nested_values=True,
        implicit_lateral=True,
        recurses_in_last_arm=True,
        open_table_functions=True,
    ),
    syntax=Syntax(
        parser=_DuckDBParser,
        transforms={
            **JSON_ARROWS,
            exp.Extract: Generator.extract_sql,
            exp.WithinGroup: Generator.withingroup_sql,
            exp.IgnoreNulls: Generator.ignorenulls_sql,
            exp.RespectNulls: Generator.respectnulls_sql,
        },
        parsed_calls=frozenset({"COLUMNS"}),
        lambdas=True,
        whole_intervals=True,
        samples_subqueries=True,
        narrow=by_cast,
    ),
    from_sqlite=Phrases(
        DatePhrases(
            ":t + INTERVAL (:n) {unit}", "DATE_TRUNC('{unit}', :t)", "DAYOFWEEK(:t)", "EPOCH(:t)"
        ),
        any_value="ANY_VALUE(:value)",
        beside_extreme="ARG_{end}_NULL(:value, :key)",
        whole_quotient=":x // :y",
    ),
)
