"""What a run asks, and by which method it is answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leadline.agent.writers import writer_for
from leadline.core.errors import BadInput
from leadline.core.model import Model
from leadline.evals.questions import Question, Suite, draw


@dataclass(frozen=True, slots=True)
class Method:
    """Everything but the model that changes how a question is answered."""

    strategy: str | None = None
    """By default `direct` where one query is scored, and `auto` elsewhere."""
    samples: int | None = None
    without: tuple[str, ...] = ()
    max_cells: int | None = None
    within: Path | None = None
    """A catalog export, among whose tables the benchmark's databases must be found."""
    memory: Path | None = None

    def check(self, suite: Suite, planner: Model) -> None:
        """Raise BadInput if a run could not use this method."""
        if not planner.profile.plans and (suite.checks_claims or self.strategy == "explore"):
            raise BadInput(
                f"{planner.name} cannot plan, which this run needs.",
                remedy="Name a stronger model with --model.",
            )
        if suite.checks_claims and self.strategy == "plain":
            raise BadInput(
                f"{suite.name} has no plain baseline, since only the planner gives verdicts.",
                remedy="Drop --plain.",
            )
        if self.within and not suite.scores_sql:
            raise BadInput(
                f"{suite.name} has no databases to find in a catalog.", remedy="Drop --within."
            )

    def idle(self, suite: Suite, coder: Model) -> Iterator[str]:
        """Name the options that change nothing, lest their figures be read as a measurement."""
        is_plain = self.strategy == "plain"
        if suite.checks_claims and self.strategy == "direct":
            yield "--strategy direct changes nothing: claims always go to the planner."
        if (self.samples or 1) > 1 and (is_plain or "vote" in self.without):
            yield "--samples changes nothing: this run takes no vote."
        for mechanism in self.without:
            if is_plain:
                yield f"--without {mechanism} changes nothing: --plain has no {mechanism}."
            elif mechanism not in writer_for(coder).mechanisms:
                yield f"--without {mechanism} changes nothing: {coder.name} has no {mechanism}."
            elif mechanism == "vote" and coder.profile.samples == 1:
                yield f"--without vote changes nothing: {coder.name} votes only with --samples."


@dataclass(frozen=True, slots=True)
class Exam:
    """The questions of one run."""

    suite: Suite
    questions: Sequence[Question[Any]]
    drawn: Sequence[Question[Any]]

    @classmethod
    def load(
        cls,
        suite: Suite,
        folder: Path,
        questions: Path | None = None,
        *,
        limit: int | None = None,
        seed: int = 0,
        skip: int = 0,
    ) -> "Exam":
        loaded = suite.load(folder, questions)
        drawn = draw(loaded, limit=limit, seed=seed, skip=skip)
        if not drawn:
            raise BadInput(f"There are only {len(loaded):,} questions.", remedy="Lower --skip.")
        for question in drawn if suite.scores_sql else ():
            if not question.database.is_file():
                raise BadInput(
                    f"The database {question.database} is missing.",
                    remedy=f"Unpack the databases of {suite.name} into {folder}.",
                )
        return cls(suite, loaded, drawn)
