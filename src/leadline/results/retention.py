"""Which stored results to drop, for the local folder and a bucket alike."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass

from leadline.core.policy import Storage

RESULT_FILE = re.compile(r"[0-9a-f]{32}\.parquet")
_DAY_S = 86_400


@dataclass(frozen=True, slots=True, order=True)
class Stored:
    modified: float
    size: int
    name: str


def quota_bytes(storage: Storage) -> int:
    return int(storage.quota_mb * 2**20)


def is_expired(modified: float, storage: Storage) -> bool:
    return time.time() - modified > storage.retention_days * _DAY_S


def surplus(stored: Iterable[Stored], storage: Storage, *, spare: str) -> list[Stored]:
    """Return the expired results, and the oldest of those over the quota, but never `spare`."""
    newest_first = sorted(stored, key=lambda one: (one.name == spare, one), reverse=True)
    dropped, used = [], 0
    for one in newest_first:
        used += one.size
        if one.name != spare and (used > quota_bytes(storage) or is_expired(one.modified, storage)):
            dropped.append(one)
    return dropped
