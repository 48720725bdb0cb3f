"""Stored answers: their history, rows and charts."""

from dataclasses import replace
from itertools import islice
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field
from sqlglot import exp

from leadline.analyst import charts
from leadline.core.errors import BadInput
from leadline.core.notes import notice
from leadline.core.observations import Rows
from leadline.core.result import Result
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import check_question
from leadline.server import limits
from leadline.server.tenants import NotFound
from leadline.server.web import views
from leadline.server.web.service import Caller
from leadline.server.web.views import AnswerView, Page, PastQuestion

router = APIRouter(prefix="/api/answers", tags=["Answers"])
_SVG = "image/svg+xml"


class Verification(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str | None = Field(None, description="In place of its `standalone_question`.")


@router.get("")
def history(
    tenant: Caller,
    q: Annotated[str, Query(description="Words that the question must have.")] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=limits.MOST_LISTED)] = 0,
) -> list[PastQuestion]:
    """List the questions whose answers this role may still read, the newest first."""
    return list(map(views.listed, islice(tenant.trails(q), offset, offset + limit)))


@router.get("/{trail_id}")
def answer(trail_id: str, tenant: Caller) -> AnswerView:
    """Give an answer again. It outlasts its rows, which expire."""
    trail = tenant.trail(trail_id)
    verified = trail.id in tenant.memory.verified_trails()
    try:
        results = [views.stored_result(tenant, each) for each in trail.results]
    except NotFound as error:
        return views.view(trail, (), notice("storage", str(error)), verified=verified)
    return views.view(trail, results, verified=verified)


@router.get("/{trail_id}/rows")
def rows(
    trail_id: str,
    tenant: Caller,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)] = views.FIRST_ROWS,
    sort: Annotated[int | None, Query(ge=0, description="A column's position, from 0.")] = None,
    descending: bool = False,
) -> Page:
    result = views.stored_result(tenant, tenant.trail(trail_id))
    if sort is None:
        page = tenant.runtime.store.page(result, offset, limit)
    else:
        query = (
            _sorting(result, sort, descending).offset(min(offset, result.row_count)).limit(limit)
        )
        stored = Rows(_stored_name(result), result, access=tenant.runtime.policy.access)
        gateway = Gateway(tenant.runtime, "", earlier=[stored])
        with gateway.scan(query, kind="sample", summary="") as batches:
            page = pa.Table.from_batches(list(batches))
    return Page(offset=offset, row_count=result.row_count, **views.rows_view(page).model_dump())


@router.get("/{trail_id}/chart", response_class=Response, responses={200: {"content": {_SVG: {}}}})
def chart(
    trail_id: str,
    tenant: Caller,
    theme: charts.Theme = "light",
    width: Annotated[int, Query(ge=200, le=2_000)] = charts.WIDTH,
) -> Response:
    spec = charts.choose_chart(views.stored_result(tenant, tenant.trail(trail_id)))
    if spec is None:
        raise NotFound("No chart suits this result.")
    return Response(charts.draw_svg(spec, theme=theme, width=width), media_type=_SVG)


@router.post("/{trail_id}/verify", status_code=204)
def verify(trail_id: str, tenant: Caller, meant: Verification | None = None) -> None:
    """Save the question and its SQL, which answers it from then on."""
    trail = tenant.trail(trail_id)
    if meant and meant.question is not None:
        check_question(meant.question)
        trail = replace(trail, setup=replace(trail.setup, standalone=meant.question.strip()))
    tenant.memory.verify(trail)


def _sorting(result: Result, column: int, descending: bool) -> exp.Select:
    """The other columns break ties, so that no row is on two pages."""
    if column >= len(result.columns):
        raise BadInput(f"The result has no column {column}.", remedy="Count columns from 0.")
    keys = [
        exp.Ordered(this=exp.Literal.number(at + 1), desc=descending, nulls_first=False)
        for at in dict.fromkeys([column, *range(len(result.columns))])
    ]
    return exp.select("*").from_(_stored_name(result)).order_by(*keys)


def _stored_name(result: Result) -> str:
    """A table of the same name would be read in its place."""
    return f"result_{result.id}"
