"""The queries that people ran lately. Listing jobs is free, unlike INFORMATION_SCHEMA.JOBS."""

from collections import Counter
from typing import Any

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, QueryFailed
from leadline.core.hooks import PastQuery
from leadline.sources.servers.bigquery.session import LABEL, BigQuerySession


def read_statements(session: BigQuerySession, deadline: Deadline) -> list[PastQuery]:
    for everyones in (True, False):
        try:
            jobs = filter(_is_a_persons_query, session.jobs(deadline, everyones=everyones))
            runs = Counter((job.query, str(job.default_dataset or "")) for job in jobs)
        except QueryFailed as error:
            problem = error.problem
        else:
            return [PastQuery(sql, count, dataset) for (sql, dataset), count in runs.items()]
    raise BadInput(
        f"BigQuery's jobs cannot be listed: {problem}",
        remedy="Give the account the role BigQuery Resource Viewer.",
    )


def _is_a_persons_query(job: Any) -> bool:
    """Another account's job may be listed without its text."""
    is_select = job.job_type == "query" and job.statement_type == "SELECT"
    return bool(is_select and job.query and not job.error_result and LABEL not in job.labels)
