"""Finds the rows that head a table, and names its columns from them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from string import ascii_letters, digits

from leadline.sources.files.cells import (
    FIGURES,
    Cell,
    Kind,
    Row,
    as_text,
    is_figure,
    is_year,
    kind_of,
    one_line,
)
from leadline.sources.files.numbers import CURRENCY, MEASURE

SAMPLE_ROWS = 200
_DEEPEST_HEADER = 5
_NOTHING = (Kind.EMPTY, Kind.MISSING)
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+|https?://\S+")
_SHAPES = str.maketrans(ascii_letters + digits, "a" * len(ascii_letters) + "9" * len(digits))
_PLACEHOLDER = re.compile(r"(\D+?)[\s_.:]*(\d{1,4})")
_WORD_FOR_COLUMN = re.compile(
    r"col(?:umn|onne|umna|una|onna)?|kol(?:om|umna|onne|umn)|spalte|sloupec|oszlop|sarake|sütun"
    r"|field|unnamed|столбец|[列欄열]",
    re.IGNORECASE,
)
_UNIT = re.compile(
    rf"[(\[].*[)\]]|(?:(?:{CURRENCY}) ?)?(?:['’]?000s?|[mM]|bn|[kK]"
    r"|(?:in )?(?:thousand|[mb]illion)s?)"
    rf"|(?:{CURRENCY}|{MEASURE})(?:/\w+)?|no\.|number|count|percent|per cent|[sht]"
)


@dataclass(frozen=True, slots=True)
class Header:
    """Positions in a block: titles, then `start` to `end`, then attributes, then the body."""

    start: int
    end: int
    body: int
    certain: bool = False
    """Whether it stands as words above figures, and is not merely the first row."""


@dataclass(frozen=True, slots=True)
class Heading:
    name: str
    description: str = ""
    is_text: bool = False


def figure_columns(rows: Sequence[Row]) -> dict[int, Kind]:
    """Return the columns that hold numbers, dates or truths, whatever stands above them."""
    sample = rows[:SAMPLE_ROWS]
    sample = [row for row in sample if row.size > 1] or sample
    found = {}
    for index in range(len(sample[0].cells) if sample else 0):
        kinds = [kind_of(row.cells[index]) for row in sample]
        kinds = [kind for kind in kinds if kind not in _NOTHING]
        figures = Counter(kind for kind in kinds if kind in FIGURES)
        if figures:
            kind, count = figures.most_common(1)[0]
            below = kinds[kinds.index(kind) :]
            if 2 * count > len(below) and (count >= 3 or 4 * count >= len(kinds)):
                years = sum(is_year(row.cells[index]) for row in sample)
                found[index] = Kind.YEAR if years > 1 and 4 * years > 3 * count else kind
    return found


def has_figures(row: Row, figures: Mapping[int, Kind]) -> bool:
    return any(is_figure(row.cells[index], kind) for index, kind in figures.items())


def without_placeholders(rows: list[Row]) -> list[Row]:
    """Drop a first row like `Column1, Column2`, if a real header comes after it."""
    first, *below = rows
    found = [_PLACEHOLDER.fullmatch(as_text(cell)) for cell in first.cells]
    # pandas keeps a title in the first cell, and numbers the others.
    numbered = [(at, match) for at, match in enumerate(found) if match]
    if len(below) < 2 or len(numbered) < max(2, first.size - (found[0] is None)):
        return rows
    if len({(match[1], int(match[2]) - at) for at, match in numbered}) > 1:
        return rows
    header = find_header(below)
    surely = header.start > 0 or _WORD_FOR_COLUMN.fullmatch(numbered[0][1][1])
    if not (header.certain and surely) or _is_units(below[header.start]):
        return rows
    title = replace(first, cells=[first.cells[0], *[""] * (len(first.cells) - 1)])
    return below if found[0] or not title.size else [title, *below]


def find_header(rows: Sequence[Row]) -> Header:
    sample = rows[:SAMPLE_ROWS]
    figures = figure_columns(sample)
    sizes = sorted(row.size for row in sample if row.size > 1)
    if not sizes or (len(sizes) == 1 and sample[0].size == 1 and sample[-1].size == 1):
        return _header_of_a_list(sample, figures)
    usual = sizes[len(sizes) * 3 // 4]
    wide = next(at for at, row in enumerate(sample) if row.size > 1 and 2 * row.size > usual)
    anchor = _words_above_figures(sample, figures, usual)
    if anchor is None:
        if (figures and _is_data(sample[wide], figures)) or signs_of_a_record(sample[wide:]) > 1:
            return Header(wide, wide, wide)
        anchor = wide
    start, end = anchor, anchor + 1
    while start and end - start < _DEEPEST_HEADER and _groups(sample[start - 1], sample[start:end]):
        start -= 1
    body = _after_attributes(sample, end, figures)
    if body == end:
        deepest = min(len(sample) - 1, anchor + _DEEPEST_HEADER)
        while end < deepest and _continues(sample[end], sample[start:end], figures):
            end = body = end + 1
    return Header(start, end, body, certain=bool(figures) and _heads(sample[anchor], figures) > 0)


def headings(header: Sequence[Row], attributes: Sequence[Row], width: int) -> list[Heading]:
    """Join stacked headings. A row of units joins only the names that would repeat without it."""
    levels = _levels(header)
    unit_rows = [at for at, row in enumerate(header) if at and _is_units(row)]
    stacks = [[level[index] for level in levels] for index in range(width)]
    short = [_joined([p for at, p in enumerate(s) if at not in unit_rows]) for s in stacks]
    uses = Counter(short)
    named = []
    for index, stack in enumerate(stacks):
        name = short[index] if short[index] and uses[short[index]] == 1 else _joined(stack)
        facts = [f"Unit: {stack[at]}." for at in unit_rows if stack[at]]
        facts += [
            f"{one_line(row.cells[0])}: {one_line(row.cells[index])}."
            for row in attributes
            if index and kind_of(row.cells[index]) is Kind.TEXT
        ]
        named.append(Heading(name, " ".join(facts)))
    return named


def _header_of_a_list(rows: Sequence[Row], figures: Mapping[int, Kind]) -> Header:
    if figures:
        first = next(
            at for at, row in enumerate(rows) if set(map(kind_of, row.cells)) & set(FIGURES)
        )
        if first == 0:
            return Header(0, 0, 0)
        worded = [at for at in range(first) if kind_of(rows[at].text) is Kind.TEXT]
        at = worded[-1] if worded else 0
        return Header(at, at + 1, at + 1, certain=True)
    gaps = [at for at, row in enumerate(rows) if at and row.after_gap]
    titled = len(gaps) == 1 and gaps[0] <= 3 and " " in rows[0].text and len(rows) > gaps[0] + 1
    at = gaps[0] if titled else 0
    end = at if signs_of_a_record(rows[at:]) > 1 or _are_symbols(rows[at:]) else at + 1
    return Header(at, end, end)


def _are_symbols(rows: Sequence[Row]) -> bool:
    """Whether the first is one more of a list like BRD8, SSB, NAT10, whose shapes vary."""
    first, *others = texts = [row.text for row in rows]
    if len(others) < 5 or first.isalpha() or any(" " in text for text in texts):
        return False
    shapes = {other.translate(_SHAPES) for other in others if other.isupper()}
    return first.isupper() and first.translate(_SHAPES) in shapes


def signs_of_a_record(rows: Sequence[Row]) -> int:
    """Count the columns in which a first row of words looks like a record.

    One may be chance, as a column of links called Report under the name Report is.
    """
    if _has_addresses(rows):
        return 2
    first, *below = rows[:SAMPLE_ROWS]
    if first.cells[0] == "":
        return 0
    # A header may be repeated at a page break, and the row under it may be more of the header.
    alike = [row for row in below if row.cells == first.cells and first.size > 1]
    stacked = [row for row in below[:1] if row.cells[0] == first.cells[0] and first.size > 1]
    below = [row for row in below if row not in alike and row not in stacked]
    signs = 0
    for index in first.filled:
        cell = first.cells[index]
        others = [row.cells[index] for row in below if row.cells[index] != ""]
        if kind_of(cell) is Kind.TEXT:
            signs += cell in others or _is_code_like(cell, others)
    return signs or int(bool(alike or stacked))


def _is_code_like(cell: Cell, others: Sequence[Cell]) -> bool:
    """Whether a cell has digits and letters just where the others have them, as codes do."""
    shape = as_text(cell).translate(_SHAPES)
    alike = (as_text(other).translate(_SHAPES) == shape for other in others)
    return shape.count("9") > 1 and len(others) > 1 and all(alike)


def _has_addresses(rows: Sequence[Row]) -> bool:
    """Whether the first row has an email or web address where the next has one too."""
    columns = zip(*(row.cells for row in rows[:2]), strict=True)
    return any(all(_ADDRESS.fullmatch(as_text(cell)) for cell in cells) for cells in columns)


def _heads(row: Row, figures: Mapping[int, Kind]) -> int:
    """Count the columns of figures for which this row has something that could be a name."""
    return sum(
        kind_of(row.cells[index]) not in _NOTHING and not is_figure(row.cells[index], kind)
        for index, kind in figures.items()
    )


def _words_above_figures(
    rows: Sequence[Row], figures: Mapping[int, Kind], usual: int
) -> int | None:
    """Choose the row that names the most columns of figures before those figures begin."""
    # The first column's name is often left out, so it does not count.
    named = {index: kind for index, kind in figures.items() if index} or figures
    best, best_score = None, (0, 0)
    for at, row in enumerate(rows[:-1]):
        if has_figures(row, figures):
            if 3 * row.size > 2 * usual and not _is_fact(row):
                break
            continue
        score = (_heads(row, named), row.size)
        if best is not None and best_score[0] == score[0] and _is_complete(rows[best], usual):
            # Of two rows that both could be the header, the first is a preamble if a gap follows
            # it, or if it is a pair such as `Report, 2024`.
            pair = usual == 2 and _is_pair(rows[best]) and not _is_units(row)
            if (
                (row.after_gap or (pair and at == best + 1))
                and at <= _DEEPEST_HEADER
                and score >= best_score
            ):
                best, best_score = at, score
        elif score[0] and score > best_score and (row.size > 1 or row.cells[0] == ""):
            best, best_score = at, score
    if best is None:
        return None
    narrow = 2 * rows[best].size <= usual and 2 * best_score[0] <= len(named)
    return None if narrow else best


def _is_fact(row: Row) -> bool:
    """Whether it is a line of a preamble, such as `Account:, 1234`."""
    return row.size == 2 and as_text(row.cells[row.filled[0]]).endswith(":")


def _is_pair(row: Row) -> bool:
    return row.size == 2 and kind_of(row.cells[row.filled[1]]) in FIGURES


def _is_complete(row: Row, usual: int) -> bool:
    return row.size >= max(2, usual - (row.cells[0] == "")) and not _is_fact(row)


def _is_data(row: Row, figures: Mapping[int, Kind]) -> bool:
    """Whether a first row is like those below it, so that the table has no header."""
    cells = [row.cells[index] for index in figures if kind_of(row.cells[index]) not in _NOTHING]
    years = sum(is_year(row.cells[i]) for i, kind in figures.items() if kind is not Kind.YEAR)
    if _heads(row, figures) > years or 2 * years >= len(cells) or row.cells[0] == "":
        return False
    texts = list(map(as_text, cells))
    counted = len(texts) > 2 and all(text.isdecimal() and len(text) < 5 for text in texts)
    steps = {int(b) - int(a) for a, b in pairwise(texts)} if counted else set()
    return not (steps == {1} and (0 not in figures or texts[0] == "0"))


def _groups(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row above the header groups its columns, and is not a title."""
    top = below[0]
    if top.after_gap or row.filled == [0]:
        return False
    names = [name for name in _names(below) if name]
    repeats = len(set(names)) < len(names)
    if row.cells[0] not in ("", top.cells[0]):
        # `Region, 2023, , 2024, ` over `, Q1, Q2, Q1, Q2` has the first name in its upper row.
        unnamed = all(lower.cells[0] == "" for lower in below)
        return unnamed and row.size > 1 and (repeats or 3 * row.size > len(row.cells))
    if row.size == 1 and len(row.text) > 40 and not repeats:
        return False
    several = row.size > 1 or len(row.cells) == 2
    stacked = several and all(kind_of(cell) is not Kind.NUMBER for cell in row.cells)
    spans_some = row.spread is not None and len(set(row.spread)) > 1
    return repeats or stacked or spans_some or top.cells[0] == ""


