"""Reads past queries from files, and from a source's own history."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from leadline.core.deadline import Deadline
from leadline.core.decoding import encoding_of
from leadline.core.errors import BadInput
from leadline.core.hooks import PastQuery, QueryLogging
from leadline.gateway.runtime import Runtime
from leadline.knowledge.learning.statements import statements

_LARGEST_MB = 200
_TEXT_HEADINGS = ("query", "query_text", "sql", "statement", "statement_text")


def queries_in(path: Path) -> Iterator[PastQuery]:
    """Read a script, a CSV export of a query history, or the `.sql` files under a folder."""
    if path.is_dir():
        files = sorted(f for f in path.rglob("*") if f.suffix.lower() == ".sql" and f.is_file())
        if not files:
            raise BadInput(f"{path} holds no .sql file.", remedy="Name a folder of queries.")
    else:
        files = [path]
    for file in files:
        text = _text(file)
        if file.suffix.lower() == ".csv":
            yield from _exported(text, file)
        else:
            yield from map(PastQuery, statements(text))


def source_history(runtime: Runtime) -> Iterator[PastQuery]:
    """Ask each source that keeps a history. Leadline's own queries are left out."""
    sources = [each for each in runtime.sources.values() if isinstance(each, QueryLogging)]
    if not sources:
        raise BadInput(
            "None of the sources keeps a history of its queries.",
            remedy="Name a .sql file, a folder of them, or `trails`.",
        )
    for source in sources:
        past = source.past_queries(Deadline(runtime.policy.limits.timeout_s))
        yield from (query for query in past if "/* leadline" not in query.sql)


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_MB << 20:
            raise BadInput(f"{path} is larger than {_LARGEST_MB} MB.", remedy="Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(
            f"{path} cannot be read: {error.strerror}.",
            remedy="Name a .sql or .csv file, a folder, `history` or `trails`.",
        ) from error
    text = data.decode(encoding_of(data), errors="replace")
    return "\n".join(text.replace("\ufeff", "").replace("\xa0", " ").splitlines())


def _exported(text: str, path: Path) -> Iterator[PastQuery]:
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text), delimiter=delimiter)
    remedy = f"Start it with headings, one of which is {' or '.join(_TEXT_HEADINGS[:3])}."
    try:
        headings = [each.strip().lower() for each in next(rows, [])]
        if not (heading := next((each for each in _TEXT_HEADINGS if each in headings), None)):
            raise BadInput(f"{path} has no column of queries.", remedy=remedy)
        for cells in rows:
            row = dict(zip(headings, cells, strict=False))
            for sql in statements(row.get(heading, "")):
                yield PastQuery(sql, _runs(row.get("calls", "")))
    except csv.Error as error:
        problem = f"Line {rows.line_num} of {path} cannot be read: {error}."
        raise BadInput(problem, remedy="Check its quotes.") from error


def _runs(cell: str) -> int:
    """Read a count as a spreadsheet may have written it. A query without one ran at least once."""
    try:
        return max(int(float(re.sub(r"[,.' ](?=\d{3}\b)", "", cell).replace(",", "."))), 1)
    except (ValueError, OverflowError):
        return 1
