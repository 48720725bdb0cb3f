"""MySQL's catalog, in four bulk queries."""

from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import ListedTable, Listing

ONE_DATABASE = "table_schema = DATABASE()"
EVERY_DATABASE = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"

_TABLES = """
SELECT table_schema, table_name, table_type, table_comment, table_rows
FROM information_schema.tables WHERE {scope} AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')
"""
_COLUMNS = """
SELECT table_schema, table_name, column_name, column_type, column_comment
FROM information_schema.columns WHERE {scope} AND FIND_IN_SET('select', privileges)
ORDER BY ordinal_position
"""
_KEYS = """
SELECT table_schema, table_name, constraint_name, column_name,
       referenced_table_schema, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage WHERE {scope} ORDER BY ordinal_position, constraint_name
"""
_VIEWS = """
SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE {scope}
"""
# Names alone are listed without opening any table.
_NAMES = """
SELECT COUNT(*), SUM(CRC32(CONCAT(table_schema, '.', table_name)))
FROM information_schema.tables WHERE {scope}
"""
_DDL_COUNTS = """
SHOW GLOBAL STATUS WHERE variable_name IN ('Com_alter_table', 'Com_create_table', 'Com_create_view',
  'Com_drop_table', 'Com_rename_table', 'Com_grant', 'Com_revoke', 'Com_grant_role',
  'Com_grant_roles', 'Com_revoke_role', 'Com_revoke_roles', 'Com_revoke_all')
"""
_MOST_TABLES_TO_REREAD = 300


def read_marks(reader: MetadataReader, scope: str) -> object:
    """Return something that changes whenever the catalog does.

    Describing a table opens it, so a large catalog is judged by its names and by the server's
    counts of the statements that could have changed it.
    """
    [(count, checksum)] = reader.rows(_NAMES.format(scope=scope))
    if int(count) <= _MOST_TABLES_TO_REREAD:
        return read_listing(reader, scope).marks()
    return count, checksum, sorted(reader.rows(_DDL_COUNTS))


def read_listing(reader: MetadataReader, scope: str) -> Listing:
    listing = Listing()
    for schema, name, kind, comment, count in reader.rows(_TABLES.format(scope=scope)):
        listing.entries[schema, name] = (
            ListedTable(is_view=True)
            if kind == "VIEW"
            else ListedTable(comment or "", row_estimate=None if count is None else int(count))
        )
    for schema, name, column, kind, comment in reader.rows(_COLUMNS.format(scope=scope)):
        # The members of an ENUM or a SET are values, which only the policy may release.
        plain = kind.partition("(")[0] if kind.startswith(("enum(", "set(")) else kind
        listing.add_column((schema, name), column, plain, comment)
    for schema, name, constraint, column, *target in reader.rows(_KEYS.format(scope=scope)):
        if constraint == "PRIMARY":
            listing.entries[schema, name].primary_key.append(column)
        elif all(target):
            listing.entries[schema, name].link(constraint, column, tuple(target[:2]), target[2])
    for schema, name, sql in reader.rows(_VIEWS.format(scope=scope)):
        listing.entries[schema, name].view_sql = sql or ""
    return listing
