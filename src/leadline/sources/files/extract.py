"""Lifts the tables out of a sheet, and accounts for every row that is not data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from leadline.core.errors import BadInput
from leadline.core.notes import Note, Weight
from leadline.core.wording import counted
from leadline.sources.files import labels
from leadline.sources.files.blocks import LONGEST_PREAMBLE, Block, find_blocks, whole_block
from leadline.sources.files.cells import FIGURES, Kind, Row, column_letters, kind_of
from leadline.sources.files.headers import (
    Header,
    Heading,
    figure_columns,
    find_header,
    has_figures,
    headings,
    signs_of_a_record,
    without_placeholders,
)
from leadline.sources.files.options import ReadOptions, flag
from leadline.sources.files.outlines import LEVEL, outline_levels
from leadline.sources.files.summaries import find_summaries
from leadline.sources.files.totals import find_totals, is_total_label

_NOTE = re.compile(
    r"(?:data )?(?:sources?|notes?|quellen?|fuente|fonte|bron|stand|legend|key)\b[^:]{0,12}:"
    r"|(?:generated|exported|printed|last updated|copyright|confidential)\b|page \d+ ?(?:of|/)"
    r"|end of (?:report|file|statement|data|table|list|export)\b"
    r"|\(?\d+ (?:rows?|records?)\b|[(\[]\w{1,2}[)\]]\s|[*†‡©]|# |注|资料来源|出典|источник",
    re.IGNORECASE,
)
_TEXT_SHEET = re.compile(r"read ?me|\b(?:notes?|about|info|cover|contents|instructions)\b", re.I)
_SENTENCE_WORDS = 7


@dataclass(slots=True)
class Extract:
    """One table's cells, not yet typed."""

    headings: list[Heading]
    rows: list[Row]
    totals: list[Row] = field(default_factory=list)
    notes: list[Row] = field(default_factory=list)
    """Titles, preambles and footnotes."""
    columns: list[int] = field(default_factory=list)
    header_rows: list[int] = field(default_factory=list)
    set_aside: dict[str, list[int]] = field(default_factory=dict)
    range: str = ""
    certain: bool = False
    doubts: list[Note] = field(default_factory=list)

    def doubt(self, kind: str, text: str, weight: Weight = "warning") -> None:
        """Note something, as the end of a sentence that starts with the table."""
        self.doubts.append(Note(kind, text, weight))


def extract_tables(rows: list[Row], options: ReadOptions) -> list[Extract]:
    """Return the tables among these filled rows."""
    if given := options.get("header"):
        block = whole_block(rows)
        return [_extract(block, _given_header(block.rows, given), options)]
    blocks = map(_with_header_on_top, find_blocks(without_placeholders(rows)))
    return [_extract(block, find_header(block.rows), options) for block in blocks]


def _with_header_on_top(block: Block) -> Block:
    """Move a header that stands below its table."""
    top = find_header(block.rows)
    upturned = block.rows[::-1]
    if top.end > 0 or len(upturned) < 4 or upturned[0].size < 2:
        return block
    below = find_header(upturned)
    if not below.certain or below.start or below.end != below.body:
        return block
    names = upturned[: below.end]
    if any(kind_of(cell) is Kind.NUMBER for row in names for cell in row.cells):
        return block
    return replace(block, rows=[*names, *block.rows[: -below.end]])


def is_prose(sheet: str, tables: Sequence[Extract]) -> bool:
    """Whether a sheet is a page of text, such as a cover or a list of contents."""
    rows = [row for table in tables for row in table.rows]
    notes = sum(len(table.notes) for table in tables)
    if not rows:
        return notes > 0 or all(len(table.headings) == 1 for table in tables)
    if any(table.certain and (notes <= len(rows) or _has_measures(table)) for table in tables):
        return False
    lone = [row for row in rows if row.size == 1]
    names = [heading.name for heading in tables[0].headings]
    unbroken = not notes and not any(row.after_gap for row in rows)
    if len(lone) < len(rows):
        return not (unbroken and all(names)) and len(lone) + notes > len(rows) - len(lone)
    named = len(names[0].split()) <= 3 or names[0].endswith("?")
    listed = (unbroken and len(rows) > 2) or median(len(row.text.split()) for row in rows) < 5
    return not (named and listed) or bool(_TEXT_SHEET.search(sheet))


def _has_measures(table: Extract) -> bool:
    """Whether it has figures other than the numbers of a list."""
    return len(table.headings) > 2 or bool(figure_columns(table.rows).keys() - {0})


