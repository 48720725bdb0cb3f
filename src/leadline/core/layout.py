"""How a source that had to find its tables says where it found them."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

OUTLINE_DEPTH = "Depth in the outline"
"""How the description of a column begins, if it holds each row's level in an outline."""


@runtime_checkable
class LaidOut(Protocol):
    """A source whose tables were read out of files."""

    def layout(self, table_id: str) -> Mapping[str, object]:
        """Say where a table lies and what was set aside, ready for JSON.

        The keys, each present only where it applies: `file`, `sheet`, `range`, `encoding`,
        `delimiter` (strings), `rows` (a count), `header_rows` (row numbers), `set_aside` (a list
        of `{"kind", "rows"}`), `columns` (a name to how it was read) and `notices` (strings).
        It holds no cell of data.
        """
