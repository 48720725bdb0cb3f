"""Puts the service together."""

import secrets
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.types import ASGIApp

from leadline.core.errors import BadInput, LeadlineError, Refused
from leadline.server.middleware import AccessMiddleware
from leadline.server.tenants import NotFound, Tenants
from leadline.server.tokens import Token
from leadline.server.uploading import AlreadyUploaded
from leadline.server.web import (
    answers,
    asking,
    definitions,
    downloads,
    metrics,
    reports,
    tables,
    uploads,
)
from leadline.server.web.service import Service
from leadline.server.workers import Busy

_STATIC = Path(__file__).with_name("static")
# Windows takes these from its registry, where .js is often text/plain, which no browser runs.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_STATUS_CODES = {
    NotFound: 404,
    AlreadyUploaded: 412,
    Busy: 429,
    BadInput: 400,
    Refused: 403,
    LeadlineError: 503,
}


def web_app(
    tenants: Tenants,
    tokens: Sequence[Token],
    hosts: Iterable[str] = (),
    *,
    reports_folder: Path | None = None,
) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from a CDN, so only the description is served.
    app = FastAPI(
        title="Leadline",
        version=version("leadline"),
        summary="Plain-language questions about data. An error's `detail` says what to do.",
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = Service(
        tenants, signing_key=secrets.token_bytes(32), reports=reports_folder
    )
    for module in (asking, answers, definitions, downloads, metrics, reports, tables, uploads):
        app.include_router(module.router)
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _MEDIA_TYPES}

    @app.get("/", include_in_schema=False)
    @app.get("/static/{name}", include_in_schema=False)
    def page(name: str = "index.html") -> FileResponse:
        if name not in files:
            raise NotFound("The page has no such file.")
        return FileResponse(files[name], media_type=_MEDIA_TYPES[files[name].suffix])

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
