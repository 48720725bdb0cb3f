"""Ask a benchmark's questions, record each answer, and sum up."""

import secrets
from contextlib import closing
from dataclasses import asdict, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leadline.core.folders import default_home, private_folder
from leadline.core.model import Model
from leadline.core.progress import SILENT, Progress
from leadline.evals.candidate import Examinee
from leadline.evals.exam import Exam, Method
from leadline.evals.questions import Suite
from leadline.evals.records import RecordFile
from leadline.evals.report import summarise
from leadline.evals.staging import digest
from leadline.knowledge.memory import Memory


def evaluate(
    exam: Exam,
    model: Model,
    method: Method,
    *,
    coder: Model | None = None,
    deadline_s: float | None = None,
    workers: int = 1,
    records: Path | None = None,
    home: Path | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Return a run's figures. A `records` file that exists is resumed."""
    folder = private_folder((home or default_home()) / "evals")
    method = replace(
        method,
        strategy=method.strategy or ("direct" if exam.suite.scores_sql else "auto"),
        without=tuple(sorted(set(method.without))),
    )
    method.check(exam.suite, model)
    # A mistyped file would fail every question, and each would be recorded as wrong.
    Memory(method.memory, home=folder, role=None).index()
    for remark in method.idle(exam.suite, coder or model):
        progress.notice(remark)
    settings = _settings(exam, model, coder, method)
    path = records or folder / _new_name(exam.suite)
    file = RecordFile(path, settings)
    done = file.resume()
    waiting = [question for question in exam.drawn if question.id not in done]
    if finished := len(exam.drawn) - len(waiting):
        progress.notice(f"Resuming after {finished:,} of {len(exam.drawn):,} questions.")
    elif records is None:
        progress.notice(f"If this run stops, resume it with --records {path}")
    with (
        closing(Examinee(exam, model, coder, method, folder, progress, deadline_s)) as candidate,
        progress.task(f"Asking {exam.suite.name}", len(exam.drawn)) as advance,
    ):
        advance(finished)
        for record in candidate.answer_all(waiting, workers):
            file.add(record)
            done[record.id] = record
            advance(1)
    figures = summarise(exam.suite, [done[question.id] for question in exam.drawn])
    return {**figures, "settings": settings, "records": str(path)}


def _new_name(suite: Suite) -> str:
    return f"{suite.name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}.jsonl"


def _settings(exam: Exam, model: Model, coder: Model | None, method: Method) -> dict[str, Any]:
    return {
        "benchmark": exam.suite.name,
        "questions": digest(
            [(each.id, each.text, each.hint, each.gold) for each in exam.questions]
        ),
        "model": model.name,
        "coder": (coder or model).name,
        "context_tokens": model.profile.context_tokens,
        **asdict(method),
        "within": str(method.within.resolve()) if method.within else None,
        "memory": str(method.memory.resolve()) if method.memory else None,
        "timing_rounds": exam.suite.timing_rounds,
        "leadline": version("leadline"),
    }
