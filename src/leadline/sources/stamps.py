"""Cheap tokens that change when a file does."""

from pathlib import Path


def stamp(*paths: Path) -> str:
    """Return one word for each of the files that exists and is not empty."""
    words = []
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue
        if status.st_size:
            words.append(f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}")
    return " ".join(words)
