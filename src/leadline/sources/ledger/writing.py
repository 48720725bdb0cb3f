"""Appending a rehearsed entry: the only place where Leadline changes a person's data."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from leadline.core.errors import BadInput, Refused, StorageFailed
from leadline.core.folders import drafted, private_folder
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
    """Replace the file with a longer copy in one step, so that no failure leaves half an entry."""
    path = addition.path.resolve()  # A symbolic link must stay a link.
    if path.exists() and not os.access(path, os.W_OK):
        raise BadInput(f"{path} is read-only.", remedy="Make it writable, or name another file.")
    try:
        with FileLock(private_folder(home) / "ledger.lock"), drafted(path) as draft:
            _refuse_if_changed(addition)
            draft.touch(0o600, exist_ok=False)
            _copy_permissions(path, draft)
            with draft.open("wb") as file:
                file.write(addition.before + addition.added)
                file.flush()
                os.fsync(file.fileno())
            # Again, since an editor takes no lock and syncing can take seconds.
            _refuse_if_changed(addition)
    except OSError as error:
        raise StorageFailed(
            f"Cannot write beside {path}: {error.strerror}. The ledger is unchanged.",
            remedy="Check the folder's permissions and the free space.",
        ) from error


def _refuse_if_changed(addition: Addition) -> None:
    unchanged = files.digest(addition.version.main) == addition.version.digest
    if not unchanged or files.read(addition.path) != addition.before:
        raise Refused(
            "The ledger changed after the entry was checked, so nothing was written.",
            rule="ledger-changed",
            remedy="Run the command again.",
        )


def _copy_permissions(original: Path, copy: Path) -> None:
    status = original.stat()
    for owner in (-1, status.st_uid):  # Anyone may keep the group; only root, another's ownership.
        with suppress(PermissionError):
            os.chown(copy, owner, status.st_gid)
    shutil.copystat(original, copy)
