"""Slow work, such as a model reading its prompt, shown to the client whose request it is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from leadline.core.progress import Progress

_PAUSE_S = 0.2


@dataclass(frozen=True, slots=True)
class Underway:
    label: str
    share: float | None
    """How much of it is done, from 0 to 1, where that is known."""


Listener = Callable[[Underway | None], None]
"""Gets None when the work has ended."""
_listener = ContextVar[Listener | None]("listener", default=None)


@contextmanager
def reported_to(listener: Listener | None) -> Iterator[None]:
    """Pass on the progress of whatever this thread does."""
    before = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(before)


class RelayedProgress(Progress):
    """Reports to the server's own terminal, and to the listener of the thread at work."""

    def __init__(self, own: Progress) -> None:
        self._own = own

    def notice(self, text: str) -> None:
        self._own.notice(text)

    def confirm(self, question: str) -> bool:
        return self._own.confirm(question)

    @contextmanager
    def task(
        self, label: str, total: float | None = None, *, in_bytes: bool = False
    ) -> Iterator[Callable[[float], None]]:
        listener = _listener.get() or (lambda underway: None)
        done, due = 0.0, 0.0
        with self._own.task(label, total, in_bytes=in_bytes) as show:

            def advance(amount: float) -> None:
                nonlocal done, due
                show(amount)
                done += amount
                if time.monotonic() >= due:
                    due = time.monotonic() + _PAUSE_S
                    listener(Underway(label, min(done / total, 1) if total else None))

            listener(Underway(label, 0 if total else None))
            try:
                yield advance
            finally:
                listener(None)
