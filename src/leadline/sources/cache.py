"""DuckDB files into which spreadsheets and ledgers are loaded, once per version."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb
from filelock import FileLock

from leadline.core.errors import StorageFailed
from leadline.core.folders import drafted, private_folder
from leadline.sources.duckdb_engine import NO_EXTENSIONS, spill_folder

STORAGE_ERRORS = (
    OSError,
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.OutOfMemoryException,
)
"""How a full disk shows, by whether it strikes in a write, a checkpoint, a commit or a spill."""

_FORMAT = 1
_BUILD_MEMORY = "1GB"


def cached_database(
    home: Path,
    location: str,
    fingerprint: str,
    build: Callable[[duckdb.DuckDBPyConnection], None],
    *,
    basis: str | None = None,
) -> Path:
    """Return the DuckDB file for this version of `location`, calling `build` to fill a new one.

    Processes that ask at once wait for a single build. If `build` raises, nothing is kept.
    Given a `basis`, `build` starts from a copy of an earlier version that had the same one.
    """
    folder = home / "loaded" / _token(location)
    prefix = f"v{_FORMAT}_" if basis is None else f"v{_FORMAT}_{_token(basis)}_"
    path = folder / f"{prefix}{_token(fingerprint)}.duckdb"
    try:
        if path.exists():
            return path
        private_folder(folder.parent)
        with FileLock(private_folder(folder).with_suffix(".lock")):
            if not path.exists():
                earlier = None if basis is None else next(folder.glob(f"{prefix}*.duckdb"), None)
                _build(path, build, earlier)
                _drop_all_but(path)
    except STORAGE_ERRORS as error:
        raise StorageFailed(
            f"Cannot load {location} into {folder.parent}: {error}",
            remedy="Free some disk space, or set LEADLINE_HOME to a folder that you can write to.",
        ) from error
    return path


def _build(
    path: Path, build: Callable[[duckdb.DuckDBPyConnection], None], earlier: Path | None
) -> None:
    limits = {"memory_limit": _BUILD_MEMORY, "temp_directory": spill_folder()}
    with drafted(path) as draft:
        if earlier:
            shutil.copyfile(earlier, draft)
        with duckdb.connect(draft, config={**NO_EXTENSIONS, **limits}) as connection:
            connection.execute("SET enable_progress_bar = false")
            build(connection)
            # Closing would checkpoint too, but would not report a full disk.
            connection.execute("CHECKPOINT")


def _drop_all_but(path: Path) -> None:
    """Remove older versions and the drafts of killed builds. Open readers keep their file."""
    for other in set(path.parent.iterdir()) - {path}:
        with suppress(OSError):
            shutil.rmtree(other) if other.is_dir() else other.unlink()


def _token(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:24]
