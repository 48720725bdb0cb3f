"""Models that run in this process, on llama.cpp."""

from leadline.models.local.opener import open_local

__all__ = ["open_local"]
