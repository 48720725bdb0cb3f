"""The public API, and the only place that wires things up."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leadline.analyst.analyst import Analyst, Conversation
    from leadline.analyst.answer import Answer

__all__ = ["Analyst", "Answer", "Conversation"]


def __getattr__(name: str) -> object:
    # `holdings` must be importable without the engines.
    if name in __all__:
        return getattr(import_module("leadline.analyst.analyst"), name)
    raise AttributeError(f"module 'leadline.analyst' has no attribute {name!r}")
