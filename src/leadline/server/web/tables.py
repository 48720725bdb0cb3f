"""What there is to ask about: the role's sources and their catalog."""

from datetime import UTC, datetime
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from leadline.server import limits
from leadline.server.descriptions import TableDetail, TableSummary, describe, summarise
from leadline.server.tenants import NotFound
from leadline.server.web.service import Caller
from leadline.sources.files.formats import TABLE_SUFFIXES

router = APIRouter(prefix="/api", tags=["Tables"])


class RemovedUpload(BaseModel):
    id: str
    name: str
    removed: datetime


class Overview(BaseModel):
    role: str | None
    sources: list[str]
    uploads: list[str]
    removed: list[RemovedUpload] = Field(description="Uploads that can be restored, latest first.")
    upload_suffixes: list[str]
    upload_bytes: int


@router.get("/overview")
def overview(tenant: Caller) -> Overview:
    files = tenant.uploads.all()
    removed = [
        RemovedUpload(
            id=each.id, name=each.path.name, removed=datetime.fromtimestamp(each.removed, UTC)
        )
        for each in files
        if each.removed is not None
    ]
    return Overview(
        role=tenant.role,
        sources=list(tenant.runtime.sources),
        uploads=[each.path.name for each in files if each.removed is None],
        removed=sorted(removed, key=lambda each: each.removed, reverse=True),
        upload_suffixes=list(TABLE_SUFFIXES),
        upload_bytes=limits.UPLOAD_BYTES,
    )


@router.get("/tables")
def search(
    tenant: Caller,
    q: str = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 30,
    offset: Annotated[int, Query(ge=0, le=limits.MOST_LISTED)] = 0,
) -> list[TableSummary]:
    """Search the catalog, or without `q` list its tables."""
    runtime = tenant.runtime
    if q.strip():
        ranked = tenant.analyst.find(q, offset + limit)
        # A search goes by whole words, and a person may have typed half a name.
        begun = filter(None, map(runtime.guard.visible, runtime.catalog.starting(q.strip())))
        ids = {table.id for table in ranked}
        listed = chain(ranked, (table for table in begun if table.id not in ids))
        found = list(islice(listed, offset, offset + limit))
    else:
        runtime.prepare()
        seen = map(runtime.guard.visible, runtime.catalog.tables())
        found = list(islice(filter(None, seen), offset, offset + limit))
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
