"""Keeps what a model has made of a system message, which on a CPU takes a minute to read again."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leadline.core.errors import ModelFailed
from leadline.core.folders import drafted, model_cache, private_folder
from leadline.models.local.server import KEPT_SLOTS

_FEWEST_SAVED_TOKENS = 128
_MOST_SAVED_BYTES = 2 * 10**9


def state_folder() -> Path | None:
    """Return the folder for saved states, or None if it cannot be made."""
    try:
        return private_folder(model_cache() / "prefixes")
    except OSError:
        return None


class Slots:
    """Gives each recent system message a slot of its own, so that prompts can take turns."""

    def __init__(self) -> None:
        self._oldest_first: dict[str, int] = {}

    def __contains__(self, system: str) -> bool:
        return system in self._oldest_first

    def assign(self, system: str) -> int:
        held = self._oldest_first
        if system in held:
            slot = held.pop(system)
        elif len(held) < len(KEPT_SLOTS):
            slot = KEPT_SLOTS[len(held)]
        else:
            slot = held.pop(next(iter(held)))
        held[system] = slot
        return slot


class SavedStates:
    """A slot's state after a prefix, in a file for later runs. Losing one costs only time."""

    def __init__(
        self, folder: Path, weights: str, call: Callable[[str, dict[str, Any]], Any]
    ) -> None:
        self._folder = folder
        self._model = (weights, version("xllamacpp"))
        self._call = call

    def prepare(self, slot: int, prefix: list[int], read: Callable[[], int]) -> int:
        """Bring a slot to the end of `prefix`. Return how many tokens `read` had to read for it."""
        if len(prefix) < _FEWEST_SAVED_TOKENS:
            return 0
        name = hashlib.sha256(repr((self._model, prefix)).encode()).hexdigest()[:32]
        file = self._folder / f"{name}.state"
        with suppress(ModelFailed, OSError):
            self._call(f"/slots/{slot}?action=restore", {"filename": file.name})
            file.touch()
            return 0
        count = read()
        with suppress(ModelFailed, OSError):
            with drafted(file) as draft:
                self._call(f"/slots/{slot}?action=save", {"filename": draft.name})
            self._trim()
        return count

    def _trim(self) -> None:
        room = _MOST_SAVED_BYTES
        for file in sorted(self._folder.iterdir(), key=lambda each: -each.stat().st_mtime):
            room -= file.stat().st_size
            if room < 0:
                file.unlink()
