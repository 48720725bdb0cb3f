"""One budget of cells over everything that reaches a model during a question."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from leadline.core.errors import QueryFailed
from leadline.core.notes import Note
from leadline.core.observations import Failure, Passage, Rows
from leadline.core.policy import Disclosure
from leadline.core.values import jsonable, rows_of

CELL_CHARS = 40
"""Longer text costs a cell for each such length, so that concatenating values gains nothing."""
LONGEST_CELL = 400
_LONGEST_ERROR = 600
_OPENING_CHARS = 80
"""The shortest to which a prompt cuts a text, as it does an outline's description."""
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""'[^'\n]*'|"[^"\n]*\"""")
_SANDBOX_HEADINGS = frozenset({"key", "value", "output"})
# An error is reduced to these words, and to those of the failed text, when no cell may be spent.
_ERROR_WORDS = frozenset(
    """a add aggregate ambiguous an and any appear argument arguments arithmeticerror as at
    attribute attributeerror be bigint binder boolean but by candidate cannot cast casts catalog
    character clause column columns compare conversion convert could date datetime decimal defined
    denied division does double error exist expected explicit expression field float for format
    found from function given group has having in index indexerror input int int32 int64 integer
    interval invalid is json keyerror limit line list malformed match matches memory might misuse
    more must name nameerror near need no nonetype not null number numeric object of one only
    operand operator or order out overflow parse parser part range result returned returns row rows
    select source str string subquery such supported syntax table text than the time timestamp to
    too type typeerror types unknown unsupported used value valueerror values varchar when where
    window with wrong you zero zerodivisionerror""".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Released:
    """A result as a model may know it: its rows, or else a handle with statistics."""

    name: str
    row_count: int
    columns: tuple[dict[str, Any], ...]
    rows: tuple[tuple[Any, ...], ...] | None
    notes: tuple[Note, ...]


class CellBudget:
    """Charges each release once, however many prompts repeat it."""

    def __init__(self, rules: Disclosure) -> None:
        self._rules = rules
        self.spent = 0
        self._paid: set[tuple[str, tuple[str, ...]]] = set()
        self._unreported: list[tuple[str, tuple[str, ...]]] = []
        self._offered: dict[str, dict[str, bool]] = {}
        """Whether each example value has been in a prompt yet."""
        self.reported = 0

    @property
    def left(self) -> int:
        return self._rules.max_cells - self.spent

    def spend(self, what: str, cells: list[Any], *, keep: int = 0) -> bool:
        """Pay for all of these cells or for none, leaving at least `keep` unspent."""
        texts = tuple(_text(cell) for cell in cells)
        if not texts or (what, texts) in self._paid:
            return True
        cost = _cost(texts)
        if cost > self.left - keep:
            return False
        self.spent += cost
        self._paid.add((what, texts))
        self._unreported.append((what, texts))
        return True

    def offer(self, what: str, values: Sequence[str], *, keep: int) -> bool:
        """Pay for example values. A prompt may leave some out, and those are not reported."""
        before = self.spent
        is_paid = self.spend(what, list(values), keep=keep)
        if self.spent > before:
            self._unreported.pop()
            self._offered[what] = dict.fromkeys(values, False) | self._offered.get(what, {})
        return is_paid

    def report(self, prompt: str | None = None) -> list[dict[str, Any]]:
        """List what is released for the first time: in this prompt, or else since the last report.

        What was paid for may never reach a prompt, as when the prompt is cut to fit.
        """
        releases: list[dict[str, Any]]
        if prompt is None:
            releases = [{"what": what, "cells": _cost(texts)} for what, texts in self._unreported]
            self._unreported = []
        else:
            releases = [
                {"what": what, "cells": _cost(texts), "values": list(texts)}
                for what, texts in self._first_seen(prompt)
            ]
        self.reported += sum(release["cells"] for release in releases)
        return releases

    def _first_seen(self, prompt: str) -> Iterator[tuple[str, Sequence[str]]]:
        waiting, self._unreported = self._unreported, []
        for what, texts in waiting:
            if rest := tuple(text for text in texts if not _has_opening(prompt, text)):
                self._unreported.append((what, rest))
            if seen := [text for text in texts if text not in rest]:
                yield what, seen
        for what, offered in self._offered.items():
            if seen := [v for v, is_seen in offered.items() if not is_seen and quotes(prompt, v)]:
                offered.update(dict.fromkeys(seen, True))
                yield what, seen

    def rows(self, found: Rows) -> Released:
        result = found.result
        columns: list[dict[str, Any]] = [
            {"name": column.name, "type": column.type} for column in found.table.columns
        ]
        notes = self.notes(found.notes)
        if result.row_count <= min(self._rules.inline_rows, result.head.num_rows):
            rows = tuple(tuple(map(clipped, row)) for row in rows_of(result.head))
            if self.spend(f"rows of {found.name}", [cell for row in rows for cell in row]):
                return Released(found.name, result.row_count, tuple(columns), rows, notes)
            notes += (Note("withheld", "The policy withholds these values from the model."),)
        for column, summary in zip(columns, result.columns, strict=True):
            column.update(null_rate=round(summary.null_rate, 4), distinct=summary.distinct)
            ends = [clipped(summary.minimum), clipped(summary.maximum)]
            # Of text, the ends say little and are often someone's name.
            if ends[0] is not None and not isinstance(summary.minimum, str | bytes):  # noqa: SIM102
                if self.spend(f"range of {found.name}.{column['name']}", ends):
                    column.update(minimum=ends[0], maximum=ends[1])
        return Released(found.name, result.row_count, tuple(columns), None, notes)

    def notes(self, notes: Iterable[Note], *, keep: int = 0) -> tuple[Note, ...]:
        """Pay for the notes that hold stored values, or give their gist."""

        def is_paid(note: Note) -> bool:
            texts = list(filter(None, (note.text, note.suggestion)))
            return self.spend(f"a note ({note.kind})", texts, keep=keep)

        return tuple(
            without_values(note) if note.holds_values and not is_paid(note) else note
            for note in notes
        )

    def headings(self, names: Sequence[str], known: str) -> list[str]:
        """Code can turn stored values into column names. Those are paid for, or replaced."""
        written = _SANDBOX_HEADINGS.union(_WORD.findall(known.casefold()))
        return [
            name
            if written.issuperset(_WORD.findall(name.casefold()))
            or self.spend("a column name", [name])
            else f"column_{number}"
            for number, name in enumerate(names, 1)
        ]

    def passage(self, passage: Passage) -> Passage:
        if self.spend(f"passage {passage.citation}", [passage.text]):
            return passage
        return Passage(passage.citation, "(The policy withholds this text from the model.)")

    def failure(self, failure: Failure) -> str:
        """Word a failure for a model. Engines echo stored values in their errors."""
        error = failure.error
        if not isinstance(error, QueryFailed):
            return str(error)
        problem = error.problem[:_LONGEST_ERROR]
        masked, hidden = _mask(problem, failure.attempted)
        shown = problem if self.spend("an error message", hidden) else masked
        return f"{shown} {error.remedy}".strip()


def without_values(note: Note) -> Note:
    if not note.holds_values:
        return note
    gist = note.gist or f"The policy withholds a note on this result ({note.kind})."
    return replace(note, text=gist, suggestion="", holds_values=False, rule=None)


def quotes(text: str, value: str) -> bool:
    """Say whether a text has a value as whole words, plainly or as a SQL literal spells it."""
    literal = "\\n".join(value.splitlines()).replace("'", "''")
    found = (each for each in {value, literal} if each in text)
    return any(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text) for each in found)


def _has_opening(prompt: str, text: str) -> bool:
    """A prompt may cut a text short, or escape it. Its first words are there all the same."""
    return all(word in prompt for word in _WORD.findall(text[:_OPENING_CHARS]))


def _cost(texts: Iterable[str]) -> int:
    return sum(math.ceil(len(text) / CELL_CHARS) or 1 for text in texts)


def _mask(problem: str, attempted: str) -> tuple[str, list[str]]:
    own = {word.casefold() for word in _WORD.findall(attempted)}
    hidden: list[str] = []

    def hide(match: re.Match[str], known: set[str]) -> str:
        if all(word.casefold() in known for word in _WORD.findall(match[0])):
            return match[0]
        hidden.append(match[0])
        return "…"

    known = own | _ERROR_WORDS
    unquoted = _QUOTED.sub(lambda match: hide(match, own), problem)
    return _WORD.sub(lambda match: hide(match, known), unquoted), hidden


def _text(cell: object) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)


def clipped(value: object) -> object:
    plain = jsonable(value)
    text = _text(plain)
    return plain if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"
