"""How MetricFlow's SQL reaches each engine: by a renderer of its own, or by rewriting DuckDB's."""

from collections.abc import Mapping
from dataclasses import dataclass

RENDERERS = {
    "athena": ("ATHENA", "athena:AthenaSqlPlanRenderer"),
    "bigquery": ("BIGQUERY", "big_query:BigQuerySqlPlanRenderer"),
    "clickhouse": ("CLICKHOUSE", "clickhouse:ClickHouseSqlPlanRenderer"),
    "databricks": ("DATABRICKS", "databricks:DatabricksSqlPlanRenderer"),
    "duckdb": ("DUCKDB", "duckdb_renderer:DuckDbSqlPlanRenderer"),
    "postgres": ("POSTGRES", "postgres:PostgresSQLSqlPlanRenderer"),
    "redshift": ("REDSHIFT", "redshift:RedshiftSqlPlanRenderer"),
    "snowflake": ("SNOWFLAKE", "snowflake:SnowflakeSqlPlanRenderer"),
    "spark": ("DATABRICKS", "databricks:DatabricksSqlPlanRenderer"),
    "trino": ("TRINO", "trino:TrinoSqlPlanRenderer"),
}
"""MetricFlow's name for the engine, and its renderer in `metricflow.sql.render`."""


@dataclass(frozen=True, slots=True)
class Rewrites:
    """What sqlglot does not translate well. The templates are over a time `:t` and a count `:n`."""

    start: Mapping[str, str]
    """The start of its year, month and so on. Weeks start on Monday."""
    shift: Mapping[str, str]
    """It, moved by months, days or seconds. A month that is too short ends the move."""
    unique: str
    """A value that differs in every row."""
    full_joins: bool = True


REWRITES = {
    "sqlite": Rewrites(
        start={
            "year": "DATE(:t, 'start of year')",
            "quarter": "DATE(:t, 'start of month', -((STRFTIME('%m', :t) - 1) % 3) || ' months')",
            "month": "DATE(:t, 'start of month')",
            "week": "DATE(:t, '-6 days', 'weekday 1')",
            "day": "DATE(:t)",
            "hour": "STRFTIME('%Y-%m-%d %H:00:00', :t)",
            "minute": "STRFTIME('%Y-%m-%d %H:%M:00', :t)",
            "second": "DATETIME(:t)",
        },
        shift={
            "month": "MIN(DATE(:t, (:n) || ' months'), "
            "DATE(:t, 'start of month', (:n + 1) || ' months', '-1 day'))",
            "day": "DATE(:t, (:n) || ' days')",
            "second": "DATETIME(:t, (:n) || ' seconds')",
        },
        unique="RANDOM()",
    ),
    "mysql": Rewrites(
        start={
            "year": "MAKEDATE(YEAR(:t), 1)",
            "quarter": "DATE_ADD(MAKEDATE(YEAR(:t), 1), INTERVAL (QUARTER(:t) - 1) QUARTER)",
            "month": "DATE_SUB(DATE(:t), INTERVAL (DAYOFMONTH(:t) - 1) DAY)",
            "week": "DATE_SUB(DATE(:t), INTERVAL (WEEKDAY(:t)) DAY)",
            "day": "DATE(:t)",
            "hour": "CAST(DATE_FORMAT(:t, '%Y-%m-%d %H:00:00') AS DATETIME)",
            "minute": "CAST(DATE_FORMAT(:t, '%Y-%m-%d %H:%i:00') AS DATETIME)",
            "second": "CAST(DATE_FORMAT(:t, '%Y-%m-%d %H:%i:%s') AS DATETIME)",
        },
        shift={unit: f"DATE_ADD(:t, INTERVAL (:n) {unit})" for unit in ("month", "day", "second")},
        unique="UUID()",
        full_joins=False,
    ),
}
