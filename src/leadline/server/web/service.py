"""What the routes share, and how a route learns whose request it has."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from leadline.server.office import Office, Seat
from leadline.server.web.threads import Threads
from leadline.server.workers import Workers


@dataclass(frozen=True)
class Service:
    office: Office
    signing_key: bytes = field(repr=False)
    workers: Workers = field(default_factory=Workers)
    threads: Threads = field(default_factory=Threads)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Shared = Annotated[Service, Depends(_service)]


async def _seat(
    request: Request, service: Shared, described: Annotated[object, Depends(HTTPBearer())]
) -> Seat:
    """The door has checked the token. `described` puts it in the OpenAPI description."""
    return service.office.seats[request.state.token.role]


Caller = Annotated[Seat, Depends(_seat)]
