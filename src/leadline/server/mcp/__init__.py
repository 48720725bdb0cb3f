"""Leadline's tools for an agent, over the Model Context Protocol."""

from leadline.server.mcp.tools import http_app, stdio_server

__all__ = ["http_app", "stdio_server"]
