"""Models that run in this process, on llama.cpp."""

from leadline.models.local.opener import fetch_local, open_local

__all__ = ["fetch_local", "open_local"]
