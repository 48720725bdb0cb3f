"""What an action gave. These hold unreleased data: only the gateway turns them into prompt text."""

from __future__ import annotations

from dataclasses import dataclass

from leadline.core.drivers import Driver
from leadline.core.errors import LeadlineError
from leadline.core.notes import Note
from leadline.core.policy import Access
from leadline.core.result import Result
from leadline.core.source import WORKBENCH, CheckedQuery
from leadline.core.tables import Column, Table, distinct_names


@dataclass(frozen=True, slots=True)
class Rows:
    """One step of a question: a named result, which later steps can query as a table."""

    name: str
    result: Result
    query: CheckedQuery | None = None
    code: str = ""
    """The SQL, Python or formula that made it, as a person should read it."""
    notes: tuple[Note, ...] = ()
    """What anyone who uses it must be told, including the notes of its inputs."""
    inputs: tuple[Rows, ...] = ()
    """The earlier results that it read."""
    headings: tuple[str, ...] = ()
    """Its column names as a model may know them, where the real ones are stored values."""
    access: Access | None = None
    """The rules under which it was read. Under any others it is not offered again."""
    units: frozenset[str] = frozenset()
    """The units of its figures, where its source knows them."""
    findings: tuple[Note, ...] | None = None
    """Those of its notes that the checks gave for its own query. None until it is tested."""
    reading: str = ""
    """What it is in plain words, where reading its query back would not say so."""
    drivers: tuple[Driver, ...] = ()
    """The segments that its rows are of, if it explains a change."""

    @property
    def is_distorted(self) -> bool:
        return any(note.weight == "error" for note in self.notes)

    @property
    def is_empty(self) -> bool:
        """Whether it has no row, or only the row of NULLs that an aggregate gives for none."""
        nulls = all(column.null_rate == 1 for column in self.result.columns)
        return self.result.row_count == 0 or (self.result.row_count == 1 and nulls)

    @property
    def table(self) -> Table:
        names = distinct_names(self.headings or self.result.column_names)
        columns = zip(names, self.result.columns, strict=True)
        return Table(
            self.name,
            tuple(Column(name, column.type) for name, column in columns),
            source=WORKBENCH,
            native=(self.name,),
            row_estimate=self.result.row_count,
        )


@dataclass(frozen=True, slots=True)
class Passage:
    citation: str
    text: str


@dataclass(frozen=True, slots=True)
class Passages:
    passages: tuple[Passage, ...]


@dataclass(frozen=True, slots=True)
class Failure:
    error: LeadlineError
    attempted: str = ""
    """The text that failed. Its author knows its words, so echoing them releases nothing."""


Observation = Rows | Passages | Failure
