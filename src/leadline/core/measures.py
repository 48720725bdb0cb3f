"""What was measured of a model, kept for later runs. Losing it costs only time."""

import hashlib
import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from leadline.core.folders import drafted, model_cache, private_folder

T = TypeVar("T")


def recalled(key: object, life_s: float = math.inf) -> Any:
    """Return what is kept under a key, or None."""
    with suppress(OSError, ValueError):
        if time.time() - _file(key).stat().st_mtime < life_s:
            return json.loads(_file(key).read_bytes())
    return None


def kept(key: object, measure: Callable[[], T], life_s: float = math.inf) -> T:
    """Return what is kept under a key, or else measure it and keep that."""
    if (known := recalled(key, life_s)) is not None:
        return cast("T", known)
    if (found := measure()) is not None:
        keep(key, found)
    return found


def keep(key: object, found: object) -> None:
    with suppress(OSError):
        private_folder(_file(key).parent)
        with drafted(_file(key)) as draft:
            draft.write_text(json.dumps(found))


def _file(key: object) -> Path:
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    return model_cache() / "measures" / f"{name}.json"
