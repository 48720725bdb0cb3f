"""Describes the shape of a series that is too long to show: its ends, extremes, gaps and breaks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise

import numpy as np

from leadline.core.notes import Note
from leadline.core.result import Result
from leadline.core.values import as_text, rows_of
from leadline.drivers.timing import best_span, noise_of

_PERIOD = re.compile(r"(?:19|20)\d\d(?:-\d\d.*|-?[QW]\d\d?)?")
_MOST_SERIES = 6
_MOST_BREAKS = 3
_SHIFT = 4.5
"""By how many standard errors two levels must differ."""

Point = tuple[str, float]


def shapes(result: Result) -> list[Note]:
    """Give a note for each column of figures, and each label, of a result that runs over time."""
    rows = rows_of(result.head) if result.head.num_rows == result.row_count else []
    columns = list(zip(*rows, strict=True))
    times = [at for at, values in enumerate(columns) if all(map(_is_period, values))][:1]
    figures = [at for at, values in enumerate(columns) if at not in times and _are_figures(values)]
    labels = [at for at in range(len(columns)) if at not in (*times, *figures)]
    series: dict[str, list[Point]] = defaultdict(list)
    for row in rows if times else ():
        for at in figures:
            name = " ".join([result.column_names[at], *(f"of {as_text(row[n])}" for n in labels)])
            if (value := row[at]) is not None:
                series[name].append((as_text(row[times[0]]), float(str(value))))
    if len(series) > _MOST_SERIES or any(len(dict(each)) < len(each) for each in series.values()):
        return []
    texts = (f"{name}: {'; '.join(_shape(sorted(each)))}." for name, each in series.items())
    gist = "The policy withholds the shape of this series."
    return [Note("shape", text, holds_values=True, gist=gist) for text in texts]


def _is_period(value: object) -> bool:
    return value is not None and bool(_PERIOD.fullmatch(as_text(value)))


def _are_figures(values: Sequence[object]) -> bool:
    return all(v is None or type(v) in (int, float, Decimal) for v in values)


def _shape(points: Sequence[Point]) -> Iterator[str]:
    times, values = [time for time, _ in points], np.array([value for _, value in points])
    for word, at in (
        ("first", 0),
        ("last", -1),
        ("lowest", values.argmin()),
        ("highest", values.argmax()),
    ):
        yield f"{word} {values[at]:.12g} on {times[at]}"
    if len(cuts := [0, *_breaks(values), len(values)]) > 2:
        levels = (
            f"{values[start:end].mean():.4g} from {times[start]} to {times[end - 1]}"
            for start, end in pairwise(cuts)
        )
        yield f"its average level is {', then '.join(levels)}"
    yield from _longest_gap(times)


def _breaks(values: np.ndarray) -> list[int]:
    """Cut where the level shifts most, again and again, while a shift stands out from the noise."""
    noise = noise_of(values)
    cuts = [0, len(values)]
    while noise and len(cuts) - 2 < _MOST_BREAKS:
        shift, found = max(best_span(values, start, end) for start, end in pairwise(cuts))
        if shift < _SHIFT * noise:
            break
        cuts = sorted({*cuts, *found})
    return cuts[1:-1]


def _longest_gap(times: Sequence[str]) -> Iterator[str]:
    """A day with nothing to count has no row at all."""
    try:
        days = [date.fromisoformat(time.removesuffix("T00:00:00")) for time in times]
    except ValueError:
        return
    gaps = sorted(((later - day).days, day, later) for day, later in pairwise(days))
    if gaps and gaps[-1][0] > 2 * gaps[len(gaps) // 2][0]:
        yield f"no row between {gaps[-1][1]} and {gaps[-1][2]}"
