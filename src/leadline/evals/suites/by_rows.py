"""Spider 2.0, Acme and Defog: questions on a database, scored against the rows that they expect."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from leadline.core.values import as_text
from leadline.evals.questions import Prediction, Question, Score, Suite

Column = list[float | str]

_GOLD_KEYS = ("expected", "ignore_order", "ordered", "unanswerable")


def read_lines(
    folder: Path, file: Path, keys: Sequence[str] = _GOLD_KEYS
) -> Iterator[Question[Any]]:
    for line in filter(str.strip, file.read_text(encoding="utf-8").split("\n")):
        entry = json.loads(line)
        gold = {key: entry[key] for key in keys if key in entry}
        hint, group = entry.get("knowledge") or "", entry.get("category", "")
        yield Question(entry["id"], entry["question"], folder / entry["source"], gold, hint, group)


def _cell(value: object) -> float | str:
    """Gold rows may be text. A date is the same with or without its midnight."""
    text = as_text(value) if value is not None else ""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    text = (
        text.removesuffix("+00:00").replace("T", " ", text[10:11] == "T").removesuffix(" 00:00:00")
    )
    return {"True": "true", "False": "false", "t": "true", "f": "false"}.get(text, text)


def _columns(rows: Sequence[Sequence[object]]) -> list[Column]:
    return [list(map(_cell, values)) for values in zip(*rows, strict=True)]


def _same(left: Sequence[float | str], right: Sequence[float | str]) -> bool:
    return len(left) == len(right) and all(
        abs(a - b) <= 0.01 if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(left, right, strict=True)
    )


def _rank(cell: float | str) -> tuple[bool, float | str]:
    return isinstance(cell, str), cell if isinstance(cell, str) else round(cell, 2)


def _by_column(gold: Mapping[str, Any], table: Mapping[str, Any], given: list[Column]) -> bool:
    """Spider 2.0: each required column equals some column of the answer, with NULL as 0."""

    def plain(column: Column) -> Column:
        cells = [cell or 0.0 for cell in column]
        return sorted(cells, key=_rank) if gold.get("ignore_order") else cells

    wanted = _columns(table["rows"])
    required = [wanted[at] for at in table.get("condition_cols") or range(len(wanted))]
    return all(any(_same(plain(each), plain(other)) for other in given) for each in required)


def _by_row(gold: Mapping[str, Any], table: Mapping[str, Any], given: list[Column]) -> bool:
    """Some of the answer's columns hold the expected rows."""
    wanted = _columns(table["rows"])

    def flat(columns: Sequence[Column]) -> Column:
        rows = list(zip(*columns, strict=True))
        rows = rows if gold.get("ordered") else sorted(rows, key=lambda row: list(map(_rank, row)))
        return [cell for row in rows for cell in row]

    def extends(chosen: list[Column]) -> bool:
        fits = _same(flat(chosen), flat(wanted[: len(chosen)]))
        return fits and (len(chosen) == len(wanted) or any(extends([*chosen, c]) for c in given))

    return extends([]) if wanted else not given


def _scorer(
    matches: Callable[[Mapping[str, Any], Mapping[str, Any], list[Column]], bool],
) -> Callable[[Question[Any], Prediction], Score]:
    def score(question: Question[Any], prediction: Prediction) -> Score:
        expected, given = question.gold.get("expected"), _columns(prediction.rows)
        if question.gold.get("unanswerable") or not expected:
            return Score(not prediction.answered, prediction.sql)
        tables = expected if isinstance(expected, list) else [expected]
        is_right = prediction.answered and any(matches(question.gold, t, given) for t in tables)
        return Score(is_right, prediction.sql)

    return score


SUITES = [
    Suite(name, ("questions.jsonl",), read_lines, _scorer(matches))
    for name, matches in (("spider2", _by_column), ("acme", _by_row), ("defog", _by_row))
]
