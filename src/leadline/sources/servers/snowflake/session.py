"""One Snowflake session. Each statement carries its own tag and time limit."""

import logging
import math
import re
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import snowflake.connector
from snowflake.connector import errors

from leadline.core.deadline import Deadline
from leadline.core.errors import LeadlineError, QueryFailed, SourceUnavailable
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import (
    MetadataReader,
    server_limit_ms,
    stopped_by_server,
    unreachable,
)
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, STOP_TIMEOUT_S
from leadline.sources.servers.snowflake.settings import connect_arguments
from leadline.sources.servers.snowflake.types import exact_batches

_DRIVER_ERRORS = (errors.Error, OSError)
_LONGEST_STATEMENT_S = 7 * 86_400
_STOPPED = (604, 630)
_NO_WAREHOUSE = 606
_FIRST_CLIENT_ERROR = 250_000
"""From here on, a number is that of the driver or of signing in."""
_OPERATOR_INTERVENED = "57"
"""The class of SQLSTATE for a warehouse that is suspended or out of credit."""
# A position is in SQL that the model did not write.
_POSITION = re.compile(r"(error )?line \d+ at position \d+ ?")

# The driver logs each failure that it also raises, and a logger without a handler prints.
logging.getLogger("snowflake.connector").addHandler(logging.NullHandler())


class SnowflakeSession:
    def __init__(self, address: Address) -> None:
        arguments = connect_arguments(address)
        # Secrets may come from the environment too, and are then scrubbed all the same.
        texts = {name: value for name, value in arguments.items() if isinstance(value, str)}
        self._scrub = replace(address, options=texts).scrub
        self._address = address
        self._is_running = False
        self.time_zone = ""
        try:
            self._connection: Any = snowflake.connector.connect(
                **arguments, login_timeout=CONNECT_TIMEOUT_S, network_timeout=CONNECT_TIMEOUT_S * 6
            )
        except (*_DRIVER_ERRORS, TypeError, ValueError) as error:  # A key that cannot be read.
            raise unreachable(address, self._message(error)) from None

    def begin(self, deadline: Deadline) -> None:
        """Ask for the zone each time, which needs no warehouse and shows an expired session."""
        self.time_zone = self.time_zone or "UTC"
        shown = MetadataReader(self, deadline).records("SHOW PARAMETERS LIKE 'TIMEZONE'")
        self.time_zone = shown[0]["value"]

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        limit_s = min(math.ceil(server_limit_ms(deadline) / 1000), _LONGEST_STATEMENT_S)
        parameters = {"QUERY_TAG": deadline.tag, "STATEMENT_TIMEOUT_IN_SECONDS": str(limit_s)}
        try:
            with closing(self._connection.cursor()) as cursor:
                self._is_running = True
                with deadline.watch(self._cancel):
                    cursor.execute(sql, timeout=limit_s, _statement_params=parameters)
                self._is_running = False
                yield from exact_batches(cursor, self.time_zone)
        except _DRIVER_ERRORS as error:
            deadline.check()
            raise self._failure(error) from None

    def end(self) -> None:
        self._is_running = False

    def close(self) -> None:
        self._cancel()
        self._connection.close(retry=False)

    def _cancel(self) -> None:
        if self._is_running:
            with suppress(*_DRIVER_ERRORS), closing(self._connection.cursor()) as cursor:
                session = self._connection.session_id
                cursor.execute(
                    f"SELECT SYSTEM$CANCEL_ALL_QUERIES({session})", timeout=STOP_TIMEOUT_S
                )

    def _failure(self, error: Exception) -> LeadlineError:
        message = self._message(error)
        if not isinstance(error, errors.ProgrammingError) or error.errno >= _FIRST_CLIENT_ERROR:
            return unreachable(self._address, message)
        if error.errno in _STOPPED:
            return stopped_by_server(message)
        if error.errno == _NO_WAREHOUSE or (error.sqlstate or "").startswith(_OPERATOR_INTERVENED):
            return SourceUnavailable(
                f"{self._address.location} has no warehouse to run on: {message}.",
                remedy="Name one that the role may use, as in ?warehouse=NAME.",
            )
        return QueryFailed(f"{message}.")

    def _message(self, error: Exception) -> str:
        return _POSITION.sub("", self._scrub(getattr(error, "raw_msg", None) or error)).rstrip(".")
