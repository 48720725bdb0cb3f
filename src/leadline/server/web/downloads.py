"""Links to every row of a result. A link needs no token, so it is signed and it expires."""

import hmac
import tempfile
import time
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope, Send

from leadline.core.folders import private_folder
from leadline.results import export
from leadline.server.web.service import Caller, Service, Shared
from leadline.server.web.views import stored_result

router = APIRouter(tags=["Downloads"])
Format = Literal["csv", "xlsx", "parquet", "json"]
_EXPIRED = "This link is wrong or has expired. Download from the page again."


class DownloadLink(BaseModel):
    url: str = Field(description="A path on this server.")
    expires: int = Field(description="In seconds since 1970.")


@router.post("/api/answers/{trail_id}/link")
def link(trail_id: str, tenant: Caller, service: Shared, format: Format = "csv") -> DownloadLink:
    stored_result(tenant, tenant.trail(trail_id))
    expires = int(time.time()) + tenant.runtime.policy.storage.link_ttl_s
    signature = _signature(service, tenant.key, trail_id, format, expires)
    url = f"/downloads/{trail_id}.{format}?expires={expires}&signature={signature}"
    return DownloadLink(url=url, expires=expires)


@router.get("/downloads/{trail_id}.{format}", response_class=FileResponse)
async def download(
    trail_id: str, format: Format, expires: int, signature: str, service: Shared
) -> FileResponse:
    signers = [
        tenant
        for tenant in service.tenants.by_role.values()
        if hmac.compare_digest(
            signature.encode(), _signature(service, tenant.key, trail_id, format, expires).encode()
        )
    ]
    if not signers or expires < time.time():
        raise HTTPException(403, _EXPIRED)
    (tenant,) = signers

    def exported(cancel: object) -> FileResponse:
        trail = tenant.trail(trail_id)
        results = [stored_result(tenant, each) for each in trail.results or [trail]]
        if expires > time.time() + tenant.runtime.policy.storage.link_ttl_s:
            raise HTTPException(403, _EXPIRED)
        response = _PassingFile(
            tenant.runtime.home / "downloads", f"leadline-{trail_id[:15]}.{format}"
        )
        first, *further = map(tenant.runtime.store.batches, results)
        export(first, Path(response.path), for_excel=True, further_sheets=further)
        return response

    return await service.workers.start(exported)


class _PassingFile(FileResponse):
    """A file that is removed once sent, or when the response is dropped."""

    def __init__(self, parent: Path, name: str) -> None:
        self._folder = tempfile.TemporaryDirectory(dir=private_folder(parent))
        super().__init__(Path(self._folder.name, name), filename=name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._folder:
            await super().__call__(scope, receive, send)


def _signature(service: Service, *parts: object) -> str:
    return hmac.new(service.signing_key, repr(parts).encode(), "sha256").hexdigest()
