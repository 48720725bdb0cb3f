"""Compares a query's result with that of a suggestion, and says how they differ."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from leadline.checks.meter import Row
from leadline.core.display import figure_text, is_number
from leadline.core.values import as_text
from leadline.core.wording import counted, listed

_LONGEST_VALUE = 40
_MOST_CELLS = 3
_ADORNMENTS = re.compile(r"[$€£¥%]|,(?=\d{3})")
_MOST_LISTED = 5


@dataclass(frozen=True, slots=True)
class Returned:
    row_count: int
    rows: list[Row] | None
    """None if there are too many to hold."""


def same_rows(ours: list[Row], theirs: list[Row], *, in_order: bool = False) -> bool:
    left, right = (list(map(_plain, rows)) for rows in (ours, theirs))
    return left == right if in_order else Counter(left) == Counter(right)


def difference(old: Returned, new: Returned) -> str:
    """Finish the sentence `Counting each order once gives ...`."""
    if old.row_count != new.row_count:
        return f"{counted(new.row_count, 'row')} instead of {old.row_count:,}"
    if old.rows is None or new.rows is None or len(old.rows[0]) != len(new.rows[0]):
        return "another result"
    before, after = ({_plain(row): row for row in rows} for rows in (old.rows, new.rows))
    gone = [row for plain, row in before.items() if plain not in after]
    come = [row for plain, row in after.items() if plain not in before]
    if not gone or not come:
        return "another order"
    pairs = max((_paired(row, come[0]) for row in gone), key=lambda cells: len(cells[True]))
    was, now = (
        ", ".join(map(shown, each)) for each in zip(*pairs[False][:_MOST_CELLS], strict=True)
    )
    label = f" for {shown(pairs[True][0][0])}" if pairs[True] and old.row_count > 1 else ""
    others = f", and changes {counted(len(come) - 1, 'more row')}" if come[1:] else ""
    return f"{now} instead of {was}{label}{others}"


def shown(value: object) -> str:
    if is_number(value):
        return figure_text(value)
    text = as_text(value).removesuffix("T00:00:00")
    text = text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
    return f"'{text}'" if isinstance(value, str) else text


def examples(values: Sequence[object]) -> str:
    return listed([*map(shown, values[:_MOST_LISTED]), *["others"] * (len(values) > _MOST_LISTED)])


def _paired(old: Row, new: Row) -> dict[bool, list[tuple[object, object]]]:
    """Sort two rows' cells by whether they agree."""
    pairs = list(zip(old, new, strict=True))
    return {
        agree: [(a, b) for a, b in pairs if (_cell(a) == _cell(b)) == agree]
        for agree in (True, False)
    }


def _plain(row: Row) -> tuple[str, ...]:
    return tuple(map(_cell, row))


def _cell(value: object) -> str:
    """Let 7, 7.0 and '$7' agree, and sums of floats that were added in another order."""
    if isinstance(value, str | int | float | Decimal):
        with suppress(ValueError, OverflowError):
            return f"{float(_ADORNMENTS.sub('', str(value))) + 0.0:.12g}"
    return as_text(value)