def trailing_notes(rows: Sequence[Row], figures: Mapping[int, Kind]) -> int:
    """Count the last rows that are footnotes. A record with one value filled in is not one."""
    width = len(rows[0].cells) if rows else 0
    start = len(rows)
    while start > 1 and _is_sparse(rows[start - 1], figures, width):
        start -= 1
    if start == 1 and _is_sparse(rows[0], figures, width):
        # Every row is as sparse as a note, so only a note's wording can tell.
        while start < len(rows) and not (rows[start].after_gap and _NOTE.match(rows[start].text)):
            start += 1
        return len(rows) - start
    longest = max((len(str(row.cells[0]).split()) for row in rows[:start][-50:]), default=0)
    for at in range(start, len(rows)):
        row = rows[at]
        wordy = row.size == 1 and len(row.text.split()) >= max(_SENTENCE_WORDS, 2 * longest)
        closed = any(map(is_total_label, rows[at - 1].cells[:2]))
        set_off = row.after_gap and (at + 1 < len(rows) or not row.text.isalnum())
        if set_off or row.spread or wordy or closed or _NOTE.match(row.text):
            return len(rows) - at
        if at > start and row.cells[0] == "" and all(r.size > 2 for r in rows[:start][-50:]):
            return len(rows) - start  # Words scattered under a table that is otherwise full.
        if (
            row.size == 1
            and 0 in figures
            and kind_of(row.cells[0]) is Kind.TEXT
            and " " in row.text
        ):
            return len(rows) - at
    return 0


def _is_sparse(row: Row, figures: Mapping[int, Kind], width: int) -> bool:
    if row.size == 1:
        return kind_of(row.cells[row.filled[0]]) is not Kind.NUMBER or row.filled[0] not in figures
    if _NOTE.match(row.text) and row.size < width:
        return not has_figures(row, figures)
    worded = all(kind_of(cell) not in FIGURES for cell in row.cells)
    return worded and row.size == 2 and width > 3 and bool(figures)


def _given_header(rows: Sequence[Row], given: str) -> Header:
    if given == "none":
        return Header(0, 0, 0, certain=True)
    first, _, last = given.partition("-")
    found = [at for at, row in enumerate(rows) if int(first) <= row.number <= int(last or first)]
    if not found:
        raise BadInput(
            f"{flag('', 'header', given)} names no row that holds anything.",
            remedy="Count rows from 1, as a spreadsheet does; FILE.header or SHEET.header "
            "applies to one file or sheet.",
        )
    return Header(found[0], found[-1] + 1, found[-1] + 1, certain=True)


def _extract(block: Block, header: Header, options: ReadOptions) -> Extract:
    head, body = block.rows[header.start : header.end], block.rows[header.body :]
    attributes = block.rows[header.end : header.body]
    titles = [*block.preamble, *block.rows[: header.start]]
    keep_notes = options.get("notes") == "keep"
    end = len(body) - (0 if keep_notes else trailing_notes(body, figure_columns(body)))
    body, footnotes = body[:end], body[end:]
    repeats = {row.number for row in body if any(_repeats(row, top) for top in head)}
    comments = [] if keep_notes else _comments(body)
    dropped = repeats.union(row.number for row in comments)
    body = [row for row in body if row.number not in dropped]

    named = headings(head, attributes, len(block.columns))
    kept = [
        index
        for index in range(len(block.columns))
        if any(row.cells[index] != "" for row in body)
        or (head and head[-1].cells[index] != "")
        or (head and head[0].spread is None and head[0].cells[index] != "")
    ]
    if len(kept) < len(block.columns):
        body = [row.narrowed(kept) for row in body]
    table = Extract(
        [named[index] for index in kept],
        body,
        notes=[*titles, *comments, *footnotes],
        columns=[block.columns[index] for index in kept],
        header_rows=[row.number for row in head],
        certain=header.certain,
    )
    table.set_aside = {
        "titles": [row.number for row in titles],
        "column attributes": [row.number for row in attributes],
        "repeated headers": sorted(repeats),
        "notes": [row.number for row in (*comments, *footnotes)],
    }
    spanned = [row.number for row in (*head, *body[:1])] + [row.last for row in body[-1:]]
    first, last = column_letters(table.columns[0]), column_letters(table.columns[-1])
    table.range = f"{first}{min(spanned)}:{last}{max(spanned)}"
    if body:
        if not options.get("header"):
            _doubt_header(table, block.rows[header.start :])
        if footnotes and _may_be_records(footnotes, body[-1]):
            table.doubt(
                "footnote",
                f"ends with text that was read as a footnote, from row {footnotes[0].number}. If "
                f"it is data, pass {flag('', 'notes', 'keep')}.",
            )
        _resolve_labels(table, options.get("labels"))
        if options.get("totals") != "keep":
            _set_totals_apart(table)
    return table


