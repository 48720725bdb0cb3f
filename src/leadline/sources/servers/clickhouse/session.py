"""One client of ClickHouse's HTTP interface. Each request carries its own settings."""

import logging
import re
import secrets
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.datatypes.registry import get_from_name
from clickhouse_connect.driver import exceptions
from urllib3 import Timeout

from leadline.core.deadline import Deadline
from leadline.core.errors import LeadlineError, QueryFailed, Refused
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import server_limit_ms, stopped_by_server, unreachable
from leadline.sources.servers.batches import PAGE_ROWS, RowPage, to_batches
from leadline.sources.servers.clickhouse.settings import LOCKS, MEANINGS
from leadline.sources.servers.clickhouse.types import FORMATS, field_of
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, STOP_TIMEOUT_S

_DRIVER_ERRORS = (exceptions.Error, exceptions.StreamFailureError, OSError)
# An idle service in ClickHouse Cloud is started by its first request.
_WAKING_S = 90
_LONGEST_S = 365 * 86_400
_STOPPED = ("QUERY_WAS_CANCELLED", "TIMEOUT_EXCEEDED", "TOO_SLOW")
_NOT_THE_QUERY = (
    "ALL_CONNECTION_TRIES_FAILED",
    "AUTHENTICATION_FAILED",
    "CANNOT_READ_",
    "CHECKSUM_",
    "CORRUPTED_",
    "IP_ADDRESS_NOT_ALLOWED",
    "KEEPER_",
    "NETWORK_ERROR",
    "NOT_ENOUGH_SPACE",
    "QUOTA_EXCEEDED",
    "REQUIRED_PASSWORD",
    "S3_ERROR",
    "SOCKET_TIMEOUT",
    "TOO_MANY_SIMULTANEOUS_QUERIES",
)
# From here on, a message quotes the SQL with the policy's row filters, or suggests denied names.
_QUOTING = re.compile(
    r"(?is)(?:\b(?:in scope|in query|while [a-z]+ing|maybe you meant|select)\b|(?<=\)):"
    r"|\([A-Z_]{4,}\)).*"
)

# The driver logs each failure that it also raises, and a logger without a handler prints.
logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())


class ClickHouseSession:
    def __init__(self, address: Address, arguments: Mapping[str, Any], deadline: Deadline) -> None:
        self._address = address
        self._running = ""
        patience_s = int(min(_WAKING_S, deadline.remaining_s + STOP_TIMEOUT_S))
        try:
            self._client: Any = clickhouse_connect.get_client(
                **arguments,
                client_name="leadline",
                autogenerate_session_id=False,
                query_retries=0,
                connect_timeout=min(CONNECT_TIMEOUT_S, patience_s),
                send_receive_timeout=patience_s,
            )
        except _DRIVER_ERRORS as error:
            raise unreachable(address, _message(error)) from None
        zone = (
            {"session_timezone": address.options["timezone"]}
            if "timezone" in address.options
            else {}
        )
        self._settings = self._changeable({**MEANINGS, **zone, **LOCKS})
        self.locked = {
            name
            for name, value in MEANINGS.items()
            if name not in self._settings and self._value_of(name) not in ("", value)
        }
        """The settings of `MEANINGS` that the account's profile holds at another value."""
        self.time_zone = self._settings.get("session_timezone") or str(self._client.server_tz)

    def begin(self, deadline: Deadline) -> None:
        """Nothing is held between requests, and the driver replaces a dead connection."""

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        return to_batches(self._pages(sql, deadline))

    def end(self) -> None:
        self._running = ""

    def close(self) -> None:
        self._kill()
        self._client.close()

    def _pages(self, sql: str, deadline: Deadline) -> Generator[RowPage, None, None]:
        with self._blocks(sql, deadline) as blocks:
            described = zip(blocks.source.column_names, blocks.source.column_types, strict=True)
            fields = [field_of(name, kind, self.time_zone) for name, kind in described]
            for rows in blocks:
                for start in range(0, len(rows), PAGE_ROWS):
                    yield RowPage(fields, rows[start : start + PAGE_ROWS])
        if not fields:
            # A result without rows comes without columns too.
            with self._blocks(f"DESCRIBE ({sql})", deadline) as blocks:
                fields = [
                    field_of(name, get_from_name(kind), self.time_zone)
                    for rows in blocks
                    for name, kind, *_ in rows
                ]
        yield RowPage(fields, [])

    @contextmanager
    def _blocks(self, sql: str, deadline: Deadline) -> Iterator[Any]:
        limits = {
            "max_execution_time": self._least(
                "max_execution_time", server_limit_ms(deadline) / 1000
            ),
            "max_rows_to_read": int(self._least("max_rows_to_read", deadline.max_scan_rows or 0)),
            "log_comment": deadline.tag,
        }
        self._running = f"leadline-{secrets.token_hex(16)}"
        settings = {**self._changeable(limits), **self._settings, "query_id": self._running}
        self._wait_at_most(deadline.remaining_s + STOP_TIMEOUT_S)
        try:
            with (
                deadline.watch(self._kill),
                self._client.query_row_block_stream(
                    sql, settings=settings, query_formats=FORMATS
                ) as blocks,
            ):
                try:
                    yield blocks
                except BaseException:
                    # Closing the stream reads it to its end.
                    self._kill()
                    raise
        except _DRIVER_ERRORS as error:
            deadline.check()
            raise self._failure(error) from None
        self._running = ""

    def _kill(self) -> None:
        if self._running:
            self._wait_at_most(STOP_TIMEOUT_S)
            with suppress(*_DRIVER_ERRORS):
                self._client.command(f"KILL QUERY WHERE query_id = '{self._running}' SYNC")

    def _wait_at_most(self, seconds: float) -> None:
        self._client.timeout = Timeout(
            connect=min(seconds, CONNECT_TIMEOUT_S), read=min(seconds, _LONGEST_S)
        )

    def _changeable(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """An old server lacks some settings, and an account with `readonly` can change few."""
        known = self._client.server_settings
        return {n: v for n, v in settings.items() if n in known and not known[n].readonly}

    def _value_of(self, name: str) -> str:
        setting = self._client.server_settings.get(name)
        return str(setting.value) if setting else ""

    def _least(self, name: str, limit: float) -> float:
        """An administrator's lower limit stands. Zero means that there is none."""
        return min(filter(None, (limit, float(self._value_of(name) or 0))), default=0)

    def _failure(self, error: Exception) -> LeadlineError:
        name, message = getattr(error, "name", None), _message(error)
        if not name and not isinstance(error, exceptions.NotSupportedError):
            return unreachable(self._address, message)
        if name in _STOPPED:
            return stopped_by_server(message)
        if name and name.startswith(_NOT_THE_QUERY):
            return unreachable(self._address, message)
        if name == "TOO_MANY_ROWS":
            return Refused(
                f"{message}.",
                rule="cost",
                remedy="Filter on the table's partition or sorting columns; "
                "or raise limits.max_scan_rows in the policy.",
            )
        return QueryFailed(f"{message}.")


def _message(error: Exception) -> str:
    text = str(error).partition(" (for url ")[0]
    if "DB::Exception: " not in text:
        return text
    return _QUOTING.sub("", text.partition("DB::Exception: ")[2]).strip(" .,:;(\n")
