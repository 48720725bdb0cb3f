"""One client of BigQuery's REST interface. Each statement is a job."""

import re
import secrets
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from google.api_core.exceptions import Forbidden, GoogleAPIError, RetryError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import LeadlineError, QueryFailed, Refused
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import server_limit_ms, stopped_by_server, unreachable
from leadline.sources.servers.bigquery.settings import open_client
from leadline.sources.servers.bigquery.types import exact_batches
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, STOP_TIMEOUT_S
from leadline.sources.servers.previews import FirstRows

LABEL = "leadline"
"""The label of every job. Its value is the trail's id."""

_CLIENT_ERRORS = (GoogleAPIError, GoogleAuthError, OSError)
_MEBIBYTE = 2**20
_LEAST_BILLED = 10 * _MEBIBYTE
_LONGEST_POLL_S = 0.5
_LONGEST_REQUEST_S = 120
_HISTORY = timedelta(days=30)
_STOPPED = ("stopped", "timeout")
_THE_QUERY = (
    "accessDenied",
    "billingTierLimitExceeded",
    "invalid",
    "invalidQuery",
    "notFound",
    "resourcesExceeded",
    "responseTooLarge",
)
# A suggestion may be a denied name, and a position is in SQL that the model did not write.
_HINTS = re.compile(r"(?s);? *Did you mean .*| at \[\d+:\d+\]")


