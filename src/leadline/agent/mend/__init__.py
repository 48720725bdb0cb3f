"""Deterministic corrections to a model's SQL. A query that is already right is left alone."""

from leadline.agent.mend.dialects import to_dialect
from leadline.agent.mend.mending import Mended, correct, mend

__all__ = ["Mended", "correct", "mend", "to_dialect"]
