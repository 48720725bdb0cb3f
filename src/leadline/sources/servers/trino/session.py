"""One Trino client session, which works inside a read-only transaction."""

import getpass
import os
import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import requests
from trino import auth, constants, exceptions
from trino.client import ClientSession, TrinoQuery, TrinoRequest

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, LeadlineError, QueryFailed
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import (
    promptly,
    server_limit_ms,
    stopped_by_server,
    tagged,
    unreachable,
)
from leadline.sources.servers.batches import PAGE_ROWS, RowPage, to_batches
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, STOP_TIMEOUT_S
from leadline.sources.servers.trino.types import field_of

OPTIONS = ("access_token", "cert", "http_scheme", "key", "timezone", "verify")

_NO_TRANSACTION = "NONE"
_TLS_PORTS = (443, 8443)
_REPLY_TIMEOUT_S = 30
_RETRY_PAUSE_S = 0.2
_STOPPED = ("ADMINISTRATIVELY_KILLED", "EXCEEDED_CPU_LIMIT", "EXCEEDED_TIME_LIMIT", "USER_CANCELED")
# The cluster's own trouble. Any other internal error is usually a query that it cannot plan.
_NOT_THE_QUERY = (
    "CLUSTER_OUT_OF_MEMORY",
    "NO_NODES_AVAILABLE",
    "PAGE_TRANSPORT_",
    "QUERY_QUEUE_FULL",
    "REMOTE_",
    "SERVER_",
    "TOO_MANY_REQUESTS_FAILED",
    "UNKNOWN_TRANSACTION",
)
_CLIENT_ERRORS = (exceptions.Error, exceptions.HttpError, OSError, ValueError, KeyError)


def http_scheme(address: Address) -> str:
    """Use TLS wherever the URL suggests it, and never send a secret without it."""
    options = address.options
    has_secret = bool(address.password or "access_token" in options)
    is_secure = has_secret or address.port in _TLS_PORTS or options.keys() & {"cert", "verify"}
    scheme = options.get("http_scheme", "https" if is_secure else "http")
    if scheme != "https" and (scheme != "http" or has_secret):
        raise BadInput(
            "The URL's http_scheme must be https, or http if it holds no password or token.",
            remedy="Use the coordinator's HTTPS port.",
        )
    return scheme


class _Http(requests.Session):
    def __init__(self, *, sends_zone: bool) -> None:
        super().__init__()
        self._sends_zone = sends_zone

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """The client always names a zone. Without one, the server uses its own."""
        prepared = super().prepare_request(request)
        if not self._sends_zone:
            prepared.headers.pop(constants.HEADER_TIMEZONE, None)
        return prepared

    def merge_environment_settings(self, *arguments: Any, **named: Any) -> Any:
        """Let the URL's `verify` win over REQUESTS_CA_BUNDLE, which would silently replace it."""
        settings = super().merge_environment_settings(*arguments, **named)
        return settings if self.verify is True else {**settings, "verify": self.verify}


@dataclass(frozen=True, slots=True)
class _Pause:
    """What the client does before it repeats a request."""

    deadline: Deadline

    def retry(self, *_: object) -> None:
        self.deadline.check()
        time.sleep(_RETRY_PAUSE_S)


class TrinoSession:
    def __init__(self, address: Address, scheme: str) -> None:
        self._address = address
        self._scheme = scheme
        self._user = address.user or os.environ.get("TRINO_USER") or getpass.getuser()
        self._running: TrinoQuery | None = None
        options = address.options
        with self._translated():
            self._client = ClientSession(
                self._user,
                source="leadline",
                transaction_id=_NO_TRANSACTION,
                timezone=options.get("timezone", "UTC"),
            )
        self.time_zone = ""
        self._http = _Http(sends_zone="timezone" in options)
        self._http.hooks["response"].append(self._note_transaction)
        verify = options.get("verify", "true")
        self._http.verify = {"true": True, "false": False}.get(verify.lower(), verify)
        if "cert" in options:
            self._http.cert = (options["cert"], options.get("key", options["cert"]))

    def begin(self, deadline: Deadline) -> None:
        self._client.transaction_id = _NO_TRANSACTION
        self._client.properties = {}
        list(self._pages("START TRANSACTION READ ONLY", deadline))
        self._client.properties = {"query_max_run_time": f"{server_limit_ms(deadline)}ms"}
        if not self.time_zone:
            pages = self._pages("SELECT current_timezone()", deadline)
            [[self.time_zone]] = [row for page in pages for row in page.rows]

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        return to_batches(self._pages(tagged(sql, deadline), deadline))

    def _pages(self, sql: str, deadline: Deadline) -> Generator[RowPage, None, None]:
        # The coordinator answers each poll within a second, even while there are no rows.
        query = TrinoQuery(
            self._request(deadline),
            sql,
            legacy_primitive_types=True,
            stats_callback=lambda _: deadline.check(),
        )
        self._running = query
        with self._translated(deadline):
            result = query.execute()
            fields = [field_of(column, self.time_zone) for column in query.columns or ()]
            while True:
                rows = list(islice(result, PAGE_ROWS))
                yield RowPage(fields, rows)
                if len(rows) < PAGE_ROWS:
                    break
        self._running = None

    def end(self) -> None:
        self._client.properties = {}
        with promptly(self._address) as deadline:
            list(self._pages("ROLLBACK", deadline))

    def close(self) -> None:
        """Cancelling a query also aborts its transaction."""
        if self._running:
            with suppress(LeadlineError, *_CLIENT_ERRORS):
                self._running.cancel()
        self._http.close()

    def _request(self, deadline: Deadline) -> TrinoRequest:
        reply_s = min(_REPLY_TIMEOUT_S, deadline.remaining_s + STOP_TIMEOUT_S)
        host = self._address.host or "localhost"
        return TrinoRequest(
            f"[{host}]" if ":" in host else host,
            self._address.port or (443 if self._scheme == "https" else constants.DEFAULT_PORT),
            self._client,
            self._http,
            self._scheme,
            self._authentication(),
            handle_retry=_Pause(deadline),
            request_timeout=(min(CONNECT_TIMEOUT_S, reply_s), reply_s),
        )

    def _authentication(self) -> Any:
        if token := self._address.options.get("access_token"):
            return auth.JWTAuthentication(token)
        password = self._address.password or os.environ.get("TRINO_PASSWORD")
        if password and self._scheme == "https":
            return auth.BasicAuthentication(self._user, password)
        return None

    def _note_transaction(self, response: requests.Response, **_: object) -> None:
        if started := response.headers.get(constants.HEADER_STARTED_TRANSACTION):
            self._client.transaction_id = started

    @contextmanager
    def _translated(self, deadline: Deadline | None = None) -> Iterator[None]:
        try:
            yield
        except _CLIENT_ERRORS as error:
            if deadline:
                deadline.check()
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> LeadlineError:
        if not isinstance(error, exceptions.TrinoQueryError):
            return unreachable(self._address, error)
        self._running = None
        if error.error_name in _STOPPED:
            return stopped_by_server(error.message)
        if error.error_type == "EXTERNAL" or (error.error_name or "").startswith(_NOT_THE_QUERY):
            return unreachable(self._address, error.message)
        # A position would point into the regenerated SQL, which nobody sees.
        message = re.sub(r"^line \d+:\d+: ", "", error.message)
        return QueryFailed(f"{message.rstrip('.')}.")
