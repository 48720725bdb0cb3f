"""What every HTTP request passes first: host, origin, token and size."""

import re
from collections.abc import Iterable, Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leadline.server import limits
from leadline.server.tokens import Token, recognise

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
# The page's own files hold no data, and a download carries a signature in place of a token.
_OPEN_PATHS = re.compile(r"/|/openapi\.json|/(?:static|downloads)/[\w.-]+")
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class AccessMiddleware:
    """It leaves the caller's Token in `request.state.token`."""

    def __init__(self, app: ASGIApp, tokens: Sequence[Token], hosts: Iterable[str] = ()) -> None:
        self._app = app
        self._tokens = tokens
        self._hosts = {_without_port(host) for host in (*LOOPBACK_NAMES, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        is_upload = scope["method"] == "PUT" and scope["path"].startswith("/api/uploads/")
        most_bytes = limits.UPLOAD_BYTES if is_upload else limits.REQUEST_BYTES
        try:
            self._admit(scope, most_bytes)
        except HTTPException as refusal:
            response = JSONResponse(
                {"detail": refusal.detail}, refusal.status_code, refusal.headers
            )
            await response(scope, receive, send_with_headers)
        else:
            await self._app(scope, _capped(receive, most_bytes), send_with_headers)

    def _admit(self, scope: Scope, most_bytes: int) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if _without_port(host) not in self._hosts:
            raise HTTPException(421, "This host name is not served. Name it with --allow-host.")
        if headers.get("origin", f"http://{host}").lower().partition("://")[2] != host:
            raise HTTPException(403, "Requests from other sites are refused.")
        if not _OPEN_PATHS.fullmatch(scope["path"]):
            token = recognise(headers.get("authorization", ""), self._tokens)
            if token is None:
                raise HTTPException(
                    401,
                    "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.",
                    {"www-authenticate": "Bearer"},
                )
            scope["state"] = {**scope.get("state", {}), "token": token}
        _check_size(int(headers.get("content-length", 0)), most_bytes)


def _capped(receive: Receive, most_bytes: int) -> Receive:
    """A chunked body states no length, so it is counted as it arrives."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        _check_size(received, most_bytes)
        return message

    return counting


def _check_size(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise HTTPException(
            413,
            f"The request is over the limit of {most_bytes // limits.MEGABYTE} MB. "
            "Name a large file with -s when starting the server.",
        )


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower())
