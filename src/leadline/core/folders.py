"""Where Leadline keeps things, and how it writes them."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from leadline.core.errors import StorageFailed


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


def rewritten(path: Path, change: Callable[[str], str]) -> None:
    """Change the text of a file that others may be changing too. A missing one is empty."""
    from filelock import FileLock

    target = path.resolve()
    name = hashlib.sha256(str(target).encode()).hexdigest()[:16]
    try:
        # Not beside the file, which a team commits, nor in a home, which writers may not share.
        with FileLock(private_folder(platformdirs.user_cache_path("leadline") / "locks") / name):
            changed = change(path.read_text(encoding="utf-8-sig") if path.exists() else "")
            with drafted(target) as draft:
                draft.write_text(changed, encoding="utf-8")
    except (OSError, UnicodeError) as error:
        problem = getattr(error, "strerror", None) or error
        raise StorageFailed(
            f"{path} could not be written: {problem}.",
            remedy="Check that its folder exists and may be written, and that it is UTF-8.",
        ) from error
