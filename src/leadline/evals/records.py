"""One JSON line for each question asked, which is also what lets a run resume."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput, NewerFormat, StorageFailed

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    question: str
    group: str
    gold: Any
    predicted: Any
    correct: bool
    metrics: Mapping[str, float]
    status: str
    text: str
    sql: str | None
    calls: int
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    agreement: str | None
    """As in `4/5`, where candidates were voted on."""
    selector_recall: float | None
    """The share of the gold query's tables that the Selector kept, where it ran."""
    trail: str
    model_failed: bool = False
    cells: int = 0
    """How many stored values were released to the model."""


class RecordFile:
    """Each line carries the run's settings, so that no two runs are ever mixed."""

    def __init__(self, path: Path, settings: Mapping[str, object]) -> None:
        self._path = path
        self._settings = json.loads(json.dumps(settings))

    def resume(self) -> dict[str, Record]:
        """Return what earlier runs finished, by id, and make the file ready for more."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(0)
                lines = file.readlines()
                torn = lines.pop() if lines and self._is_torn(lines[-1]) else b""
                records = [self._parse(line) for line in lines if line.strip()]
                file.truncate(file.tell() - len(torn))
        except OSError as error:
            raise BadInput(
                f"Cannot use {self._path}: {error.strerror}.", remedy="Name another with --records."
            ) from None
        return {record.id: record for record in records if not record.model_failed}

    def add(self, record: Record) -> None:
        entry = {"version": FORMAT_VERSION, **asdict(record), "settings": self._settings}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
        except OSError as error:
            raise StorageFailed(
                f"Cannot write to {self._path}: {error.strerror}.",
                remedy="Free some space, then resume with --records.",
            ) from None

    @staticmethod
    def _is_torn(line: bytes) -> bool:
        """A killed run can leave the start of a record, which is safe to drop."""
        opening = json.dumps({"version": FORMAT_VERSION})[:-1].encode() + b', "id": '
        return not line.endswith(b"\n") and line[: len(opening)] == opening[: len(line)]

    def _parse(self, line: bytes) -> Record:
        remedy = "Name a new file with --records."
        try:
            entry = json.loads(line)
            if entry.pop("version") != FORMAT_VERSION:
                raise NewerFormat(self._path)
            earlier = dict(entry.pop("settings"))
            record = Record(**entry)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(f"{self._path} holds more than records.", remedy=remedy) from None
        for name, value in self._settings.items():
            if earlier.get(name) != value:
                raise BadInput(
                    f"{self._path} is from a run with {name} = {earlier.get(name)}, not {value}.",
                    remedy=remedy,
                )
        return record
