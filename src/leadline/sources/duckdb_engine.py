"""A locked-down, read-only DuckDB that streams Arrow."""

import functools
import re
import secrets
import tempfile
import threading
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from types import MappingProxyType
from typing import Any

import duckdb
import psutil
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import LeadlineError, QueryFailed, SourceUnavailable
from leadline.sources.ddl import literal
from leadline.sources.zones import in_zone, zones_in

NO_EXTENSIONS = MappingProxyType(
    {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
)

_BATCH_ROWS = 32_768
_QUERY_START = re.compile(r"(?i)[(\s]*(SELECT|WITH|FROM|PIVOT)\b")
# Arrow would garble these types or drop part of them, so they leave as DuckDB's own text.
_TEXT_ONLY_TYPES = frozenset(
    {"bignum", "bit", "geometry", "time with time zone", "uhugeint", "union", "variant"}
)
_NESTED_TYPES = frozenset({"array", "list", "map", "struct"})
# DuckDB shares one instance per file within a process, and it can be locked only once.
_OPENING = threading.Lock()


class DuckDBEngine:
    """Runs queries on one DuckDB file, or on nothing but their inputs when `path` is None.

    An open file is locked against writers. With `hold=False` it is open only while a
    connection is lent, and opening it again takes 20 ms or more.
    """

    def __init__(self, path: Path | None, *, hold: bool = True) -> None:
        self._path = path
        self._hold = hold
        self._held: duckdb.DuckDBPyConnection | None = None
        self._lent = 0
        self._lock = threading.Lock()

    def run(
        self,
        sql: str,
        deadline: Deadline,
        inputs: Mapping[str, object] = MappingProxyType({}),
        time_zone: str | None = None,
    ) -> Iterator[pa.RecordBatch]:
        """Stream one SELECT as at least one batch. `inputs` are Arrow tables or datasets by name.

        Raises QueryFailed, QueryTimedOut, Cancelled or SourceUnavailable.
        """
        deadline.check()
        # DuckDB works on a thread of its own, since Ctrl-C cannot reach into an Arrow stream.
        with (
            self.connection() as connection,
            ThreadPoolExecutor(1) as worker,
            closing(_stream(connection, sql, inputs, time_zone)) as batches,
        ):
            step = functools.partial(worker.submit, next, batches, None)
            while (batch := _finish(step(), connection, deadline)) is not None:
                deadline.check()
                yield batch

    @contextmanager
    def connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Lend a connection of one's own, so that a slow query blocks nobody."""
        with self._lock:
            root = self._held = self._held or _connect(self._path)
            # Unlike the root, a cursor never draws DuckDB's progress bar on stdout.
            connection = root.cursor()
            self._lent += 1
        try:
            yield connection
        finally:
            with self._lock, _OPENING:
                connection.close()
                self._lent -= 1
                if not (self._hold or self._lent):
                    root.close()
                    self._held = None

    def close(self) -> None:
        with self._lock:
            if self._held is not None:
                self._held.close()
                self._held = None


def spill_folder() -> str:
    """Name a private place for one DuckDB to spill to. Its default is beside the database."""
    return str(Path(_scratch().name, secrets.token_hex(8)))


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="leadline-", ignore_cleanup_errors=True)


def _connect(path: Path | None) -> duckdb.DuckDBPyConnection:
    config = {**NO_EXTENSIONS, "python_enable_replacements": False}
    with _OPENING:
        try:
            # The prefix stops DuckDB from choosing another reader by the file's suffix.
            name = ":memory:" if path is None else f"duckdb:{path}"
            connection = duckdb.connect(name, read_only=path is not None, config={**config})
        except duckdb.Error as error:
            raise SourceUnavailable(
                f"DuckDB cannot open {path}: {error}",
                remedy="Close any program or connection that has it open, or query a copy.",
            ) from error
        if connection.execute("SELECT current_setting('lock_configuration')").fetchall()[0][0]:
            return connection
        connection.execute(
            f"""
            SET temp_directory = {literal(spill_folder())};
            SET memory_limit = '{psutil.virtual_memory().total // 4}B';
            SET enable_external_access = false;
            SET allowed_configs = ['TimeZone'];
            SET lock_configuration = true;
            """
        )
        return connection


def _stream(
    connection: duckdb.DuckDBPyConnection,
    sql: str,
    inputs: Mapping[str, object],
    time_zone: str | None,
) -> Generator[pa.RecordBatch, None, None]:
    zone = _enter_zone(connection, inputs, time_zone) if inputs else None
    for name, data in inputs.items():
        connection.register(name, data)
    statements = connection.extract_statements(sql)
    kinds = [statement.type for statement in statements]
    # A PIVOT that does not list its values runs as several steps.
    pivots = kinds == [duckdb.StatementType.MULTI] and _QUERY_START.match(sql)
    if kinds != [duckdb.StatementType.SELECT] and not pivots:
        raise QueryFailed("Only a single SELECT can run here.", remedy="Send one query that reads.")
    relation = connection.sql(sql)
    names = relation.columns
    as_text = [_is_text_only(kind) for kind in relation.types]
    if any(as_text):
        relation = relation.project(
            ", ".join(f"#{n}::VARCHAR" if text else f"#{n}" for n, text in enumerate(as_text, 1))
        )
    with closing(relation.to_arrow_reader(_BATCH_ROWS)) as reader:
        first = next(reader, None)
        if first is None:
            first = pa.RecordBatch.from_arrays(
                [pa.nulls(0, field.type) for field in reader.schema], schema=reader.schema
            )
        for batch in chain([first], reader):
            yield (in_zone(batch, zone) if zone else batch).rename_columns(names)


def _enter_zone(
    connection: duckdb.DuckDBPyConnection, inputs: Mapping[str, Any], otherwise: str | None
) -> str:
    """Work in the zone of the inputs' instants, so that days begin where their server has them."""
    [(local,)] = connection.execute("SELECT current_setting('TimeZone')").fetchall()
    zones = [zone for data in inputs.values() for zone in zones_in(data.schema)]
    # Files have this machine's zone only for want of one of their own.
    zone = min(zones, key=lambda name: name == local, default=otherwise or local)
    connection.execute(
        "SET SESSION TimeZone = ?", [f"GMT{zone}" if zone.startswith(("+", "-")) else zone]
    )
    return str(zone)


def _finish(
    step: Future[pa.RecordBatch | None], connection: duckdb.DuckDBPyConnection, deadline: Deadline
) -> pa.RecordBatch | None:
    """Wait for the next batch. If the wait is cut short, stop the query before leaving."""
    try:
        while not wait([step], POLL_S).done:
            deadline.check()
    finally:
        while not step.done():
            connection.interrupt()
            wait([step], POLL_S)
    try:
        return step.result()
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise _failure(error) from error


def _is_text_only(kind: DuckDBPyType) -> bool:
    if kind.id in _NESTED_TYPES:
        parts = [part for _, part in kind.children if isinstance(part, DuckDBPyType)]
        return any(map(_is_text_only, parts))
    return kind.id in _TEXT_ONLY_TYPES


def _failure(error: Exception) -> LeadlineError:
    # DuckDB's excerpts and suggestions could show row filters, or names that the policy denies.
    message = re.split(r"\n\s*(?:LINE \d+:|Candidate bindings|Did you mean)", str(error))[0]
    if message.startswith(("IO Error", "FATAL Error", "Serialization Error")):
        return SourceUnavailable(message, remedy="Check the disk, or restore the file from a copy.")
    return QueryFailed(message)
