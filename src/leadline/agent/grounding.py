"""Lets through only those of a model's words whose figures trace to the evidence."""

import re
from collections.abc import Iterable

from sqlglot import exp

from leadline.agent.figures import Evidence
from leadline.agent.inquiry import Inquiry
from leadline.core.display import cell_text
from leadline.core.errors import InvalidQuery
from leadline.core.links import defang
from leadline.core.observations import Failure, Rows
from leadline.core.values import rows_of

_PLACEHOLDER = re.compile(r"\{(r\d+)(?:\.\"?([^{}\[\]\"]+)\"?)?(?:\[(\d+)\])?\}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def evidence_of(inquiry: Inquiry) -> Evidence:
    evidence, grounds = Evidence(), inquiry.grounds
    asked = [inquiry.question, *inquiry.hints, *(turn.question for turn in inquiry.earlier)]
    evidence.add([*asked, inquiry.today, *grounds.assumptions, *grounds.remarks])
    evidence.add(text for passage in grounds.passages for text in (passage.text, passage.citation))
    for rows in grounds.results:
        result = rows.result
        evidence.add([result.row_count, *result.column_names, *rows.notes])
        shown = result.row_count <= inquiry.gateway.policy.disclosure.inline_rows
        # Among a thousand rows that the model never saw, an invented figure would find a match.
        if shown:
            evidence.add(cell for row in rows_of(result.head) for cell in row)
        for column in () if shown else result.columns:
            evidence.add([column.minimum, column.maximum, column.distinct, column.null_rate])
        evidence.add(_described_by(rows))
    return evidence


def _described_by(rows: Rows) -> Iterable[str]:
    """Yield what says which rows these are: their tables' names and notes, and the filters."""
    if rows.query is None:
        return
    for table in rows.query.tables:
        yield from (table.id, table.description, *table.column_names)
    for clause in rows.query.tree.find_all(exp.Predicate, exp.Limit):
        yield from (literal.name for literal in clause.find_all(exp.Literal))


def reject_invented(inquiry: Inquiry, code: str) -> Failure | None:
    """Running a made-up number through a query or a formula does not make it evidence."""
    if invented := evidence_of(inquiry).invented(code):
        return Failure(
            InvalidQuery(
                f"No result or passage holds {', '.join(invented)}.",
                rule="evidence",
                remedy="Take such figures from the tables.",
            )
        )
    return None


class Grounder:
    def __init__(self, inquiry: Inquiry) -> None:
        self._evidence = evidence_of(inquiry)
        self._results = {rows.name: rows for rows in inquiry.grounds.results}

    def unsupported(self, text: str) -> list[str]:
        unfilled = [match[0] for match in _PLACEHOLDER.finditer(text) if self._cell(match) is None]
        return unfilled + self._evidence.unsupported(_PLACEHOLDER.sub(" ; ", defang(text)))

    def cleared(self, text: str) -> str:
        """Drop each sentence with an unsupported figure, disarm links, and fill placeholders."""
        sentences = _SENTENCE_END.split(defang(text)) if self.unsupported(text) else [defang(text)]
        kept = " ".join(sentence for sentence in sentences if not self.unsupported(sentence))
        return _PLACEHOLDER.sub(lambda match: self._cell(match) or "", kept).strip()

    def _cell(self, match: re.Match[str]) -> str | None:
        rows, name, number = self._results.get(match[1]), match[2], int(match[3] or 1)
        if rows is None:
            return None
        if name == "*":
            return f"{rows.result.row_count:,}"
        column = rows.table.column(name) if name else rows.table.columns[0]
        if column is None or not 1 <= number <= rows.result.head.num_rows:
            return None
        (row,) = rows_of(rows.result.head.slice(number - 1, 1))
        return cell_text(row[rows.table.columns.index(column)])
