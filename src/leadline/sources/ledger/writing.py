"""Appending a rehearsed entry: the only place where Leadline changes a person's data."""

import errno
import os
from pathlib import Path

from filelock import FileLock

from leadline.core.errors import BadInput, Refused, StorageFailed
from leadline.core.folders import private_folder
from leadline.sources.ledger import files
from leadline.sources.ledger.messages import Addition

_CONTEXT_LINES = 3


def diff(addition: Addition) -> str:
    """Show the change as a unified diff. difflib would spend many seconds on a long ledger."""
    before = addition.before.splitlines()
    added = (addition.before + addition.added).splitlines()[len(before) :]
    kept = before[-_CONTEXT_LINES:]
    start = len(before) - len(kept) + 1
    hunk = f"@@ -{start if kept else 0},{len(kept)} +{start},{len(kept) + len(added)} @@"
    lines = [*(b" " + line for line in kept), *(b"+" + line for line in added)]
    body = b"\n".join(lines).decode(errors="replace")
    return f"--- {addition.path}\n+++ {addition.path}\n{hunk}\n{body}"


def append(addition: Addition, home: Path) -> None:
    """Add to the end of the file itself, so that no copy of it can be left behind."""
    path = addition.path
    if path.exists() and not os.access(path, os.W_OK):
        raise BadInput(f"{path} is read-only.", remedy="Make it writable, or name another file.")
    try:
        with FileLock(private_folder(home) / "ledger.lock"):
            _refuse_if_changed(addition)
            _append_whole(path, addition.added)
    except OSError as error:
        raise StorageFailed(
            f"Cannot write to {path}: {error.strerror}. The ledger is unchanged.",
            remedy="Check the file's permissions and the free space.",
        ) from error


def _refuse_if_changed(addition: Addition) -> None:
    unchanged = files.digest(addition.version.main) == addition.version.digest
    if not unchanged or files.read(addition.path) != addition.before:
        raise Refused(
            "The ledger changed after the entry was checked, so nothing was written.",
            rule="ledger-changed",
            remedy="Run the command again.",
        )


def _append_whole(path: Path, added: bytes) -> None:
    """Write in one system call, since a kill between two would leave half an entry."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            if file.write(added) != len(added):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
