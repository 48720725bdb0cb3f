"""All that differs between engines, one file each. No other code compares a dialect's name.

An engine's file may import sqlglot, so it is loaded only when its dialect is asked for.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from leadline.core.errors import BadInput
from leadline.dialects.dialect import Case, Dialect, ascii_lower
from leadline.dialects.phrases import DatePhrases, Phrases
from leadline.dialects.rules import Calls, Naming, Scoping, Syntax, SystemTables, function_names

__all__ = [
    "BUILT_IN",
    "WORKBENCH_DIALECT",
    "Calls",
    "Case",
    "DatePhrases",
    "Dialect",
    "Naming",
    "Phrases",
    "Scoping",
    "Syntax",
    "SystemTables",
    "ascii_lower",
    "dialect_named",
    "function_names",
]

BUILT_IN = (
    "sqlite",
    "duckdb",
    "postgres",
    "mysql",
    "trino",
    "bigquery",
    "clickhouse",
    "snowflake",
    "spark",
)
WORKBENCH_DIALECT = "duckdb"
"""The dialect of queries on earlier results, and of joins across sources."""

_PLUGIN_GROUP = "leadline.dialects"


@cache
def dialect_named(name: str) -> Dialect:
    """Find a dialect by sqlglot's name. One that nobody describes is taken for standard SQL."""
    if name in BUILT_IN:
        built_in: Dialect = import_module(f"{__name__}.{name}").DIALECT
        return built_in
    plugins = entry_points(group=_PLUGIN_GROUP)
    if name not in plugins.names:
        return Dialect(name, name)
    try:
        dialect = plugins[name].load()
    except (ImportError, AttributeError) as error:
        raise BadInput(
            f"The plug-in for the dialect {name} cannot be loaded: {error}.",
            remedy="Reinstall the plug-in.",
        ) from error
    if not isinstance(dialect, Dialect) or dialect.name != name:
        raise BadInput(
            f"The plug-in's entry point {plugins[name].value} is not a Dialect named {name}.",
            remedy="Register each Dialect under its own name.",
        )
    return dialect
