"""PostgreSQL's catalog, in a few bulk queries."""

from collections.abc import Sequence

from leadline.sources.ddl import literal
from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import ListedTable, Listing

# With nothing else on the path, views are printed with every table's schema.
# Compiling a catalog query costs more than it saves.
_PREPARE = "SELECT set_config('search_path', 'pg_catalog', true), set_config('jit', 'off', true)"

# An extension's own relations, such as pg_stat_statements, describe the server and not the data.
# A table's rows include those of its partitions and heirs. An heir that adds no column is how
# tables were partitioned before version 10, so it is listed only where its parent is not.
_TABLES = """
WITH RECURSIVE readable AS (
  SELECT c.oid, n.nspname, c.relname, c.relkind, c.reltuples FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' {schemas}
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    AND c.oid NOT IN (SELECT objid FROM pg_depend
                      WHERE classid = 'pg_class'::regclass AND deptype = 'e')
), family(root, member) AS (
  SELECT inhparent, inhparent FROM pg_inherits
  UNION SELECT f.root, i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.member
), sizes AS (
  SELECT f.root, sum(greatest(m.reltuples::float8, 0)) AS total, min(m.reltuples) AS least
  FROM family f JOIN pg_class m ON m.oid = f.member AND m.relkind <> 'p' GROUP BY 1
), parts AS (
  SELECT f.member FROM family f JOIN readable r ON r.oid = f.root
  WHERE f.member <> f.root AND NOT EXISTS (
    SELECT attname FROM pg_attribute WHERE attrelid = f.member AND attnum > 0 AND NOT attisdropped
    EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = f.root)
)
SELECT c.oid, c.nspname, c.relname, c.relkind, d.description,
       CASE WHEN row_security_active(c.oid) THEN NULL
            WHEN s.root IS NOT NULL THEN CASE WHEN s.total > 0 OR s.least = 0 THEN s.total END
            WHEN c.relkind <> 'v' AND c.reltuples >= 0 THEN c.reltuples END::bigint,
       CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END,
       ARRAY(SELECT attname::text FROM pg_partitioned_table p JOIN pg_attribute a
             ON a.attrelid = p.partrelid AND a.attnum = ANY (p.partattrs) WHERE p.partrelid = c.oid)
FROM readable c
LEFT JOIN pg_description d
       ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
LEFT JOIN sizes s ON s.root = c.oid
WHERE c.oid NOT IN (TABLE parts)
"""
_COLUMNS = """
SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), d.description
FROM pg_attribute a
JOIN pg_class c ON c.oid = a.attrelid
LEFT JOIN pg_description d
       ON d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
WHERE a.attnum > 0 AND NOT a.attisdropped
  AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND (a.attacl IS NULL AND has_table_privilege(c.oid, 'SELECT')
       OR has_column_privilege(c.oid, a.attnum, 'SELECT'))
ORDER BY a.attrelid, a.attnum
"""
_KEYS = """
SELECT conrelid, conname, conkey, confrelid, confkey FROM pg_constraint
WHERE contype IN ('p', 'f') ORDER BY conrelid, conname
"""
# Any DDL writes a new version of some catalog row, and so changes a sum of their xmins.
# Row estimates change in place; they count by order of magnitude.
_FINGERPRINT = """
WITH temporary AS (SELECT oid FROM pg_class WHERE relpersistence = 't')
SELECT count(*), sum(xmin::text::bigint + length(greatest(reltuples, 0)::bigint::text))
FROM pg_class WHERE relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'f')
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_attribute
WHERE attnum > 0 AND attrelid NOT IN (TABLE temporary)
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_constraint
WHERE conrelid NOT IN (TABLE temporary)
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_rewrite
WHERE ev_class NOT IN (TABLE temporary)
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_description
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_namespace WHERE nspname !~ '^pg_'
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_inherits
UNION ALL SELECT count(*), sum(xmin::text::bigint) FROM pg_auth_members
UNION ALL SELECT oid::bigint, quote_ident(current_user)::regrole::oid::bigint
FROM pg_database WHERE datname = current_database()
"""


def read_marks(reader: MetadataReader) -> list[object]:
    """Return a few numbers that change whenever the catalog does."""
    reader.rows(_PREPARE)
    return sorted(reader.rows(_FINGERPRINT), key=str)


def read_listing(reader: MetadataReader, schemas: Sequence[str]) -> Listing:
    """List the tables that the role may read, in these schemas, or in all if none is named."""
    reader.rows(_PREPARE)
    listing = Listing()
    natives = {}
    chosen = f"AND n.nspname IN ({', '.join(map(literal, schemas))})" if schemas else ""
    tables = reader.rows(_TABLES.format(schemas=chosen))
    for oid, schema, name, kind, comment, count, sql, partition_columns in tables:
        natives[oid] = (schema, name)
        listing.entries[schema, name] = ListedTable(
            description=comment or "",
            is_view=kind in "vm",
            view_sql=(sql or "").strip().removesuffix(";"),
            row_estimate=count,
            partition_columns=partition_columns,
        )
    names = {}
    for oid, number, name, kind, comment in reader.rows(_COLUMNS):
        if oid in natives:
            names[oid, number] = name
            listing.add_column(natives[oid], name, kind, comment)
    for oid, constraint, numbers, target, target_numbers in reader.rows(_KEYS):
        columns = [names.get((oid, number), "") for number in numbers]
        references = [names.get((target, number), "") for number in target_numbers or ()]
        if not all(columns + references):
            continue
        entry = listing.entries[natives[oid]]
        if references:
            for column, reference in zip(columns, references, strict=True):
                entry.link(constraint, column, natives[target], reference)
        else:
            entry.primary_key = columns
    return listing
