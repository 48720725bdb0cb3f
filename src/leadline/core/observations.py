"""What an action gave. These hold unreleased data: only the gateway turns them into prompt text."""

from dataclasses import dataclass

from leadline.core.errors import LeadlineError
from leadline.core.result import Result
from leadline.core.source import WORKBENCH, CheckedQuery
from leadline.core.tables import Column, Table, distinct_names


@dataclass(frozen=True, slots=True)
class Rows:
    """A named result, which later steps can query as a table."""

    name: str
    result: Result
    query: CheckedQuery | None = None
    code: str = ""
    """The SQL, Python or formula that made it, as a person should read it."""
    notes: tuple[str, ...] = ()
    """What anyone who uses it must be told, such as that a row filter applied."""
    asides: tuple[str, ...] = ()
    """Notes that hold stored values, such as a price's date: for the person alone."""
    headings: tuple[str, ...] = ()
    """Its column names as a model may know them, where the real ones are stored values."""
    filter_notes: tuple[str, ...] = ()
    """Those of its notes that say that a row filter applied."""
    is_partial: bool = False
    """Whether it is a probe that read only the first rows of its table."""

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
