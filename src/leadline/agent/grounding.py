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
from leadline.core.source import CheckedQuery
from leadline.core.values import rows_of

_PLACEHOLDER = re.compile(r"\{(?:(r\d+)(?:\.([^{}]+?))?(?:\[(\d{1,9})\])?|[^{}]*)\}")


def evidence_of(inquiry: Inquiry) -> Evidence:
    evidence, grounds = Evidence(), inquiry.grounds
    asked = [inquiry.question, *inquiry.hints, *(turn.question for turn in inquiry.earlier)]
    evidence.add([*asked, inquiry.today, *(note.text for note in grounds.notes)])
    evidence.add(text for passage in grounds.passages for text in (passage.text, passage.citation))
    for rows in grounds.results:
        result = rows.result
        if rows.is_distorted:
            evidence.add(_described_by(rows))
            continue
        evidence.add([*result.column_names, *(note.text for note in rows.notes)])
        evidence.add_count(result.row_count)
        shown = result.row_count <= inquiry.gateway.policy.disclosure.inline_rows
        # Among a thousand rows that the model never saw, an invented figure would find a match.
        if shown:
            evidence.add(cell for row in rows_of(result.head) for cell in row)
        for column in () if shown else result.columns:
            evidence.add([column.minimum, column.maximum, column.null_rate])
            evidence.add_count(column.distinct)
        evidence.add(_described_by(rows))
    return evidence


def _described_by(rows: Rows) -> Iterable[str]:
    """Yield what says which rows these are: their tables' names and notes, and the filters."""
    if rows.query is None:
        return
    for table in rows.query.tables:
        yield from (table.id, table.description, *table.column_names)
        yield from (column.description for column in table.columns)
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


def reject_made_up_output(inquiry: Inquiry, query: CheckedQuery) -> Failure | None:
    """Check the constants that a query returns as if they were data."""
    outputs = query.tree.selects if isinstance(query.tree, exp.Query) else []
    returned = [literal for output in outputs for literal in _returned_literals(output)]
    if query.tables:
        return reject_invented(
            inquiry, " ; ".join(each.name for each in returned if each.is_number)
        )
    if returned and all(each.is_string for each in returned):
        return Failure(InvalidQuery("The query reads no table.", rule="evidence"))
    return reject_invented(inquiry, query.display_sql)


def _returned_literals(output: exp.Expr) -> list[exp.Literal]:
    if isinstance(output, exp.Literal):
        return [output]
    if isinstance(output, exp.Alias | exp.Paren | exp.Neg | exp.Cast):
        return _returned_literals(output.this)
    if isinstance(output, exp.Anonymous) and output.name.lower() in ("coalesce", "ifnull"):
        return [literal for each in output.expressions for literal in _returned_literals(each)]
    return []


def draws_on(text: str, rows: Rows) -> bool:
    """Whether a text names a result, or states one of its first figures."""
    held = Evidence()
    held.add(cell for row in rows_of(rows.result.head.slice(0, 20)) for cell in row)
    return f"{{{rows.name}" in text or len(held.unsupported(text)) < len(
        Evidence().unsupported(text)
    )


class Grounder:
    def __init__(self, inquiry: Inquiry) -> None:
        self._evidence = evidence_of(inquiry)
        self._results = {
            rows.name: rows for rows in inquiry.grounds.results if not rows.is_distorted
        }

    def unsupported(self, text: str) -> list[str]:
        unfilled = [match[0] for match in _PLACEHOLDER.finditer(text) if self._cell(match) is None]
        return unfilled + self._evidence.unsupported(_PLACEHOLDER.sub(" ; ", defang(text)))

    def cleared(self, text: str) -> str:
        """Disarm links and fill placeholders, or drop a text that has an unsupported figure."""
        if self.unsupported(text):
            return ""
        return _PLACEHOLDER.sub(lambda match: self._cell(match) or "", defang(text)).strip()

    def _cell(self, match: re.Match[str]) -> str | None:
        rows, name, number = self._results.get(match[1]), match[2], int(match[3] or 1)
        if rows is None:
            return None
        if name == "*":
            return f"{rows.result.row_count:,}"
        table = rows.table
        column = table.column(name) or table.column(name.strip('"')) if name else table.columns[0]
        if column is None or not 1 <= number <= rows.result.head.num_rows:
            return None
        (row,) = rows_of(rows.result.head.slice(number - 1, 1))
        return cell_text(row[table.columns.index(column)])
