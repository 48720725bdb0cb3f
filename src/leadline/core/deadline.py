"""The limits of one piece of work, and the signal that cancels it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from leadline.core.errors import Cancelled, LeadlineError, QueryTimedOut

POLL_S = 0.05


@dataclass(slots=True)
class ByteAllowance:
    """What one query may scan, and what it turned out to cost."""

    most: int
    """For an engine that can stop at a limit of its own."""
    billed: int | None = None
    """Set by a source whose engine says. Otherwise the estimate is charged."""


class Deadline:
    def __init__(
        self,
        timeout_s: float,
        cancel: threading.Event | None = None,
        *,
        trail_id: str = "",
        max_scan_rows: int | None = None,
        late: LeadlineError | None = None,
    ) -> None:
        """`late` is raised when the time is up, if that is not for the limit of one query."""
        self.timeout_s = timeout_s
        self.max_scan_rows = max_scan_rows
        """For an engine that counts the rows that it reads, and can stop at a limit."""
        self.allowance: ByteAllowance | None = None
        """That of the running query, on a `Metered` source."""
        self.tag = f"leadline:{trail_id}" if trail_id else "leadline"
        """What a server's own log shows beside each statement of this work."""
        self._ends = time.monotonic() + timeout_s
        self._cancel = cancel or threading.Event()
        self._late = late

    @property
    def remaining_s(self) -> float:
        return max(0.0, self._ends - time.monotonic())

    @property
    def over(self) -> bool:
        return self._cancel.is_set() or time.monotonic() >= self._ends

    def within(self, timeout_s: float, late: LeadlineError) -> "Deadline":
        """Return the deadline of a part of the work that has a limit of its own."""
        return (
            Deadline(timeout_s, self._cancel, late=late) if timeout_s < self.remaining_s else self
        )

    def check(self) -> None:
        """Raise Cancelled, or else `late` or QueryTimedOut, if the work should stop."""
        if self._cancel.is_set():
            raise Cancelled
        if self.over:
            raise self._late or QueryTimedOut(
                f"The query ran past the limit of {self.timeout_s:g} s.",
                remedy="Filter or aggregate earlier, or raise limits.timeout_s in the policy.",
            )

    @contextmanager
    def watch(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` from another thread, again and again, once the work should stop."""
        finished = threading.Event()

        def wait() -> None:
            while not finished.wait(POLL_S):
                if self.over:
                    interrupt()

        watcher = threading.Thread(target=wait, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
