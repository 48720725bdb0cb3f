"""Database servers: PostgreSQL, MySQL, MariaDB, Trino, and engines that plug in."""

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points

from leadline.core.errors import BadInput, needs_extra
from leadline.core.source import Source
from leadline.sources.servers.address import redacted, scheme_of

__all__ = ["open_server", "redacted"]

PLUGIN_GROUP = "leadline.sources"

# For each scheme: the extra that holds its driver, and its Source.
_BUILT_IN = {
    "postgresql": ("postgres", "postgres.source:PostgresSource"),
    "postgres": ("postgres", "postgres.source:PostgresSource"),
    "mysql": ("mysql", "mysql.source:MySqlSource"),
    "mariadb": ("mysql", "mysql.source:MySqlSource"),
    "clickhouse": ("clickhouse", "clickhouse.source:ClickHouseSource"),
    "clickhousedb": ("clickhouse", "clickhouse.source:ClickHouseSource"),
    "sc": ("spark", "spark.source:SparkSource"),
    "snowflake": ("snowflake", "snowflake.source:SnowflakeSource"),
    "bigquery": ("bigquery", "bigquery.source:BigQuerySource"),
    "trino": ("trino", "trino.source:TrinoSource"),
}
_UNSUPPORTED = {"mssql": "SQL Server", "sqlserver": "SQL Server", "redshift": "Redshift"}


def open_server(url: str, *, name: str | None = None) -> Source:
    """Return the source that a URL names. It connects on first use. Raises BadInput."""
    return _opener(scheme_of(url))(url, name=name)


def _opener(scheme: str) -> Callable[..., Source]:
    if scheme in _BUILT_IN:
        extra, target = _BUILT_IN[scheme]
        with needs_extra(extra, f"A {scheme}:// source"):
            return _load(EntryPoint(scheme, f"{__name__}.{target}", PLUGIN_GROUP))
    plugins = entry_points(group=PLUGIN_GROUP)
    if scheme not in plugins.names:
        known = ", ".join(f"{name}://" for name in sorted({*_BUILT_IN, *plugins.names}))
        raise BadInput(
            f"{_UNSUPPORTED[scheme]} is not supported."
            if scheme in _UNSUPPORTED
            else f"Leadline cannot open {scheme}:// sources.",
            remedy=f"Use one of {known}, or install a plug-in for this engine.",
        )
    try:
        return _load(plugins[scheme])
    except (ImportError, AttributeError) as error:
        raise BadInput(
            f"The plug-in for {scheme}:// cannot be loaded: {error}.",
            remedy="Reinstall the plug-in and its driver.",
        ) from error


def _load(entry: EntryPoint) -> Callable[..., Source]:
    opener: Callable[..., Source] = entry.load()
    return opener
