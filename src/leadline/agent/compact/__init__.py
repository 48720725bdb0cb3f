"""How Leadline talks to a small model: a short prompt in, a shorthand of SQLite out."""

from leadline.agent.compact.doubts import doubts
from leadline.agent.compact.guesses import guess
from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.agent.compact.writing import write_compact

__all__ = ["compact_messages", "doubts", "guess", "read_compact", "write_compact"]
