"""Where Leadline keeps things, and how it writes them."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


def default_home() -> Path:
    """Return the folder for indexes, loaded files, results and trails."""
    named = os.environ.get("LEADLINE_HOME")
    return Path(named).expanduser().absolute() if named else platformdirs.user_data_path("leadline")


def model_cache() -> Path:
    """Return the folder for downloaded and converted models."""
    return platformdirs.user_cache_path("leadline") / "models"


def private_folder(path: Path) -> Path:
    """Create a folder that only its owner may enter, since it will hold the person's data."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yield a path beside `path` that takes its place on success, and is removed on failure."""
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        with suppress(OSError):  # What was private stays so. There may be no earlier file.
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)
