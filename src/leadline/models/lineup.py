"""The planner and the coder of one analyst."""

import threading
from functools import partial
from typing import Any

from leadline.core.errors import BadInput
from leadline.core.model import Model
from leadline.core.progress import SILENT, Progress
from leadline.models import spec
from leadline.models.background import BackgroundLoad


class Models:
    """Loads each on first use, with the `options` of `open_model`. One passed in is not closed."""

    def __init__(
        self,
        planner: str | Model,
        coder: str | Model | None,
        *,
        deadline_s: float | None = None,
        progress: Progress = SILENT,
        **options: Any,
    ) -> None:
        if deadline_s is not None and not deadline_s > 0:
            raise BadInput("The deadline must be above 0.", remedy="Give it in seconds.")
        self._deadline_s = deadline_s
        self._wanted = (planner, coder or planner)
        self._options = options
        self._progress = progress
        self._opened: dict[str, Model] = {}
        self._loads: dict[str, BackgroundLoad] = {}
        self._in_background = False
        self._lock = threading.Lock()
        for wanted in self._wanted:
            if isinstance(wanted, str):
                spec.check_spec(wanted)

    def load_in_background(self) -> None:
        """From now on, `get` raises ModelNotReady rather than wait for a download."""
        self._in_background = True

    def get(self) -> tuple[Model, Model]:
        planner, coder = map(self._open, self._wanted)
        return planner, coder

    def deadline_s(self) -> float:
        """Return how long a question may take."""
        return self._deadline_s or max(model.profile.deadline_s for model in self.get())

    def close(self) -> None:
        for held in (self._opened, self._loads):
            while held:
                held.popitem()[1].close()

    def _open(self, wanted: str | Model) -> Model:
        if not isinstance(wanted, str):
            return wanted
        opener = partial(self._open_with, wanted)
        if self._in_background and wanted not in self._opened:
            return self._loads.setdefault(wanted, BackgroundLoad(opener, self._progress)).get()
        with self._lock:
            if wanted not in self._opened:
                self._opened[wanted] = opener(self._progress)
            return self._opened[wanted]

    def _open_with(self, wanted: str, progress: Progress) -> Model:
        return spec.open_model(wanted, progress=progress, **self._options)
