"""Reads delimited text: its separator and quoting, then its rows."""

import codecs
import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

from leadline.core.errors import BadInput
from leadline.sources.files import limits
from leadline.sources.files.cells import FIGURES, RULE, Cell, Row, indent_of, kind_of, trimmed

_DELIMITERS = "\t;,|"
NO_DELIMITER = "\x1f"
_END_OF_FILE = "\x1a"  # Older accounting systems still write it.
_DECLARED = re.compile(r'"?sep=(.)"?\W*?[\r\n]', re.IGNORECASE)
QUOTED_FORMULA = re.compile(r'="([^"]*)"')  # How exports keep Excel from dropping zeros.
_TIGHT_SEPARATOR = re.compile(r"[^\d\s][\t;,|]\S")
_SNIFFED_ROWS = 300


@dataclass(frozen=True, slots=True)
class CsvDialect:
    delimiter: str
    quoted: bool = True
    backslashes: bool = False
    padded: bool = False
    """Whether spaces stand between the separators and the quotation marks."""
    cuts: tuple[int, ...] = ()
    """Where each column but the first starts, if they are lined up with spaces."""

    @property
    def is_standard(self) -> bool:
        return self.delimiter.isascii() and not (self.backslashes or self.padded or self.cuts)

    def suited_to(self, text: str) -> "CsvDialect":
        """Allow for a kind of quoting that first shows in this later part of the file."""
        usual = self.is_standard and self.quoted
        return sniff(text, self.delimiter, whole=False) if usual else self

    def records(self, lines: Iterable[str], *, strict: bool = True) -> Iterator[list[str]]:
        if self.cuts:
            return (_cut(line.rstrip(), self.cuts) for line in lines)
        if self.padded:
            closing = re.compile(
                rf'(?<=[^"{re.escape(self.delimiter)} ]") +(?={re.escape(self.delimiter)}|$)'
            )
            lines = (closing.sub("", line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=self.padded or not strict,
            strict=strict,
        )


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return path.open(encoding="utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)


def sniff(text: str, delimiter: str, *, whole: bool) -> CsvDialect:
    """Choose the dialect for this text, which is the `whole` file or else its first part."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))
    declared = _DECLARED.match(text)
    delimiter = {"tab": "\t"}.get(delimiter, delimiter) or (declared[1] if declared else "")
    usual = CsvDialect(delimiter or _likeliest_delimiter(text))
    if (
        not delimiter
        and not text.startswith('"')
        and (cuts := aligned_columns(text, usual.delimiter))
    ):
        return CsvDialect(NO_DELIMITER, cuts=cuts)
    if '"' not in text:
        return usual
    padded = replace(usual, padded=True)
    spaced = text.count(f'{usual.delimiter} "') > text.count(f'{usual.delimiter}"')
    candidates = [padded, usual] if spaced else [usual, padded]
    if '\\"' in text:
        candidates.append(replace(usual, backslashes=True))
    unclosed = False
    for dialect in candidates:
        try:
            deque(dialect.records(_lines(text)), maxlen=0)
        except csv.Error as error:
            unclosed = "end of data" in str(error)
            if whole or not unclosed:
                continue
        return dialect
    # The marks may be part of the text, as they are in most tab-separated files.
    widths = {line.count(usual.delimiter) for line in text.splitlines() if line.strip()}
    literal = usual.delimiter == "\t" or (len(widths) == 1 and not unclosed)
    return replace(usual, quoted=False) if literal and not text.startswith('"') else usual


def aligned_columns(text: str, delimiter: str = NO_DELIMITER) -> tuple[int, ...]:
    """Return where columns start that are lined up with spaces, unless `delimiter` parts them."""
    lines = [
        line.rstrip() for line in islice(_lines(text), _SNIFFED_ROWS) if line.strip(RULE + "\n")
    ]
    spaced = [line for line in lines if "  " in line.lstrip()]
    if len(spaced) < max(3, len(lines) * 2 // 3) or delimiter in spaced[0]:
        return ()
    used = {at for line in spaced for at, character in enumerate(line) if character != " "}
    return tuple(start for end, start in pairwise(sorted(used)) if start - end > 2)


def read_rows(
    lines: Iterable[str], dialect: CsvDialect, label: str, first: int = 1
) -> Iterator[Row]:
    """Yield every record, blank ones too, each with as many cells as it has fields."""
    number = first - 1
    try:
        for number, record in enumerate(dialect.records(lines), start=first):
            if len(record) > limits.COLUMNS:
                limits.check_shape(f"Row {number} of {label}", len(record))
            if record == [_END_OF_FILE]:
                continue
            if number == 1 and _DECLARED.match(dialect.delimiter.join(record) + "\n"):
                continue
            cells: list[Cell] = list(map(_cell, record))
            yield Row(number, cells, indent=indent_of(record[0]) if record else 0)
    except csv.Error as error:
        raise _malformed(label, number + 1, str(error)) from error


def _cut(line: str, cuts: tuple[int, ...]) -> list[str]:
    """Cut a line into columns. A title, or a value that overflows, is cut at its own gaps."""
    starts = [at - 1 for at in cuts]
    if any(len(line) > at and " " not in line[at - 1 : at + 1] for at in starts):
        return re.split(r"(?<=\S)  +", line)
    return [line[start:stop] for start, stop in pairwise([0, *starts, None])]


def _cell(field: str) -> str:
    formula = field.startswith("=") and QUOTED_FORMULA.fullmatch(field)
    return trimmed(formula[1] if formula else field)


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline=None)


def _likeliest_delimiter(text: str) -> str:
    """Choose the separator that splits the most rows, and splits them most evenly."""
    best, best_score = NO_DELIMITER, 0.0
    for delimiter in _DELIMITERS:
        if delimiter not in text:
            continue
        try:
            dialect = CsvDialect(delimiter, backslashes='\\"' in text)
            records = dialect.records(_lines(text), strict=False)
            rows = list(islice(filter(None, records), _SNIFFED_ROWS))
        except csv.Error:
            continue
        split = [row for row in rows if len(row) > 1]
        widths = Counter(map(len, split))
        if not split or _is_one_column(text, rows, delimiter):
            continue
        score = (len(split) + max(widths.values())) / len(rows)
        # Where the separator is only part of the values, the header is left in one piece.
        if any(len(row) == 1 and _TIGHT_SEPARATOR.search(row[0]) for row in rows[:20]):
            score *= 0.75
        if score > best_score:
            best, best_score = delimiter, score
    return best


def _is_one_column(text: str, rows: list[list[str]], delimiter: str) -> bool:
    """Whether the separator is only part of the values, as in a list of 1,5 or of `Smith, Jo`."""
    if len(rows[0]) > 1:
        return False
    split = [delimiter.join(row) for row in rows if len(row) > 1]
    if len(split) < 2 or 4 * len(split) < len(rows):
        return True
    if delimiter != ",":
        return False
    worded = not any(kind_of(cell) in FIGURES for row in rows for cell in row)
    in_prose = worded and text.count(",") == text.count(", ")
    return in_prose or all(kind_of(line.strip()) in FIGURES for line in split)


def _malformed(label: str, row: int, reason: str) -> BadInput:
    if "end of data" in reason:
        return BadInput(
            f"{label} ends inside a quotation that opens in row {row}, so it may be truncated.",
            remedy="Close the quotation, or export the file again.",
        )
    if "field limit" in reason:
        return BadInput(
            f"Row {row} of {label} has a cell over the limit of "
            f"{limits.CELL_BYTES // limits.MEGABYTE} MB.",
            remedy="Look for a quotation that is never closed.",
        )
    return BadInput(
        f"Row {row} of {label} has a quotation mark in the middle of a quoted cell.",
        remedy='Write it as two marks (""), or export the file again.',
    )
