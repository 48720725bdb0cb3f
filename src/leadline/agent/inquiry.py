"""One question on its way through the agent, and what the agent concludes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

from leadline.agent.attempts import Attempt, Draw, Solution, Task
from leadline.core.briefing import ShownTable
from leadline.core.model import Model
from leadline.core.notes import Note
from leadline.core.observations import Passage, Rows
from leadline.core.outcome import Agreement, Status
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.gateway.gateway import Gateway
from leadline.gateway.linking import SchemaLinker
from leadline.knowledge.metrics import MetricOffer
from leadline.knowledge.team import TeamKnowledge

MECHANISMS = ("selector", "decomposer", "refiner", "vote", "mend", "facts", "checks", "measures")
VERDICTS = ("supported", "refuted", "not enough information")


@dataclass(frozen=True, slots=True)
class Turn:
    """An earlier question of the conversation, and its SQL as that was written."""

    question: str
    sql: str
    rows: Rows | None = None
    choices: Sequence[tuple[str, str]] = ()
    """Each reading that its answer offered, with its SQL if it has any."""
    meant: str = ""
    """The question as it would be asked alone."""
    ran: str = ""
    """The SQL of its answer, for when its rows are no longer at hand."""

    def query(self, gateway: Gateway) -> CheckedQuery | None:
        """Return the query behind its answer, if today's policy permits it."""
        return self.rows.query if self.rows else gateway.permits(self.ran or self.sql)


@dataclass(slots=True)
class Grounds:
    """What the answer may rest on so far. Candidates that lost a vote are not among it."""

    results: list[Rows] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    """What was assumed, and what Leadline itself found out, such as where the data ends."""
    cells: list[object] = field(default_factory=list)
    """The cells of the small tables that were shown whole."""
    written: dict[str, str] = field(default_factory=dict)
    """The code behind each result, as the model wrote it."""


class Writer(Protocol):
    """How a kind of model is asked for SQL. `writers.writer_for` picks one for the coder."""

    table_count: int
    """How many tables a search finds for it."""
    table_width: int
    """How many columns of each it is shown."""
    mechanisms: Sequence[str]
    """Those of MECHANISMS that it has."""
    takes_instructions: bool
    """Whether it can be told to write anything but SQL, or to say that data is missing."""
    notes: tuple[Note, ...]
    """What the reader of any of its answers should know."""

    def restate(self, question: str, previous: Turn, gateway: Gateway) -> str:
        """Word a follow-up so that the model can answer it."""

    def task(
        self, inquiry: Inquiry, asked: str, shown: Sequence[ShownTable], tables: Sequence[Table]
    ) -> Task:
        """Set the task of writing one query over the `shown` ones of the candidate tables."""

    def next_draw(self, attempts: Sequence[Attempt], samples: int) -> Draw | None:
        """Say what to ask of the model after these attempts, or None to stop."""

    def choose(self, inquiry: Inquiry, attempts: Sequence[Attempt]) -> Solution:
        """Pick the best of the candidates."""


@dataclass(frozen=True, slots=True)
class Inquiry:
    question: str
    gateway: Gateway
    linker: SchemaLinker
    team: TeamKnowledge
    planner: Model
    coder: Model
    writer: Writer
    samples: int = 1
    hint: str = ""
    is_claim: bool = False
    may_plan: bool = False
    """Whether the coder may hand the question to the planner."""
    correction: str = ""
    """What the person said was wrong with the last answer, if that is what they did."""
    metrics: MetricOffer = field(default_factory=MetricOffer)
    earlier: tuple[Turn, ...] = ()
    without: frozenset[str] = frozenset()
    """Mechanisms switched off, to measure what they are worth."""
    today: date = field(default_factory=date.today)
    grounds: Grounds = field(default_factory=Grounds)

    @property
    def hints(self) -> list[str]:
        terms = (f"{term['name']}: {term['meaning']}" for term in self.team.glossary)
        return [text for text in (self.hint, *terms) if text]

    def with_hints(self, task: str = "") -> str:
        """Return the words to match tables and values to: the task's, or else the question's."""
        return " ".join([task or self.question, *self.hints])

    def uses(self, mechanism: str) -> bool:
        return mechanism in self.writer.mechanisms and mechanism not in self.without


@dataclass(frozen=True, slots=True)
class Conclusion:
    status: Status
    sentence: str
    rows: Rows | None = None
    code: str = ""
    """The query behind `rows`, or else the last one tried."""
    agreement: Agreement | None = None
    notes: tuple[Note, ...] = ()
    short: tuple[str, ...] = ()
    verdict: str | None = None
    options: tuple[str, ...] = ()
    option_queries: tuple[str, ...] = ()
    written: str = ""
    """The code behind `rows` as its author wrote it."""
    title: str = ""
    parts: tuple[Conclusion, ...] = ()
    """Every result that it shows, if there are several."""
