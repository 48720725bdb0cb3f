"""The stated limits of both servers."""

MEGABYTE = 1 << 20

REQUEST_BYTES = MEGABYTE
UPLOAD_BYTES = 50 * MEGABYTE
UPLOADS_PER_ROLE = 20
RUNNING_AT_ONCE = 64
"""Questions, queries, uploads and tool calls, over all roles."""
PAGE_ROWS = 1_000
MOST_LISTED = 1_000_000
"""How far into the history or the catalog a list can be paged."""
