"""What the routes share, and how a route learns whose request it has."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from leadline.server.conversations import Conversations
from leadline.server.tenants import Tenant, Tenants
from leadline.server.workers import Workers


@dataclass(frozen=True)
class Service:
    tenants: Tenants
    signing_key: bytes = field(repr=False)
    reports: Path | None = None
    """The folder of the reports that the page lists."""
    workers: Workers = field(default_factory=Workers)
    conversations: Conversations = field(default_factory=Conversations)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Shared = Annotated[Service, Depends(_service)]


def _tenant(
    request: Request, service: Shared, described: Annotated[object, Depends(HTTPBearer())]
) -> Tenant:
    """The middleware has checked the token. `described` puts it in the OpenAPI description."""
    tenant = service.tenants.by_role[request.state.token.role]
    tenant.refresh()
    return tenant


Caller = Annotated[Tenant, Depends(_tenant)]
