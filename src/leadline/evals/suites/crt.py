"""CRT-QA: questions that take several steps of reasoning over one table."""

from collections.abc import Iterator
from pathlib import Path

from leadline.evals.loose import normalised, number_aware_match
from leadline.evals.questions import Material, Prediction, Question, Score, Suite, read_json

_HINT = "Answer with the bare value."


def _read(folder: Path, file: Path) -> Iterator[Question[str]]:
    for table, entries in read_json(file).items():
        lines = (folder / "all_csv" / table).read_text("utf-8").split("\n")
        rows = [line.split("#") for line in lines if line]
        for index, entry in enumerate(entries):
            material = Material({"data": rows}, entry.get("Tittle", ""))
            text, gold = entry["Question name"], str(entry["Answer"])
            group = "yes or no" if gold.lower() in ("yes", "no") else "other"
            yield Question(f"{table}:{index}", text, material, gold, _HINT, group)


def _score(question: Question[str], prediction: Prediction) -> Score:
    said = ", ".join(prediction.items)
    exact = bool(said) and normalised(said) == normalised(question.gold)
    careful = bool(said) and number_aware_match(question.gold, said)
    return Score(exact, said, {"number_aware": float(careful)})


SUITE = Suite("crt", ("dataset.json",), _read, _score)
