"""Finds the rows that sum up other rows. A label alone is not proof: Total is also a company."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache
from itertools import islice

from leadline.sources.files.cells import Cell, Kind, Row, is_year, kind_of, number_in

_WORDS = (
    r"(?:grand |sub-? ?|sous-)?(?:totals?|totaal|totale|totalt|totales|totaux)|sum|summe|summa|suma"
    r"|gesamt(?:summe|ergebnis)?|insgesamt|zusammen|zwischensumme|razem|ogółem|celkem|toplam"
    r"|yhteensä|i alt|итого|всего|σύνολο|المجموع|合计|合計|总计|總計|総計|小计|小計|합계|총계|소계"
)
_TOTAL = re.compile(rf"[\W_]*(?:{_WORDS}|overall|all)[\W_]*(?:\(.*\)|\[.*\])?", re.IGNORECASE)
_MENTIONS_TOTAL = re.compile(
    rf"\b(?:{_WORDS})\b|[合总總小][计計]$|^(?:overall|all)\W*$", re.IGNORECASE
)
# The same two tests, for DuckDB.
SQL_LABEL = rf"(?i)[^\pL\d]*(?:{_WORDS})[^\pL\d]*"
SQL_MENTION = rf"(?i)(?:^|\PL)(?:{_WORDS})(?:\PL|$)"
_STATISTIC = re.compile(
    r"(?:average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|平均)\W*", re.IGNORECASE
)
_LABEL_COLUMNS = 4
_TRIED_PER_LABEL = 8
_MOST_LABELS = 2_000
_MOST_STRETCHES = 40
_SAMPLED_ROWS = 200
_TELLING_SIZE = 100
_CLEAR_LEAD = Decimal("1.5")


def is_total_label(cell: Cell) -> bool:
    return isinstance(cell, str) and _TOTAL.fullmatch(cell) is not None


def mentions_total(cell: Cell) -> bool:
    return isinstance(cell, str) and _MENTIONS_TOTAL.search(cell) is not None


def find_totals(rows: Sequence[Row], figures: Sequence[int]) -> tuple[set[int], set[int]]:
    """Return the positions of the totals rows, and of rows called Total that do not add up."""
    if len(rows) < 2:
        return set(), set()
    sums = _Sums(rows, figures)
    totals: set[int] = set()
    for label, positions in islice(sums.labelled.items(), _MOST_LABELS):
        tried = positions[:: max(1, len(positions) // _TRIED_PER_LABEL)]
        tried = [at for at in tried if sums.has_amount(at)]
        proven = sum(sums.adds_up(at, plainly_named=is_total_label(label)) for at in tried)
        if proven and 2 * proven >= len(tried):
            totals.update(positions)
    totals.update(sums.closing_rows())
    totals.update(sums.unnamed_totals())
    totals.update(sums.summing_groups())
    if len(totals) == len(rows):
        return set(), set()
    named = {at for label, found in sums.labelled.items() if is_total_label(label) for at in found}
    return totals, {at for at in named - totals if sums.has_amount(at)}


class _Sums:
    """The arithmetic of one table. Numbers are parsed only for the rows that a check reaches."""

    def __init__(self, rows: Sequence[Row], figures: Sequence[int]) -> None:
        self._rows = rows
        self._figures = [i for i in figures if not all(is_year(r.cells[i]) for r in rows[:-1][:9])]
        width = len(rows[0].cells)
        self._labels = [index for index in range(width) if index not in self._figures]
        self._numbers = cache(self._parse)
        self._peers = cache(self._group_without)
        self.labelled: dict[Cell, list[int]] = defaultdict(list)
        self._label_column: dict[int, int] = {}
        for index in sorted({0, *self._labels[:_LABEL_COLUMNS]}):
            wanted = set(filter(mentions_total, {row.cells[index] for row in rows}))
            for at, row in enumerate(rows if wanted else ()):
                if row.cells[index] in wanted:
                    self.labelled[row.cells[index]].append(at)
                    self._label_column[at] = index

    def has_amount(self, at: int) -> bool:
        return any(self._numbers(at, "point")) or any(self._numbers(at, "comma"))

    def adds_up(self, at: int, *, plainly_named: bool) -> bool:
        for parts in self._possible_parts(at):
            matched, stated = self._matches(at, parts)
            needed = stated if len(parts) == 1 else 1 if plainly_named else (stated + 1) // 2
            by_chance = len(matched) == 1 and abs(matched[0]) < _TELLING_SIZE
            if matched and len(matched) >= needed and not (by_chance and self._is_record(at)):
                return True
        return False

    def _is_record(self, at: int) -> bool:
        """Whether a row that mentions a total reads like any other, as `Colgate Total` does."""
        column = self._label_column[at]
        cells = self._rows[at].cells
        if len(self._label_column) > 1 or any(cells[index] == "" for index in self._labels):
            return False
        if not is_total_label(cells[column]):
            return at < len(self._rows) - 1
        return len(self._labels) > 1 and len(self._peers(column)[self._key(at, column)]) == 1

    def closing_rows(self) -> Iterator[int]:
        """Yield the last rows that are called Total or Average and look the part."""
        end = len(self._rows)
        start = end
        while start > 1 and end - start < _TRIED_PER_LABEL and self._summary_label(start - 1):
            start -= 1
        for at in range(start, end):
            cells = self._rows[at].cells
            words = {cells[i] for i in self._labels if kind_of(cells[i]) in (Kind.TEXT, Kind.DATE)}
            label = self._summary_label(at)
            alone = words <= {label} or len(self.labelled.get(label, ())) == end - start > 1
            sparse = any(cells[index] == "" for index in self._labels)
            if _STATISTIC.fullmatch(label):
                fits = sparse or end - start > 1 or self._is_middling(at, start)
            else:
                others = self._plain(range(start))
                fits = sparse or (start > 1 and self._columns_led(at, others, _CLEAR_LEAD) > 0)
            if alone and fits:
                yield at

    def unnamed_totals(self) -> Iterator[int]:
        """Yield sums that have no label, and a first or last row that sums all the others."""
        rows = self._rows
        worded = [i for i in self._labels[:_LABEL_COLUMNS] if rows[0].cells[i] != ""]
        blank = [at for at, row in enumerate(rows) if all(row.cells[i] == "" for i in worded)]
        start = 0
        for at in blank if worded and 2 * len(blank) < len(rows) else ():
            parts = self._plain(range(start, at))
            matched, stated = self._matches(at, parts) if len(parts) > 1 else ([], 0)
            telling = len(matched) > 1 or any(abs(value) >= _TELLING_SIZE for value in matched)
            if telling and 2 * len(matched) >= stated:
                yield at
            start = at + 1
        for at in (0, len(rows) - 1):
            parts = [other for other in self._plain(range(len(rows))) if other != at]
            if len(parts) > 2 and self._columns_led(at, parts) > 1:
                matched, stated = self._matches(at, parts)
                telling = len({value for value in matched if abs(value) >= _TELLING_SIZE}) > 1
                if telling and 3 * len(matched) >= stated:
                    yield at

    def summing_groups(self) -> Iterator[int]:
        """Yield a last group, such as a country after its states, that sums the other groups."""
        for column in self._labels[:_LABEL_COLUMNS] if len(self._labels) > 1 else ():
            label = self._rows[-1].cells[column]
            group = [at for at, row in enumerate(self._rows) if row.cells[column] == label]
            tried = self._plain(group)[:_TRIED_PER_LABEL]
            together = group[0] == len(self._rows) - len(group) and 3 * len(group) < len(self._rows)
            if together and len(tried) > 2 and all(self._sums_peers(at, column) for at in tried):
                yield from group

    def _sums_peers(self, at: int, column: int) -> bool:
        peers = [other for other in self._peers(column)[self._key(at, column)] if other != at]
        matched, stated = self._matches(at, peers)
        telling = any(abs(value) >= _TELLING_SIZE for value in matched)
        return len(peers) > 2 and telling and 2 * len(matched) >= stated

    def _summary_label(self, at: int) -> str:
        cells = self._rows[at].cells
        texts = (cell for cell in cells[:_LABEL_COLUMNS] if isinstance(cell, str))
        return next((t for t in texts if is_total_label(t) or _STATISTIC.fullmatch(t)), "")

    def _columns_led(self, at: int, others: Sequence[int], lead: Decimal = Decimal(1)) -> int:
        """Count the columns in which a row is `lead` times as large as a sample of the others."""
        sample = others[:: len(others) // _SAMPLED_ROWS + 1]
        return max(
            sum(
                all(
                    abs(own) >= lead * abs(self._numbers(row, mark)[k] or Decimal(0))
                    for row in sample
                )
                for k, own in enumerate(self._numbers(at, mark))
                if own
            )
            for mark in ("point", "comma")
        )

    def _is_middling(self, at: int, stop: int) -> bool:
        """Whether a row is the mean or median of those above it, in some column."""
        for k, own in enumerate(self._numbers(at, "point")):
            found = (self._numbers(other, "point")[k] for other in self._plain(range(stop)))
            values = sorted(value for value in found if value is not None)
            if own and len(values) > 2:
                centres = (sum(values) / Decimal(len(values)), values[len(values) // 2])
                if any(abs(own - centre) <= abs(own) / 100 for centre in centres):
                    return True
        return False

    def _possible_parts(self, at: int) -> Iterator[list[int]]:
        """Yield the sets of rows that a total could cover: above it, below it, or its peers."""
        for direction in (range(at - 1, -1, -1), range(at + 1, len(self._rows))):
            parts: list[int] = []
            stretches = 0
            for other in direction:
                if other not in self._label_column and self.has_amount(other):
                    parts.append(other)
                    step = self._rows[other if direction.step < 0 else other - 1]
                    if not step.after_gap:
                        continue
                if parts:
                    yield parts
                    stretches += 1
                    if stretches == (_MOST_STRETCHES if direction.step < 0 else 1):
                        break
            else:
                yield parts
        if at == len(self._rows) - 1:
            yield self._plain(range(at))
        column = self._label_column[at]
        peers = self._peers(column)[self._key(at, column)]
        yield [other for other in peers if not mentions_total(self._rows[other].cells[column])]

    def _plain(self, positions: Iterable[int]) -> list[int]:
        return [at for at in positions if at not in self._label_column]

    def _key(self, at: int, without: int) -> tuple[Cell, ...]:
        return tuple(self._rows[at].cells[index] for index in self._labels if index != without)

    def _group_without(self, column: int) -> dict[tuple[Cell, ...], list[int]]:
        groups = defaultdict(list)
        for at in range(len(self._rows)):
            groups[self._key(at, column)].append(at)
        return groups

    def _matches(self, at: int, parts: Sequence[int]) -> tuple[list[Decimal], int]:
        """Return the row's amounts that equal the sum of the parts, and how many it states."""
        best: tuple[list[Decimal], int] = ([], 0)
        for mark in ("point", "comma"):
            stated = [(k, own) for k, own in enumerate(self._numbers(at, mark)) if own]
            matched = [
                own
                for k, own in stated
                if _is_sum(own, [v for other in parts if (v := self._numbers(other, mark)[k])])
            ]
            if len(matched) > len(best[0]):
                best = (matched, len(stated))
            if len(matched) == len(stated) > 0:
                break
        return best

    def _parse(self, at: int, mark: str) -> list[Decimal | None]:
        numbers = (number_in(self._rows[at].cells[index]) for index in self._figures)
        return [number.under(mark) if number else None for number in numbers]


def _is_sum(total: Decimal, parts: Sequence[Decimal]) -> bool:
    """Allow for parts that were rounded, but never by more than a part in 500."""
    last_place = Decimal(1).scaleb(int(total.as_tuple().exponent))
    slack = min(last_place * len(parts) / 2, abs(total) / 500)
    return bool(parts) and abs(total - sum(parts)) <= max(slack, abs(total).scaleb(-12))
