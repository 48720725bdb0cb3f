"""Trails on disk: one JSON file each, written whole or not at all."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path

from leadline.core.errors import BadInput, NewerFormat, StorageFailed
from leadline.core.folders import drafted, private_folder
from leadline.core.outcome import Outcome
from leadline.core.trail import Setup, Step, Trail

FORMAT_VERSION = 1
_STORED_AS = {"owner": "seat"}


class TrailStore:
    def __init__(self, home: Path) -> None:
        self._folder = home / "trails"

    def save(self, trail: Trail) -> None:
        try:
            with drafted(private_folder(self._folder) / f"{trail.id}.json") as draft:
                text = json.dumps(to_record(trail), ensure_ascii=False)
                draft.write_text(text, encoding="utf-8", errors="replace")
        except OSError as error:
            raise StorageFailed(
                f"The trail could not be saved in {self._folder}: {error.strerror}.",
                remedy="Free some space, or set LEADLINE_HOME to a writable folder.",
            ) from error

    def load(self, wanted: str) -> Trail:
        """Open a trail by its id, by a part of it that only one has, or as `last`."""
        if wanted == "last":
            found = [self._folder / f"{trail.id}.json" for trail in self.recent(1)]
        elif re.fullmatch(r"[0-9a-f-]{4,40}", wanted):
            found = [path for path in self._paths() if wanted in path.stem]
        else:
            found = []
        if len(found) != 1:
            raise BadInput(
                f"{len(found) or 'No'} trails match {wanted!r}.",
                remedy="Run `leadline trail` to list them.",
            )
        return _read(found[0])

    def recent(self, limit: int | None = None) -> Iterator[Trail]:
        """Yield trails, the newest first, passing over any that cannot be read."""
        paths = sorted(self._paths(), key=lambda path: (path.stem[:15], path.stat().st_mtime_ns))
        for path in paths[::-1][:limit]:
            try:
                yield _read(path)
            except BadInput:
                continue

    def _paths(self) -> Iterator[Path]:
        return self._folder.glob("[0-9]*.json")


def to_record(trail: Trail) -> dict[str, object]:
    return {
        "version": FORMAT_VERSION,
        "id": trail.id,
        "created": trail.created,
        "question": trail.question,
        "role": trail.role,
        "setup": {_STORED_AS.get(key, key): value for key, value in asdict(trail.setup).items()},
        "outcome": trail.outcome.to_record(),
        "steps": [step.to_dict() for step in trail.steps],
    }


def _read(path: Path) -> Trail:
    try:
        record = json.loads(path.read_bytes())
        if record.pop("version") > FORMAT_VERSION:
            raise NewerFormat(path)
        keys = {_STORED_AS.get(each.name, each.name): each.name for each in fields(Setup)}
        record["setup"] = Setup(**{keys[k]: v for k, v in record["setup"].items() if k in keys})
        record["outcome"] = Outcome.from_record(record["outcome"])
        record["steps"] = [Step(**step) for step in record["steps"]]
        return Trail(**record)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(
            f"{path} is not a readable trail ({error}).", remedy="Restore or delete the file."
        ) from error
