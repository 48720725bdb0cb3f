"""A report's TOML file: a title, date parameters, and a query for each section."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput, NewerFormat
from leadline.core.folders import rewritten

FORMAT_VERSION = 1
_REMEDY = (
    "It is UTF-8 TOML with a title, [parameters] such as period = 'last month', and [[section]] "
    "entries that have a title and sql."
)


@dataclass(frozen=True, slots=True)
class ReportSection:
    title: str
    sql: str
    text: str = ""
    """A sentence, whose figures are placeholders such as {r1.total}."""
    trail: str = ""
    """The answer that it came from, with which its first run is compared."""


@dataclass(frozen=True, slots=True)
class ReportFile:
    title: str
    sections: Sequence[ReportSection] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)
    """Periods in words, such as `last month`, by name."""


def read_report(path: Path) -> ReportFile:
    try:
        return _parsed(path.read_text(encoding="utf-8-sig"), path)
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or error
        raise BadInput(f"{path} cannot be read: {problem}.", remedy=_REMEDY) from error


def append(
    path: Path, title: str, sections: Sequence[ReportSection], parameters: Mapping[str, str]
) -> None:
    """Add sections to a report, which is made if need be. Its comments and layout stay."""
    import tomlkit

    def change(text: str) -> str:
        if text.strip():
            read_report(path)
        document: Any = tomlkit.parse(text if text.strip() else f"version = {FORMAT_VERSION}\n")
        document.setdefault("title", title)
        for name, phrase in parameters.items():
            document.setdefault("parameters", tomlkit.table()).setdefault(name, phrase)
        for section in sections:
            values = {key: value for key, value in asdict(section).items() if value}
            values["sql"] = tomlkit.string(f"\n{section.sql}\n", multiline=True)
            document.setdefault("section", tomlkit.aot()).append(values)
        return tomlkit.dumps(document)

    rewritten(path, change)


def _parsed(text: str, path: Path) -> ReportFile:
    document = tomllib.loads(text)
    if document.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise NewerFormat(path)
    sections, parameters = document.pop("section", []), document.pop("parameters", {})
    title = document.pop("title", path.stem)
    if document or not isinstance(sections, list) or not isinstance(parameters, dict):
        raise ValueError(f"the key {next(iter(document), 'section or parameters')} is not right")
    known = set(ReportSection.__dataclass_fields__)
    for number, section in enumerate(sections, 1):
        keys = set(section) if isinstance(section, dict) else set()
        if odd := (keys - known) | ({"title", "sql"} - keys):
            raise ValueError(f"section {number} lacks or misspells {', '.join(sorted(odd))}")
        if not all(isinstance(value, str) for value in section.values()):
            raise ValueError(f"section {number} has a value that is not text")
    given = {name: str(phrase) for name, phrase in parameters.items()}
    return ReportFile(str(title), _told_apart(sections), given)


def _told_apart(sections: Sequence[dict[str, str]]) -> list[ReportSection]:
    """Number a title that repeats, since a section finds its last run by its title."""
    found: dict[str, ReportSection] = {}
    for section in sections:
        title, number = section["title"], 1
        while title in found:
            number += 1
            title = f"{section['title']} ({number})"
        found[title] = ReportSection(**section | {"title": title})
    return list(found.values())
