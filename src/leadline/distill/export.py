"""The three origins of training records: gold SQL, a teacher's answers, and verified trails."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from leadline.agent.replies import fenced_code
from leadline.analyst import Analyst
from leadline.analyst.history import TrailReader
from leadline.core.errors import LeadlineError, ModelFailed
from leadline.core.model import Message, Model
from leadline.core.progress import SILENT, Progress
from leadline.core.trail import Trail
from leadline.distill.lessons import lessons
from leadline.distill.records import TrainingRecord
from leadline.evals.questions import Prediction, Question, Suite
from leadline.gateway.trails import TrailStore
from leadline.sources.opening import Reopened

_TASKS = {"select": "select", "write SQL": "write", "repair": "repair"}


def one_wording_each(questions: Iterable[Question[str]]) -> list[Question[str]]:
    """Drop the questions that only reword another, which teach the least for their time."""
    by_query = {(each.database, " ".join(each.gold.lower().split())): each for each in questions}
    return list(by_query.values())


def from_gold(
    questions: Sequence[Question[str]], *, compact: bool, home: Path, progress: Progress = SILENT
) -> Iterator[TrainingRecord]:
    for analyst, question in _each(questions, lambda path: Analyst(path, home=home), progress):
        yield from lessons(
            analyst, question.text, question.gold, hint=question.hint, compact=compact
        )


def from_teacher(
    suite: Suite,
    questions: Sequence[Question[str]],
    teacher: Model,
    *,
    compact: bool,
    home: Path,
    progress: Progress = SILENT,
) -> Iterator[TrainingRecord]:
    """Put the questions to a teacher, and learn from the answers that match the gold result."""
    asking = _each(questions, lambda path: Analyst(path, teacher, home=home), progress)
    for number, (analyst, question) in enumerate(asking):
        answer = analyst.ask(question.text, hint=question.hint, strategy="direct")
        if isinstance(answer.error, ModelFailed):
            if number == 0:
                raise answer.error
            progress.notice(f"Left out question {question.id}. {answer.error.problem}")
        elif answer.status == "answered" and suite.score(question, Prediction(answer.sql)).correct:
            own = [] if compact else _exchanges(answer.trail)
            yield from own or _rendered(analyst, answer.trail, compact=compact)


def from_trails(
    ids: Sequence[str], *, compact: bool, home: Path, progress: Progress = SILENT
) -> Iterator[TrainingRecord]:
    """Learn from verified trails. Sources are opened again only where a prompt must be redone."""
    with progress.task("Exporting trails", len(ids)) as advance, TrailReader(home) as reader:
        for trail_id in ids:
            try:
                trail = reader.allowed(TrailStore(home).load(trail_id))
                if own := [] if compact else _exchanges(trail):
                    yield from own
                else:
                    with Analyst(**_opening(trail), home=home) as analyst:
                        yield from _rendered(analyst, trail, compact=compact)
            except LeadlineError as error:
                progress.notice(f"Left out trail {trail_id}. {error.problem}")
            advance(1)


def _each(
    questions: Sequence[Question[str]], open_analyst: Callable[[Path], Analyst], progress: Progress
) -> Iterator[tuple[Analyst, Question[str]]]:
    ordered = sorted(questions, key=lambda question: question.database)
    with progress.task("Exporting questions", len(ordered)) as advance:
        for database, group in groupby(ordered, lambda question: question.database):
            with open_analyst(database) as analyst:
                for question in group:
                    yield analyst, question
                    advance(1)


def _opening(trail: Trail) -> dict[str, Any]:
    """The trail's own policy and role, so that no prompt shows more than it could then."""
    setup = trail.setup
    sources = [Reopened(*each) for each in zip(setup.names, setup.sources, strict=True) if each[1]]
    kept = {"policy": setup.policy, "read_options": setup.read_options, "dbt": setup.dbt}
    return {"sources": sources, "role": trail.role, **kept}


def _rendered(analyst: Analyst, trail: Trail, *, compact: bool) -> list[TrainingRecord]:
    sql, hint = trail.outcome.sql or "", trail.setup.hint
    return lessons(analyst, trail.standalone_question, sql, hint=hint, compact=compact)


def _exchanges(trail: Trail) -> list[TrainingRecord]:
    """Keep a trail's own prompts and replies, where the reply's SQL gave the final result."""
    ran = [step.detail for step in trail.steps if "sql" in step.detail.get("arguments", {})]
    final = [each["digest"] for each in ran if each.get("name", "") == trail.outcome.name]
    right = {each["arguments"]["sql"] for each in ran if each.get("digest") in final}
    was_selected = any(s.kind == "select" and "unreadable" not in s.summary for s in trail.steps)
    records = []
    for step in trail.steps:
        task = _TASKS.get(step.detail.get("purpose", ""))
        for reply in step.detail["replies"] if task else ():
            if task and (was_selected if task == "select" else fenced_code(reply, "sql") in right):
                prompt = (Message(**message) for message in step.detail["messages"])
                records.append(TrainingRecord(task, (*prompt, Message("assistant", reply))))
    return records if any(record.task != "select" for record in records) else []
