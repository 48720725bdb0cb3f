"""The totals of both periods by a few dimensions at once, from which any coarser cut is summed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leadline.drivers.dimensions import Dimension, Segment
from leadline.drivers.statistics import Floats, Total

Codes = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Cube:
    """Each cell has a code for each dimension, a period, and its totals."""

    codes: dict[Dimension, Codes]
    period: Codes
    totals: Floats

    def whole(self) -> Floats:
        return np.array([self.totals[self.period == each].sum(axis=0) for each in (0, 1)])

    def cut(self, dimensions: Sequence[Dimension]) -> tuple[Codes, Floats]:
        """Give the codes of each segment that has cells, and its totals by period."""
        columns = [self.codes[each] for each in dimensions]
        sizes = [int(each.max(initial=0)) + 1 for each in columns]
        keys = np.ravel_multi_index(columns, sizes)
        present = np.bincount(keys) > 0
        slots, count = 2 * (np.cumsum(present) - 1)[keys] + self.period, int(present.sum())
        sums = [np.bincount(slots, self.totals[:, total], 2 * count) for total in Total]
        codes = np.stack(np.unravel_index(np.flatnonzero(present), sizes), axis=-1)
        return codes, np.stack(sums, axis=-1, dtype=np.float64).reshape(count, 2, len(Total))

    def only(self, cells: NDArray[np.bool_]) -> "Cube":
        codes = {dimension: each[cells] for dimension, each in self.codes.items()}
        return replace(self, codes=codes, period=self.period[cells], totals=self.totals[cells])

    def minus(self, part: "Cube") -> "Cube":
        return Cube(
            {d: np.concatenate([each, part.codes[d]]) for d, each in self.codes.items()},
            np.concatenate([self.period, part.period]),
            np.concatenate([self.totals, -part.totals]),
        )


class Labels:
    """Numbers the values of each dimension, alike in every cube."""

    def __init__(self) -> None:
        self._codes: dict[Dimension, dict[object, int]] = {}

    def encode(self, dimension: Dimension, values: Sequence[object]) -> Codes:
        known = self._codes.setdefault(dimension, {})
        return np.array([known.setdefault(value, len(known)) for value in values], np.int64)

    def segment(self, dimensions: Sequence[Dimension], codes: Codes) -> Segment:
        pairs = zip(dimensions, codes.tolist(), strict=True)
        return Segment(tuple((each, list(self._codes[each])[code]) for each, code in pairs))

    def cells_of(self, cube: Cube, segment: Segment) -> NDArray[np.bool_] | None:
        """Mark a segment's cells, if the cube has its dimensions."""
        if not cube.codes.keys() >= set(segment.dimensions):
            return None
        marks = [cube.codes[each] == self._codes[each][value] for each, value in segment.values]
        return np.asarray(np.all(marks, axis=0))


def blocks(sizes: dict[Dimension, int], most_cells: int) -> Iterator[list[Dimension]]:
    """Pack dimensions into few groups, none with more than so many combinations of values."""
    waiting = sorted(sizes, key=lambda each: -sizes[each])
    while waiting:
        block: list[Dimension] = []
        cells = 1
        for dimension in waiting:
            if not block or cells * sizes[dimension] <= most_cells:
                block.append(dimension)
                cells *= sizes[dimension]
        waiting = [each for each in waiting if each not in block]
        yield block
