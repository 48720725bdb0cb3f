"""serve and mcp."""

import secrets
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from typer import Option

from leadline.cli.command import command
from leadline.cli.options import DataOptions, ModelOptions, analyst_arguments
from leadline.core.errors import BadInput, needs_extra

if TYPE_CHECKING:
    from leadline.server.tokens import Token

_WEB_PORT = 8765
_MCP_PORT = 8766


@dataclass(frozen=True)
class HttpOptions:
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65_535, help="The port; 0 takes any free one.")
    ] = None
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1"
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A host name by which clients may call. Repeatable."),
    ] = None
    token: Annotated[
        str | None,
        Option(metavar="SECRET", envvar="LEADLINE_TOKEN", help="A token for --role."),
    ] = None
    tokens: Annotated[
        Path | None,
        Option(metavar="FILE", envvar="LEADLINE_TOKENS", help="A file of tokens and their roles."),
    ] = None

    def given_tokens(self, role: str | None) -> "list[Token]":
        from leadline.server.tokens import Token, load_tokens

        listed = load_tokens(self.tokens, role) if self.tokens else []
        if any(token.secret == self.token for token in listed):
            raise BadInput("--token is also in the file of tokens.", remedy="Give it once.")
        return listed if self.token is None else [*listed, Token(self.token, role)]


@command
def serve(
    data: DataOptions,
    models: ModelOptions,
    http: HttpOptions,
    reports: Annotated[
        Path | None,
        Option(
            metavar="FOLDER", exists=True, file_okay=False, help="Reports to show as dashboards."
        ),
    ] = None,
) -> None:
    """Serve a web page and an HTTP API."""
    with needs_extra("serve", "leadline serve"):
        import uvicorn  # noqa: F401

        from leadline.server.web import web_app

    def announcement(url: str, made: str) -> str:
        return f"Leadline is at {url}/" + (f"#token={quote(made)}" if made else "")

    app = partial(web_app, reports_folder=reports)
    _serve_http(app, announcement, analyst_arguments(data, models), http, _WEB_PORT)


@command
def mcp(
    data: DataOptions,
    models: ModelOptions,
    http: HttpOptions,
    over_http: Annotated[
        bool, Option("--http", help="Use streamable HTTP in place of stdio. --port implies it.")
    ] = False,
    renew_minutes: Annotated[
        float,
        Option(metavar="N", min=0, help="How soon a client's budget of cells renews; 0 is never."),
    ] = 30,
) -> None:
    """Offer read-only tools to an agent, over the Model Context Protocol."""
    with needs_extra("mcp", "leadline mcp"):
        from leadline.server.mcp import http_app, stdio_server
    from leadline.server.tenants import Tenants

    def announcement(url: str, made: str) -> str:
        header = f"\nSend the header  Authorization: Bearer {made}" if made else ""
        return f"Leadline's MCP server is at {url}/mcp{header}"

    arguments, renew_s = analyst_arguments(data, models), renew_minutes * 60
    if over_http or http.port is not None:
        _serve_http(partial(http_app, renew_s=renew_s), announcement, arguments, http, _MCP_PORT)
        return
    # A client waits only seconds for a server to start, so indexing is left to the first call.
    with Tenants(arguments, [arguments["role"]]) as tenants:
        # A KeyboardInterrupt would wait for the thread that reads stdin, until its next line.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stdio_server(tenants.by_role[arguments["role"]], renew_s=renew_s).run()


def _serve_http(
    build_app: Callable[..., Any],
    announcement: Callable[[str, str], str],
    arguments: dict[str, Any],
    http: HttpOptions,
    default_port: int,
) -> None:
    from ipaddress import ip_address

    from leadline.server.listening import host_of, http_server, listen
    from leadline.server.tenants import Tenants
    from leadline.server.tokens import Token

    tokens = http.given_tokens(arguments["role"])
    made = "" if tokens else secrets.token_urlsafe(24)
    tokens = tokens or [Token(made, arguments["role"])]
    with (
        listen(http.host, default_port if http.port is None else http.port) as listener,
        Tenants(arguments, [token.role for token in tokens]) as tenants,
        suppress(KeyboardInterrupt),
    ):
        tenants.prepare()
        host = host_of(listener)
        app = build_app(tenants, tokens, [host, http.host, *(http.allow_host or [])])
        if not ip_address(listener.getsockname()[0]).is_loopback:
            print("This is plain HTTP beyond loopback: put TLS in front of it.", file=sys.stderr)
        print(announcement(f"http://{host}", made), flush=True)
        http_server(app).run([listener])
