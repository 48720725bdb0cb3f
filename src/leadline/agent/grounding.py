"""Lets through only those of a model's words whose figures trace to the evidence."""

import re
from collections.abc import Iterable

from sqlglot import exp

from leadline.agent.figures import Evidence
from leadline.agent.inquiry import Inquiry
from leadline.agent.placeholders import PLACEHOLDER, Placeholders
from leadline.core.errors import InvalidQuery
from leadline.core.links import defang
from leadline.core.observations import Failure, Rows
from leadline.core.source import CheckedQuery
from leadline.core.values import rows_of

_PERCENT = re.compile(r"%|perc|pct|proz|porc|pourc|rate|ratio|share|margin|growth|率|比", re.I)


def evidence_of(inquiry: Inquiry) -> Evidence:
    evidence, grounds = Evidence(), inquiry.grounds
    asked = [inquiry.question, *inquiry.hints, *(turn.question for turn in inquiry.earlier)]
    evidence.add([*asked, inquiry.today, *(note.text for note in grounds.notes)])
    evidence.add(grounds.cells, in_percent=any("%" in str(cell) for cell in grounds.cells))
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
        cells = rows_of(result.head) if shown else []
        for at, column in enumerate(result.columns):
            values = [row[at] for row in cells] if shown else [column.minimum, column.maximum]
            evidence.add(values, in_percent=_is_in_percent(rows, column.name))
            if not shown:
                evidence.add([column.null_rate])
                evidence.add_count(column.distinct)
        evidence.add(_described_by(rows))
    return evidence


def _is_in_percent(rows: Rows, column: str) -> bool:
    """Whether a column's name, its code or its tables' notes say that 73 there may mean 73%."""
    tables = rows.query.tables if rows.query else ()
    notes = [table.description for table in tables]
    notes += [each.description for table in tables for each in table.columns]
    is_scaled = "%" in " ".join(notes) or re.search(r"\* *100\b|\b100(?:\.0*)? *\*", rows.code)
    return bool(is_scaled or _PERCENT.search(column))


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
    return bool(re.search(rf"{{[^{{}}]*\b{rows.name}\b", text)) or len(
        held.unsupported(text)
    ) < len(Evidence().unsupported(text))


class Grounder:
    def __init__(self, inquiry: Inquiry) -> None:
        self._evidence = evidence_of(inquiry)
        sound = {rows.name: rows for rows in inquiry.grounds.results if not rows.is_distorted}
        self._placeholders = Placeholders(sound, self._evidence, inquiry.gateway.evaluate)

    def unsupported(self, text: str) -> list[str]:
        unfilled = [m[0] for m in PLACEHOLDER.finditer(text) if self._placeholders.value(m) is None]
        return unfilled + self._evidence.unsupported(PLACEHOLDER.sub(" ; ", defang(text)))

    def cleared(self, text: str) -> str:
        """Disarm links and fill placeholders, or drop a text that has an unsupported figure."""
        if self.unsupported(text):
            return ""
        return PLACEHOLDER.sub(lambda m: self._placeholders.value(m) or "", defang(text)).strip()
