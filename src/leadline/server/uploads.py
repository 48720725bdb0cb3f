"""The files that one role has uploaded. A file counts only once the manifest lists it."""

import json
import re
import secrets
import shutil
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from leadline.core.errors import BadInput, NewerFormat
from leadline.core.folders import drafted, private_folder

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json", ".jsonl")
_LONGEST_STEM = 50


def safe_name(given: str, is_taken: Callable[[str], bool]) -> str:
    """Reduce a name to letters, digits and underscores that no source or table already has."""
    stem, dot, suffix = re.split(r"[/\\]", given)[-1].rpartition(".")
    suffix = (dot + suffix).lower()
    if suffix not in SUFFIXES:
        raise BadInput(
            "That kind of file cannot be uploaded.", remedy=f"Use one of {', '.join(SUFFIXES)}."
        )
    stem = re.sub(r"\W+", "_", unicodedata.normalize("NFC", stem))[:_LONGEST_STEM].strip("_")
    stem = stem or "upload"
    while is_taken(stem):
        stem += "_upload"
    return stem + suffix


class Uploads:
    """Each file has a folder of its own, so a new version never overwrites one that works."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._manifest = folder / "uploads.json"

    def paths(self) -> list[Path]:
        if not self._manifest.exists():
            return []
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if manifest["version"] > FORMAT_VERSION:
                raise NewerFormat(self._manifest)
            listed = [self._folder / entry for entry in manifest["files"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BadInput(
                f"{self._manifest} cannot be read: {error}.", remedy="Restore or delete the file."
            ) from error
        return [path for path in listed if path.is_file()]

    def place_for(self, name: str) -> Path:
        return private_folder(private_folder(self._folder) / secrets.token_hex(8)) / name

    def keep_only(self, paths: Iterable[Path]) -> None:
        kept, before = list(paths), self.paths()
        files = [path.relative_to(self._folder).as_posix() for path in kept]
        with drafted(self._manifest) as draft:
            draft.write_text(json.dumps({"version": FORMAT_VERSION, "files": files}))
        for path in set(before).difference(kept):
            self.discard(path)

    def discard(self, path: Path) -> None:
        shutil.rmtree(path.parent, ignore_errors=True)
