"""The team's metrics, listed and computed with no model."""

import threading
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from leadline.knowledge.metrics import Metric, Metrics
from leadline.server import limits
from leadline.server.web.asking import answer_view, while_connected
from leadline.server.web.service import Caller, Shared
from leadline.server.web.views import AnswerView

router = APIRouter(prefix="/api", tags=["Metrics"])


class MetricRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    metrics: list[str] | str
    by: list[str] | str = Field([], description="Dimensions. A time may end in a grain: __month.")
    where: list[str] | str = Field([], description="SQL conditions on dimensions.")
    order: list[str] | str = Field([], description="A minus before a name puts the largest first.")
    limit: int | None = Field(None, ge=0)


@router.get("/metrics")
def search(
    tenant: Caller,
    q: str = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
    offset: Annotated[int, Query(ge=0, le=limits.MOST_LISTED)] = 0,
) -> list[Metric]:
    """Search the metrics, or without `q` list the first ones."""
    tenant.runtime.prepare()
    metrics = Metrics(tenant.runtime)
    return list(islice(metrics.search(q) if q.strip() else metrics, offset, offset + limit))


@router.post("/metrics")
async def compute(
    asked: MetricRequest, request: Request, tenant: Caller, service: Shared
) -> AnswerView:
    """Compute metrics. A refusal or a failure is the answer's `status`."""

    def run(cancel: threading.Event) -> AnswerView:
        options = asked.model_dump(exclude={"metrics"})
        return answer_view(tenant, tenant.analyst.metric(asked.metrics, **options, cancel=cancel))

    return await while_connected(request, service.workers.start(run))
