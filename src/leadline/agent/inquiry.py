"""One question on its way through the agent, and what the agent concludes."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from leadline.agent.vote import Agreement
from leadline.core.model import Model
from leadline.core.observations import Passage, Rows
from leadline.gateway import Gateway, Survey

Status = Literal["answered", "unanswered", "needs_clarification", "refused", "failed"]
MECHANISMS = ("selector", "decomposer", "refiner", "vote", "mend")
VERDICTS = ("supported", "refuted", "not enough information")


@dataclass(frozen=True, slots=True)
class Example:
    """A question and its SQL: verified by a person, or from earlier in the conversation."""

    question: str
    sql: str
    rows: Rows | None = None


@dataclass(slots=True)
class Grounds:
    """What the answer may rest on so far. Candidates that lost a vote are not among it."""

    results: list[Rows] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What Leadline itself found out, such as where the data ends."""
    written: dict[str, str] = field(default_factory=dict)
    """The code behind each result, as the model wrote it."""


@dataclass(frozen=True, slots=True)
class Inquiry:
    question: str
    gateway: Gateway
    survey: Survey
    planner: Model
    coder: Model
    samples: int = 1
    hint: str = ""
    is_claim: bool = False
    glossary: tuple[str, ...] = ()
    verified: tuple[Example, ...] = ()
    earlier: tuple[Example, ...] = ()
    without: frozenset[str] = frozenset()
    """Mechanisms switched off, to measure what they are worth."""
    today: date = field(default_factory=date.today)
    grounds: Grounds = field(default_factory=Grounds)

    @property
    def hints(self) -> list[str]:
        return [text for text in (self.hint, *self.glossary) if text]

    def with_hints(self, task: str = "") -> str:
        """Return the words to match tables and values to: the task's, or else the question's."""
        return " ".join([task or self.question, *self.hints])


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    text: str
    rows: Rows | None = None
    code: str = ""
    """The query behind `rows`, or else the last one tried."""
    agreement: Agreement | None = None
    caveats: tuple[str, ...] = ()
    short: tuple[str, ...] = ()
    verdict: str | None = None
    options: tuple[str, ...] = ()
