"""One PostgreSQL connection, driven through libpq so that no wait outlasts the deadline.

A statement goes by the extended protocol, which takes one statement only, and its rows arrive in
chunks. A server-side cursor would also bound memory, but it rules out parallel plans.
"""

import math
import selectors
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress

import psycopg
import pyarrow as pa
from psycopg import pq
from psycopg.adapt import Transformer
from psycopg.pq.abc import PGresult

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import BadInput, LeadlineError, QueryFailed, QueryTimedOut
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import (
    promptly,
    server_limit_ms,
    stopped_by_server,
    tagged,
    unreachable,
)
from leadline.sources.servers.batches import PAGE_ROWS, DriverColumn, RowPage, to_batches
from leadline.sources.servers.decoders import Decoder
from leadline.sources.servers.pool import CONNECT_TIMEOUT_S, STOP_TIMEOUT_S
from leadline.sources.servers.postgres.types import decoders_for, field_of, loader_oid
from leadline.sources.zones import WEEKS, is_zone, zone_with

# Settings last for the transaction, so that they are safe behind a transaction pooler.
# The role's own search path follows pg_catalog, for the operators of extensions such as citext.
# A shorter time limit set by the server's administrator stands.
_BEGIN = """
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL standard_conforming_strings = on;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL DateStyle = ISO;
SET LOCAL IntervalStyle = postgres;
SET LOCAL bytea_output = hex;
SET LOCAL idle_in_transaction_session_timeout = {limit_ms};
SET LOCAL extra_float_digits = 3;
SELECT pg_catalog.set_config('search_path', pg_catalog.concat_ws(
  ', ', 'pg_catalog', nullif(pg_catalog.current_setting('search_path'), '')), true);
SELECT pg_catalog.set_config('statement_timeout', least({limit_ms}, nullif(
  1000 * extract(epoch FROM pg_catalog.current_setting('statement_timeout')::interval), 0
))::bigint::text, true), pg_catalog.scale('0'::pg_catalog.money::numeric)
"""
_OFFSETS = f"""
SELECT extract(timezone FROM to_timestamp(n))::int
FROM generate_series({WEEKS[0]}::int8, {WEEKS[-1]}, {WEEKS.step}) n ORDER BY n
"""
# Redshift speaks PostgreSQL's protocol, as the version that it was forked from.
_REDSHIFT_VERSION = 80002
_CANCEL_AGAIN_S = 0.5
_QUERY_CANCELED = "57014"
# A lost connection, a shutdown, a conflict with recovery, a lock, and faults of the server's own.
_NOT_THE_QUERY = ("08", "57", "40", "55P03", "53300", "58", "XX001", "XX002")


def redshift_refusal() -> BadInput:
    return BadInput(
        "Redshift is not supported.",
        remedy="Query it through Trino's Redshift connector, or unload its tables to Parquet.",
    )


class PostgresSession:
    def __init__(self, address: Address, parameters: Mapping[str, str], deadline: Deadline) -> None:
        self._address = address
        patience_s = math.ceil(min(CONNECT_TIMEOUT_S, deadline.remaining_s + 1))
        settings = {"connect_timeout": str(patience_s), **parameters, "client_encoding": "utf8"}
        with self._translated():
            conninfo = psycopg.conninfo.make_conninfo("", **settings)
            self._connection = psycopg.connect(conninfo, autocommit=True)
        self._wire = self._connection.pgconn
        if self._wire.server_version == _REDSHIFT_VERSION:
            self._connection.close()
            raise redshift_refusal()
        self.time_zone = "UTC"
        self._decoders: Mapping[str, Decoder] = {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._wire.socket, selectors.EVENT_READ)

    def begin(self, deadline: Deadline) -> None:
        settings = self._command(_BEGIN.format(limit_ms=server_limit_ms(deadline)))
        self.time_zone = (self._wire.parameter_status(b"TimeZone") or b"").decode()
        # PostgreSQL reads a bare offset as POSIX does, with the opposite sign.
        if self.time_zone.startswith(("+", "-")) or not is_zone(self.time_zone):
            offsets = self._command(_OFFSETS)
            self.time_zone = zone_with(tuple(_number(offsets, n, 0) for n in range(len(WEEKS))))
        self._decoders = decoders_for(self.time_zone, money_scale=_number(settings, 0, 1))

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        return to_batches(self._pages(tagged(sql, deadline), deadline))

    def _pages(self, sql: str, deadline: Deadline) -> Generator[RowPage, None, None]:
        if "\0" in sql:
            raise QueryFailed("PostgreSQL's text cannot hold a NUL character.", remedy="Remove it.")
        fields: list[DriverColumn] = []
        loader = Transformer(self._connection)
        with self._translated():
            self._wire.send_query_params(sql.encode(), None)
            if psycopg.capabilities.has_stream_chunked():
                self._wire.set_chunked_rows_mode(PAGE_ROWS)
            else:
                self._wire.set_single_row_mode()
            for result in self._results(deadline):
                loader.set_pgresult(result, set_loaders=False)
                if not fields:
                    columns = range(result.nfields)
                    fields = [field_of(result, n, self._decoders) for n in columns]
                    oids = [loader_oid(result.ftype(n)) for n in columns]
                    loader.set_loader_types(oids, pq.Format.TEXT)
                yield RowPage(fields, loader.load_rows(0, result.ntuples, tuple))

    def end(self) -> None:
        self._command("ROLLBACK")

    def close(self) -> None:
        with suppress(psycopg.Error, LeadlineError):
            if self._wire.transaction_status == pq.TransactionStatus.ACTIVE:
                self._cancel()
        self._selector.close()
        self._connection.close()

    def _cancel(self) -> None:
        """Ask until the statement stops: the server drops a request that comes as one starts."""
        patience = Deadline(STOP_TIMEOUT_S)
        while not patience.over:
            self._connection.cancel_safe(timeout=STOP_TIMEOUT_S)
            with suppress(QueryTimedOut):
                moment = Deadline(_CANCEL_AGAIN_S)
                while self._next_result(moment) is not None:
                    pass
                return

    def _command(self, sql: str) -> PGresult:
        """Run a few statements of Leadline's own, and return the last one's result."""
        with promptly(self._address) as deadline, self._translated():
            self._wire.send_query(sql.encode())
            return list(self._results(deadline))[-1]

    def _results(self, deadline: Deadline) -> Iterator[PGresult]:
        failure = None
        while (result := self._next_result(deadline)) is not None:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                failure = failure or self._failure(result)
            else:
                yield result
        if failure:
            deadline.check()
            raise failure

    def _next_result(self, deadline: Deadline) -> PGresult | None:
        deadline.check()
        while self._wire.flush() or self._wire.is_busy():
            self._selector.select(POLL_S)
            deadline.check()
            self._wire.consume_input()
        return self._wire.get_result()

    def _failure(self, result: PGresult) -> LeadlineError:
        report = psycopg.errors.Diagnostic(result)
        # The full message would quote the regenerated SQL, which may hold the policy's row filters.
        message = report.message_primary or result.get_error_message()
        if report.sqlstate == _QUERY_CANCELED:
            return stopped_by_server(message)
        if not report.sqlstate or report.sqlstate.startswith(_NOT_THE_QUERY):
            return unreachable(self._address, message)
        return QueryFailed(f"{message}.", remedy=report.message_hint or "")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, OSError, UnicodeError) as error:
            raise unreachable(self._address, error) from None


def _number(result: PGresult, row: int, column: int) -> int:
    return int(result.get_value(row, column) or 0)
