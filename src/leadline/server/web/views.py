"""Answers as the API gives them. A new one and a stored one are read from their trail alike."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, Field

from leadline.analyst.charts import choose_chart
from leadline.core.display import as_in_tables, table_texts
from leadline.core.errors import StorageFailed
from leadline.core.notes import Note
from leadline.core.outcome import Outcome, Status
from leadline.core.result import Result
from leadline.core.trail import Trail
from leadline.core.values import jsonable, rows_of
from leadline.server.outcomes import OutcomeFields
from leadline.server.tenants import NotFound, Tenant

FIRST_ROWS = 50
_LARGEST_EXACT = 2**53 - 1
_FLAG_ADVICE = re.compile(r" \(--read [^)]*\)|(?<=\.) [A-Z](?:(?!\. [A-Z]).)*?--read .*")


class RowsView(BaseModel):
    rows: list[list[Any]] = Field(
        description="Decimals, dates, and integers that JavaScript would round are exact strings."
    )
    cells: list[list[str]] = Field(description="The same rows, as a person should read them.")
    numeric: list[bool] = Field(description="Which of the columns hold numbers.")


class Page(RowsView):
    offset: int
    row_count: int


class PastQuestion(BaseModel):
    trail_id: str
    question: str
    created: str
    status: Status


class AnswerView(PastQuestion, RowsView, OutcomeFields):
    """An answer with its first 50 rows."""

    caption: str = Field(description="The sentence, with its amounts written as in `cells`.")
    framing: list[str] = Field(description="The notes that say which question it answers.")
    briefs: dict[str, str] = Field(description="Notes that advise a flag, without that advice.")
    is_guess: bool = Field(description="Whether the rows are only those of the first option.")
    chart: str | None = Field(description="What the chart shows, if one suits the result.")
    results: list[dict[str, Any]] = Field(
        description="Every result that it shows. Each has a `trail_id` for its rows and chart."
    )
    verifiable: bool
    standalone_question: str = Field(description="The question under which it would be verified.")
    trail: list[dict[str, Any]] = Field(description="The steps, with what the model saw and said.")


def stored_result(tenant: Tenant, trail: Trail) -> Result:
    if not trail.outcome.result:
        raise NotFound("This answer has no rows.")
    try:
        return tenant.runtime.store.load(trail.outcome.result)
    except StorageFailed as error:
        raise NotFound(error.problem, remedy=error.remedy) from error


def listed(trail: Trail) -> PastQuestion:
    status = trail.outcome.status
    return PastQuestion(
        trail_id=trail.id, question=trail.question, created=trail.created, status=status
    )


def view(
    trail: Trail, results: Sequence[Result], *notes: Note, verified: bool = False
) -> AnswerView:
    """`results` are the rows of `trail.results`, or none once they have expired."""
    outcome = replace(trail.outcome, notes=(*trail.outcome.notes, *notes))
    outcome = replace(outcome, columns=outcome.columns if results else ())
    marks: dict[str, Any] = {"verified": verified or outcome.verified}
    shown = [_rows_and_chart(result) for result in results]
    tables = [(each.column_names, rows_of(each.head.slice(0, FIRST_ROWS))) for each in results]
    return AnswerView(
        **outcome.to_dict() | listed(trail).model_dump() | marks,
        **(shown[0] if shown else {**rows_view(pa.table({})).model_dump(), "chart": None}),
        results=[
            part.outcome.to_result()
            | rows
            | {"trail_id": part.id, "caption": as_in_tables(part.outcome.sentence, [table])}
            for part, rows, table in zip(trail.results, shown, tables, strict=False)
        ],
        caption=as_in_tables(outcome.sentence, tables),
        framing=[note.text for note in outcome.framing],
        briefs=_briefs(outcome),
        is_guess=outcome.is_guess,
        verifiable=outcome.verifiable,
        standalone_question=trail.standalone_question,
        trail=[step.to_dict() for step in trail.steps],
    )


def rows_view(table: pa.Table) -> RowsView:
    rows = rows_of(table)
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return RowsView(
        rows=[[_exact(jsonable(cell)) for cell in row] for row in rows],
        cells=table_texts(table.column_names, rows),
        numeric=[any(test(kind) for test in tests) for kind in table.schema.types],
    )


def without_flags(text: str) -> str:
    """Drop a note's advice on `--read`, for which the page has buttons."""
    return _FLAG_ADVICE.sub("", text)


def _briefs(outcome: Outcome) -> dict[str, str]:
    notes = (note.text for each in (outcome, *outcome.parts) for note in each.notes)
    return {text: without_flags(text) for text in notes if "--read" in text}


def _exact(value: object) -> object:
    match value:
        case int() if abs(value) > _LARGEST_EXACT:
            return str(value)
        case list():
            return list(map(_exact, value))
        case dict():
            return {key: _exact(item) for key, item in value.items()}
        case _:
            return value


def _rows_and_chart(result: Result) -> dict[str, Any]:
    chart = choose_chart(result)
    rows = rows_view(result.head.slice(0, FIRST_ROWS)).model_dump()
    return {**rows, "chart": chart["description"] if chart else None}
