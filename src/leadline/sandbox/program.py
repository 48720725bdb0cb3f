"""One run of one piece of code, from its first line to its table."""

import ast
import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import cast

import psutil
import pyarrow as pa
import pydantic_monty as monty

from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed
from leadline.core.text import encodable
from leadline.core.values import as_text
from leadline.sandbox.shapes import SCALARS, to_table

Rows = list[dict[str, object]]

_MEMORY_BYTES = 400_000_000
_MOST_PRINTED = 1_000_000
_LONGEST_CODE = 100_000
_LONGEST_ERROR = 300

_NO_OUTSIDE = "There are no files, network or environment here. Read data by name or with sql()."
_REMEDIES = {
    "ModuleNotFoundError": "Use plain Python on lists of dicts, or sql(). The modules are math, "
    "statistics, decimal, datetime, re, json, collections, itertools and functools.",
    "MemoryError": "Keep less; filter or aggregate with sql() first.",
    "RecursionError": "Use a loop.",
    "NotImplementedError": "Use simpler Python: this interpreter lacks that feature.",
    "PermissionError": _NO_OUTSIDE,
}


class Program:
    def __init__(
        self,
        code: str,
        tables: Mapping[str, Callable[[], Rows]],
        sql: Callable[[str], Rows],
        deadline: Deadline,
    ) -> None:
        if len(code) > _LONGEST_CODE:
            raise QueryFailed(
                f"The code has more than {_LONGEST_CODE:,} characters.",
                remedy="Read data by name instead of pasting it.",
            )
        self._code = encodable(code)
        self._tables = tables
        self._sql = sql
        self._deadline = deadline
        self._printed = io.StringIO()
        self._columns_read: set[str] = set()

    def run(self, pool: monty.Monty) -> pa.Table:
        try:
            value = self._evaluate(pool)
        except monty.MontyError as error:
            self._deadline.check()
            if not self._printed_too_much:
                raise self._explained(error) from None
        if self._printed_too_much:
            raise QueryFailed("The code printed too much.", remedy="Print only the answer.")
        if value is None:
            value = _read_printed(self._printed.getvalue())
        return to_table(value, self._is_heading)

    @property
    def _printed_too_much(self) -> bool:
        return self._printed.tell() > _MOST_PRINTED

    def _is_heading(self, key: object) -> bool:
        """Column names reach the model freely, so a stored value must never become one."""
        if not isinstance(key, str):
            return False
        spelt = rf"""(["']){re.escape(key)}\1|\b{re.escape(key)}[=:]"""
        return key in self._columns_read or re.search(spelt, self._code) is not None

    def _evaluate(self, pool: monty.Monty) -> object:
        limits = monty.ResourceLimits(
            max_memory=_MEMORY_BYTES, max_feed_duration_secs=self._deadline.timeout_s
        )
        policy = monty.OSPolicy(sleep="zero", random_start={"seed": 0})
        with pool.checkout(limits=limits, os_policy=policy) as session:
            stop = partial(_kill, psutil.Process(cast(int, session.worker_pid)))
            with self._deadline.watch(stop):
                value = self._feed(session, stop)
                if value is None:
                    with suppress(monty.MontyRuntimeError):
                        value = session.feed_run("result")
                return value

    def _feed(self, session: monty.MontySession, stop: Callable[[], None]) -> object:
        def collect(stream: str, text: str) -> None:
            # An exception from here would be held back until the code ends.
            if self._printed_too_much:
                stop()
            else:
                self._printed.write(text)

        step = session.feed_start(self._code, print_callback=collect)
        while not isinstance(step, monty.MontyComplete):
            self._deadline.check()
            match step:
                case monty.NameLookupSnapshot(variable_name=name) if name in self._tables:
                    step = step.resume(value=self._admit(self._tables[name]()))
                case monty.FunctionSnapshot(function_name="sql"):
                    step = step.resume(self._query([*step.args, *step.kwargs.values()]))
                case _:
                    step = step.resume_auto()
        return step.output

    def _query(self, arguments: list[object]) -> monty.ExternalResult:
        match arguments:
            case [str(query)]:
                return {"return_value": self._admit(self._sql(query))}
        return {"exception": TypeError("sql() takes one query, as a string")}

    def _admit(self, rows: Rows) -> object:
        self._columns_read.update(rows[0] if rows else ())
        return _portable(rows)

    def _explained(self, error: monty.MontyError) -> QueryFailed:
        if not isinstance(error, monty.MontySyntaxError | monty.MontyRuntimeError):
            return QueryFailed("The code crashed its interpreter.", remedy=_REMEDIES["MemoryError"])
        said = error.display("type-msg")[:_LONGEST_ERROR].rstrip(".")
        frames = error.traceback()
        place = f" on line {frames[-1].line}" if frames else ""
        kind = said.partition(":")[0]
        return QueryFailed(f"The code failed{place}: {said}.", remedy=self._remedy(kind, said))

    def _remedy(self, kind: str, said: str) -> str:
        if kind == "NameError":
            return f"The names given are {', '.join([*self._tables, 'sql'])}."
        if kind == "AttributeError" and "'list' object" in said:
            return "A table is a list of dicts, one for each row."
        if "not supported in this environment" in said:
            return _NO_OUTSIDE
        return _REMEDIES.get(kind, "Correct that line.")


def _kill(worker: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        worker.kill()


def _portable(value: object) -> object:
    """Values that the interpreter has no type for, such as UUIDs, enter it as text."""
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, pa.MonthDayNano):
        if value.months or value.nanoseconds % 1_000:  # A month has no fixed length.
            return as_text(value)
        return timedelta(days=value.days, microseconds=value.nanoseconds // 1_000)
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(item) for item in value]
    return as_text(value)


def _read_printed(text: str) -> object:
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        raise QueryFailed(
            "The code gave no value.",
            remedy="End it with an expression, or assign the answer to `result`.",
        )
    values = [_literal(line) for line in lines]
    return values[0] if len(values) == 1 else values


def _literal(line: str) -> object:
    """Recover a printed number or collection. Anything else stays the text that it is."""
    try:
        value = ast.literal_eval(line)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return line
    if repr(value) == line:
        return value
    return Decimal(line) if re.fullmatch(r"-?\d+\.\d+", line) else line
