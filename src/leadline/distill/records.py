"""Training records: chat-format JSONL, one conversation a line."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from leadline.core.errors import BadInput, NewerFormat
from leadline.core.folders import drafted
from leadline.core.model import Message

VERSION = 1
COMPACT = "compact"
_REMEDY = "Give a file that `leadline distill export` wrote."


@dataclass(frozen=True, slots=True)
class TrainingRecord:
    """A conversation whose last message is the reply to learn."""

    task: str
    """`select`, `write`, `repair`, or `compact` for writing under the compact prompt."""
    messages: tuple[Message, ...]

    @property
    def digest(self) -> str:
        text = json.dumps([message.content for message in self.messages])
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def write_records(records: Iterable[TrainingRecord], path: Path) -> dict[str, int]:
    """Write each distinct record once, and return how many there are of each task."""
    counts: dict[str, int] = {}
    written: set[str] = set()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafted(path) as draft, draft.open("w", encoding="utf-8") as file:
            for record in records:
                if record.digest not in written:
                    written.add(record.digest)
                    counts[record.task] = counts.get(record.task, 0) + 1
                    print(json.dumps({"version": VERSION, **asdict(record)}), file=file)
    except OSError as error:
        problem = f"Cannot write {path}: {error.strerror}."
        raise BadInput(problem, remedy="Name another file with --out.") from error
    return counts


def read_records(paths: Sequence[Path]) -> list[TrainingRecord]:
    records = {record.digest: record for path in paths for record in _read(path)}
    if not records:
        raise BadInput("There are no records to train on.", remedy=_REMEDY)
    return list(records.values())


def _read(path: Path) -> Iterator[TrainingRecord]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _parse(line, f"Line {number} of {path}")
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"Cannot read {path}: {error}.", remedy=_REMEDY) from error


def _parse(line: str, place: str) -> TrainingRecord:
    try:
        fields = json.loads(line)
        messages = tuple(Message(turn["role"], turn["content"]) for turn in fields["messages"])
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{place} is not a chat record.", remedy=_REMEDY) from error
    if fields.get("version", VERSION) != VERSION:
        raise NewerFormat(place)
    is_text = all(isinstance(message.content, str) for message in messages)
    if len(messages) < 2 or messages[-1].role != "assistant" or not is_text:
        raise BadInput(f"{place} does not end with an assistant's text.", remedy=_REMEDY)
    return TrainingRecord(fields.get("task", "write"), messages)
