"""The connection to the process that runs Beancount.

A process of its own keeps GPL code and a ledger's plugins out of Leadline's, and can be stopped
in the middle of anything, even a regular expression.
"""

import importlib.util
import pickle
import subprocess
import sys
import threading
from contextlib import nullcontext, suppress
from typing import Any

from leadline.core.deadline import Deadline
from leadline.core.errors import SourceUnavailable, needs_extra

# -P keeps the working folder, which may be the ledger's, off the import path.
_COMMAND = (sys.executable, "-P", "-m", "leadline.sources.ledger.worker")


def require_beancount() -> None:
    with needs_extra("ledger", "A Beancount ledger"):
        for package in ("beancount", "beanquery"):
            if importlib.util.find_spec(package) is None:
                raise ModuleNotFoundError(name=package)


class Worker:
    """Starts on the first call, and keeps the ledger parsed between calls."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    def call(self, job: str, *arguments: object, deadline: Deadline | None = None) -> Any:
        """Return what the job returns, or raise the LeadlineError that it raises."""
        with self._lock:
            try:
                failure, value = self._exchange((job, arguments), deadline)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                self.close()
                if deadline:
                    deadline.check()
                raise SourceUnavailable(
                    "Beancount stopped before it had finished.",
                    remedy="Run bean-check on the ledger to see why.",
                ) from error
            except BaseException:
                # A reply that is still on its way would be taken for the next call's.
                self.close()
                raise
        if failure:
            raise failure(**value)
        return value

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.kill()
                with suppress(OSError):
                    process.communicate()

    def _exchange(self, request: object, deadline: Deadline | None) -> Any:
        if self._process and self._process.poll() is not None:
            self.close()
        process = self._process = self._process or subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert process.stdin and process.stdout
        with deadline.watch(process.kill) if deadline else nullcontext():
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
