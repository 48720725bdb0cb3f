"""Stored answers: their history, rows and charts."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response

from leadline.analyst import charts
from leadline.core.notes import notice
from leadline.server import limits
from leadline.server.tenants import NotFound
from leadline.server.web import views
from leadline.server.web.service import Caller
from leadline.server.web.views import AnswerView, Page, PastQuestion

router = APIRouter(prefix="/api/answers", tags=["Answers"])
_SVG = "image/svg+xml"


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
        result = views.stored_result(tenant, trail) if trail.outcome.result else None
    except NotFound as error:
        return views.view(trail, None, notice("storage", str(error)), verified=verified)
    return views.view(trail, result, verified=verified)


@router.get("/{trail_id}/rows")
def rows(
    trail_id: str,
    tenant: Caller,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)] = views.FIRST_ROWS,
) -> Page:
    result = views.stored_result(tenant, tenant.trail(trail_id))
    page = tenant.runtime.store.page(result, offset, limit)
    return Page(offset=offset, row_count=result.row_count, rows=views.exact_rows(page))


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
def verify(trail_id: str, tenant: Caller) -> None:
    """Save the question and its SQL, as an example for similar questions."""
    tenant.memory.verify(tenant.trail(trail_id))
