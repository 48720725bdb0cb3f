"""Finds the rows that sum up other rows. A label alone is not proof: Total is also a company."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache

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
BULK_MENTION = rf"(?i)(?:^|\PL)(?:{_WORDS})(?:\PL|$)|[合总總小][计計]$|^(?:overall|all)\PL*$"
"""For Arrow. It matches whatever `mentions_total` does, and each match holds `BULK_WORD`."""
BULK_WORD = rf"(?i){_WORDS}|[合总總小][计計]|all"
_STATISTIC = re.compile(
    r"(?:average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|平均)\W*", re.IGNORECASE
)
_LABEL_COLUMNS = 4
_TRIED_PER_LABEL = 8
_TRIED_PER_PATTERN = 100
_MOST_STRETCHES = 40
_SAMPLED_ROWS = 200
_TELLING_SIZE = 100
_CLEAR_LEAD = Decimal("1.5")


def is_total_label(cell: Cell) -> bool:
    return isinstance(cell, str) and _TOTAL.fullmatch(cell) is not None


def mentions_total(cell: Cell) -> bool:
    return isinstance(cell, str) and _MENTIONS_TOTAL.search(cell) is not None


def find_totals(
    rows: Sequence[Row], figures: Sequence[int], written: int
) -> tuple[set[int], set[int]]:
    """Return the positions of the totals rows, and of rows called Total that do not add up.

    The first `written` cells of a row are the file's. Others, such as a section, were added.
    """
    if len(rows) < 2:
        return set(), set()
    sums = _Sums(rows, figures, written)
    totals = set(sums.closing_rows())
    totals.update(sums.labelled_totals(known=frozenset(totals)))
    totals.update(sums.unnamed_totals(known=frozenset(totals)))
    totals.update(sums.summing_groups())
    if len(totals) == len(rows):
        return set(), set()
    named = {at for label, found in sums.labelled.items() if is_total_label(label) for at in found}
    return totals, {at for at in named - totals if sums.has_amount(at)}


class _Sums:
    """The arithmetic of one table. Numbers are parsed only for the rows that a check reaches."""

    def __init__(self, rows: Sequence[Row], figures: Sequence[int], written: int) -> None:
        self._rows = rows
        self._written = written
        self._run = next((row.run for row in rows if row.run), None)
        self._figures = [i for i in figures if not all(is_year(r.cells[i]) for r in rows[:-1][:9])]
        width = len(rows[0].cells)
        self._labels = [index for index in range(width) if index not in self._figures]
        self._numbers = cache(self._parse)
        self._groups = cache(self._group_without)
        self._amounts: dict[tuple[int, int, str], Decimal] = {}
        self.labelled: dict[Cell, list[int]] = defaultdict(list)
        self._label_column: dict[int, int] = {}
        for index in sorted({0, *self._labels[:_LABEL_COLUMNS]}):
            wanted = set(filter(mentions_total, {row.cells[index] for row in rows}))
            for at, row in enumerate(rows if wanted else ()):
                if row.cells[index] in wanted:
                    self.labelled[row.cells[index]].append(at)
                    self._label_column[at] = index

    def labelled_totals(self, known: frozenset[int]) -> Iterator[int]:
        """Yield the rows of each label that adds up.

        Where thousands of labels stand in rows of one pattern, the first decide for the others.
        """
        outcomes: dict[tuple[int, ...], Counter[bool]] = defaultdict(Counter)
        for label, positions in self.labelled.items():
            if known.issuperset(positions):
                continue
            first = self._rows[positions[0]]
            earlier = outcomes[self._label_column[positions[0]], *first.filled]
            sparse = first.size < len(first.cells)
            if earlier[True] >= _TRIED_PER_PATTERN and not earlier[False] and sparse:
                yield from positions
            elif earlier[False] < _TRIED_PER_PATTERN + earlier[True] or is_total_label(label):
                tried = positions[:: max(1, len(positions) // _TRIED_PER_LABEL)]
                tried = [at for at in tried if self.has_amount(at)]
                proven = sum(self.adds_up(at, plainly_named=is_total_label(label)) for at in tried)
                holds = proven > 0 and 2 * proven >= len(tried)
                earlier[holds] += bool(tried)
                yield from positions if holds else ()

    def has_amount(self, at: int) -> bool:
        return (
            bool(self._rows[at].run)
            or any(self._numbers(at, "point"))
            or any(self._numbers(at, "comma"))
        )

    def adds_up(self, at: int, *, plainly_named: bool) -> bool:
        for parts in self._possible_parts(at):
            matched, stated = self._matches(at, parts)
            needed = stated if _count(parts) == 1 else 1 if plainly_named else (stated + 1) // 2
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
        return len(self._labels) > 1 and not self._peers(at, column)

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

    def unnamed_totals(self, known: frozenset[int]) -> Iterator[int]:
        """Yield sums that have no label, and a first or last row that sums all the others."""
        rows = self._rows
        worded = [i for i in self._labels[:_LABEL_COLUMNS] if rows[0].cells[i] != ""]
        blank = [at for at, row in enumerate(rows) if all(row.cells[i] == "" for i in worded)]
        start = 0
        for at in blank if worded and 2 * len(blank) < len(rows) else ():
            parts = self._records(range(start, at))
            possible = _count(parts) > 1 and not (rows[at].run or at in known)
            matched, stated = self._matches(at, parts) if possible else ([], 0)
            telling = len(matched) > 1 or any(abs(value) >= _TELLING_SIZE for value in matched)
            if telling and 2 * len(matched) >= stated:
                yield at
            start = at + 1
        for at in self._plain((0, len(rows) - 1)):
            others = [other for other in self._plain(range(len(rows))) if other != at]
            if len(others) > 2 and self._columns_led(at, others) > 1:
                matched, stated = self._matches(at, self._records(others))
                telling = len({value for value in matched if abs(value) >= _TELLING_SIZE}) > 1
                if telling and 3 * len(matched) >= stated:
                    yield at

    def summing_groups(self) -> Iterator[int]:
        """Yield a last group, such as a country after its states, that sums the other groups."""
        for column in self._labels[:_LABEL_COLUMNS] if len(self._labels) > 1 else ():
            label = self._rows[-1].cells[column]
            group = [at for at, row in enumerate(self._rows) if row.cells[column] == label]
            tried = self._plain(group)[:_TRIED_PER_LABEL]
            minor = 3 * _count(self._rows[group[0] :]) < _count(self._rows)
            together = group[0] == len(self._rows) - len(group) and minor
            if together and len(tried) > 2 and all(self._sums_peers(at, column) for at in tried):
                yield from group

    def _sums_peers(self, at: int, column: int) -> bool:
        peers = self._peers(at, column)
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

    def _possible_parts(self, at: int) -> Iterator[list[Row]]:
        """Yield the sets of rows that a total could cover: above it, below it, or its peers."""
        for direction in (range(at - 1, -1, -1), range(at + 1, len(self._rows))):
            parts: list[Row] = []
            stretches = 0
            for other in direction:
                if other not in self._label_column and self.has_amount(other):
                    parts.append(self._rows[other])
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
            yield self._records(range(at))
        column = self._label_column[at]
        yield [row for row in self._peers(at, column) if not mentions_total(row.cells[column])]

    def _peers(self, at: int, column: int) -> list[Row]:
        """Return the other rows whose labels differ from a row's in this column alone."""
        own = self._rows[at]
        if not self._run or len(self._labels) < 2:
            return [self._rows[i] for i in self._groups(column)[self._key(at, column)] if i != at]
        shared = [index for index in self._labels if index != column and index < self._written]
        found = self._run.search({own.position(index): own.cells[index] for index in shared})
        columns = list(map(own.position, range(self._written)))
        span = range(self._rows[0].number, self._rows[-1].number + 1)
        return [r.narrowed(columns) for r in found if r.number in span and r.number != own.number]

    def _records(self, positions: Iterable[int]) -> list[Row]:
        return [self._rows[at] for at in self._plain(positions)]

    def _plain(self, positions: Iterable[int]) -> list[int]:
        return [at for at in positions if at not in self._label_column]

    def _key(self, at: int, without: int) -> tuple[Cell, ...]:
        return tuple(self._rows[at].cells[index] for index in self._labels if index != without)

    def _group_without(self, column: int) -> dict[tuple[Cell, ...], list[int]]:
        groups = defaultdict(list)
        for at in range(len(self._rows)):
            groups[self._key(at, column)].append(at)
        return groups

    def _matches(self, at: int, parts: Sequence[Row]) -> tuple[list[Decimal], int]:
        """Return the row's amounts that equal the sum of the parts, and how many it states."""
        best: tuple[list[Decimal], int] = ([], 0)
        for mark in ("point", "comma"):
            stated = [(k, own) for k, own in enumerate(self._numbers(at, mark)) if own]
            matched = [own for k, own in stated if self._is_sum(own, parts, self._figures[k], mark)]
            if len(matched) > len(best[0]):
                best = (matched, len(stated))
            if len(matched) == len(stated) > 0:
                break
        return best

    def _is_sum(self, total: Decimal, parts: Sequence[Row], index: int, mark: str) -> bool:
        amounts, count = [], 0
        for row in parts:
            if (key := (row.number, index, mark)) not in self._amounts:
                self._amounts[key] = row.amount(index, mark)
            if self._amounts[key]:
                amounts.append(self._amounts[key])
                count += row.count
        return is_sum(total, amounts, count)

    def _parse(self, at: int, mark: str) -> list[Decimal | None]:
        numbers = (number_in(self._rows[at].cells[index]) for index in self._figures)
        return [number.under(mark) if number else None for number in numbers]


def _count(rows: Iterable[Row]) -> int:
    return sum(row.count for row in rows)


def is_sum(total: Decimal, parts: Sequence[Decimal], count: int = 0) -> bool:
    """Allow for each of `count` parts having been rounded, but for no more than one in 500."""
    last_place = Decimal(1).scaleb(int(total.as_tuple().exponent))
    slack = min(last_place * (count or len(parts)) / 2, abs(total) / 500)
    return bool(parts) and abs(total - sum(parts)) <= max(slack, abs(total).scaleb(-12))