def _doubt_header(table: Extract, rows: Sequence[Row]) -> None:
    """Say where the choice of header is in doubt. `rows` start with the header, if any."""
    first = table.rows[0]
    worded = all(kind_of(cell) is Kind.TEXT for cell in first.cells)
    if not table.header_rows:
        table.doubt(
            "header",
            f"seems to have no header, so row {first.number} was read as data. If it holds the "
            f"names, pass {flag('', 'header', str(first.number))}.",
        )
    elif worded and len(table.rows) > 2 and figure_columns(table.rows[:9]):
        table.doubt(
            "header",
            f"has only words in row {first.number}, which was read as data. If it is part of the "
            f"header, pass {flag('', 'header', f'{table.header_rows[0]}-{first.number}')}.",
        )
    elif table.certain or len(table.header_rows) > 1:
        return
    elif signs_of_a_record(rows):
        table.doubt(
            "header",
            f"has cells in row {rows[0].number} like those below, but that row was read as the "
            f"header. If it is data, pass {flag('', 'header', 'none')}.",
        )
    elif later := _after_preamble(rows):
        table.doubt(
            "header",
            f"has an empty row near its top, and row {rows[0].number} was read as the header. If "
            f"the table starts below the gap, pass {flag('', 'header', str(later.number))}.",
        )


def _after_preamble(rows: Sequence[Row]) -> Row | None:
    """Return the row after the only gap, if what is above it could be a few facts in pairs."""
    gaps = [at for at, row in enumerate(rows) if at and row.after_gap]
    if len(gaps) != 1 or not 1 < gaps[0] < min(len(rows) - gaps[0], LONGEST_PREAMBLE):
        return None
    return rows[gaps[0]] if all(row.size <= 2 for row in rows[: gaps[0]]) else None


def _may_be_records(notes: Sequence[Row], above: Row) -> bool:
    """Whether only their length, and not their place or their wording, made rows footnotes."""
    note = notes[0]
    set_off = note.after_gap or note.spread or any(map(is_total_label, above.cells[:2]))
    return not set_off and all(row.filled == [0] and not _NOTE.match(row.text) for row in notes)


def _comments(rows: Sequence[Row]) -> list[Row]:
    """Return the lines that start with `# `, unless records start that way too."""
    marked = [row for row in rows if str(row.cells[0]).startswith("# ")]
    return marked if all(row.size == 1 < len(row.cells) for row in marked) else []


def _repeats(row: Row, header: Row) -> bool:
    return row.cells == header.cells and header.size > 1


def _resolve_labels(table: Extract, wanted: str) -> None:
    labels.drop_dot_leaders(table.rows)
    if wanted == "keep":
        return
    figures = figure_columns(table.rows)
    if wrapped := labels.find_wrapped(table.rows, figures):
        table.set_aside["continuations"] = [table.rows[at].number for at in wrapped]
        table.rows = labels.join_wrapped(table.rows, wrapped)
        table.doubt(
            "joined_rows",
            f"runs text on into the next row ({len(wrapped):,} times), so those rows were joined. "
            f"To keep them apart, pass {flag('', 'labels', 'keep')}.",
            "info",
        )
    if sections := labels.find_sections(table.rows, figures, named=bool(table.headings[0].name)):
        table.set_aside["section headings"] = [table.rows[at].number for at in sections]
        table.rows = labels.add_sections(table.rows, sections)
        table.headings.append(Heading("section", "The heading above the row.", is_text=True))
        table.doubt(
            "sections",
            f"has {counted(len(sections), 'row')} with only a label, read as section headings. If "
            f"they are records, pass {flag('', 'labels', 'keep')}.",
            "info",
        )
    filled = labels.fill_spans(table.rows, figures, always=wanted == "fill")
    if filled and not wanted:
        letters = ", ".join(column_letters(table.columns[index]) for index in filled)
        table.doubt(
            "filled_labels",
            f"writes each label in column {letters} once for several rows, so it was repeated. "
            f"To leave those cells empty, pass {flag('', 'labels', 'keep')}.",
            "info",
        )
    if levels := outline_levels(table.rows, figures):
        for row, level in zip(table.rows, levels, strict=True):
            row.cells.append(str(level))
        table.headings.append(Heading("level", LEVEL))


def _set_totals_apart(table: Extract) -> None:
    figures = {i: kind for i, kind in figure_columns(table.rows).items() if i < len(table.columns)}
    amounts = [index for index, kind in figures.items() if kind in (Kind.NUMBER, Kind.YEAR)]
    totals, unproven = find_totals(table.rows, amounts, len(table.columns))
    totals |= find_summaries(table.rows, figures, totals)
    if unproven := unproven - totals:
        table.doubt(
            "unproven_total",
            f"has a row labelled as a total that is not the sum of other rows (row "
            f"{table.rows[min(unproven)].number}). It stays in the table, so sums include it.",
        )
    table.totals = [table.rows[at] for at in sorted(totals)]
    table.rows = [row for at, row in enumerate(table.rows) if at not in totals]
    table.set_aside["totals"] = [row.number for row in table.totals]
