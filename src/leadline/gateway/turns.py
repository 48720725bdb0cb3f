"""Overlaps the waits of one question's independent tasks, which otherwise take turns."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from leadline.core.deadline import POLL_S
from leadline.core.errors import Cancelled
from leadline.core.trail import Step, Trail

T = TypeVar("T")
R = TypeVar("R")


@dataclass(slots=True)
class _Task:
    work: Callable[[], Any]
    outcome: Future[Any] = field(default_factory=Future)
    steps: list[Step] = field(default_factory=list)


class Turns:
    """Only the task at the head of a queue runs. It goes to the back when it begins to wait.

    So tasks share a question's state without locks, and they are charged to its budgets in an
    order that does not depend on how soon a server answers. A task must hold no lock while it
    waits, and in Python 3.11 a `cached_property` holds one.
    """

    def __init__(self, trail: Trail, cancel: threading.Event) -> None:
        self.cancel = cancel
        """What work must obey. While tasks run it is their own, which Ctrl-C sets too."""
        self._trail = trail
        self._queue: deque[threading.Thread] = deque()
        self._moved = threading.Condition()
        self._taken: set[Hashable] = set()

    def map(self, work: Callable[[T], R], items: Sequence[T], at_once: int) -> list[R]:
        """Give the results, the first error and the trail's steps in the order of the items."""
        if self._queue or min(at_once, len(items)) < 2 or self.cancel.is_set():
            return [work(item) for item in items]
        tasks = [_Task(partial(work, item)) for item in items]
        serve = partial(self._serve, deque(tasks))
        threads = [threading.Thread(target=serve, daemon=True) for _ in tasks[:at_once]]
        asked, self.cancel = self.cancel, threading.Event()
        try:
            with self._moved:
                for thread in threads:
                    thread.start()
                    self._queue.append(thread)
                self._moved.notify_all()
            return [self._result(task, asked) for task in tasks]
        finally:
            self.cancel.set()
            with self._moved:
                self._moved.wait_for(lambda: not self._queue)
            self.cancel = asked
            for task in tasks:
                self._trail.release(task.steps)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Let the other tasks run during a block, which must touch nothing that they do."""
        if not self._has_turn():
            yield
            return
        with self._moved:
            self._queue.rotate(-1)
            self._moved.notify_all()
        try:
            yield
        finally:
            self._await_turn()

    @contextmanager
    def alone(self, key: Hashable) -> Iterator[None]:
        """Admit one task at a time for a key, so that the next finds what the last has cached."""
        while key in self._taken:
            with self.waiting():
                pass
        self._taken.add(key)
        try:
            yield
        finally:
            self._taken.remove(key)

    def _result(self, task: _Task, asked: threading.Event) -> Any:
        while not asked.is_set() and wait([task.outcome], POLL_S).not_done:
            pass
        if asked.is_set():
            raise Cancelled
        self._trail.release(task.steps)
        return task.outcome.result()

    def _serve(self, tasks: deque[_Task]) -> None:
        self._await_turn()
        while tasks and not self.cancel.is_set():
            task = tasks.popleft()
            try:
                with self._trail.holding(task.steps):
                    result = task.work()
            except BaseException as error:
                tasks.clear()
                task.outcome.set_exception(error)
            else:
                task.outcome.set_result(result)
        with self._moved:
            self._queue.popleft()
            self._moved.notify_all()

    def _has_turn(self) -> bool:
        with self._moved:
            return bool(self._queue) and self._queue[0] is threading.current_thread()

    def _await_turn(self) -> None:
        with self._moved:
            self._moved.wait_for(self._has_turn)
