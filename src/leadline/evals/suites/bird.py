"""BIRD: harder questions with a hint each, scored by EX and optionally by efficiency."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from leadline.evals.execution import bird_match, speed_ratio
from leadline.evals.questions import Prediction, Question, Score, Suite, read_json

_REWARDS = ((2, 1.25), (1, 1.0), (0.5, 0.75), (0.25, 0.5), (0, 0.25))


def timed(rounds: int) -> Suite:
    """Return the suite with VES and R-VES, for which each right query is timed `rounds` times."""
    return replace(SUITE, score=partial(_score_with_speed, rounds=rounds), timing_rounds=rounds)


def _read(folder: Path, file: Path) -> Iterator[Question[str]]:
    databases = folder / ("train_databases" if file.name == "train.json" else "dev_databases")
    for index, entry in enumerate(read_json(file)):
        yield Question(
            str(index),
            entry["question"],
            databases / entry["db_id"] / f"{entry['db_id']}.sqlite",
            entry["SQL"],
            hint=entry.get("evidence") or "",
            group=entry.get("difficulty", ""),
        )


def _score(question: Question[str], prediction: Prediction) -> Score:
    sql = prediction.sql
    return Score(bool(sql and bird_match(question.database, question.gold, sql)), sql)


def _score_with_speed(question: Question[str], prediction: Prediction, rounds: int) -> Score:
    score = _score(question, prediction)
    ratio = 0.0
    if score.correct and prediction.sql:
        ratio = speed_ratio(question.database, question.gold, prediction.sql, rounds)
    reward = next(reward for least, reward in _REWARDS if ratio >= least) if ratio else 0
    return replace(score, metrics={"ves": math.sqrt(ratio), "r_ves": math.sqrt(reward)})


SUITE = Suite(
    "bird", ("dev.json", "mini_dev_sqlite.json", "train.json"), _read, _score, scores_sql=True
)
