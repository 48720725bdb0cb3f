"""Runs blocking work on threads of its own, so that a slow query holds up nobody else."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from leadline.core.errors import LeadlineError
from leadline.server import limits

_T = TypeVar("_T")


class Busy(LeadlineError):
    def __init__(self) -> None:
        super().__init__(
            f"The server is already running {limits.RUNNING_AT_ONCE} requests.",
            remedy="Try again in a moment.",
        )


class Workers:
    def __init__(self) -> None:
        self._places = threading.BoundedSemaphore(limits.RUNNING_AT_ONCE)

    def start(self, work: Callable[[threading.Event], _T]) -> "asyncio.Future[_T]":
        """Start at once, or raise Busy. Cancelling the future sets the event that `work` gets."""
        if not self._places.acquire(blocking=False):
            raise Busy
        loop, cancel = asyncio.get_running_loop(), threading.Event()
        future: asyncio.Future[_T] = loop.create_future()
        future.add_done_callback(lambda _: cancel.set())

        def settle(setter: Callable[[object], None], outcome: object) -> None:
            if not future.done():
                setter(outcome)

        def run() -> None:
            outcome: tuple[Callable[..., None], object]
            try:
                outcome = future.set_result, work(cancel)
            except Exception as error:
                outcome = future.set_exception, error
            self._places.release()
            if not loop.is_closed():
                loop.call_soon_threadsafe(settle, *outcome)

        # A daemon, since a model in mid-reply cannot be interrupted and must not delay an exit.
        threading.Thread(target=run, daemon=True).start()
        return future
