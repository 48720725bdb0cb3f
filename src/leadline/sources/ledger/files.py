"""Finding the files of a ledger, and noticing when any of them changes."""

import glob
import hashlib
import os
import re
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from leadline.core.errors import BadInput

_INCLUDE = re.compile(rb'^include[ \t]*"((?:[^"\\\n]|\\.)*)"', re.MULTILINE)


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(
            f"Cannot read the ledger file {path}: {error.strerror}.",
            remedy="Check the path and its permissions.",
        ) from error


def matching(pattern: str, beside: Path) -> list[Path]:
    """Return the files that an `include` line in the file `beside` names."""
    # Unlike Path.glob, this takes absolute patterns and skips hidden files, as Beancount does.
    names = glob.glob(pattern, root_dir=beside.parent, recursive=True)  # noqa: PTH207
    paths = (Path(os.path.normpath(beside.parent / name)) for name in sorted(names))
    return [path for path in paths if path.is_file()]


def walk(main: Path, visit: Callable[[Path], Iterable[Path]]) -> list[Path]:
    """Visit each file once, starting at `main`. `visit` returns the files that one includes."""
    visited: dict[Path, Path] = {}
    waiting = deque([main])
    while waiting:
        path = waiting.popleft()
        # By its real path, so that a folder linked into itself is not followed for ever.
        if path.resolve() not in visited:
            visited[path.resolve()] = path
            waiting.extend(visit(path))
    return list(visited.values())


def digest(main: Path) -> str:
    """Hash the ledger without parsing it. A new file that matches an `include` counts too."""
    hashed = hashlib.sha256()

    def visit(path: Path) -> list[Path]:
        content = read(path)
        hashed.update(b"%b\0%d\0%b" % (bytes(path), len(content), content))
        return _named_in(path, content)

    walk(main, visit)
    return hashed.hexdigest()


def included(main: Path) -> list[Path]:
    """List the files that `main` includes, at any depth, without parsing them."""
    return walk(main, lambda path: _named_in(path, read(path)))[1:]


def _named_in(path: Path, content: bytes) -> list[Path]:
    patterns = (re.sub(rb"\\(.)", rb"\1", found) for found in _INCLUDE.findall(content))
    return [file for pattern in patterns for file in matching(os.fsdecode(pattern), path)]
