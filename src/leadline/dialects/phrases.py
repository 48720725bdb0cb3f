"""How an engine says what SQLite says more loosely. `:name` marks where an operand goes."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class DatePhrases:
    """Templates over a timestamp `:t`."""

    shift: str
    """`:t` moved by `:n` of a `{unit}`."""
    start: str
    """The start of its `{unit}`. `{floor}` is a strftime format that gives the same."""
    weekday: str
    """Sunday is 0."""
    seconds: str
    """Since 1970."""
    zoneless: str = "TIMESTAMP"
    """The type of a timestamp without a time zone."""


@dataclass(frozen=True, slots=True)
class Phrases:
    dates: DatePhrases | None = None
    any_value: str = "MIN(:value)"
    """`:value` from any row of a group."""
    beside_extreme: str = "{end}_BY(:value, :key)"
    """`:value`, even if NULL, from the row whose `:key` is the `{end}`, the first by `{order}`."""
    whole_quotient: str = "CAST(SIGN(:x / :y) * FLOOR(ABS(:x / :y)) AS BIGINT)"
    """One integer divided by another, without the fraction."""
    rounds_only_decimals: bool = False
    """Whether ROUND to some places refuses a float."""
    rounds_quotients: bool = False
    """Whether a quotient of decimals keeps only their own few places."""
    needs_typed_moments: bool = False
    """Whether text must be cast before it is compared with a date or a timestamp."""
