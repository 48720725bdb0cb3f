"""Learns the tables in use, their joins and their usual filters from past queries."""

from leadline.knowledge.learning.learner import Learned, learn
from leadline.knowledge.learning.logs import queries_in, source_history

__all__ = ["Learned", "learn", "queries_in", "source_history"]
