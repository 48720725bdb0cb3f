"""Puts the service together."""

import secrets
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from leadline.core.errors import BadInput, LeadlineError, Refused
from leadline.server.middleware import AccessMiddleware
from leadline.server.tenants import NotFound, Tenants
from leadline.server.tokens import Token
from leadline.server.web import answers, asking, downloads, tables
from leadline.server.web.service import Service
from leadline.server.workers import Busy

_STATIC = Path(__file__).with_name("static")
_STATUS_CODES = {NotFound: 404, Busy: 429, BadInput: 400, Refused: 403, LeadlineError: 503}


def web_app(tenants: Tenants, tokens: Sequence[Token], hosts: Iterable[str] = ()) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from a CDN, so only the description is served.
    app = FastAPI(
        title="Leadline",
        version=version("leadline"),
        summary="Plain-language questions about data. An error's `detail` says what to do.",
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = Service(tenants, signing_key=secrets.token_bytes(32))
    for module in (asking, answers, downloads, tables):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.exception_handler(LeadlineError)
    def expected(request: Request, error: LeadlineError) -> JSONResponse:
        code = next(code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))
        headers = {"retry-after": "1"} if isinstance(error, Busy) else None
        return JSONResponse({"detail": str(error)}, code, headers)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        return JSONResponse({"detail": f"{' '.join(problems)} See /openapi.json."}, 422)

    @app.exception_handler(Exception)
    def unexpected(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": asking.OWN_FAULT}, 500)

    return AccessMiddleware(app, tokens, hosts)
