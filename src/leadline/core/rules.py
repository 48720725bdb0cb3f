"""A rule that a team holds for a table."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rule:
    table: str
    """Its id, or any end of that."""
    text: str
    filter: str = ""
    """A SQL condition on the table's own columns, which the rows that count must meet."""
