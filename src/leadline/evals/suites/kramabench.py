"""KramaBench: questions on folders of raw files. An answer is a value or a list."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leadline.evals.questions import Prediction, Question, Score, Suite
from leadline.evals.suites.by_rows import read_lines

_NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e-?\d+)?|-?\.\d+")


def _read(folder: Path, file: Path) -> Iterator[Question[Any]]:
    return read_lines(folder, file, ("expected",))


def _matches(gold: object, item: str) -> bool:
    """Numbers agree within 0.5%, and texts by their letters and digits."""
    if isinstance(gold, int | float) and not isinstance(gold, bool):
        numbers = [float(each.replace(",", "")) for each in _NUMBER.findall(item)]
        return len(numbers) == 1 and math.isclose(numbers[0], gold, rel_tol=0.005)
    return re.sub(r"[\W_]", "", str(gold)).casefold() == re.sub(r"[\W_]", "", item).casefold()


def _score(question: Question[Any], prediction: Prediction) -> Score:
    expected, unmatched = question.gold["expected"], list(prediction.items)
    for gold in expected if isinstance(expected, list) else [expected]:
        if (partner := next((item for item in unmatched if _matches(gold, item)), None)) is None:
            return Score(False, prediction.items)
        unmatched.remove(partner)
    return Score(prediction.answered and not unmatched, prediction.items)


SUITE = Suite("kramabench", ("questions.jsonl",), _read, _score)
