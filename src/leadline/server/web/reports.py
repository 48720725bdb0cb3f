"""Saved reports, rerun as dashboards under the viewer's policy."""

import threading
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from leadline.core.errors import BadInput
from leadline.reports.file import read_report
from leadline.server.tenants import NotFound
from leadline.server.web.asking import answer_view, while_connected
from leadline.server.web.service import Caller, Service, Shared
from leadline.server.web.views import AnswerView

router = APIRouter(prefix="/api/reports", tags=["Reports"])


class SavedReport(BaseModel):
    name: str
    title: str
    parameters: dict[str, str]


class ReportRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    parameters: dict[str, str] = Field({}, description="Other periods, such as `Q1 2026`.")


@router.get("")
def reports(tenant: Caller, service: Shared) -> list[SavedReport]:
    """List the reports. One that cannot be read is listed by its name, and says why when run."""
    found = []
    for name, path in _files(service).items():
        saved = SavedReport(name=name, title=name, parameters={})
        with suppress(BadInput):
            report = read_report(path)
            saved = SavedReport(name=name, title=report.title, parameters=dict(report.parameters))
        if tenant.runtime.names_nothing_denied(f"{name} {saved.title}"):
            found.append(saved)
    return found


@router.post("/{name}")
async def run(
    name: str, asked: ReportRequest, request: Request, tenant: Caller, service: Shared
) -> AnswerView:
    """Rerun a report. Its sections are the answer's `results`."""
    if (path := _files(service).get(name)) is None:
        raise NotFound("There is no such report.", remedy="List them at /api/reports.")

    def rerun(cancel: threading.Event) -> AnswerView:
        return answer_view(tenant, tenant.analyst.report(path, asked.parameters, cancel=cancel))

    return await while_connected(request, service.workers.start(rerun))


def _files(service: Service) -> dict[str, Path]:
    return (
        {path.stem: path for path in sorted(service.reports.glob("*.toml"))}
        if service.reports
        else {}
    )
