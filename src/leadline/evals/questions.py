"""What every benchmark is made of: questions, predictions and scores."""

import json
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from leadline.core.errors import BadInput
from leadline.core.values import as_text

Gold = TypeVar("Gold")


@dataclass(frozen=True, slots=True)
class Material:
    """Tables and text that a benchmark embeds. The analyst gets them as ordinary files."""

    tables: Mapping[str, Sequence[Sequence[object]]]
    """Each table's rows, headings included, by name."""
    text: str = ""


@dataclass(frozen=True, slots=True)
class Question(Generic[Gold]):
    id: str
    text: str
    source: Path | Material
    gold: Gold
    hint: str = ""
    group: str = ""
    """The benchmark's own category, such as a difficulty."""

    @property
    def database(self) -> Path:
        """The SQLite file of a question whose gold answer is SQL."""
        if isinstance(self.source, Material):
            raise TypeError(f"question {self.id} has no database")
        return self.source


@dataclass(frozen=True, slots=True)
class Prediction:
    """The parts of an answer that are scored. An abstention has none of them."""

    sql: str | None = None
    items: tuple[str, ...] = ()
    verdict: str | None = None
    answered: bool = True
    rows: Sequence[Sequence[object]] = ()

    @staticmethod
    def cells(rows: Sequence[Sequence[object]]) -> tuple[str, ...]:
        return tuple(as_text(cell) for row in rows for cell in row if cell is not None)


@dataclass(frozen=True, slots=True)
class Score:
    correct: bool
    predicted: object
    """What was compared with the gold answer, as plain JSON."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Further metrics, each averaged over the questions."""


@dataclass(frozen=True, slots=True)
class Suite:
    """One benchmark's layout and metric."""

    name: str
    question_files: tuple[str, ...]
    """Where its folder keeps the questions. The first that exists is used."""
    read: Callable[[Path, Path], Iterator[Question[Any]]]
    """Takes the folder and the file of questions."""
    score: Callable[[Question[Any], Prediction], Score]
    scores_sql: bool = False
    checks_claims: bool = False
    timing_rounds: int = 0
    """How often each right query is timed, for metrics of efficiency."""
    overall: Callable[[Sequence[tuple[Any, Any]]], Mapping[str, float]] | None = None
    """Metrics that are no mean, from each question's gold and predicted answer."""

    def load(self, folder: Path, questions: Path | None = None) -> list[Question[Any]]:
        """Read the benchmark's questions, or those of another file. Raises BadInput."""
        usual = [folder / name for name in self.question_files]
        file = questions or next((path for path in usual if path.is_file()), usual[0])
        with self._explaining(file):
            loaded = list(self.read(folder, file))
        if not loaded:
            raise BadInput(f"{file} holds no questions.", remedy="Download the benchmark again.")
        return loaded

    @contextmanager
    def _explaining(self, file: Path) -> Iterator[None]:
        remedy = f"Name the folder of the {self.name} download, which has {self.question_files[0]}."
        try:
            yield
        except OSError as error:
            problem = f"Cannot read {error.filename or file}: {error.strerror}."
            raise BadInput(problem, remedy=remedy) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            problem = f"{file} is not laid out as {self.name} is ({error!r:.100})."
            raise BadInput(problem, remedy=remedy) from None


def read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())


def draw(
    questions: Sequence[Question[Gold]], *, limit: int | None = None, seed: int = 0, skip: int = 0
) -> list[Question[Gold]]:
    """Take a stretch of one seeded shuffle, so that a larger limit extends a smaller one."""
    shuffled = list(questions)
    random.Random(seed).shuffle(shuffled)
    return shuffled[skip:][:limit]
