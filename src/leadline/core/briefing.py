"""Tables as a model is shown them. Every value in here has been released by the policy."""

from dataclasses import dataclass

from leadline.core.notes import Note
from leadline.core.rules import Rule
from leadline.core.tables import Column, ForeignKey, Table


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
class ShownJoin:
    key: ForeignKey
    basis: str = ""
    """How it was guessed, if it is not declared."""
    measured: str = ""

    @classmethod
    def of(cls, key: ForeignKey) -> "ShownJoin":
        basis = "as in past queries" if key.learned else "guessed from names"
        return cls(key, basis * key.inferred)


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
    """What was measured of it, or of a column."""
    joins: tuple[ShownJoin, ...] = ()
    """Its keys, less those that the data refutes, and with those that only the data suggests."""
    is_outline: bool = False
    """Whether it gets one line, with the names of its columns. None of its rows is read."""
    extends: "ShownTable | None" = None
    """Of an outline, an earlier table all of whose columns it has besides `columns`."""
    neighbours: tuple[tuple[str, ...], ...] = ()
    """The paths of some tables that join it and are not shown."""
