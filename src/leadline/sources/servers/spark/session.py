"""One Spark Connect session. The client's calls cannot be interrupted, so a thread makes them."""

import atexit
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import grpc
import pyarrow as pa

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import LeadlineError, QueryFailed, QueryTimedOut, Refused
from leadline.core.values import rows_of
from leadline.core.wording import byte_size
from leadline.sources.servers.address import Address
from leadline.sources.servers.base import stopped_by_server, unreachable
from leadline.sources.servers.pool import STOP_TIMEOUT_S
from leadline.sources.servers.spark.driver import (
    PySparkException,
    RpcDeadlines,
    SparkConnectClient,
    proto,
)
from leadline.sources.servers.spark.settings import SETTINGS, connection_string
from leadline.sources.servers.spark.types import readable
from leadline.sources.zones import is_zone

Value = TypeVar("Value")

_ZONE = "spark.sql.session.timeZone"
# A new session loads its catalogs, which takes longer than other servers need to answer.
_START_TIMEOUT_S = 60
_CLIENT_ERRORS = (PySparkException, grpc.RpcError, ValueError)
_STOPPED = ("OPERATION_CANCELED", "SPARK_JOB_CANCELLED", "QUERY_EXECUTION_TIMEOUT")
_NOT_THE_QUERY = ("FAILED_READ_FILE", "INVALID_HANDLE")
_FROM_SPARK = (grpc.StatusCode.INTERNAL, grpc.StatusCode.UNKNOWN)
# These parts quote the SQL or its plan, with the policy's row filters, or suggest denied names.
_QUOTING = re.compile(r"(?s)(?:\s*Did you mean|\s*SQLSTATE|;?\n\n|;\n|\n==).*")
_CONDITION = re.compile(r'(?<=condition) ".*"')


