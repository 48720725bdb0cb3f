"""The queries in Databricks' history. Spark itself keeps none."""

from leadline.core.errors import BadInput, QueryFailed
from leadline.core.hooks import PastQuery
from leadline.sources.servers.base import MetadataReader

_HISTORY = "system.query.history"
_QUERIES = """
SELECT statement_text, count(*) AS runs FROM {history}
WHERE start_time > current_date() - 90 AND statement_type = 'SELECT'
  AND execution_status = 'FINISHED' AND statement_text IS NOT NULL
GROUP BY statement_text ORDER BY runs DESC LIMIT 50000
"""


def read_queries(reader: MetadataReader) -> list[PastQuery]:
    try:
        return [PastQuery(*row) for row in reader.rows(_QUERIES.format(history=_HISTORY))]
    except QueryFailed as error:
        raise BadInput(
            f"This cluster has no {_HISTORY} that the account may read.",
            remedy="On Databricks, ask for SELECT on it. Elsewhere, learn from .sql files.",
        ) from error
