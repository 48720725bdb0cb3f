"""The public API, and the only place that wires things up."""

from leadline.analyst.analyst import Analyst, Conversation
from leadline.analyst.answer import Answer

__all__ = ["Analyst", "Answer", "Conversation"]
