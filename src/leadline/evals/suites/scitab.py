"""SCITAB: claims to check against a table from a scientific paper."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from leadline.evals.questions import Material, Prediction, Question, Score, Suite, read_json

Pairs = Sequence[tuple[str, str | None]]

_UNKNOWN = "not enough info"
LABELS = {"supported": "supports", "refuted": "refutes", "not enough information": _UNKNOWN}
_TYPESETTING = re.compile(r"\[(BOLD|ITALIC|EMPTY|CONTINUE)\]\s*|</?(bold|italic)>")


def _read(folder: Path, file: Path) -> Iterator[Question[str]]:
    for entry in read_json(file):
        rows = [entry["table_column_names"], *entry["table_content_values"]]
        table = [[_TYPESETTING.sub("", cell) for cell in row] for row in rows]
        material = Material({"data": table}, f"{entry['paper']}\n\n{entry['table_caption']}")
        claim, label = _TYPESETTING.sub("", entry["claim"]), entry["label"]
        yield Question(entry["id"], claim, material, label, group=label)


def _score(question: Question[str], prediction: Prediction) -> Score:
    label = LABELS.get(prediction.verdict or "")
    return Score(label == question.gold, label)


def _overall(pairs: Pairs) -> dict[str, float]:
    decidable = [pair for pair in pairs if pair[0] != _UNKNOWN]
    return {
        "macro_f1_3_class": fmean(_f1(label, pairs) for label in LABELS.values()),
        "macro_f1_2_class": fmean(_f1(label, decidable) for label in ("supports", "refutes")),
    }


def _f1(label: str, pairs: Pairs) -> float:
    mentions = sum(pair.count(label) for pair in pairs)
    return 2 * pairs.count((label, label)) / mentions if mentions else 0.0


SUITE = Suite("scitab", ("sci_tab.json",), _read, _score, checks_claims=True, overall=_overall)
