"""One MySQL or MariaDB connection."""

import math
import re
import secrets
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import pyarrow as pa
import pymysql
from pymysql.cursors import SSCursor

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import LeadlineError, QueryFailed
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import server_limit_ms, stopped_by_server, tagged, unreachable
from leadline.sources.servers.batches import PAGE_ROWS, RowPage, to_batches
from leadline.sources.servers.mysql.types import field_of
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, STOP_TIMEOUT_S
from leadline.sources.zones import WEEKS, is_zone, zone_with

# A mode such as ANSI_QUOTES or NO_BACKSLASH_ESCAPES would read other SQL than the guard checked.
# The server's own limits on rows and on GROUP_CONCAT would cut results short in silence.
_SETTINGS = """
SET SESSION sql_mode = IF(FIND_IN_SET('ONLY_FULL_GROUP_BY', @@sql_mode), 'ONLY_FULL_GROUP_BY', ','),
  sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, group_concat_max_len = 67108864,
  net_write_timeout = 600, time_zone = COALESCE(NULLIF(%s, ''), @@time_zone)
"""
_NUMBERS = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(math.isqrt(len(WEEKS))))
_OFFSETS = f"""
SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(instant)) - instant FROM (
  SELECT {WEEKS.start} + {WEEKS.step} * (a.n * {math.isqrt(len(WEEKS))} + b.n) AS instant
  FROM ({_NUMBERS}) a, ({_NUMBERS}) b) weeks ORDER BY instant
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


class ExplainDenied(QueryFailed):
    """EXPLAIN of a view needs SHOW VIEW, and rights on its tables. Reading it needs neither."""


class MySqlSession:
    def __init__(self, address: Address, arguments: Mapping[str, Any], deadline: Deadline) -> None:
        self._address = address
        self._arguments = arguments
        self._is_running = False
        # A connection's id may be somebody else's after a restart, so statements carry a tag.
        self._tag = f"/* leadline {secrets.token_hex(8)} */"
        try:
            # Untyped, since PyMySQL keeps column types and its read timeout in private attributes.
            self._connection: Any = self._connect(min(CONNECT_TIMEOUT_S, deadline.remaining_s + 1))
            with self._connection.cursor() as cursor:
                # START TRANSACTION READ ONLY would let CREATE TABLE through.
                cursor.execute("SET SESSION TRANSACTION READ ONLY")
                cursor.execute(_SETTINGS, [address.options.get("timezone", "")])
                self.time_zone = _time_zone(cursor)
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

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        return to_batches(self._pages(tagged(sql, deadline), deadline))

    def _pages(self, sql: str, deadline: Deadline) -> Generator[RowPage, None, None]:
        self._connection._read_timeout = min(deadline.remaining_s + STOP_TIMEOUT_S, _LONGEST_S)
        cursor = self._connection.cursor(_Cursor)
        self._is_running = True
        with self._translated(deadline), deadline.watch(self._kill):
            cursor.execute(f"{self._tag} {sql}")
            has_window = bool(re.search(r"(?i)\bOVER\b", sql))
            fields = [
                field_of(field, self.time_zone, has_window=has_window)
                for field in self._connection._result.fields
            ]
            while True:
                rows = cursor.fetchmany(PAGE_ROWS)
                # A function that is cut short, such as BENCHMARK, returns as if it had finished.
                deadline.check()
                yield RowPage(fields, rows)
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
        if code == pymysql.constants.ER.VIEW_NO_EXPLAIN:
            return ExplainDenied(message)
        if code == pymysql.constants.ER.PARSE_ERROR:
            # The full message would quote the rest of the SQL, with the policy's row filters.
            near = message.partition(" near '")[2].rpartition("' at line")[0].split(" ")[0]
            return QueryFailed(f"The server does not understand the syntax at {near!r}.")
        return QueryFailed(f"{message.rstrip('.')}.")


class _Cursor(SSCursor):
    def __del__(self) -> None:
        """Leave an abandoned result to the session. SSCursor would read it to its end."""


def _time_zone(cursor: Any) -> str:
    """The default is SYSTEM, which the server names only by an abbreviation such as CST."""
    cursor.execute("SELECT @@time_zone")
    [(name,)] = cursor.fetchall()
    if is_zone(name):
        return str(name)
    cursor.execute(_OFFSETS)
    return zone_with(tuple(int(offset) for (offset,) in cursor.fetchall()))


def _message(error: Exception) -> str:
    return str(error.args[-1]) if error.args else ""