class SparkConnection:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._is_running = False
        self._bytes_read = 0
        self._worker = ThreadPoolExecutor(1, "leadline-spark")
        self.time_zone = ""
        self._client = SparkConnectClient(
            connection_string(address),
            rpc_deadlines=RpcDeadlines(interrupt=STOP_TIMEOUT_S, release_session=STOP_TIMEOUT_S),
        )
        # It would go on trying a dead server for ten minutes.
        self._client.set_retry_policies([])
        self._client.register_progress_handler(self._note_progress)
        # An open client would call the server while Python shuts down, which can hang.
        atexit.register(self._client.close)

    def begin(self, deadline: Deadline) -> None:
        """Set everything each time, since the server forgets a session that has been idle."""
        patience = Deadline(_START_TIMEOUT_S)
        try:
            self.time_zone = self._await(self._configure, deadline.check, patience.check)
        except QueryTimedOut:
            deadline.check()
            raise unreachable(self._address, "it does not answer") from None

    def batches(self, sql: str, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        # Spark has no read-only mode, but its grammar allows only a query in parentheses.
        return self._execute(_statement(f"({sql}\n)"), deadline)

    def explain(self, sql: str, deadline: Deadline) -> str:
        [[[plan]]] = self.show([f"EXPLAIN COST ({sql}\n)"], deadline)
        return str(plan)

    def show(self, commands: Sequence[str], deadline: Deadline) -> list[list[Any]]:
        """Run several of Leadline's own commands in one request, and return each one's rows."""
        numbered = [_numbered(_statement(command), n) for n, command in enumerate(commands)]
        # Each would otherwise be a task of its own.
        together = proto.Repartition(input=_union(numbered), num_partitions=1, shuffle=False)
        found: list[list[Any]] = [[] for _ in commands]
        for batch in self._execute(proto.Relation(repartition=together), deadline):
            for number, *row in rows_of(batch):
                found[int(str(number))].append(row)
        return found

    def end(self) -> None:
        """Nothing is held between queries."""

    def close(self) -> None:
        with suppress(*_CLIENT_ERRORS):
            if self._is_running:
                self._client.interrupt_all()
            if self.time_zone:
                self._client.release_session()
        atexit.unregister(self._client.close)
        self._client.close()
        self._worker.shutdown()

    def _configure(self) -> str:
        zone = self._address.options.get("timezone")
        if zone:
            self._set({_ZONE: zone}, silent=False)
        # Databricks' serverless compute fixes most settings.
        self._set(SETTINGS, silent=True)
        return _arrow_zone(zone or self._client.get_configs(_ZONE)[0])

    def _set(self, settings: dict[str, str], *, silent: bool) -> None:
        pairs = [proto.KeyValue(key=key, value=value) for key, value in settings.items()]
        change = proto.ConfigRequest.Set(pairs=pairs, silent=silent)
        self._client.config(proto.ConfigRequest.Operation(set=change))

    def _execute(self, root: Any, deadline: Deadline) -> Generator[pa.RecordBatch, None, None]:
        self._is_running, self._bytes_read = True, 0
        step = partial(next, self._fetch(root, deadline.tag), None)
        within_budget = partial(self._check_bytes, deadline)
        while (batch := self._await(step, deadline.check, within_budget)) is not None:
            yield batch
        self._is_running = False

    def _fetch(self, root: Any, tag: str) -> Iterator[pa.RecordBatch]:
        """A data frame's own Arrow stream would need Python on the cluster's workers."""
        self._client.clear_tags()
        self._client.add_tag(tag)
        for part in self._client.to_table_as_iterator(proto.Plan(root=root), {}):
            if isinstance(part, pa.Table):
                batches = part.to_batches() or [pa.RecordBatch.from_pylist([], part.schema)]
                yield from (readable(batch, self.time_zone) for batch in batches)

    def _note_progress(self, stages: Iterable[Any] | None, **_: object) -> None:
        self._bytes_read = sum(stage.num_bytes_read for stage in stages or ())

    def _check_bytes(self, deadline: Deadline) -> None:
        """Spark has no cap of its own, and often no estimate, but it reports what it has read."""
        if deadline.allowance and self._bytes_read > deadline.allowance.most:
            raise Refused(
                f"The query was stopped after scanning {byte_size(self._bytes_read)}.",
                rule="cost",
                remedy="Filter on a partition, or raise limits.max_scan_bytes in the policy.",
            )

    def _await(self, work: Callable[[], Value], *checks: Callable[[], None]) -> Value:
        future = self._worker.submit(work)
        while not wait([future], POLL_S).done:
            for check in checks:
                check()
        try:
            return future.result()
        except _CLIENT_ERRORS as error:
            raise self._failure(error) from None

    def _failure(self, error: Any) -> LeadlineError:
        status = error.getGrpcStatusCode() if hasattr(error, "getGrpcStatusCode") else None
        if status not in _FROM_SPARK:
            details = re.search(r'details = "(.*)"', str(error))
            return unreachable(self._address, details[1] if details else error)
        condition = error.getCondition() or ""
        message = _CONDITION.sub("", _QUOTING.sub("", str(error).strip())).rstrip(".")
        if condition.startswith(_STOPPED):
            return stopped_by_server(message)
        if condition.startswith(_NOT_THE_QUERY):
            return unreachable(self._address, message)
        self._is_running = False
        return QueryFailed(f"{' '.join(message.split())}.")


def _arrow_zone(name: str) -> str:
    """Java also writes an offset as GMT+8 or UTC+05:30."""
    if offset := re.fullmatch(r"(?:GMT|UTC?)?([+-])(\d\d?):?(\d\d)?", name):
        return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}"
    return name if is_zone(name) else "UTC"


def _statement(sql: str) -> Any:
    return proto.Relation(sql=proto.SQL(query=sql))


def _numbered(relation: Any, number: int) -> Any:
    columns = [
        proto.Expression(literal=proto.Expression.Literal(integer=number)),
        proto.Expression(unresolved_star=proto.Expression.UnresolvedStar()),
    ]
    return proto.Relation(project=proto.Project(input=relation, expressions=columns))


def _union(relations: Sequence[Any]) -> Any:
    """Halving keeps the message shallow enough for protobuf."""
    if len(relations) == 1:
        return relations[0]
    middle = len(relations) // 2
    both = proto.SetOperation(
        left_input=_union(relations[:middle]),
        right_input=_union(relations[middle:]),
        set_op_type=proto.SetOperation.SET_OP_TYPE_UNION,
        is_all=True,
    )
    return proto.Relation(set_op=both)
