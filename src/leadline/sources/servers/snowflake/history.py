"""The queries that people ran lately, from the widest history that the role may read."""

from leadline.core.errors import BadInput, QueryFailed
from leadline.core.hooks import PastQuery
from leadline.sources.servers.base import MetadataReader

_STATEMENTS = """SELECT query_text, COUNT(*) AS runs, database_name, schema_name FROM {history}
    WHERE query_type = 'SELECT' AND UPPER(execution_status) = 'SUCCESS'
        AND start_time > DATEADD(day, -30, CURRENT_TIMESTAMP())
        AND COALESCE(query_tag, '') NOT LIKE 'leadline%'
    GROUP BY query_text, database_name, schema_name ORDER BY runs DESC LIMIT 50000"""
_ACCOUNT = "snowflake.account_usage.query_history"
_OWN = "TABLE(snowflake.information_schema.query_history(result_limit => 10000))"


def read_statements(reader: MetadataReader) -> list[PastQuery]:
    for history in (_ACCOUNT, _OWN):
        try:
            rows = reader.rows(_STATEMENTS.format(history=history))
        except QueryFailed as error:
            problem = error.problem
        else:
            return [PastQuery(sql, runs, ".".join(filter(None, path))) for sql, runs, *path in rows]
    raise BadInput(
        f"Snowflake's query history cannot be read: {problem}",
        remedy="Grant the role the database role SNOWFLAKE.GOVERNANCE_VIEWER.",
    )
