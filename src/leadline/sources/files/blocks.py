"""Splits a sheet into blocks, each of which holds at most one table with its titles and notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from leadline.sources.files.cells import FIGURES, Kind, Row, as_text, filled_rows, is_year, kind_of
from leadline.sources.files.headers import SAMPLE_ROWS, figure_columns, find_header
from leadline.sources.files.totals import is_total_label

_LOOKAHEAD = 20
LONGEST_PREAMBLE = 12


@dataclass(frozen=True, slots=True)
class Block:
    rows: list[Row]
    columns: list[int]
    """The sheet's column behind each cell of a row."""
    preamble: tuple[Row, ...] = ()


def find_blocks(rows: list[Row]) -> list[Block]:
    """Return the blocks of these filled rows, top to bottom and then left to right."""
    blocks: list[Block] = []
    for band in _bands(rows):
        for block in _side_by_side(band):
            if len(blocks) == 1 and _is_preamble(blocks[0], block):
                lead = blocks.pop()
                block = Block(block.rows, block.columns, (*lead.preamble, *lead.rows))
            blocks.append(block)
    return blocks


def whole_block(rows: list[Row]) -> Block:
    return _cut(rows, _used_columns(rows))


def _used_columns(rows: Sequence[Row]) -> list[int]:
    width = len(rows[0].cells)
    return [index for index in range(width) if any(row.cells[index] != "" for row in rows)]


def _cut(rows: list[Row], columns: list[int]) -> Block:
    if len(columns) == len(rows[0].cells):
        return Block(rows, columns)
    return Block(filled_rows(row.narrowed(columns) for row in rows), columns)


def _bands(rows: list[Row]) -> Iterator[list[Row]]:
    """Cut wherever a gap is followed by the header of another table."""
    spaced_out = sum(row.after_gap for row in rows) > 0.8 * len(rows) > 4
    start = wide_rows = 0
    for at, row in enumerate(rows):
        if row.after_gap and wide_rows > 1 and not spaced_out:
            previous = rows[start : min(at, start + SAMPLE_ROWS)]
            if _starts_a_table(rows[at : at + _LOOKAHEAD], previous):
                yield rows[start:at]
                start, wide_rows = at, 0
        wide_rows += row.size > 1
    yield rows[start:]


def _starts_a_table(ahead: list[Row], previous: list[Row]) -> bool:
    first = next((at for at, row in enumerate(ahead) if row.size > 1), None)
    if first is None or first + 1 == len(ahead) or any(r.after_gap for r in ahead[2 : first + 1]):
        return False
    top = ahead[first]
    if any(kind_of(cell) is Kind.NUMBER and not is_year(cell) for cell in top.cells):
        return False
    head = find_header(previous)
    if head.body >= len(previous):
        return False
    if not first and any(top.cells == row.cells for row in previous[head.start : head.end]):
        return False  # A header repeated at a page break.
    stop = next((at for at in range(first + 3, len(ahead)) if ahead[at].after_gap), len(ahead))
    if not figure_columns(ahead[first + 1 : stop]):
        ahead_wide = [row for row in ahead[first:stop] if row.size > 1]
        known = {index for row in previous if row.size > 1 for index in row.filled}
        shifted = all(row.filled == top.filled for row in ahead_wide) and set(top.filled) != known
        worded = any(kind_of(top.cells[i]) is Kind.TEXT for i in figure_columns(previous))
        fresh = (shifted and (first > 0 or not known > set(top.filled))) or worded
        return fresh and len(ahead_wide) > 2
    own = find_header(ahead[:stop])
    if not own.certain or own.start > first:
        return False
    figures = figure_columns(ahead[own.body : stop])
    names = [row.cells[index] for row in ahead[own.start : own.end] for index in figures]
    if any(kind_of(cell) is Kind.TEXT for cell in names):
        return True
    # Years may be headings or data: they head a table only if the last one had no column of them.
    body = previous[head.body :]
    return not any(is_year(row.cells[index]) for row in body for index in figures)


def _side_by_side(rows: list[Row]) -> list[Block]:
    """Cut at empty columns, where what lies to the right is a table of its own."""
    used = _used_columns(rows)
    runs = [[i for _, i in run] for _, run in groupby(enumerate(used), lambda p: p[1] - p[0])]
    groups = runs[:1]
    for run in runs[1:]:
        if len(run) > 1 and _stand_apart(_cut(rows, groups[-1]), _cut(rows, run)):
            groups.append(run)
        else:
            groups[-1] = groups[-1] + run
    if len(groups) == 1:
        return [_cut(rows, used)]
    sides = [_cut(rows, group) for group in groups]
    return [
        Block(block.rows, [side.columns[index] for index in block.columns])
        for side in sides
        for block in map(whole_block, _bands(side.rows))
    ]


def _stand_apart(left: Block, right: Block) -> bool:
    wide = [[row for row in side.rows if row.size > 1] for side in (left, right)]
    if min(map(len, wide)) < 2:
        return False
    labelled = kind_of(wide[1][-1].cells[0]) not in (Kind.NUMBER, Kind.EMPTY, Kind.MISSING)
    if wide[0][0].cells == wide[1][0].cells and (labelled or left.rows[0].size == 1):
        return labelled or right.rows[0].size == 1
    if not all(map(_is_dense, wide)) or not (labelled or figure_columns(left.rows)):
        return False
    shorter, longer = sorted(wide, key=lambda side: side[-1].number)
    beyond = [row for row in longer if row.number > shorter[-1].number]
    if any(not is_total_label(row.cells[0]) for row in beyond):
        return len(beyond) > 1 or (labelled and find_header(right.rows).certain)
    return labelled and abs(wide[0][0].number - wide[1][0].number) > 1


def _is_dense(rows: Sequence[Row]) -> bool:
    return sum(row.size for row in rows) >= 0.9 * len(rows) * len(rows[0].cells)


def _is_preamble(block: Block, following: Block) -> bool:
    """Whether a first block is a list of facts, such as an account's number and balance."""
    wide = [row for row in block.rows if row.size > 1]
    if len(block.rows) > LONGEST_PREAMBLE or block.rows[-1].number >= following.rows[0].number:
        return False
    if any(row.size > 2 for row in wide):
        return False
    if any(as_text(row.cells[row.filled[0]]).endswith(":") for row in wide):
        return True
    kinds = [kind_of(row.cells[row.filled[1]]) for row in wide]
    tabular = len(set(kinds[1:])) == 1 and kinds[0] is Kind.TEXT
    return not (tabular and len(wide) > 2 and (kinds[1] in FIGURES or len(wide) > 4))
