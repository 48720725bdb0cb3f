"""One MySQL or MariaDB connection."""

import time
from collections.abc import Iterator, Mapping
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
SET SESSION sql_mode = IF(FIND_IN_SET('ONLY_FULL_GROUP_BY', @@sql_mode), 'ONLY_FULL_GROUP_BY', ''),
  sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, group_concat_max_len = 67108864,
  sql_quote_show_create = 1, net_write_timeout = 600, time_zone = {timezone}
"""
# A shorter time limit set by the server's administrator stands.
_LIMIT = "SET {name} = IF(@@GLOBAL.{name} BETWEEN 1e-6 AND {limit}, @@GLOBAL.{name}, {limit})"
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
        try:
            # Untyped, since PyMySQL keeps column types and its read timeout in private attributes.
            self._connection: Any = self._connect(min(CONNECT_TIMEOUT_S, deadline.remaining_s + 1))
            self._is_mariadb = "mariadb" in self._connection.get_server_info().lower()
            # START TRANSACTION READ ONLY would let CREATE TABLE through.
            self._connection.query("SET SESSION TRANSACTION READ ONLY")
            zone = pymysql.converters.escape_str(timezone)
            self._connection.query(_SETTINGS.format(timezone=zone))
        except (pymysql.Error, OSError, RuntimeError, ValueError) as error:
            raise unreachable(address, _message(error)) from None

    def begin(self, deadline: Deadline) -> None:
        limit_ms = server_limit_ms(deadline)
        if self._is_mariadb:
            statement = _LIMIT.format(name="max_statement_time", limit=limit_ms / 1000)
        else:
            statement = _LIMIT.format(name="max_execution_time", limit=limit_ms)
        self._connection._read_timeout = CONNECT_TIMEOUT_S
        with self._translated(deadline):
            self._connection.query(statement)

    def pages(self, sql: str, deadline: Deadline) -> Iterator[Page]:
        self._connection._read_timeout = min(deadline.remaining_s + STOP_TIMEOUT_S, _LONGEST_S)
        cursor = self._connection.cursor(_Cursor)
        self._is_running = True
        with self._translated(deadline), deadline.watch(self._kill):
            cursor.execute(sql)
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
        thread = self._connection.thread_id()
        patience = Deadline(STOP_TIMEOUT_S)
        with suppress(pymysql.Error, OSError), closing(self._connect(STOP_TIMEOUT_S)) as other:
            other.query(f"KILL CONNECTION {thread}")
            is_listed = f"SELECT 1 FROM information_schema.processlist WHERE id = {thread}"
            while other.query(is_listed) and not patience.over:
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
