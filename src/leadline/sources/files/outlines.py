"""Finds the levels of a list in which wholes stand above their parts."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise

from leadline.core.layout import OUTLINE_DEPTH
from leadline.sources.files.cells import Kind, Row, as_text, kind_of
from leadline.sources.files.totals import is_sum, is_total_label

LEVEL = f"{OUTLINE_DEPTH}, from 1. A row includes those under it: sum one level only."
MARKS = ".-–—·•>_"
"""What lists put before a part in place of spaces, as in `.Alabama`."""

_MARKED = re.compile(rf"[{re.escape(MARKS)} ]+(?=[^\W\d_])")
_DEEPEST_STAIRS = 4
_TELLING_SIZE = 100


def outline_levels(rows: Sequence[Row], figures: Mapping[int, Kind]) -> list[int]:
    """Return each row's depth, or nothing where the labels form no outline.

    Marks that only indent a label are taken off it.
    """
    amounts = [index for index, kind in figures.items() if kind is Kind.NUMBER and index]
    levels = _indented(rows, amounts) or _stairs(rows, figures)
    if levels and _heads_all(rows, levels, amounts):
        return [1, *(level + 1 for level in levels[1:])]
    return levels


def _indented(rows: Sequence[Row], amounts: Sequence[int]) -> list[int]:
    spaced = [row for row in rows if row.indent > 1]
    if len(spaced) > 2 and not rows[0].indent:
        worded = all(kind_of(row.cells[0]) is Kind.TEXT for row in spaced)
        return _ranks([row.indent for row in rows]) if worded else []
    marks = [len(found[0]) if (found := _MARKED.match(as_text(r.cells[0]))) else 0 for r in rows]
    # Where marks show the depth, a sheet may indent other rows only to set them off.
    levels = _ranks(marks if any(marks) else [row.indent for row in rows])
    # .NET and a stray space are no indents, so these take arithmetic as proof.
    if levels[0] > 1 or max(levels) == 1 or not any(_nests(rows, levels, i) for i in amounts):
        return []
    for row, mark in zip(rows, marks, strict=True):
        if mark:
            row.cells[0] = as_text(row.cells[0])[mark:]
    return levels


def _ranks(indents: Sequence[int]) -> list[int]:
    ranks = {indent: rank for rank, indent in enumerate(sorted(set(indents)), start=1)}
    return [ranks[indent] for indent in indents]


def _nests(rows: Sequence[Row], levels: Sequence[int], index: int) -> bool:
    """Whether some row of the first level is the sum of the next level: its own part, or all."""
    values = [row.amount(index) for row in rows]
    tops = [at for at, level in enumerate(levels) if level == 1]
    groups = [(top, range(top + 1, stop)) for top, stop in pairwise([*tops, len(rows)])]
    groups += [(top, range(len(rows))) for top in (tops[0], tops[-1])]
    for top, span in groups:
        parts = [values[at] for at in span if levels[at] == 2]
        if len(parts) > 1 and values[top] and _covers(values[top], parts):
            return True
    return False


def _heads_all(rows: Sequence[Row], levels: Sequence[int], amounts: Sequence[int]) -> bool:
    """Whether the first row is the sum of rows that are written on its own level."""
    tops = [row for row, level in zip(rows, levels, strict=True) if level == 1]
    if len(tops) < 3 or levels[1] > 1 or is_total_label(rows[0].cells[0]):
        return False
    for index in amounts:
        whole, *parts = (row.amount(index) for row in tops)
        if abs(whole) >= _TELLING_SIZE and _covers(whole, parts):
            return True
    return False


def _covers(whole: Decimal, parts: Sequence[Decimal]) -> bool:
    # A territory may follow the states without being part of the whole.
    all_but_the_last = abs(whole) >= _TELLING_SIZE and whole in list(accumulate(parts))[1:]
    return all_but_the_last or is_sum(whole, parts)


def _stairs(rows: Sequence[Row], figures: Mapping[int, Kind]) -> list[int]:
    if len(rows) < 4 or rows[0].cells[0] == "" or rows[0].size == 1 or rows[1].cells[0] != "":
        return []
    steps = [row.filled[0] for row in rows]
    width = max(steps) + 1
    stairs = width <= _DEEPEST_STAIRS and all(
        row.cells[:width].count("") == width - 1 for row in rows
    )
    gradual = all(below <= above + 1 for above, below in pairwise(steps))
    # Two columns of amounts, one filled in each row, are debits and credits.
    is_outline = stairs and gradual and (width > 2 or 0 not in figures)
    return [step + 1 for step in steps] if is_outline else []
