"""A benchmark's data, laid out as the ordinary sources that an analyst takes."""

import csv
import hashlib
import json
import lzma
import re
from collections.abc import Collection
from pathlib import Path

from leadline.core.errors import BadInput
from leadline.core.folders import drafted, private_folder
from leadline.evals.questions import Material


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def as_files(material: Material, home: Path) -> Path:
    """Return a folder with a CSV file for each table, and the text as a document."""
    folder = private_folder(home / "material" / digest(material) / "material")
    for name, rows in material.tables.items():
        file = folder / (re.sub(r"\W", "_", name) + ".csv")
        if not file.exists():
            with drafted(file) as draft, draft.open("w", encoding="utf-8", newline="") as opened:
                csv.writer(opened).writerows(rows)
    notes = folder / "notes.md"
    if material.text and not notes.exists():
        with drafted(notes) as draft:
            draft.write_text(material.text, encoding="utf-8")
    return folder


def export_without(export: Path, databases: Collection[str], home: Path) -> Path:
    """Copy a catalog export without `databases`. The copy is kept, and so is its index."""
    names = {name.casefold() for name in databases}
    try:
        status = export.stat()
        key = digest((export.resolve(), status.st_size, status.st_mtime_ns, sorted(names)))
        copy = private_folder(home / "exports" / key) / "catalog.jsonl"
        if not copy.exists():
            with (
                lzma.open(export) if export.suffix == ".xz" else export.open("rb") as lines,
                drafted(copy) as draft,
                draft.open("wb") as kept,
            ):
                for line in filter(bytes.strip, lines):
                    if json.loads(line)["database"].casefold() not in names:
                        kept.write(line)
    except (OSError, EOFError, lzma.LZMAError, ValueError, LookupError, TypeError) as error:
        raise BadInput(
            f"{export} cannot be used as a catalog export: {error}.",
            remedy="Name a JSON Lines file that has one table a line.",
        ) from None
    return copy
