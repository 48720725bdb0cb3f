"""Opens a port, and serves an ASGI application on it."""

import socket

import uvicorn
from starlette.types import ASGIApp

from leadline.core.errors import BadInput

_SHUTDOWN_S = 2


def listen(host: str, port: int) -> socket.socket:
    """Bind before serving, so that a taken port is one clear message and port 0 can be told."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {error.strerror}.",
            remedy="Choose another with --port, or --port 0 for any free one.",
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def host_of(listener: socket.socket) -> str:
    """Return the host and port at which a client on this machine reaches a listener."""
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def http_server(app: ASGIApp) -> uvicorn.Server:
    # No access log: a download's URL is a credential.
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    return uvicorn.Server(config)
