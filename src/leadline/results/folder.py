"""The local folder of results, kept within its retention and quota."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from leadline.core.errors import StorageFailed
from leadline.core.policy import Storage
from leadline.results.retention import RESULT_FILE, Stored, quota_bytes, surplus

_SWEEP_EVERY_S = 60
_SWEEP_EVERY_BYTES = 2**20
_ABANDONED_DRAFT_S = 86_400


class Folder:
    def __init__(self, path: Path, storage: Storage) -> None:
        self.path = path
        self._storage = storage
        self._lock = threading.Lock()
        self._room = 0
        self._sweep_at = 0.0

    def file(self, result_id: str) -> Path:
        name = f"{result_id}.parquet"
        if not RESULT_FILE.fullmatch(name):
            raise StorageFailed("That is not the id of a result.", remedy="Copy it from a trail.")
        return self.path / name

    def check_size(self, size: int) -> None:
        if size > quota_bytes(self._storage):
            raise StorageFailed(
                f"The result is larger than the store's quota of {self._storage.quota_mb} MB.",
                remedy="Ask for fewer rows or columns, or raise storage.quota_mb in the policy.",
            )

    def admit(self, file: Path) -> None:
        """Make room for a file just written. A run of small ones does not list the folder anew."""
        with self._lock:
            self._room -= file.stat().st_size
            if self._room < 0 or time.monotonic() >= self._sweep_at:
                self._sweep(spare=file.name)

    def _sweep(self, spare: str) -> None:
        stored = []
        for entry in os.scandir(self.path):
            # Another process may be sweeping too.
            with suppress(OSError):
                status = entry.stat()
                if RESULT_FILE.fullmatch(entry.name):
                    stored.append(Stored(status.st_mtime, status.st_size, entry.name))
                elif entry.name.startswith(".draft-") and (
                    time.time() - status.st_mtime > _ABANDONED_DRAFT_S
                ):
                    Path(entry).unlink()
        dropped = surplus(stored, self._storage, spare=spare)
        for one in dropped:
            with suppress(OSError):
                (self.path / one.name).unlink()
        used = sum(one.size for one in stored) - sum(one.size for one in dropped)
        self._room = min(quota_bytes(self._storage) - used, _SWEEP_EVERY_BYTES)
        self._sweep_at = time.monotonic() + _SWEEP_EVERY_S
