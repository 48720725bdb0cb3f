"""MMQA: questions that span several tables. An answer is a bag of items."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from leadline.evals.loose import number_aware_match
from leadline.evals.questions import Material, Prediction, Question, Score, Suite, read_json

_HINT = "Answer with the bare value or values."
_SEPARATOR = re.compile(r"[;\n]|,(?!\d{3}\b)")


def _read(folder: Path, file: Path) -> Iterator[Question[tuple[str, ...]]]:
    for entry in read_json(file):
        tables = {
            name: [table["table_columns"], *table["table_content"]]
            for name, table in zip(entry["table_names"], entry["tables"], strict=True)
        }
        answer = entry["answer"]
        gold = Prediction.cells(answer["data"] if isinstance(answer, dict) else [[answer]])
        yield Question(str(entry["id_"]), entry["Question"], Material(tables), gold, _HINT)


def _pieces(items: Iterable[str]) -> list[str]:
    return [piece for item in items for piece in _SEPARATOR.split(item) if piece.strip()]


def _score(question: Question[tuple[str, ...]], prediction: Prediction) -> Score:
    unmatched = _pieces(prediction.items)
    for piece in _pieces(question.gold):
        partner = next((each for each in unmatched if number_aware_match(piece, each)), None)
        if partner is None:
            return Score(False, prediction.items)
        unmatched.remove(partner)
    return Score(prediction.answered and not unmatched, prediction.items)


SUITE = Suite("mmqa", ("mmqa_two_table.json",), _read, _score)
