"""One MySQL or MariaDB connection."""

import math
import secrets
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from leadline.core.deadline import Deadline
from leadline.core.errors import LeadlineError, QueryFailed
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import server_limit_ms, stopped_by_server, unreachable
from leadline.sources.servers.batches import PAGE_ROWS, Page
from leadline.sources.servers.mysql.types import field_of
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, POLL_S, STOP_TIMEOUT_S

# A mode such as ANSI_QUOTES or NO_BACKSLASH_ESCAPES would read other SQL than the guard checked.
# The server's own limits on rows and on GROUP_CONCAT would cut results short in silence.
_SETTINGS = """
SET SESSION sql_mode = IF(FIND_IN_SET('ONLY_FULL_GROUP_BY', @@sql_mode), 'ONLY_FULL_GROUP_BY', ','),
  sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, group_concat_max_len = 67108864,
  net_write_timeout = 600, time_zone = %s
"""
# MariaDB counts seconds, and MySQL milliseconds.
_TIME_LIMIT = "SHOW VARIABLES WHERE variable_name IN ('max_statement_time', 'max_execution_time')"
_TAGGED = "SELECT id FROM information_schema.processlist WHERE info LIKE %s"
_LONGEST_S = 365 * 86_400
_CLIENT_ERRORS = range(2000, 3000)
# Interrupted, and out of time on MariaDB and on MySQL.
_STOPPED = frozenset({1317, 1969, 3024})
# Disk full, storage engine, shutdown, network, lock wait, deadlock, killed, idle for too long.
_NOT_THE_QUERY = frozenset({1021, 1030, 1053, 1152, *range(1158, 1162), 1205, 1213, 1927, 4031})


class MySqlSession:
    def __init__(
        self, address: Address, arguments: Mapping[str, Any], timezone: str, deadline: Deadline
    ) -> None:
        self._address = address
        self._arguments = arguments
        self._timezone = timezone
        self._is_running = False
        # A connection's id may be somebody else's after a restart, so statements carry a tag.
        self._tag = f"/* leadline {secrets.token_hex(8)} */"
        try:
            # Untyped, since PyMySQL keeps column types and its read timeout in private attributes.
            self._connection: Any = self._connect(min(CONNECT_TIMEOUT_S, deadline.remaining_s + 1))
            with self._connection.cursor() as cursor:
                # START TRANSACTION READ ONLY would let CREATE TABLE through.
                cursor.execute("SET SESSION TRANSACTION READ ONLY")
                cursor.execute(_SETTINGS, [timezone])
                cursor.execute(_TIME_LIMIT)
                [(self._limit_name, given), *_] = cursor.fetchall()
        except (pymysql.Error, OSError, RuntimeError, ValueError) as error:
            raise unreachable(address, _message(error)) from None
        self._administrators_limit = float(given) or math.inf

    def begin(self, deadline: Deadline) -> None:
        limit_ms = server_limit_ms(deadline)
        wanted = limit_ms / 1000 if self._limit_name == "max_statement_time" else limit_ms
        limit = f"{min(wanted, self._administrators_limit):.3f}".removesuffix(".000")
        self._connection._read_timeout = CONNECT_TIMEOUT_S
        with self._translated(deadline):
            self._connection.query(f"SET SESSION {self._limit_name} = {limit}")

    def pages(self, sql: str, deadline: Deadline) -> Generator[Page, None, None]:
        self._connection._read_timeout = min(deadline.remaining_s + STOP_TIMEOUT_S, _LONGEST_S)
        cursor = self._connection.cursor(_Cursor)
        self._is_running = True
        with self._translated(deadline), deadline.watch(self._kill):
            cursor.execute(f"{self._tag} {sql}")
            fields = [field_of(field, self._timezone) for field in self._connection._result.fields]
            while True:
                rows = cursor.fetchmany(PAGE_ROWS)
                # A function that is cut short, such as BENCHMARK, returns as if it had finished.
                deadline.check()
                yield Page(fields, rows)
                if len(rows) < PAGE_ROWS:
                    break
            self._is_running = False

    def end(self) -> None:
        """Each statement is its own transaction, so nothing is held."""

    def close(self) -> None:
        self._kill()
        if self._connection._result:
            # Or else PyMySQL would try to read the remaining rows.
            self._connection._result.unbuffered_active = False
        with suppress(pymysql.Error):
            self._connection.close()

    def _connect(self, timeout_s: float) -> "pymysql.Connection[Any]":
        return pymysql.Connection(
            **self._arguments,
            conv={},
            autocommit=True,
            connect_timeout=timeout_s,
            read_timeout=timeout_s,
        )

    def _kill(self) -> None:
        """End this session from another connection, and wait until the server has done so."""
        if not self._is_running:
            return
        self._is_running = False
        patience = Deadline(STOP_TIMEOUT_S)
        with suppress(pymysql.Error, OSError), closing(self._connect(STOP_TIMEOUT_S)) as other:
            cursor = other.cursor()
            while cursor.execute(_TAGGED, [f"{self._tag}%"]) and not patience.over:
                other.query(f"KILL CONNECTION {int(cursor.fetchall()[0][0])}")
                time.sleep(POLL_S)

    @contextmanager
    def _translated(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            deadline.check()
            raise self._failure(error) from None

    def _failure(self, error: pymysql.Error) -> LeadlineError:
        code, message = error.args[0], _message(error)
        if code in _STOPPED:
            return stopped_by_server(message)
        if not self._connection.open or code in _CLIENT_ERRORS or code in _NOT_THE_QUERY:
            return unreachable(self._address, message or "the connection was lost")
        self._is_running = False
        if code == pymysql.constants.ER.PARSE_ERROR:
            # The full message would quote the rest of the SQL, with the policy's row filters.
            near = message.partition(" near '")[2].rpartition("' at line")[0].split(" ")[0]
            return QueryFailed(f"The server does not understand the syntax at {near!r}.")
        return QueryFailed(f"{message.rstrip('.')}.")


class _Cursor(SSCursor):
    def __del__(self) -> None:
        """Leave an abandoned result to the session. SSCursor would read it to its end."""


def _message(error: Exception) -> str:
    return str(error.args[-1]) if error.args else ""
