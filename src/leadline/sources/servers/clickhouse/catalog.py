"""ClickHouse's catalog, in two bulk queries."""

import re
from collections import defaultdict

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import ListedTable, Listing, Native

ONE_DATABASE = "database = currentDatabase()"
EVERY_DATABASE = "database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA', '')"

# An inner table holds a materialized view's rows. Selecting from a queue would consume it.
_TABLES = """
SELECT database, name, engine, comment, total_rows, sorting_key, as_select,
       if(engine = 'Distributed', engine_full, '')
FROM system.tables
WHERE {scope} AND NOT startsWith(name, '.inner')
  AND NOT match(engine, '^(Kafka|RabbitMQ|NATS|FileLog|Null|Set|.*Queue)$')
"""
_COLUMNS = """
SELECT database, table, name, type, comment, is_in_partition_key, default_expression
FROM system.columns WHERE {scope} AND default_kind != 'EPHEMERAL' ORDER BY position
"""
# Row counts count by order of magnitude.
_FINGERPRINT = """
SELECT 1, count(), groupBitXor(cityHash64(
  database, name, engine, comment, sorting_key, as_select, metadata_modification_time,
  length(ifNull(toString(total_rows), '')), ifNull(total_rows, 1) = 0))
FROM system.tables WHERE {scope}
UNION ALL
SELECT 2, count(), groupBitXor(cityHash64(
  database, table, position, name, type, comment, default_expression))
FROM system.columns WHERE {scope}
"""
_UNMERGED = "SELECT database, name FROM system.tables WHERE {scope} AND match(engine, '{engines}')"
_COLLAPSING = "(Replacing|Collapsing|Summing|Aggregating|Coalescing)MergeTree"
# These show the rows of other tables, so the policy must treat them as it does views.
_PROXIES = ("Alias", "Buffer", "Dictionary", "Distributed", "Merge")
# The members of an Enum are values, which only the policy may release.
_MEMBERS = re.compile(r"(Enum(?:8|16))\((?:'(?:[^'\\]|\\.)*'|[^')])*\)")


def read_marks(reader: MetadataReader, scope: str) -> object:
    return sorted(reader.rows(_FINGERPRINT.format(scope=scope)))


def read_collapsing(reader: MetadataReader, scope: str) -> set[Native]:
    """List the tables that hold several versions of a row until their parts are merged."""
    return set(reader.rows(_UNMERGED.format(scope=scope, engines=_COLLAPSING)))


def read_listing(reader: MetadataReader, scope: str) -> Listing:
    listing = Listing()
    tables = reader.rows(_TABLES.format(scope=scope))
    for database, name, engine, comment, count, _, select, definition in tables:
        listing.entries[database, name] = ListedTable(
            description=comment,
            is_view=engine.endswith("View") or engine in _PROXIES,
            view_sql=select or _distributed_source(definition, database),
            row_estimate=count,
        )
    defaults: dict[Native, list[tuple[str, str]]] = defaultdict(list)
    columns = reader.rows(_COLUMNS.format(scope=scope))
    for database, name, column, kind, comment, partitions, default in columns:
        if entry := listing.entries.get((database, name)):
            listing.add_column((database, name), column, _MEMBERS.sub(r"\1", kind), comment)
            entry.partition_columns += [column] * partitions
            if default and not entry.is_view:
                defaults[database, name].append((column, default))
    for database, name, engine, _, _, sorting_key, *_ in tables:
        entry = listing.entries[database, name]
        _add_sorting_key(entry, engine, sorting_key)
        entry.view_sql = entry.view_sql or _derivation((database, name), defaults[database, name])
    return listing


def _add_sorting_key(entry: ListedTable, engine: str, key: str) -> None:
    """ClickHouse's primary key is only an index. It is unique where the engine merges on it."""
    if not key:
        return
    parts = [part.strip("`") for part in key.split(", ")]
    if re.search(_COLLAPSING, engine) and {*parts} <= {column.name for column in entry.columns}:
        entry.primary_key = parts
    else:
        entry.description = f"{entry.description}\nSorted by {key}.".strip()


def _distributed_source(definition: str, own_database: str) -> str:
    found = re.match(r"Distributed\('[^']*', '([^'\\]*)', '([^'\\]+)'", definition)
    return _select([exp.Star()], (found[1] or own_database, found[2])) if found else ""


def _derivation(table: Native, defaults: list[tuple[str, str]]) -> str:
    """Say what computed columns read, so that they inherit the policy's denials."""
    computed: list[exp.Expr] = []
    for name, written in defaults:
        try:
            reads = [*sqlglot.parse_one(written, "clickhouse").find_all(exp.Column)]
        except SqlglotError:
            reads = [exp.column(word) for word in re.findall(r"\w+", written)]
        if reads:
            parts = [exp.column(column.parts[0].name, quoted=True) for column in reads]
            computed.append(exp.alias_(exp.Tuple(expressions=parts), name, quoted=True))
    return _select(computed, table) if computed else ""


def _select(columns: list[exp.Expr], table: Native) -> str:
    return exp.select(*columns).from_(exp.table_(table[1], table[0], quoted=True)).sql("clickhouse")
