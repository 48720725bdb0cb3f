"""Leadline answers plain-language questions about data, and shows how it got there."""

from importlib import import_module
from typing import TYPE_CHECKING

from leadline.core.errors import LeadlineError

if TYPE_CHECKING:
    from leadline.analyst import Analyst, Answer, Conversation

__all__ = ["Analyst", "Answer", "Conversation", "LeadlineError"]


def __getattr__(name: str) -> object:
    # The engines take a second to import, which `leadline --help` should not pay.
    if name in __all__:
        return getattr(import_module("leadline.analyst"), name)
    raise AttributeError(f"module 'leadline' has no attribute {name!r}")
