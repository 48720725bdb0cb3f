"""Finds the lines that close a table by summing it up, whatever their words."""

import re
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from functools import cached_property

from leadline.sources.files.cells import Kind, Row, kind_of
from leadline.sources.files.totals import is_sum, mentions_total

_STATISTIC = re.compile(
    r"(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|std\.? ?dev|mittelwert|anzahl"
    r"|durchschnitt|moyenne|promedio|média|media|gemiddelde|średnia|среднее|平均值?|평균)\W*",
    re.IGNORECASE,
)
_LONGEST = 8
_SAMPLED_ROWS = 200
_LABEL_COLUMNS = 4
_TELLING_SIZE = 100


def find_summaries(rows: Sequence[Row], figures: Mapping[int, Kind], totals: Set[int]) -> set[int]:
    """Return the positions of last rows that are about the others. `totals` are no records."""
    if Kind.NUMBER not in figures.values():
        return set()
    first = max(len(rows) - _LONGEST, 0)
    records = [row for at, row in enumerate(rows[:first]) if at not in totals]
    for start in range(first, len(rows)):
        body, closing = _Body(records, figures), rows[start:]
        if len(records) > 1 and (
            body.is_followed_by_summary(closing) or body.is_closed_by(closing)
        ):
            return set(range(start, len(rows)))
        if start not in totals:
            records.append(rows[start])
    return set()


class _Body:
    """The rows above a possible summary."""

    def __init__(self, rows: Sequence[Row], figures: Mapping[int, Kind]) -> None:
        self._rows = rows
        self._figures = figures
        self._amounts = [index for index, kind in figures.items() if kind is Kind.NUMBER]
        self._sample = [*rows[:_SAMPLED_ROWS], *rows[_SAMPLED_ROWS:][-_SAMPLED_ROWS:]]

    def is_followed_by_summary(self, closing: Sequence[Row]) -> bool:
        """Whether rows below the table's only gap are about it."""
        if not closing[0].after_gap or len(self._rows) < max(3, len(closing)):
            return False
        if any(row.after_gap for row in self._rows[1:]):
            return False
        unlike = [self._lacks(row) or self._misfits(row) for row in closing]
        if _is_named(closing[0]) and any(unlike):
            return True
        if any(self._states_a_figure(row, telling=True) for row in closing):
            return any(unlike) or all(row.size == 2 for row in closing)
        return all(unlike) and len(closing) > 1 and any(map(self._misfits, closing))

    def is_closed_by(self, closing: Sequence[Row]) -> bool:
        """Whether each row has a label that no record would have, and some show why."""
        if all(map(self._is_mislabelled, closing)):
            return any(
                _is_named(row) or self._lacks_labels(row) or self._states_a_figure(row)
                for row in closing
            )
        return all(
            self._has_one_label(row)
            and self._lacks_labels(row)
            and (self._is_statistic(row) or self._states_a_figure(row, telling=True))
            for row in closing
        )

    @cached_property
    def _always(self) -> dict[int, Kind | None]:
        """The columns that every row fills, each with its kind if it has only one."""
        kinds = [
            set(map(kind_of, cells)) for cells in zip(*(r.cells for r in self._sample), strict=True)
        ]
        return {
            index: next(iter(found)) if len(found) == 1 else None
            for index, found in enumerate(kinds)
            if Kind.EMPTY not in found
        }

    def _lacks(self, row: Row) -> bool:
        return any(row.cells[index] == "" for index in self._always)

    def _lacks_labels(self, row: Row) -> bool:
        return any(row.cells[i] == "" for i in self._always if i not in self._amounts)

    def _misfits(self, row: Row) -> bool:
        return any(
            kind in (Kind.NUMBER, Kind.DATE) and kind_of(row.cells[index]) is Kind.TEXT
            for index, kind in self._always.items()
        )

    def _is_mislabelled(self, row: Row) -> bool:
        """Whether it has words where every record has a date or a number, and no other label."""
        if 0 not in self._figures or kind_of(row.cells[0]) is not Kind.TEXT or row.size == 1:
            return False
        others = [i for i in row.filled if i not in self._figures and row.cells[i] != row.cells[0]]
        words = any(map(str.isalpha, str(row.cells[0])))
        return words and not others and self._always.get(0) in (Kind.NUMBER, Kind.DATE)

    def _has_one_label(self, row: Row) -> bool:
        labels = [index for index in row.filled if index not in self._amounts]
        return len(labels) == 1 < row.size and kind_of(row.cells[labels[0]]) is Kind.TEXT

    def _is_statistic(self, row: Row) -> bool:
        """Whether it is a total, or the statistic that it is named after. Max is also a name."""
        if not _is_named(row):
            return False
        if any(map(mentions_total, row.cells)) or self._states_a_figure(row):
            return True
        count = sum(other.count for other in self._rows)
        for index in set(self._amounts).intersection(row.filled):
            amounts = [other.amount(index) for other in self._rows if not other.run]
            # Runs hide the extremes of a large file, in which a last record called Max is rare.
            if len(amounts) < count or row.amount(index) in (count, min(amounts), max(amounts)):
                return True
        return False

    def _states_a_figure(self, row: Row, *, telling: bool = False) -> bool:
        """Whether it has the sum or the mean of a column. Small ones may be chance."""
        for index in self._amounts:
            own = row.amount(index)
            if not own or (telling and abs(own) < _TELLING_SIZE):
                continue
            parts = [other.amount(index) for other in self._rows]
            count = sum(other.count for other in self._rows if other.cells[index] != "")
            places = -int(own.as_tuple().exponent)
            off = abs(own - sum(parts) / Decimal(max(count, 1)))
            is_mean = count > 2 and places > 0 and off <= Decimal("0.5").scaleb(-places)
            if is_sum(own, parts, count) or (is_mean and not telling):
                return True
        return False


def _is_named(row: Row) -> bool:
    """Whether its label mentions a total, or is the name of a statistic."""
    for cell in row.cells[:_LABEL_COLUMNS]:
        if isinstance(cell, str) and kind_of(cell) is Kind.TEXT:
            return mentions_total(cell) or _STATISTIC.fullmatch(cell) is not None
    return False
