"""The HTTP API, and the page that uses it."""

from leadline.server.web.app import web_app

__all__ = ["web_app"]
