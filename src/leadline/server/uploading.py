"""Changes to a role's uploads. One that is refused changes nothing, and only `erase` is final."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from leadline.core.errors import BadInput, LeadlineError
from leadline.server import limits
from leadline.server.tenants import NotFound, Tenant
from leadline.server.uploads import UploadedFile, safe_name


class AlreadyUploaded(LeadlineError):
    """A file has that name, and the caller asked that none be replaced."""


def named(tenant: Tenant, name: str) -> UploadedFile:
    if file := _called(tenant, name):
        return file
    raise NotFound("There is no such upload.")


def add(tenant: Tenant, received: Path, given: str, *, may_replace: bool) -> UploadedFile:
    """Take in a file, which lies alone in a new folder, in place of any of the same name."""
    with tenant.changing:
        old = _called(tenant, given)
        if old and not may_replace:
            raise AlreadyUploaded(f"{old.path.name} is already uploaded.")
        if old:
            new = replace(old, path=received.rename(received.with_name(old.path.name)))
        else:
            name = safe_name(given, tenant.uploads.in_use(), tenant.is_served)
            new = UploadedFile(received.rename(received.with_name(name)), given)
        _use(tenant, new, in_place_of=old, needs_rows=bool(old))
    return new


def reread(tenant: Tenant, name: str, options: Mapping[str, str]) -> UploadedFile:
    with tenant.changing:
        _use(tenant, file := replace(named(tenant, name), read=options))
    return file


def remove(tenant: Tenant, name: str) -> None:
    with tenant.changing:
        removed = replace(named(tenant, name), removed=time.time())
        tenant.keep_uploads(_with(tenant, removed))


def restore(tenant: Tenant, id: str) -> UploadedFile:
    """Bring back a removed file. A later version of it is removed in turn."""
    with tenant.changing:
        file = replace(_removed(tenant, id), removed=None)
        stem = file.path.stem.casefold()
        rival = next((f for f in tenant.uploads.in_use() if f.path.stem.casefold() == stem), None)
        if rival and (rival.path.name, rival.given) != (file.path.name, file.given):
            raise BadInput(f"{rival.path.name} now has that name.", remedy="Remove it first.")
        _use(tenant, file, in_place_of=rival)
    return file


def erase(tenant: Tenant, id: str) -> None:
    with tenant.changing:
        erased = _removed(tenant, id)
        tenant.keep_uploads([each for each in tenant.uploads.all() if each != erased])


def _called(tenant: Tenant, name: str) -> UploadedFile | None:
    alike = (each for each in tenant.uploads.in_use() if each.is_called(name))
    return min(alike, key=lambda each: each.path.name != name, default=None)


def _removed(tenant: Tenant, id: str) -> UploadedFile:
    for each in tenant.uploads.all():
        if each.id == id and each.removed is not None:
            return each
    raise NotFound("There is no such removed upload.")


def _with(tenant: Tenant, *changed: UploadedFile) -> list[UploadedFile]:
    return list({each.id: each for each in (*tenant.uploads.all(), *changed)}.values())


def _use(
    tenant: Tenant,
    file: UploadedFile,
    in_place_of: UploadedFile | None = None,
    *,
    needs_rows: bool = False,
) -> None:
    replaced = [replace(in_place_of, removed=time.time())] if in_place_of else []
    files = _with(tenant, file, *replaced)
    if sum(each.removed is None for each in files) > limits.UPLOADS_PER_ROLE:
        raise BadInput(
            f"This role already has {limits.UPLOADS_PER_ROLE} uploads.", remedy="Remove one first."
        )
    analyst, name = tenant.open(files), file.path.name
    source = next(s for s in analyst.runtime.sources.values() if s.location == str(file.path))
    try:
        tables = list(source.tables())
    except BadInput as error:
        raise BadInput(error.problem.replace(str(file.path), name), remedy=error.remedy) from error
    if not tables:
        raise BadInput(f"{name} holds no table.", remedy="Check the file.")
    if needs_rows and not any(table.row_estimate for table in tables):
        raise BadInput(
            f"The new {name} has no rows, so the old one was kept.",
            remedy="Check the file, or remove the old one first.",
        )
    # A row filter may read other tables by name, and an upload must not stand in for one.
    for table in tables if tenant.runtime.policy.access.restricts else ():
        if tenant.is_served(table.name):
            raise BadInput(
                f"The name {table.name} in {name} is taken.", remedy="Rename that sheet."
            )
    analyst.runtime.prepare()
    tenant.keep_uploads(files, analyst)
