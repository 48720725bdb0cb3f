"""What a run asks, and by which method it is answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput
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
