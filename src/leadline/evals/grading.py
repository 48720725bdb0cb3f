"""From an answer to its record."""

from typing import Any

import sqlglot
from sqlglot import exp

from leadline.analyst import Answer
from leadline.core.errors import ModelFailed
from leadline.core.result import HEAD_ROWS
from leadline.core.values import rows_of
from leadline.evals.questions import Prediction, Question, Suite
from leadline.evals.records import Record

_MOST_ROWS = 100_000


def grade(suite: Suite, question: Question[Any], answer: Answer, seconds: float) -> Record:
    score = suite.score(question, _prediction(answer))
    agreement = answer.agreement
    return Record(
        id=question.id,
        question=question.text,
        group=question.group,
        gold=question.gold,
        predicted=score.predicted,
        correct=score.correct,
        metrics=score.metrics,
        status=answer.status,
        text=answer.text,
        sql=answer.sql,
        calls=answer.usage.calls,
        prompt_tokens=answer.usage.prompt_tokens,
        completion_tokens=answer.usage.completion_tokens,
        seconds=round(seconds, 3),
        agreement=f"{agreement.votes}/{agreement.total}" if agreement else None,
        selector_recall=_selector_recall(question, answer) if suite.scores_sql else None,
        trail=answer.trail.id,
        cells=max((step.detail.get("cells_released", 0) for step in answer.trail.steps), default=0),
        model_failed=isinstance(answer.error, ModelFailed),
    )


def _prediction(answer: Answer) -> Prediction:
    is_guess = answer.status == "needs_clarification" and answer.sql
    if answer.status != "answered" and not is_guess:
        # "Not enough information" is a verdict, even where it is given as a refusal to answer.
        return Prediction(verdict=answer.verdict, answered=False)
    items = answer.short or Prediction.cells(answer.rows)
    rows = rows_of(answer.to_arrow()) if HEAD_ROWS < answer.row_count <= _MOST_ROWS else answer.rows
    return Prediction(answer.sql, items, answer.verdict, rows=rows)


def _selector_recall(question: Question[str], answer: Answer) -> float | None:
    selections = [step.detail["tables"] for step in answer.trail.steps if step.kind == "select"]
    if not selections or not (needed := _tables_in(question.gold)):
        return None
    paths = [table.casefold().split(".") for tables in selections for table in tables]
    database = question.database.stem.casefold()
    kept = {path[-1] for path in paths if len(path) == 1 or path[0] == database}
    return len(needed & kept) / len(needed)


def _tables_in(sql: str) -> set[str]:
    try:
        tree = sqlglot.parse_one(sql, read="sqlite")
    except sqlglot.errors.SqlglotError:
        return set()
    named = {table.name.casefold() for table in tree.find_all(exp.Table)}
    return named - {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
