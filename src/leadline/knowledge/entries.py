"""The entries of a memory file, and how its text is read."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput, NewerFormat
from leadline.core.matching import tokens
from leadline.core.tables import Table

FORMAT_VERSION = 1
REQUIRED = {"term": ("name", "meaning"), "query": ("question", "sql"), "rule": ("table", "text")}
OPTIONAL = {"term": ("role",), "query": ("role", "trail", "verified"), "rule": ("role", "filter")}
_REMEDY = (
    "It is UTF-8 TOML, with [[term]] entries (name, meaning), [[query]] entries (question, sql) "
    "and [[rule]] entries (table, text, and perhaps filter)."
)


@dataclass(frozen=True, eq=False)
class Entry:
    kind: str
    values: Mapping[str, str]
    place: int = field(default=0, repr=False)
    """Its position among the file's entries of its kind."""
    line: int = 0

    def __getitem__(self, key: str) -> str:
        return self.values.get(key, "")

    @cached_property
    def id(self) -> str:
        """Equal for entries that replace one another: the same question, term or rule."""
        first, second = (self[key] for key in REQUIRED[self.kind])
        parts = [self.kind, self["role"], *tokens(first), *tokens(second) * (self.kind == "rule")]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:8]

    @property
    def text(self) -> str:
        """All that it says."""
        return " ".join(self[key] for key in (*REQUIRED[self.kind], "filter")).strip()

    @property
    def table_path(self) -> str:
        return re.sub('["`]', "", self["table"]).strip().casefold()

    def is_for(self, table: Table) -> bool:
        """Whether a rule names this table, by any end of its id."""
        paths = (f".{'.'.join(path)}".casefold() for path in (table.path, table.native))
        return any(path.endswith(f".{self.table_path}") for path in paths)

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "kind": self.kind, "line": self.line, **self.values}


def read_entries(text: str, path: Path) -> tuple[Entry, ...]:
    """Raise BadInput, naming the line, for a text that is not a memory file."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        last = f"line {len(text.splitlines())}, the last"
        raise unreadable(path, str(error).replace("end of document", last)) from error
    if document.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise NewerFormat(path)
    return tuple(
        each for kind, given in document.items() for each in _read(kind, given, text, path)
    )


def header_lines(text: str, kind: str) -> list[int]:
    header = re.compile(rf"\s*\[\[\s*{re.escape(kind)}\s*\]\]")
    return [number for number, line in enumerate(text.split("\n"), 1) if header.match(line)]


def problem_of(kind: str, values: Mapping[str, object]) -> str:
    """Say what is wrong with an entry's keys and values, if anything."""
    required = set(REQUIRED[kind])
    if odd := (required - values.keys()) | (values.keys() - required - set(OPTIONAL[kind])):
        return f"lacks or misspells {', '.join(sorted(odd))}"
    texts = (value for key, value in values.items() if key in required or key == "filter")
    return "" if all(isinstance(value, str) for value in texts) else "has a value that is not text"


def unreadable(path: Path, problem: str) -> BadInput:
    return BadInput(f"{path} cannot be read: {problem}.", remedy=_REMEDY)


def _read(kind: str, given: object, text: str, path: Path) -> Iterator[Entry]:
    named = re.search(rf"^[\s\[]*{re.escape(kind)}\b", text, re.MULTILINE)
    first = text.count("\n", 0, named.end()) + 1 if named else 1
    if kind not in REQUIRED or not isinstance(given, list):
        raise unreadable(path, f"{kind!r}, at line {first}, is not [[term]], [[query]] or [[rule]]")
    lines = header_lines(text, kind)
    for place, values in enumerate(given):
        line = lines[place] if place < len(lines) else first
        if problem := problem_of(kind, values if isinstance(values, dict) else {}):
            raise unreadable(path, f"the {kind} at line {line} {problem}")
        yield Entry(kind, {key: str(value) for key, value in values.items()}, place, line)
