"""The queries that pg_stat_statements has counted in this database."""

from leadline.core.errors import BadInput, QueryFailed
from leadline.core.hooks import PastQuery
from leadline.sources.servers.base import MetadataReader

_SCHEMA = """
SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension
WHERE extname = 'pg_stat_statements'
"""
# Another account's statement has no id, and no text, for one that lacks pg_read_all_stats.
_STATEMENTS = """
SELECT query, sum(calls)::bigint FROM {schema}.pg_stat_statements
WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
  AND queryid IS NOT NULL AND query IS NOT NULL AND calls > 0
GROUP BY query
"""
_REMEDY = (
    "Add it to shared_preload_libraries, run CREATE EXTENSION pg_stat_statements, and grant "
    "pg_read_all_stats to the account."
)


def read_statements(reader: MetadataReader) -> list[PastQuery]:
    if not (found := reader.rows(_SCHEMA)):
        raise BadInput("This database does not have pg_stat_statements.", remedy=_REMEDY)
    try:
        return [PastQuery(*row) for row in reader.rows(_STATEMENTS.format(schema=found[0][0]))]
    except QueryFailed as error:
        problem = f"pg_stat_statements cannot be read: {error.problem}"
        raise BadInput(problem, remedy=_REMEDY) from error
