"""An answer without its rows: what every face shows, and what a trail stores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from itertools import zip_longest
from typing import Any, Literal

from leadline.core.drivers import Driver
from leadline.core.errors import LeadlineError, Refused
from leadline.core.model import Usage
from leadline.core.notes import Note, notice, warnings_of
from leadline.core.rules import Rule

Status = Literal["answered", "unanswered", "needs_clarification", "refused", "failed"]
_FRAMING = ("follow_up", "chosen", "read_only")
_OF_A_RESULT = ("sentence", "notes", "warnings", "sql", "reading", "columns", "row_count")


@dataclass(frozen=True, slots=True)
class Agreement:
    """`votes` of `total` candidates gave the chosen result. Failed ones count in the total."""

    votes: int
    total: int

    @property
    def is_majority(self) -> bool:
        return self.votes * 2 > self.total

    @property
    def is_unanimous(self) -> bool:
        return self.votes == self.total > 1


@dataclass(frozen=True)
class Outcome:
    status: Status
    sentence: str
    """The answer in a sentence or two, or the problem and a remedy."""
    notes: tuple[Note, ...] = ()
    sql: str | None = None
    """The code behind the rows, or the last query tried. A query runs by itself."""
    reading: str = ""
    """What that code did, in plain words."""
    columns: tuple[str, ...] = ()
    row_count: int = 0
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    agreement: Agreement | None = None
    short: tuple[str, ...] = ()
    """The bare answer, where the model stated one."""
    verdict: str | None = None
    options: tuple[str, ...] = ()
    """The readings to choose from, when the status is `needs_clarification`."""
    option_queries: tuple[str, ...] = field(default=(), repr=False)
    """The SQL of each option, where Leadline has it: choosing one then needs no model."""
    result: str | None = field(default=None, repr=False)
    """The id of its stored rows."""
    name: str | None = field(default=None, repr=False)
    """The name of those rows among the question's steps."""
    written: str = field(default="", repr=False)
    """Their code as its author wrote it. A correction may hold values that a model never saw."""
    verifiable: bool = field(default=False, repr=False)
    reruns: bool = field(default=True, repr=False)
    """Whether `sql` is a query that gives such rows afresh."""
    title: str = field(default="", repr=False)
    """Of a report's section."""
    parts: tuple[Outcome, ...] = field(default=(), repr=False)
    """Every result that it shows, the main one first, if there are several."""
    drivers: tuple[Driver, ...] = ()
    """Where it explains a change: the segments that stand out, the strongest first."""

    @property
    def result_ids(self) -> set[str]:
        return {each.result for each in (self, *self.parts) if each.result}

    @property
    def own_notes(self) -> list[Note]:
        """The notes that do not belong under one of its parts."""
        placed = {note.text for part in self.parts for note in part.notes}
        return [note for note in self.notes if note.text not in placed]

    @property
    def is_guess(self) -> bool:
        """Whether its rows are only the best guess, which is the first of `options`."""
        return self.status == "needs_clarification" and self.result is not None

    @property
    def choices(self) -> list[tuple[str, str]]:
        """Each option with its query, which is empty where only a model can answer it."""
        return list(zip_longest(self.options, self.option_queries, fillvalue=""))

    @property
    def framing(self) -> list[Note]:
        """The notes that say which question it answers. They are shown first."""
        return [note for note in self.notes if note.kind in _FRAMING]

    @property
    def text(self) -> str:
        """The sentence and whatever qualifies it, for a reader who gets nothing else."""
        said = [note.text for note in self.notes if not note.is_notice or note.weight != "info"]
        stop = "." if said and self.sentence[-1:] not in ".!?。" else ""
        return " ".join([self.sentence + stop, *said])

    @property
    def notices(self) -> tuple[str, ...]:
        """Remarks on the sources and the model, rather than on this question."""
        return tuple(note.text for note in self.notes if note.is_notice)

    @property
    def warnings(self) -> list[dict[str, Any]]:
        return warnings_of(self.notes)

    @property
    def verified(self) -> bool:
        """Whether it comes from the SQL that the team verified for this very question."""
        return any(note.kind == "verified" for note in self.notes)

    @property
    def offered_rules(self) -> list[Rule]:
        return list(dict.fromkeys(note.rule for note in self.notes if note.rule))

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "text": self.text,
            "sentence": self.sentence,
            "notes": [note.to_dict() for note in self.notes],
            "warnings": self.warnings,
            "notices": list(self.notices),
            "verified": self.verified,
            "sql": self.sql,
            "reading": self.reading,
            "columns": list(self.columns),
            "row_count": self.row_count,
            "model": self.model,
            "agreement": asdict(self.agreement) if self.agreement else None,
            "short": list(self.short),
            "verdict": self.verdict,
            "options": list(self.options),
            "option_queries": list(self.option_queries),
            "drivers": list(map(asdict, self.drivers)),
            "usage": asdict(self.usage),
        }

    def to_result(self) -> dict[str, Any]:
        """Give the keys of an entry of `results`, to which a face adds the rows."""
        whole = Outcome.to_dict(self)
        return {"title": self.title, **{key: whole[key] for key in _OF_A_RESULT}}

    def to_record(self) -> dict[str, Any]:
        return {
            **asdict(self),
            "text": self.text,
            "notices": self.notices,
            "parts": [part.to_record() for part in self.parts],
        }

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> Outcome:
        # A trail that has no notes holds them in `text` and `notices`.
        notes = (
            list(map(_note, record["notes"]))
            if "notes" in record
            else [notice("source", text) for text in record["notices"]]
        )
        given = {
            "sentence": record["text"],
            **_known(Outcome, record),
            "notes": tuple(notes),
            "parts": tuple(map(Outcome.from_record, record.get("parts", ()))),
            "drivers": tuple(Driver(**_known(Driver, d)) for d in record.get("drivers", ())),
            "usage": Usage(**_known(Usage, record["usage"])),
            "agreement": record["agreement"] and Agreement(**record["agreement"]),
        }
        return Outcome(**given)

    @staticmethod
    def of_error(error: LeadlineError) -> Outcome:
        return Outcome("refused" if isinstance(error, Refused) else "failed", str(error))


INTERRUPTED = Outcome("failed", "Interrupted.")


def _note(record: Mapping[str, Any]) -> Note:
    rule = record.get("rule") and Rule(**_known(Rule, record["rule"]))
    return Note(**{**_known(Note, record), "rule": rule})


def _known(kind: Any, record: Mapping[str, Any]) -> dict[str, Any]:
    """Take a dataclass's fields from JSON. A later release may have added keys."""
    values = {each.name: record[each.name] for each in fields(kind) if each.name in record}
    return {k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}