def _continues(row: Row, above: Sequence[Row], figures: Mapping[int, Kind]) -> bool:
    """Whether the row under a header is more of the header."""
    hangs = row.cells[0] in ("", above[-1].cells[0])
    if not figures:
        return hangs and above[-1].spread is not None and row.size > 1
    if has_figures(row, figures):
        return False
    beneath = [index for index in figures if kind_of(row.cells[index]) not in _NOTHING]
    if beneath in ([], [0]):
        # Names for the label columns, one row lower than the names of the figures.
        unnamed = [index for index in row.filled if above[-1].cells[index] == ""]
        bare = all(row.cells[index] == "" for index in figures if index)
        lowered = len(unnamed) > 1 and (hangs or unnamed[0] < max(figures))
        return bare and (lowered or (row.size > 1 and unnamed == [0] and len(above) > 1))
    names = _names(above)
    if any(not names[i] or names[i] in names[i - 1 : i + 2 : 2] for i in beneath if i):
        return hangs or len(beneath) > 1
    if any(kind_of(row.cells[index]) is not Kind.TEXT for index in beneath):
        return hangs and all(map(is_year, row.cells[1:]))
    if _is_units(row):
        # One unit beside a label may be a record, as `hat, M` is.
        label = one_line(row.cells[0]).lower()
        return hangs or len(beneath) > 1 or label.startswith("unit") or bool(_UNIT.fullmatch(label))
    only_there = all(row.cells[i] == above[-1].cells[i] for i in row.filled if i not in figures)
    return hangs and only_there and (len(beneath) > 1 or len(row.cells) == 2)


