"""What was lately learnt of the data, so that a warm question does not read it again."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

_ENTRIES = 2_000


class DataCache:
    """Each key includes `Gateway.version` of the sources, so that no entry outlives its data."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._entries[key] = value
            if len(self._entries) > _ENTRIES:
                self._entries.popitem(last=False)
