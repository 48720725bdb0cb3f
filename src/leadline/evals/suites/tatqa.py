"""TAT-QA: questions on a financial table and the text around it, scored by EM and F1."""

import math
import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from leadline.evals.questions import Material, Prediction, Question, Score, Suite, read_json

_HINT = (
    "Answer with the bare value, or the words of the text. "
    "Follow a figure with its scale, if it has one: thousand, million, billion or percent."
)
_FACTORS = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "percent": 0.01}
_AROUND_NUMBERS = str.maketrans("", "", "'\"\\$€£¥%(),[]")
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SCALED = re.compile(r"(.*[\d)])\s*(thousand|million|billion|percent)s?", re.IGNORECASE)


class Gold(NamedTuple):
    items: Sequence[str]
    scale: str
    is_computed: bool


def em_and_f1(gold: Gold, items: Sequence[str], scale: str) -> tuple[bool, float]:
    if not items:
        return False, 0.0
    candidates = [_joined(items, scale)]
    is_bare = len(items) == 1 and not scale and "%" not in items[0]
    if is_bare and (value := _value(items[0])) is not None:
        candidates.append(f"{value:.4f}")
    expected = _normalised(_joined(gold.items, gold.scale))
    exact, f1 = max(
        (found == expected, _f1(set(expected), set(found)))
        for found in map(_normalised, candidates)
    )
    return exact, float(exact) if gold.is_computed else f1


def _factor(word: str) -> float:
    return next((factor for name, factor in _FACTORS.items() if name in word.lower()), 1)


def _is_number(text: str) -> bool:
    words = text.translate(_AROUND_NUMBERS).split()
    try:
        return not math.isnan(float(words[0])) and (len(words) == 1 or _factor(words[1]) != 1)
    except (ValueError, IndexError):
        return False


def _value(text: str) -> float | None:
    digits = re.search(r"([+-]?\d+(\.\d+)?)|[+-]?\.\d+", text.translate(_AROUND_NUMBERS))
    if not (_is_number(text) and digits and digits[1]):
        return None
    value = float(digits[1]) if digits[2] else int(digits[1])
    if scaled := re.search(r"[\d.]+\s?[a-zA-Z]+", text):
        value *= _factor(scaled[0])
    if re.search(r"\([\d.\s]+\)", text):
        value *= -1
    if re.search(r"[\d.\s]%", text.strip()):
        value *= 0.01
    return round(value, 4)


def _joined(items: Sequence[str], scale: str) -> str:
    def spelt(item: str) -> str:
        if (value := _value(item)) is None:
            return f"{item} {scale}" if scale else item
        return f"{value if '%' in item else round(value, 2) * _factor(scale):.4f}"

    return " ".join(map(spelt, sorted(items)))


def _normalised(text: str) -> list[str]:
    words = []
    for word in text.lower().split(" "):
        bare = word if _is_number(word) else word.translate(_PUNCTUATION)
        bare = str(_value(bare)) if _is_number(bare) else bare
        words += re.sub(r"\b(a|an|the)\b", " ", bare).split()
    return words


def _f1(expected: set[str], found: set[str]) -> float:
    if not expected and not found:
        return 1.0
    return round(2 * len(expected & found) / (len(expected) + len(found)), 2)


def _split_scale(items: Sequence[str]) -> tuple[Sequence[str], str]:
    """Take off a scale that all the items state, since the metric wants it apart."""
    scaled = [found for item in items if (found := _SCALED.fullmatch(item.strip()))]
    scales = {found[2].lower() for found in scaled}
    if len(scaled) == len(items) and len(scales) == 1:
        return [found[1] for found in scaled], scales.pop()
    return items, ""


def _read(folder: Path, file: Path) -> Iterator[Question[Gold]]:
    for context in read_json(file):
        text = "\n\n".join(paragraph["text"] for paragraph in context["paragraphs"])
        material = Material({"data": context["table"]["table"]}, text)
        for entry in context["questions"]:
            kind, answer = entry["answer_type"], entry["answer"]
            is_computed = kind in ("arithmetic", "count")
            items = [str(int(answer) if kind == "count" else answer)] if is_computed else answer
            gold = Gold(items, entry["scale"], is_computed)
            yield Question(entry["uid"], entry["question"], material, gold, _HINT, kind)


def _score(question: Question[Gold], prediction: Prediction) -> Score:
    items, scale = _split_scale(prediction.items)
    exact, f1 = em_and_f1(question.gold, items, scale)
    return Score(exact, [items, scale], {"f1": f1})


SUITE = Suite("tatqa", ("tatqa_dataset_dev.json",), _read, _score)
