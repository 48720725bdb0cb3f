"""Trails on disk: one JSON file each, written whole or not at all."""

import hashlib
import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput, NewerFormat, StorageFailed
from leadline.core.folders import drafted, private_folder
from leadline.core.outcome import Outcome
from leadline.core.policy import Access, Policy
from leadline.core.trail import Setup, Step, Trail

FORMAT_VERSION = 1
_STORED_AS = {"owner": "seat"}
_TIME = len("20250131-235959")
"""How much of an id is its time."""
_PART = re.compile(r"(\d{8}-\d{6}-[0-9a-f]+)-\d+")
_DAY_S = 86_400
_EXPIRE_EVERY_S = 3_600


class TrailStore:
    def __init__(self, home: Path) -> None:
        self._folder = home / "trails"
        self._results = home / "results"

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
        if part := _PART.fullmatch(wanted):
            for result in self.load(part[1]).results:
                if result.id == wanted:
                    return result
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

    def recent(self, limit: int | None = None, *, until: str = "9") -> Iterator[Trail]:
        """Yield readable trails, the newest first, from the second in which the id `until` lies."""
        paths = (path for path in self._paths() if path.stem[:_TIME] <= until[:_TIME])
        for path in sorted(paths, key=_age, reverse=True)[:limit]:
            with suppress(BadInput):
                yield _read(path)

    def older_than(self, days: float) -> Iterator[Trail]:
        seconds = max(time.time() - days * _DAY_S, 0)
        return self.recent(until=f"{datetime.fromtimestamp(seconds, UTC):%Y%m%d-%H%M%S}")

    def delete(self, trail: Trail) -> None:
        """Delete a trail, and the local copy of its rows. A part takes the whole answer along."""
        if part := _PART.fullmatch(trail.id):
            trail = self.load(part[1])
        try:
            for rows in filter(str.isalnum, trail.outcome.result_ids):
                (self._results / f"{rows}.parquet").unlink(missing_ok=True)
            (self._folder / f"{Path(trail.id).name}.json").unlink(missing_ok=True)
        except OSError as error:
            raise StorageFailed(
                f"Trail {trail.id} could not be deleted: {error.strerror}.",
                remedy=f"Check the permissions of {self._folder}.",
            ) from error

    def expire(self, policy: Policy, policy_file: str | None) -> None:
        """Delete the trails of this policy file and role that are past its retention."""
        days = policy.storage.trail_retention_days
        if days == math.inf:
            return
        # Other trails stay, and a marker spares each command from reading them all again.
        scope = hashlib.sha256(repr((policy_file, policy.role, days)).encode()).hexdigest()[:16]
        marker = self._folder / f".expired-{scope}"
        with suppress(OSError, StorageFailed):
            if marker.exists() and time.time() - marker.stat().st_mtime < _EXPIRE_EVERY_S:
                return
            marker.touch()
            for trail in self.older_than(days):
                if (trail.setup.policy, trail.role) == (policy_file, policy.role):
                    self.delete(trail)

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


def _age(path: Path) -> tuple[str, int]:
    try:
        return path.stem[:_TIME], path.stat().st_mtime_ns
    except FileNotFoundError:  # It has just been deleted.
        return "", 0


def _read(path: Path) -> Trail:
    try:
        record = json.loads(path.read_bytes())
        if record.pop("version") > FORMAT_VERSION:
            raise NewerFormat(path)
        keys = {_STORED_AS.get(each.name, each.name): each.name for each in fields(Setup)}
        if rules := record["setup"].get("access"):
            given: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in rules.items()}
            record["setup"]["access"] = Access(**given)
        record["setup"] = Setup(**{keys[k]: v for k, v in record["setup"].items() if k in keys})
        record["outcome"] = Outcome.from_record(record["outcome"])
        record["steps"] = [Step(**step) for step in record["steps"]]
        return Trail(**record)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(
            f"{path} is not a readable trail ({error}).", remedy="Restore or delete the file."
        ) from error
