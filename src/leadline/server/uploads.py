"""The files that one role has uploaded. A file counts only once a manifest lists it."""

import json
import re
import secrets
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from leadline.core.errors import BadInput, NewerFormat
from leadline.core.folders import drafted, private_folder
from leadline.core.policy import Storage
from leadline.results.retention import is_expired
from leadline.sources.files.formats import TABLE_SUFFIXES

FORMAT_VERSION = 1
_LONGEST_STEM = 50
_MANIFEST = "uploads.json"


@dataclass(frozen=True, slots=True)
class UploadedFile:
    """Each has a folder of its own, so a new version never overwrites one that works."""

    path: Path
    given: str = ""
    """The name that it was sent with, if that is known."""
    read: Mapping[str, str] = field(default_factory=dict)
    """Its own read options."""
    removed: float | None = None
    """When it was removed or replaced, in seconds since 1970. It can still be restored."""

    @property
    def id(self) -> str:
        return self.path.parent.name

    def has_expired(self, storage: Storage) -> bool:
        return self.removed is not None and is_expired(self.removed, storage)

    def is_called(self, name: str) -> bool:
        names = {name.casefold()}
        # An older manifest has only the reduced name, which says too little once it was cut.
        if not self.given and len(stem := _plain(name.rpartition(".")[0])) < _LONGEST_STEM:
            names |= {f"{stem}{end}{Path(name).suffix}".casefold() for end in ("", "_upload")}
        return not names.isdisjoint(map(str.casefold, (self.path.name, self.given)))


def file_name(given: str) -> str:
    """Drop the folders from a name, and refuse one of the wrong kind."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", given)[-1])
    if not name.lower().endswith(TABLE_SUFFIXES):
        raise BadInput(
            "That kind of file cannot be uploaded.",
            remedy=f"Use one of {', '.join(TABLE_SUFFIXES)}.",
        )
    return name


def safe_name(name: str, others: Iterable[UploadedFile], is_served: Callable[[str], bool]) -> str:
    """Reduce a name to letters, digits and underscores that no source, table or upload has."""
    given, _, suffix = name.rpartition(".")
    stem = _plain(given)[:_LONGEST_STEM].strip("_") or "upload"
    while is_served(stem):
        stem += "_upload"
    taken = {each.path.stem.casefold() for each in others}
    numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    free = (each for each in numbered if each.casefold() not in taken and not is_served(each))
    return f"{next(free)}.{suffix.lower()}"


class Uploads:
    """New files go into `folder`. Those that lie in an `inherited` one stay there."""

    def __init__(self, folder: Path, inherited: Iterable[Path] = ()) -> None:
        self._folder = folder
        self._folders = [*filter(Path.is_dir, inherited), folder]

    def all(self) -> list[UploadedFile]:
        return [each for folder in self._folders for each in _listed(folder) if each.path.is_file()]

    def in_use(self) -> list[UploadedFile]:
        return [each for each in self.all() if each.removed is None]

    def new_folder(self) -> Path:
        return private_folder(private_folder(self._folder) / secrets.token_hex(8))

    def keep_only(self, files: list[UploadedFile]) -> None:
        """List these files, and erase every other that was listed."""
        dropped = {each.path for each in self.all()}.difference(each.path for each in files)
        for folder in self._folders:
            own = [each for each in files if each.path.parents[1] == folder]
            if own != _listed(folder):
                _write(folder, own)
        for path in dropped:
            shutil.rmtree(path.parent, ignore_errors=True)

    def discard_unlisted(self, folder: Path) -> None:
        if all(each.path.parent != folder for each in self.all()):
            shutil.rmtree(folder, ignore_errors=True)


def _plain(stem: str) -> str:
    return re.sub(r"\W+", "_", stem).strip("_")


def _listed(folder: Path) -> list[UploadedFile]:
    if not (path := folder / _MANIFEST).exists():
        return []
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            raise NewerFormat(path)
        details = manifest.get("details", {})
        entries = dict.fromkeys([*details, *manifest["files"]])
        return [UploadedFile(folder / entry, **details.get(entry, {})) for entry in entries]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}.", remedy="Restore or delete the file."
        ) from error


def _write(folder: Path, files: list[UploadedFile]) -> None:
    details = {
        f"{each.id}/{each.path.name}": {
            "given": each.given,
            "read": each.read,
            "removed": each.removed,
        }
        for each in files
    }
    in_use = [entry for entry, detail in details.items() if detail["removed"] is None]
    with drafted(folder / _MANIFEST) as draft:
        draft.write_text(
            json.dumps({"version": FORMAT_VERSION, "files": in_use, "details": details})
        )
