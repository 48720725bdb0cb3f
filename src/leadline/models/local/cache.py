"""Converted models, each made once and kept in the user's cache folder."""

import hashlib
from pathlib import Path

from filelock import FileLock

from leadline.core.errors import BadInput, ModelFailed
from leadline.core.folders import drafted, model_cache
from leadline.core.progress import Progress
from leadline.models.local.adapter import Adapter
from leadline.models.local.hub import SETTINGS_FILES

_CONVERSION_VERSION = 1


def converted(folder: Path, adapter: Adapter | None, progress: Progress) -> Path:
    """Return the GGUF form of the safetensors in `folder`, with `adapter` merged in."""
    origin = _digest(folder.resolve(), adapter and adapter.weights.resolve())
    cache = model_cache()
    try:
        content = _fingerprint(folder, adapter)
        if kept := next(cache.glob(f"*-{content}.gguf"), None):
            return kept
        target = cache / f"{origin}-{content}.gguf"
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "conversion.lock"):
            if not target.exists():
                # Drafts of a killed process, and what an earlier state of this model became.
                for stale in (*cache.glob(".draft-*.gguf"), *cache.glob(f"{origin}-*.gguf")):
                    stale.unlink()
                _convert(folder, adapter, target, progress)
    except OSError as error:
        raise ModelFailed(
            f"The model could not be converted into {cache}: {error}.",
            remedy="Check that its files can be read, and that the folder is writable with room.",
        ) from None
    return target


def _convert(folder: Path, adapter: Adapter | None, target: Path, progress: Progress) -> None:
    from leadline.models.local.convert import write_gguf

    try:
        with drafted(target) as draft:
            write_gguf(folder, adapter, draft, progress)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise BadInput(
            f"The model in {folder}{' or its adapter' if adapter else ''} is damaged ({error}).",
            remedy="Download or train it again.",
        ) from None


def _fingerprint(folder: Path, adapter: Adapter | None) -> str:
    patterns = ("model*.safetensors", *SETTINGS_FILES)
    files = sorted(file for pattern in patterns for file in folder.glob(pattern))
    stamps = [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    tuning = adapter and (hashlib.sha256(adapter.weights.read_bytes()).digest(), adapter.scale)
    return _digest(_CONVERSION_VERSION, stamps, tuning)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
