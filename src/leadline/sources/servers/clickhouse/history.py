"""The queries in ClickHouse's own log."""

from leadline.core.errors import BadInput, QueryFailed
from leadline.core.hooks import PastQuery
from leadline.sources.servers.base import MetadataReader

# A driver adds the FORMAT clause. Leadline's own queries would teach it only its own habits.
_QUERIES = r"""
SELECT replaceRegexpOne(query, '(?i)\\s+FORMAT\\s+\\w+[\\s;]*$', '') AS text, count() AS runs,
       current_database
FROM system.query_log
WHERE event_date > today() - 90 AND type = 'QueryFinish' AND query_kind = 'Select'
  AND is_initial_query AND arrayExists(database -> {scope}, databases)
  AND NOT startsWith(log_comment, 'leadline') AND NOT startsWith(http_user_agent, 'leadline')
GROUP BY text, current_database ORDER BY runs DESC LIMIT 50000
"""


def read_queries(reader: MetadataReader, scope: str) -> list[PastQuery]:
    try:
        return [PastQuery(*row) for row in reader.rows(_QUERIES.format(scope=scope))]
    except QueryFailed as error:
        raise BadInput(
            f"ClickHouse's query log cannot be read: {error.problem}",
            remedy="Switch on query_log, and grant SELECT on system.query_log to the account.",
        ) from error
