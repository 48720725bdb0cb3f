"""WikiTableQuestions: questions on Wikipedia's tables, scored by denotation match."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from leadline.evals.questions import Material, Prediction, Question, Score, Suite

Date = tuple[int | None, int | None, int | None]
Targets = list[tuple[str, str]]
"""Each gold item as it is written, and in canonical form."""

_HINT = "Answer with the bare value or values, spelt as in the table."
_TOLERANCE = 1e-6
_ESCAPES = {"n": "\n", "p": "|", "\\": "\\"}
_PUNCTUATION = str.maketrans("‘’´`“”‐‑‒–—−", "''''\"\"------")
_TRIMMINGS = (
    (re.compile(r"((?<!^)\[[^\]]*\]|\[\d+\]|[•♦†‡*#+])$"), ""),
    (re.compile(r"(?<!^) \([^)]*\)$"), ""),
    (re.compile(r'^"([^"]*)"$'), r"\1"),
)
_DATE = re.compile(r"(\d+|xx|xxxx)-(\d+|xx)-(\d+|xx)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Item:
    text: str
    value: float | Date | None

    def matches(self, other: "_Item") -> bool:
        if self.text == other.text:
            return True
        if isinstance(self.value, int | float) and isinstance(other.value, int | float):
            return abs(self.value - other.value) < _TOLERANCE
        return self.value is not None and self.value == other.value


def denotation_match(targets: Targets, predicted: Iterable[str]) -> bool:
    expected, found = _items(targets), _items((text, text) for text in predicted)
    return len(expected) == len(found) and all(any(map(item.matches, found)) for item in expected)


def _items(spellings: Iterable[tuple[str, str]]) -> list[_Item]:
    distinct: dict[object, _Item] = {}
    for text, canonical in spellings:
        item = _Item(_normalised(text), _typed(canonical or text))
        distinct.setdefault(item.text if item.value is None else item.value, item)
    return list(distinct.values())


def _normalised(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text)
    text = "".join(each for each in decomposed if unicodedata.category(each) != "Mn")
    text, before = text.translate(_PUNCTUATION), None
    while text != before:
        before = text
        for pattern, replacement in _TRIMMINGS:
            text = pattern.sub(replacement, text.strip())
    return " ".join(text.removesuffix(".").lower().split())


def _typed(text: str) -> float | Date | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            with suppress(ValueError):
                return int(text)
            return int(number) if abs(number - round(number)) < _TOLERANCE else number
    if not (parts := _DATE.fullmatch(text)):
        return None
    year, month, day = (int(part) if part.isdigit() else None for part in parts.groups())
    if month is None and day is None:
        return year
    in_range = month in (None, *range(1, 13)) and day in (None, *range(1, 32))
    return (year, month, day) if in_range else None


def _read(folder: Path, file: Path) -> Iterator[Question[Targets]]:
    about = folder / "misc" / "table-metadata.tsv"
    metadata = {entry["contextId"]: entry for entry in _records(about)} if about.is_file() else {}

    @cache
    def material(context: str) -> Material:
        lines = _lines((folder / context).with_suffix(".tsv"))
        rows = [[_unescaped(cell) for cell in line] for line in lines]
        captions = (metadata.get(context, {}).get(field) for field in ("title", "caption"))
        return Material({"data": rows}, _unescaped("\n\n".join(filter(None, captions))))

    for entry in _records(file):
        written = map(_unescaped, entry["targetValue"].split("|"))
        canonical = map(_unescaped, entry.get("targetCanon", entry["targetValue"]).split("|"))
        targets = list(zip(written, canonical, strict=True))
        text = _unescaped(entry["utterance"])
        yield Question(entry["id"], text, material(entry["context"]), targets, _HINT)


def _lines(file: Path) -> list[list[str]]:
    return [line.split("\t") for line in file.read_text("utf-8").split("\n") if line]


def _records(file: Path) -> list[dict[str, str]]:
    heading, *lines = _lines(file)
    return [dict(zip(heading, line, strict=False)) for line in lines]


def _unescaped(text: str) -> str:
    return re.sub(r"\\([np\\])", lambda escape: _ESCAPES[escape[1]], text)


def _score(question: Question[Targets], prediction: Prediction) -> Score:
    return Score(denotation_match(question.gold, prediction.items), prediction.items)


SUITE = Suite(
    "wtq",
    ("tagged/data/pristine-unseen-tables.tagged", "tagged/data/pristine-seen-tables.tagged"),
    _read,
    _score,
)
