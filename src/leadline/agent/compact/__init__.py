"""How Leadline talks to a small model: a short prompt in, a shorthand of SQLite out."""

from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.agent.compact.writing import write_compact

__all__ = ["compact_messages", "read_compact", "write_compact"]
