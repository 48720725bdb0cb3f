"""A role's uploads: adding one, seeing how it was read, removing it and bringing it back."""

import re
import shlex
from typing import Annotated

import anyio
import pyarrow as pa
from fastapi import APIRouter, Header, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from leadline.core.errors import Cancelled, StorageFailed
from leadline.core.notes import Note
from leadline.core.tables import Table
from leadline.gateway import probes
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime
from leadline.gateway.source_notes import table_notes
from leadline.server import uploading
from leadline.server.descriptions import TableSummary, summarise
from leadline.server.tenants import Tenant
from leadline.server.uploads import UploadedFile, file_name
from leadline.server.web.service import Caller, Shared
from leadline.server.web.views import RowsView, rows_view, without_flags

router = APIRouter(prefix="/api", tags=["Uploads"])
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
_PREVIEW_ROWS = 5
_FLAG = re.compile(r"--read ((?:'[^']*'|\"'\")+|\S+=[\w-]+)")


class Guess(BaseModel):
    text: str
    weight: str
    choices: list[str] = Field(description="Read options that settle it, each as KEY=VALUE.")


class TablePreview(TableSummary, RowsView):
    """A table with its first rows."""

    types: list[str]
    guesses: list[Guess]


class Upload(BaseModel):
    name: str
    read: dict[str, str] = Field(description="The read options that were chosen for it.")
    tables: list[TablePreview]


class Rereading(BaseModel):
    model_config = ConfigDict(extra="forbid")

    read: dict[str, str] = Field(description="As for --read. They replace the earlier ones.")


@router.put("/uploads/{name}", openapi_extra=_FILE_BODY)
async def upload(
    name: str,
    request: Request,
    tenant: Caller,
    service: Shared,
    if_none_match: Annotated[str, Header(description="`*` refuses to replace a file.")] = "",
) -> Upload:
    """Add the body, a spreadsheet, to this role's sources. It replaces one of the same name."""
    given = file_name(name)
    received = await run_in_threadpool(tenant.uploads.new_folder) / "received"

    def add(cancel: object) -> Upload:
        file = uploading.add(tenant, received, given, may_replace=if_none_match != "*")
        return _previewed(tenant, file)

    try:
        async with await anyio.open_file(received, "wb") as body:
            async for chunk in request.stream():
                await body.write(chunk)
        return await service.workers.start(add)
    except ClientDisconnect as error:
        raise Cancelled from error
    except OSError as error:
        raise StorageFailed(
            f"The upload could not be stored: {error.strerror}.", remedy="Free some disk space."
        ) from error
    finally:
        tenant.uploads.discard_unlisted(received.parent)


@router.get("/uploads/{name}")
def preview(name: str, tenant: Caller) -> Upload:
    """Show how a file was read: its tables, their first rows, and what had to be guessed."""
    return _previewed(tenant, uploading.named(tenant, name))


@router.patch("/uploads/{name}")
async def reread(name: str, chosen: Rereading, tenant: Caller, service: Shared) -> Upload:
    """Read a file again with other options."""
    return await service.workers.start(
        lambda cancel: _previewed(tenant, uploading.reread(tenant, name, chosen.read))
    )


@router.delete("/uploads/{name}", status_code=204)
def remove_upload(name: str, tenant: Caller) -> None:
    """Take a file out of the sources. The overview lists it under `removed`."""
    uploading.remove(tenant, name)


@router.post("/removed/{id}/restore")
def restore(id: str, tenant: Caller) -> Upload:
    """Undo a removal or a replacement."""
    return _previewed(tenant, uploading.restore(tenant, id))


@router.delete("/removed/{id}", status_code=204)
def erase(id: str, tenant: Caller) -> None:
    """Erase a removed file for good."""
    uploading.erase(tenant, id)


def _previewed(tenant: Tenant, file: UploadedFile) -> Upload:
    runtime = tenant.runtime
    runtime.prepare()
    sources = [each for each in runtime.sources.values() if each.location == str(file.path)]
    whole = (runtime.catalog.get(table.id) for each in sources for table in each.tables())
    tables = filter(None, map(runtime.guard.visible, filter(None, whole)))
    previews = [_table_preview(table, runtime) for table in tables]
    return Upload(name=file.path.name, read=dict(file.read), tables=previews)


def _table_preview(table: Table, runtime: Runtime) -> TablePreview:
    summary = summarise(table, runtime)
    query = probes.first_rows(table, summary.columns, _PREVIEW_ROWS)
    with Gateway(runtime, table.id).scan(query, kind="sample", summary="") as batches:
        rows = pa.Table.from_batches(list(batches))
    return TablePreview(
        **summary.model_dump(),
        **rows_view(rows).model_dump(),
        types=[column.type for column in table.columns[: len(summary.columns)]],
        guesses=list(map(_guess, table_notes(runtime, table))),
    )


def _guess(note: Note) -> Guess:
    """A note advises flags, which the page offers as buttons."""
    choices = [shlex.split(flag)[0] for flag in _FLAG.findall(note.text)]
    return Guess(text=without_flags(note.text), weight=note.weight, choices=choices)
