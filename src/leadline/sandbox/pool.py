"""A pool of worker processes for model-written Python."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from leadline.core.deadline import Deadline

if TYPE_CHECKING:
    import pyarrow as pa
    from pydantic_monty import Monty

    from leadline.sandbox.program import Rows

_MOST_WORKERS = 8


class Sandbox:
    """Runs code without files, network or environment. Workers start on first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._opened = ExitStack()
        self._pool: Monty | None = None

    def run(
        self,
        code: str,
        *,
        tables: Mapping[str, Callable[[], Rows]],
        sql: Callable[[str], Rows],
        deadline: Deadline,
    ) -> pa.Table:
        """Return the last expression, else `result`, else what was printed, as a table.

        A table is loaded when the code first reads its name. Raises QueryFailed, QueryTimedOut,
        Cancelled, and whatever `sql` or a table's loader raises.
        """
        from leadline.sandbox.program import Program

        deadline.check()
        return Program(code, tables, sql, deadline).run(self._workers())

    def close(self) -> None:
        with self._lock:
            self._pool = None
            self._opened.close()

    def _workers(self) -> Monty:
        from pydantic_monty import Monty

        with self._lock:
            if self._pool is None:
                self._pool = self._opened.enter_context(Monty(max_processes=_MOST_WORKERS))
            return self._pool
