"""Which files can be read, going by their names."""

import os
import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from pathlib import Path, PurePath

from leadline.core.errors import BadInput
from leadline.sources.files import limits


class Format(Enum):
    DELIMITED = auto()
    WORKBOOK = auto()
    PAGE = auto()
    PARQUET = auto()
    JSON = auto()
    JSON_LINES = auto()
    TEXT = auto()
    TEXT_OR_DELIMITED = auto()


_BY_SUFFIX = {
    suffix: kind
    for kind, suffixes in {
        Format.DELIMITED: ".csv .tsv .tab .psv",
        Format.WORKBOOK: ".xlsx .xlsm .xlsb .xls .ods",
        Format.PAGE: ".html .htm .xhtml",
        Format.PARQUET: ".parquet .pq",
        Format.JSON: ".json",
        Format.JSON_LINES: ".jsonl .ndjson",
        Format.TEXT: ".md .markdown .rst",
        Format.TEXT_OR_DELIMITED: ".txt",
    }.items()
    for suffix in suffixes.split()
}
TABLE_SUFFIXES = tuple(suffix for suffix, kind in _BY_SUFFIX.items() if kind is not Format.TEXT)
_READABLE = f"It reads {', '.join(_BY_SUFFIX)}."
_PART_FILE = re.compile(r"(?:part|data)[-_.]?\d.*")


def format_of(path: Path) -> Format | None:
    return _BY_SUFFIX.get(_without_gz(path).suffix.lower())


def stem_of(path: PurePath) -> str:
    return _without_gz(path).stem


def list_files(root: Path) -> list[Path]:
    """Return the file itself, or a folder's readable files, less hidden ones and lock files."""
    if root.is_file():
        if root.suffix and format_of(root) is None and root.suffix.lower() != ".dat":
            raise BadInput(f"Leadline cannot read {root.suffix} files.", remedy=_READABLE)
        return [root]
    if not root.is_dir():
        raise BadInput(f"There is no file or folder at {root}.", remedy="Check the path.")
    found = list(islice(_walk(root), limits.FOLDER_FILES + 1))
    if len(found) > limits.FOLDER_FILES:
        raise BadInput(
            f"{root} holds more than the limit of {limits.FOLDER_FILES:,} data files.",
            remedy="Name a smaller folder.",
        )
    if not found:
        raise BadInput(f"The folder {root} holds no file that Leadline can read.", remedy=_READABLE)
    return sorted(found)


def holds_data(folder: Path) -> bool:
    """Whether a folder has any file that may hold a table."""
    return any(format_of(path) is not Format.TEXT for path in _walk(folder))


def partitioned(root: Path, files: Sequence[Path]) -> bool:
    """Whether a folder is one Parquet table in parts, as Spark and Arrow write them."""
    return all(
        format_of(path) is Format.PARQUET
        and all("=" in folder for folder in path.relative_to(root).parts[:-1])
        and (path.parent != root or _PART_FILE.fullmatch(path.name))
        for path in files
    )


def _walk(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        paths = (Path(folder, name) for name in names if not name.startswith((".", "~$")))
        yield from (path for path in paths if format_of(path) and path.is_file())


def _without_gz(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
