"""A model that opens on a thread of its own, so that a server need not wait for its download."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from leadline.core.errors import Cancelled, ModelNotReady
from leadline.core.model import Model
from leadline.core.progress import Progress

_LONGEST_WAIT_S = 20  # MCP clients give a whole call about a minute.
_WAIT_TO_STOP_S = 5


@dataclass(frozen=True, slots=True)
class _Task:
    label: str
    total: float | None
    in_bytes: bool
    done: float = 0

    def __str__(self) -> str:
        if not self.total:
            return self.label
        size = f" of {self.total / 1e9:.1f} GB" if self.in_bytes else ""
        return f"{self.label}: {min(self.done / self.total, 1):.0%}{size}"


class BackgroundLoad(Progress):
    """Opens one model, and is the progress that the opening reports to. It asks nobody anything."""

    def __init__(self, opener: Callable[[Progress], Model], watcher: Progress) -> None:
        self._opener = opener
        self._watcher = watcher
        self._changed = threading.Condition()
        self._outcome: Model | Exception | None = None
        self._task: _Task | None = None
        self._thread: threading.Thread | None = None
        self._closed = False

    def get(self) -> Model:
        """Return the model. Raises ModelNotReady at once during a download, or after a short wait.

        The first call starts the work. After one that raised its failure, the next tries again.
        """
        with self._changed:
            if self._thread is None:
                self._outcome = None
                self._thread = threading.Thread(target=self._open, daemon=True)
                self._thread.start()
            self._changed.wait_for(self._has_news, _LONGEST_WAIT_S)
            outcome = self._outcome
            if self._closed:
                raise Cancelled
            if outcome is None:
                raise ModelNotReady(
                    f"The model is not ready yet. {self._task or 'It is being loaded'}.",
                    remedy="Ask again in a while. `leadline fetch` gets a model ahead of time.",
                )
            if isinstance(outcome, Exception):
                self._thread = None
                raise outcome
            return outcome

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            thread, outcome = self._thread, self._outcome
        if outcome is not None and not isinstance(outcome, Exception):
            outcome.close()
        if thread:
            # A thread that is inside a native library when Python ends can abort the process.
            thread.join(_WAIT_TO_STOP_S)

    def notice(self, text: str) -> None:
        self._watcher.notice(text)

    @contextmanager
    def task(
        self, label: str, total: float | None = None, *, in_bytes: bool = False
    ) -> Iterator[Callable[[float], None]]:
        with self._watcher.task(label, total, in_bytes=in_bytes) as show:

            def advance(amount: float) -> None:
                with self._changed:
                    if self._closed:
                        raise Cancelled
                    task = self._task or _Task(label, total, in_bytes)
                    self._task = replace(task, done=task.done + amount)
                    self._changed.notify_all()
                show(amount)

            try:
                advance(0)
                yield advance
            finally:
                with self._changed:
                    self._task = None

    def _has_news(self) -> bool:
        downloading = self._task is not None and self._task.in_bytes
        return self._closed or self._outcome is not None or downloading

    def _open(self) -> None:
        outcome: Model | Exception
        try:
            outcome = self._opener(self)
        except Exception as error:
            outcome = error
        with self._changed:
            self._outcome, unwanted = outcome, self._closed
            self._changed.notify_all()
        if unwanted and not isinstance(outcome, Exception):
            outcome.close()
