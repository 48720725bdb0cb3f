"""Questions and queries. Closing the connection cancels one."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from leadline.analyst import Answer
from leadline.analyst.analyst import MOST_SAMPLES
from leadline.analyst.trail_review import Reviewer
from leadline.core.errors import Cancelled, LeadlineError
from leadline.core.trail import Step
from leadline.gateway.runtime import LONGEST_QUESTION
from leadline.server.conversations import Turns
from leadline.server.progress import Listener, Underway, reported_to
from leadline.server.tenants import Tenant
from leadline.server.web.service import Caller, Service, Shared
from leadline.server.web.views import AnswerView, view

router = APIRouter(prefix="/api", tags=["Asking"])
OWN_FAULT = "Leadline hit a fault of its own; see its log."
_log = logging.getLogger(__name__)
_LINES = "application/x-ndjson"

Follows = Annotated[str | None, Field(description="The trail_id of the answer that this follows.")]


class AskRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str = Field(
        min_length=1,
        max_length=LONGEST_QUESTION,
        description="Or the number of a reading that the answer which it follows offered.",
    )
    follows: Follows = None
    hint: str = Field("", max_length=LONGEST_QUESTION)
    strategy: Literal["auto", "direct", "explore"] = "auto"
    samples: int | None = Field(None, ge=1, le=MOST_SAMPLES)


class SqlRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(min_length=1)
    follows: Follows = None


@router.post("/ask")
async def ask(asked: AskRequest, request: Request, tenant: Caller, service: Shared) -> AnswerView:
    """Answer a question. A refusal or a failure is the answer's `status`."""
    turns = await run_in_threadpool(service.conversations.recall, tenant, asked.follows)
    work = partial(_answer, asked, turns, tenant, service, None, None)
    return await while_connected(request, service.workers.start(work))


@router.post(
    "/ask/stream", response_class=StreamingResponse, responses={200: {"content": {_LINES: {}}}}
)
async def ask_and_watch(
    asked: AskRequest,
    tenant: Caller,
    service: Shared,
    progress: Annotated[bool, Query(description="Add lines on slow work, as `progress`.")] = False,
) -> StreamingResponse:
    """Answer in JSON lines: a `step` as each one ends, then the `answer` or else a `detail`."""
    turns = await run_in_threadpool(service.conversations.recall, tenant, asked.follows)
    loop, news = asyncio.get_running_loop(), asyncio.Queue[dict[str, object] | None]()

    def tell(line: dict[str, object]) -> None:
        loop.call_soon_threadsafe(news.put_nowait, line)

    def on_step(step: Step) -> None:
        told: dict[str, object] = {"kind": step.kind, "summary": step.summary}
        if step.kind == "find":  # The model has loaded, and the question's time has begun.
            told["deadline_s"] = tenant.runtime.models.deadline_s()
        tell({"step": told})

    def on_progress(work: Underway | None) -> None:
        tell({"progress": work and asdict(work)})

    work = partial(
        _answer, asked, turns, tenant, service, on_step, on_progress if progress else None
    )
    answer = service.workers.start(work)
    answer.add_done_callback(lambda _: news.put_nowait(None))

    async def lines() -> AsyncIterator[str]:
        try:
            while line := await news.get():
                yield json.dumps(line) + "\n"
            yield f'{{"answer": {answer.result().model_dump_json()}}}\n'
        except LeadlineError as error:
            yield json.dumps({"detail": str(error)}) + "\n"
        except Exception:
            _log.exception("A question failed")
            yield json.dumps({"detail": OWN_FAULT}) + "\n"
        finally:
            answer.cancel()

    return StreamingResponse(lines(), media_type=_LINES)


@router.post("/sql")
async def sql(asked: SqlRequest, request: Request, tenant: Caller, service: Shared) -> AnswerView:
    """Run one guarded query, with no model. It may read the named results that it follows."""

    def run(cancel: threading.Event) -> AnswerView:
        turns = service.conversations.recall(tenant, asked.follows)
        answer = service.conversations.follow(
            tenant, turns, lambda talk: talk.sql(asked.query, cancel=cancel)
        )
        return answer_view(tenant, answer)

    return await while_connected(request, service.workers.start(run))


def _answer(
    asked: AskRequest,
    turns: Turns,
    tenant: Tenant,
    service: Service,
    on_step: Callable[[Step], None] | None,
    on_progress: Listener | None,
    cancel: threading.Event,
) -> AnswerView:
    options = asked.model_dump(exclude={"follows"})
    with reported_to(on_progress):
        answer = service.conversations.follow(
            tenant, turns, lambda talk: talk.ask(**options, on_step=on_step, cancel=cancel)
        )
    return answer_view(tenant, answer)


def answer_view(tenant: Tenant, answer: Answer) -> AnswerView:
    """The policy may have changed while the question ran."""
    trail = Reviewer(tenant.runtime).required(answer.trail) if answer.trail.steps else answer.trail
    return view(trail, [each.step.result for each in answer.results if each.step])


async def while_connected(request: Request, answer: "asyncio.Future[AnswerView]") -> AnswerView:
    # The body has been read, so the only message left to come is the disconnection.
    hung_up: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise Cancelled
        return answer.result()
    finally:
        answer.cancel()
        hung_up.cancel()