def _after_attributes(rows: Sequence[Row], end: int, figures: Mapping[int, Kind]) -> int:
    """Skip rows such as `Unit, ...` and `Series ID, ...` between a header and dated rows."""
    if figures.get(0) not in (Kind.DATE, Kind.YEAR) or len(figures) < 2:
        return end
    stop = end
    while stop < len(rows) and rows[stop].size > 1 and kind_of(rows[stop].cells[0]) is Kind.TEXT:
        stop += 1
    worded = [row for row in rows[end:stop] if _heads(row, figures) == len(figures)]
    return stop if len(worded) > 1 and 2 * len(worded) >= stop - end and stop < len(rows) else end


def _is_units(row: Row) -> bool:
    texts = [one_line(cell) for cell in row.cells if cell != "" and kind_of(cell) != Kind.MISSING]
    units = sum(_UNIT.fullmatch(text) is not None for text in texts)
    return units > 0 and 3 * units >= 2 * (len(texts) - (row.cells[0] != ""))


def _names(header: Sequence[Row]) -> list[str]:
    return [_joined(stack) for stack in zip(*_levels(header), strict=True)]


def _levels(header: Sequence[Row]) -> list[list[str]]:
    """Spell each row of a header, with every group's name over all the columns of its group."""
    levels = [[one_line(cell) for cell in row.spread or row.cells] for row in header]
    starts: set[int] = set()
    for at, level in enumerate(levels[:-1]):
        lower = levels[at + 1 :]
        if header[at].spread is None and not _is_units(header[at]):
            _spread(level, [any(stack) for stack in zip(*lower, strict=True)], lower[0], starts)
        starts.update(i for i in range(1, len(level)) if level[i] != level[i - 1])
    return levels


def _spread(level: list[str], named: Sequence[bool], lower: Sequence[str], stops: set[int]) -> None:
    """Repeat unmerged group names, which stand at the start, middle or end of their groups."""
    placed = [index for index, name in enumerate(level) if name and index]
    if not placed:
        return
    first = next(index for index in range(1, len(level)) if named[index] or level[index])
    cycle = lower[first:]
    size = len(cycle) // len(placed)
    regular = size > 1 and list(cycle) == list(cycle[:size]) * len(placed)
    if regular and all((index - first) // size == at for at, index in enumerate(placed)):
        level[first:] = [name for name in [level[index] for index in placed] for _ in range(size)]
        return
    one_each = any(index + 1 in placed and named[index] for index in placed)
    if one_each and len(set(cycle)) == len(cycle):
        return
    for index in range(placed[0] + 1, len(level)):
        if not level[index] and named[index] and named[index - 1] and index not in stops:
            level[index] = level[index - 1]


def _joined(parts: Sequence[str]) -> str:
    # `Site:` above a column of labels names its own row of the header, and not that column.
    named = [part for part in parts[:-1] if part and not (part.endswith(":") and parts[-1])]
    return " ".join(dict.fromkeys([*named, *filter(None, parts[-1:])]))
