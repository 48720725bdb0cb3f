"""The faces that listen: a web service with its page, and an MCP server."""
