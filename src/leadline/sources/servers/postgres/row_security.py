"""Which tables and views PostgreSQL's row security limits. The server itself never says so."""

from dataclasses import dataclass

from leadline.core.errors import Refused
from leadline.core.notes import Note
from leadline.core.tables import Table
from leadline.sources.ddl import quoted_path
from leadline.sources.servers.base import MetadataReader
from leadline.sources.servers.listing import Native

# A table is read as the owner of the view that names it, unless that view has security_invoker.
_LIMITS = """
WITH RECURSIVE reads(relation, secured, reader) AS (
  SELECT oid, oid, NULL::oid FROM pg_class WHERE relrowsecurity
  UNION
  SELECT v.oid, r.secured, coalesce(r.reader, CASE WHEN EXISTS (
      SELECT FROM pg_options_to_table(v.reloptions)
      WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END
    ) THEN quote_ident(current_user)::regrole::oid ELSE v.relowner END)
  FROM reads r
  JOIN pg_depend d ON d.refobjid = r.relation AND d.refclassid = 'pg_class'::regclass
                  AND d.classid = 'pg_rewrite'::regclass
  JOIN pg_rewrite w ON w.oid = d.objid AND w.ev_type = '1' AND w.ev_class <> r.relation
  JOIN pg_class v ON v.oid = w.ev_class
)
SELECT n.nspname, c.relname, bool_and(EXISTS (
  SELECT FROM pg_policy p, unnest(p.polroles) AS granted
  WHERE p.polrelid = t.oid AND p.polpermissive AND p.polcmd IN ('r', '*')
    AND CASE granted WHEN 0 THEN true ELSE pg_has_role(u.oid, granted, 'USAGE') END))
FROM reads r
JOIN pg_class c ON c.oid = r.relation
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class t ON t.oid = r.secured
JOIN pg_roles u ON u.oid = coalesce(r.reader, quote_ident(current_user)::regrole::oid)
WHERE NOT (u.rolsuper OR u.rolbypassrls)
  AND (t.relforcerowsecurity OR NOT pg_has_role(u.oid, t.relowner, 'USAGE'))
GROUP BY 1, 2
"""


@dataclass(frozen=True, slots=True)
class RowLimit:
    has_policy: bool
    """Whether a policy lets this role select from each secured table behind it."""


def read_limits(reader: MetadataReader) -> dict[Native, RowLimit]:
    return {(schema, name): RowLimit(has) for schema, name, has in reader.rows(_LIMITS)}


def hides_every_row(reader: MetadataReader, table: Table, limit: RowLimit) -> bool:
    """A policy may also match no row, as one does that reads a setting which nobody has set."""
    if table.is_view or not limit.has_policy:
        return not limit.has_policy
    return not reader.rows(f"SELECT 1 FROM {quoted_path(table.native)} LIMIT 1")


def refusal(table: Table) -> Refused:
    return Refused(
        f"PostgreSQL's row security shows this account none of the rows behind {table.id}, "
        "so any figure from it would be wrong.",
        rule="row-security",
        remedy="Use an account that a policy covers, or ask the database's owner for a policy.",
    )


def note(table_id: str) -> Note:
    return Note(
        "row_security",
        f"PostgreSQL's row security limits {table_id}: only the rows that this account may see "
        "are counted.",
        "warning",
        (table_id,),
    )
