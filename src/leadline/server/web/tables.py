"""What there is to ask about: the catalog, and the role's uploads."""

from itertools import islice
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from leadline.core.errors import Cancelled, StorageFailed
from leadline.server import limits
from leadline.server.descriptions import TableDetail, TableSummary, describe, summarise
from leadline.server.tenants import NotFound
from leadline.server.uploads import SUFFIXES
from leadline.server.web.service import Caller, Shared

router = APIRouter(prefix="/api", tags=["Tables"])
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


class Overview(BaseModel):
    role: str | None
    sources: list[str]
    uploads: list[str]
    upload_suffixes: list[str]
    upload_bytes: int


class Upload(BaseModel):
    name: str
    tables: list[TableSummary]


@router.get("/overview")
def overview(tenant: Caller) -> Overview:
    return Overview(
        role=tenant.role,
        sources=list(tenant.runtime.sources),
        uploads=[path.name for path in tenant.uploads.paths()],
        upload_suffixes=list(SUFFIXES),
        upload_bytes=limits.UPLOAD_BYTES,
    )


@router.get("/tables")
def search(
    tenant: Caller, q: str = "", limit: Annotated[int, Query(ge=1, le=200)] = 30
) -> list[TableSummary]:
    """Search the catalog, or without `q` list its first tables."""
    runtime = tenant.runtime
    if q.strip():
        found = tenant.analyst.find(q, limit)
    else:
        runtime.prepare()
        seen = map(runtime.guard.visible, runtime.catalog.tables())
        found = list(islice(filter(None, seen), limit))
    return [summarise(table, runtime) for table in found]


@router.get("/tables/{table_id:path}")
def table(table_id: str, tenant: Caller) -> TableDetail:
    """Give a table's columns, keys and lineage."""
    runtime = tenant.runtime
    runtime.prepare()
    whole = runtime.catalog.get(table_id)
    if shown := whole and runtime.guard.visible(whole):
        return describe(shown, runtime)
    raise NotFound("There is no such table.", remedy="Search the catalog for its id.")


@router.put("/uploads/{name}", openapi_extra=_FILE_BODY)
async def upload(name: str, request: Request, tenant: Caller, service: Shared) -> Upload:
    """Add the body, a spreadsheet, to this role's sources. It replaces one of the same name."""
    path = await run_in_threadpool(tenant.place_upload, name)
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        tables = await service.workers.start(lambda cancel: tenant.accept_upload(path))
    except ClientDisconnect as error:
        raise Cancelled from error
    except OSError as error:
        raise StorageFailed(
            f"The upload could not be stored: {error.strerror}.", remedy="Free some disk space."
        ) from error
    finally:
        if path not in tenant.uploads.paths():
            tenant.uploads.discard(path)
    return Upload(name=path.name, tables=[summarise(each, tenant.runtime) for each in tables])


@router.delete("/uploads/{name}", status_code=204)
def remove_upload(name: str, tenant: Caller) -> None:
    tenant.remove_upload(name)
