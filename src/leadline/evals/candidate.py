"""Puts the questions of an exam to ordinary analysts."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from leadline.analyst import Analyst, Answer
from leadline.core.errors import ModelFailed
from leadline.core.model import Model
from leadline.core.policy import Disclosure, Policy
from leadline.core.progress import Progress
from leadline.evals.exam import Exam, Method
from leadline.evals.grading import grade
from leadline.evals.questions import Material, Question
from leadline.evals.records import Record
from leadline.evals.staging import as_files, export_without

_MODEL_FAILURES_IN_A_ROW = 3


class Examinee:
    """Each thread keeps an analyst open while its questions share a source."""

    def __init__(
        self,
        exam: Exam,
        model: Model,
        coder: Model | None,
        method: Method,
        home: Path,
        progress: Progress,
        deadline_s: float | None = None,
    ) -> None:
        self._suite, self._home = exam.suite, home
        self._asking: dict[str, Any] = {
            "strategy": method.strategy,
            "samples": method.samples,
            # Scoring by execution counts a list wrong if it shows what it was ranked by.
            "without": (*method.without, "measures"),
        }
        cells = Disclosure() if method.max_cells is None else Disclosure(method.max_cells)
        self._opening: dict[str, Any] = {
            "model": model,
            "coder": coder,
            "policy": Policy(disclosure=cells),
            "memory": method.memory,
            "home": home,
            "deadline_s": deadline_s,
        }
        self._cancel = threading.Event()
        self._open: dict[int, tuple[list[Path], Analyst]] = {}
        self._pooled = _pooled(exam, method.within, home) if method.within else None
        if self._pooled:
            with Analyst(self._pooled, progress=progress, **self._opening) as analyst:
                analyst.runtime.prepare()

    def answer_all(self, questions: Sequence[Question[Any]], workers: int) -> Iterator[Record]:
        """Neighbours share a source, and so the start of their prompts, which models cache."""
        tasks = [(self._staged(question), question) for question in questions]
        tasks.sort(key=lambda task: task[0])
        failures = 0
        with ExitStack() as stack:
            # Unlike an executor's, these threads are daemons: Ctrl-C does not wait for a model.
            each = stack.enter_context(ThreadPool(workers)).imap_unordered if workers > 1 else map
            for record, answer in each(self._answer, tasks):
                failures = failures + 1 if isinstance(answer.error, ModelFailed) else 0
                if answer.error and failures == min(_MODEL_FAILURES_IN_A_ROW, len(tasks)):
                    raise answer.error
                yield record

    def close(self) -> None:
        self._cancel.set()
        for _, analyst in list(self._open.values()):
            analyst.close()

    def _staged(self, question: Question[Any]) -> Path:
        source = question.source
        return as_files(source, self._home) if isinstance(source, Material) else source

    def _answer(self, task: tuple[Path, Question[Any]]) -> tuple[Record, Answer]:
        source, question = task
        analyst = self._analyst(self._pooled or [source])
        started = time.perf_counter()
        ask = analyst.check if self._suite.checks_claims else analyst.ask
        answer = ask(question.text, hint=question.hint, cancel=self._cancel, **self._asking)
        return grade(self._suite, question, answer, time.perf_counter() - started), answer

    def _analyst(self, sources: list[Path]) -> Analyst:
        thread = threading.get_ident()
        if thread in self._open and self._open[thread][0] != sources:
            self._open.pop(thread)[1].close()
        if thread not in self._open:
            self._open[thread] = sources, Analyst(sources, **self._opening)
        return self._open[thread][1]


def _pooled(exam: Exam, export: Path, home: Path) -> list[Path]:
    """Every database stands in for its copy at once, so that one index serves any sample."""
    databases = sorted({each.database for each in exam.questions if each.database.is_file()})
    return [export_without(export, [path.stem for path in databases], home), *databases]
