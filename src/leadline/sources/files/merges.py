"""Cells that are merged over several rows or columns."""

from collections.abc import Sequence

from leadline.sources.files.cells import Kind, Row, kind_of

Span = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged cell's top left and bottom right, from 0."""


def merge_cells(rows: Sequence[Row], merged: Sequence[Span]) -> None:
    """Repeat merged labels downward, and record how far each merged cell spreads across."""
    inside = [span for span in merged if span[0][0] < len(rows) and span[0][1] < len(rows[0].cells)]
    for (top, left), (bottom, _) in inside:
        cell = rows[top].cells[left]
        # An amount merged over several rows counts once. In the first column it is a label.
        if kind_of(cell) is not Kind.NUMBER or not any(rows[top].cells[:left]):
            for row in rows[top + 1 : bottom + 1]:
                row.cells[left] = cell
    for (top, left), (bottom, right) in inside:
        for row in rows[top : bottom + 1] if right > left else ():
            row.spread = row.spread or list(row.cells)
            for index in range(left, min(right + 1, len(row.cells))):
                row.spread[index] = row.cells[left]