class BigQuerySession:
    time_zone = "UTC"

    def __init__(self, address: Address) -> None:
        self._address = address
        self._client = open_client(address)
        self._running: tuple[str, str | None] | None = None

    def begin(self, deadline: Deadline) -> None:
        """Nothing is held between requests."""

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        with self._translating(deadline):
            job = self._finished(sql, deadline)
            rows = job.result(job_retry=None, **_patience(deadline))
            yield from exact_batches(rows.to_arrow_iterable(), rows.schema)

    def end(self) -> None:
        self._cancel()

    def close(self) -> None:
        self._cancel()
        self._client.close()

    def dry_run(self, sql: str, deadline: Deadline) -> int | None:
        """Return the most that a query would be billed. Row-level security hides that."""
        config = bigquery.QueryJobConfig(dry_run=True, use_query_cache=False)
        with self._translating(deadline):
            job = self._client.query(sql, config, job_retry=None, **_patience(deadline))
        if job.error_result:
            raise self._failure(job.error_result)
        if job.statement_type != "SELECT":
            raise Refused("BigQuery does not take this for a query.", rule="read-only")
        if not (processed := job.total_bytes_processed):
            return None if processed is None else 0
        least = _LEAST_BILLED * max(len(job.referenced_tables), 1)
        return max(-(-int(processed) // _MEBIBYTE) * _MEBIBYTE, least)

    def first_rows(self, wanted: FirstRows, deadline: Deadline) -> list[pa.RecordBatch] | None:
        """List rows, which is free, unless BigQuery would not give the same ones to a query."""
        project, dataset, name = wanted.table.native
        reference = bigquery.DatasetReference(project, dataset).table(name)
        # It forbids this where its own row-level security or masking applies.
        with self._translating(deadline), suppress(Forbidden):
            table = self._client.get_table(reference, **_patience(deadline))
            # The values come in the table's order, whatever order they are asked for in.
            fields = [field for field in table.schema if field.name in wanted.columns]
            if table.table_type != "TABLE" or len(fields) < len(set(wanted.columns)):
                return None
            rows = self._client.list_rows(table, fields, wanted.limit, **_patience(deadline))
            batches = []
            for batch in exact_batches(rows.to_arrow_iterable(), fields):
                deadline.check()
                batches.append(batch.select(wanted.columns).rename_columns(wanted.headings))
            # Rows that were streamed in lately may not be listed yet.
            is_short = sum(batch.num_rows for batch in batches) < wanted.limit
            return None if is_short and table.streaming_buffer else batches
        return None

    def locations(self, deadline: Deadline) -> dict[str, str]:
        """Say where each of the project's datasets is kept."""
        with self._translating(deadline):
            listed = self._client.list_datasets(self._address.host, **_patience(deadline))
            # The client has no property for this documented field.
            return {each.dataset_id: each._properties.get("location", "") for each in listed}

    def jobs(self, deadline: Deadline, *, everyones: bool) -> Iterator[Any]:
        """List finished jobs, the newest first, for up to half of the time that there is."""
        with self._translating(deadline):
            for job in self._client.list_jobs(
                all_users=everyones,
                state_filter="done",
                min_creation_time=datetime.now(UTC) - _HISTORY,
                page_size=1000,
                **_patience(deadline),
            ):
                deadline.check()
                yield job
                if deadline.remaining_s < deadline.timeout_s / 2:
                    return

    def _finished(self, sql: str, deadline: Deadline) -> Any:
        # A comment in place of the label would keep the result out of BigQuery's free cache.
        config = bigquery.QueryJobConfig(
            labels={LABEL: deadline.tag.partition(":")[2]},
            job_timeout_ms=server_limit_ms(deadline),
        )
        if allowance := deadline.allowance:
            config.maximum_bytes_billed = max(allowance.most, 1)  # Zero would mean no limit.
        name = f"leadline_{secrets.token_hex(16)}"
        self._running = (name, None)
        job = self._client.query(sql, config, job_id=name, job_retry=None, **_patience(deadline))
        self._running, pause_s = (name, job.location), POLL_S
        while not job.done(**_patience(deadline)):
            deadline.check()
            time.sleep(min(pause_s, deadline.remaining_s))
            pause_s = min(pause_s * 1.5, _LONGEST_POLL_S)
        self._running = None
        if job.error_result:
            deadline.check()
            # A query that fails is free, unlike one that is stopped.
            if allowance and job.error_result.get("reason") not in _STOPPED:
                allowance.billed = 0
            raise self._failure(job.error_result)
        if allowance:
            allowance.billed = job.total_bytes_billed
        return job

    def _cancel(self) -> None:
        if self._running:
            (name, location), self._running = self._running, None
            with suppress(*_CLIENT_ERRORS):
                self._client.cancel_job(name, location=location, retry=None, timeout=STOP_TIMEOUT_S)

    @contextmanager
    def _translating(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except pa.ArrowInvalid:
            raise QueryFailed(
                "A value does not fit its Arrow type.", remedy="Cast its column to STRING."
            ) from None
        except _CLIENT_ERRORS as error:
            deadline.check()
            cause = error.cause if isinstance(error, RetryError) else error
            details = getattr(cause, "errors", None) or [{"message": str(cause)}]
            raise self._failure(details[0]) from None

    def _failure(self, detail: Mapping[str, str]) -> LeadlineError:
        reason = detail.get("reason")
        message = _HINTS.sub("", self._address.scrub(detail.get("message"))).rstrip(".")
        if reason == "bytesBilledLimitExceeded":
            return Refused(
                f"{message}.",
                rule="cost",
                remedy="Filter on the table's partition column, and read fewer columns; "
                "or raise limits.max_scan_bytes in the policy.",
            )
        if reason in _STOPPED:
            return stopped_by_server(message)
        if reason in _THE_QUERY and "bigquery.jobs.create" not in message:
            return QueryFailed(f"{message}.")
        return unreachable(self._address, message)


def _patience(deadline: Deadline) -> dict[str, Any]:
    """By itself, the client waits for ever, and tries a dead server for ten minutes."""
    seconds = min(deadline.remaining_s + 1, _LONGEST_REQUEST_S)
    retry = bigquery.DEFAULT_RETRY.with_timeout(min(seconds / 2, CONNECT_TIMEOUT_S))
    return {"retry": retry, "timeout": seconds}
