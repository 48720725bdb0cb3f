"""Tables as a model is shown them. Every value in here has been released by the policy."""

from dataclasses import dataclass

from leadline.core.notes import Note
from leadline.core.rules import Rule
from leadline.core.tables import Column, Table


@dataclass(frozen=True, slots=True)
class ShownColumn:
    column: Column
    examples: tuple[str, ...] = ()
    """Its commonest values; for a date column, its earliest and latest."""
    matches: tuple[str, ...] = ()
    """Stored values that words of the question seem to name."""
    partial: bool = True
    """False only where `examples` lists every value of the column."""
    has_nulls: bool = False


@dataclass(frozen=True, slots=True)
class ShownTable:
    table: Table
    path: tuple[str, ...]
    """The shortest end of its id that names it alone."""
    columns: tuple[ShownColumn, ...]
    """The columns in play, which may be fewer than the table has."""
    remarks: tuple[str, ...] = ()
    """What the catalog knows about choosing it, such as being deprecated."""
    dialect: str = ""
    """Its source's dialect. A result has none."""
    rows: tuple[tuple[object, ...], ...] = ()
    """Every row, if it is small enough to be shown whole."""
    rules: tuple[Rule, ...] = ()
    facts: tuple[Note, ...] = ()
    """What was measured of it, of a column, or of a join, which names the other table too."""
