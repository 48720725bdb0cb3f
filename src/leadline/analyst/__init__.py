"""The public API."""

from leadline.analyst.analyst import Analyst, Conversation
from leadline.analyst.answer import Answer

__all__ = ["Analyst", "Answer", "Conversation"]
