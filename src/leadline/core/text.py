"""Small changes to text that several layers need."""

import re

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def encodable(text: str) -> str:
    """Replace the half of a surrogate pair that a JSON escape or a file can leave in a text."""
    return text.encode(errors="replace").decode()


def spaced_at_humps(text: str) -> str:
    """Part words that are run together: `orderDate` gives `order Date`."""
    return _HUMP.sub(" ", text)
