"""Reads the tables of an HTML page, and its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from lxml import etree, html

from leadline.core.errors import BadInput
from leadline.sources.files import limits
from leadline.sources.files.cells import Cell, Row, filled_rows, indent_of, squared, trimmed
from leadline.sources.files.extract import Extract, extract_tables
from leadline.sources.files.merges import Span, merge_cells
from leadline.sources.files.options import ReadOptions
from leadline.sources.files.store import FileOrigin, FileStore

_UNSEEN = (
    "//head | //script | //style | //template | //noscript | //nav | //*[@role='navigation'] "
    # A row that a page hides, as on the second page of a list, is data all the same.
    "| (//td//* | //th//*)[@hidden or contains(translate(@style, ' ', ''), 'display:none')] "
    "| //sup[.//a]"
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = ("br", "p", "div", "li", "tr", "td", "th", "caption", "dt", "dd", *_HEADINGS)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LONGEST_ROWSPAN = 65_534  # As in browsers.


@dataclass(frozen=True, slots=True)
class _Grid:
    rows: list[Row]
    header: list[int]
    """The numbers of the rows that the page marks as its header."""


def load_page(store: FileStore, text: str, origin: FileOrigin, *, needs_table: bool) -> None:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = etree.fromstring(text.encode(), parser)
    if page is None:
        raise BadInput(f"{origin.file} is empty.", remedy="Check that it was saved with its data.")
    _tidy(page)
    found, heading = [], ""
    used: list[etree._Element] = []
    for element in page.iter("table", *_HEADINGS):
        if element.tag != "table":
            heading = _text(element)
        elif _holds_data(element):
            name = f"table_{len(used) + 1}"
            inside = replace(
                origin, id=f"{origin.id}.{name}", sheet=name, options=origin.options.within(name)
            )
            tables = _extract(_grid(element, origin.file), inside.options)
            caption = "".join(map(_text, element.iterfind("caption"))) or heading
            for table in tables:
                table.notes[:0] = [Row(0, [caption])] if caption else []
                found.append((table, inside))
            used += [element] if tables else []
    if needs_table and not found:
        raise BadInput(
            f"{origin.file} is a web page or XML with no table, saved under another suffix.",
            remedy="Download it again. If it is a workbook, save it as xlsx.",
        )
    for table, inside in found:
        store.add_extract(table, inside if found[1:] else replace(inside, id=origin.id, sheet=""))
    for element in used:
        del element[:]
    lines = (" ".join(line.split()) for line in _all_text(page).splitlines())
    if prose := "\n".join(filter(None, lines)):
        store.add_document(f"{origin.id} text" if found else origin.id, prose)


def _tidy(page: etree._Element) -> None:
    """Leave the text as a reader sees it."""
    unseen = page.xpath(_UNSEEN)
    for element in unseen if isinstance(unseen, list) else ():
        if isinstance(element, html.HtmlElement) and element is not page:
            element.drop_tree()
    for element in page.iter("sup"):
        # 12<sup>3</sup> is not 123.
        element.text = (element.text or "").translate(_RAISED)
    for element in page.iter(*_BLOCKS):
        element.tail = "\n" + (element.tail or "")
        if element.tag != "br":
            element.text = "\n" + (element.text or "")


def _all_text(element: etree._Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _text(element: etree._Element) -> str:
    return trimmed(" ".join(_all_text(element).split()))


def _rows_of(table: etree._Element) -> Iterator[etree._Element]:
    """Yield its own rows as they are shown, with the foot last."""
    rows = [row for row in table.iter("tr") if next(row.iterancestors("table")) is table]
    yield from sorted(rows, key=lambda row: next(row.iterancestors()).tag == "tfoot")


def _holds_data(table: etree._Element) -> bool:
    """Whether it is not there only to arrange the page."""
    rows = list(_rows_of(table))
    if table.get("role") in ("presentation", "none") or len(rows) < 2:
        return False
    wide = [row for row in rows if len(list(row.iterchildren("td", "th"))) > 1]
    if table.find(".//table") is not None:
        return any(row.find("td") is None for row in wide)
    listed = rows[0].find("th") is not None and all(row.find("th") is None for row in rows[1:])
    return bool(wide) or listed


def _grid(table: etree._Element, label: str) -> _Grid:
    elements = list(_rows_of(table))
    rows: list[Row] = []
    spans: list[Span] = []
    busy_until: dict[int, int] = {}
    for at, element in enumerate(elements):
        cells: list[Cell] = []
        indent = 0
        for cell in element.iterchildren("td", "th"):
            while busy_until.get(len(cells), -1) >= at:
                cells.append("")
            left = len(cells)
            right = left + _extent(cell, "colspan", limits.COLUMNS) - 1
            bottom = min(at + _extent(cell, "rowspan", _LONGEST_ROWSPAN), len(elements)) - 1
            limits.check_shape(f"A table of {label}", right + 1, len(elements))
            indent = indent if left else indent_of(_all_text(cell).lstrip(" \t\r\n"))
            cells += [_text(cell), *[""] * (right - left)]
            if (bottom, right) != (at, left):
                spans.append(((at, left), (bottom, right)))
                busy_until |= dict.fromkeys(range(left, right + 1), bottom)
        rows.append(Row(at + 1, cells, indent=indent))
    head = takewhile(lambda pair: _is_header(pair[1]), zip(rows, elements, strict=True))
    # One cell across the whole table is its title, or the heading of a section.
    header = [row.number for row, element in head if len(element) > 1 and row.size]
    merge_cells(squared(rows, label), spans)
    return _Grid(filled_rows(rows), header if len(header) < len(rows) else [])


def _extent(cell: etree._Element, attribute: str, most: int) -> int:
    given = cell.get(attribute, "").strip()
    return min(int(given[:9]) or 1, most) if given.isascii() and given.isdigit() else 1


def _is_header(row: etree._Element) -> bool:
    in_head = next(row.iterancestors()).tag == "thead"
    return in_head or not any(map(_text, row.iterchildren("td")))


def _extract(grid: _Grid, options: ReadOptions) -> Sequence[Extract]:
    if grid.header and not options.get("header"):
        options = options.overriding({("", "header"): f"{grid.header[0]}-{grid.header[-1]}"})
    return extract_tables(grid.rows, options) if grid.rows else []
