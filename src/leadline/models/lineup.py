"""The planner and the coder of one analyst."""

import threading
from typing import Any

from leadline.core.model import Model
from leadline.models import spec


class Models:
    """Loads each on first use, with the `options` of `open_model`. One passed in is not closed."""

    def __init__(self, planner: str | Model, coder: str | Model | None, **options: Any) -> None:
        self._wanted = (planner, coder or planner)
        self._options = options
        self._opened: dict[str, Model] = {}
        self._lock = threading.Lock()
        for wanted in self._wanted:
            if isinstance(wanted, str):
                spec.check_spec(wanted)

    def get(self) -> tuple[Model, Model]:
        with self._lock:
            planner, coder = map(self._open, self._wanted)
        return planner, coder

    def close(self) -> None:
        while self._opened:
            self._opened.popitem()[1].close()

    def _open(self, wanted: str | Model) -> Model:
        if not isinstance(wanted, str):
            return wanted
        if wanted not in self._opened:
            self._opened[wanted] = spec.open_model(wanted, **self._options)
        return self._opened[wanted]
