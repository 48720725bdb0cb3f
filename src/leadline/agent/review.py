"""Tests a result against the data, and applies the fixes that have only one possible meaning."""

from dataclasses import replace

from leadline.agent.attempts import Attempt
from leadline.agent.inquiry import Inquiry
from leadline.checks import run_checks
from leadline.core.actions import RunSql
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.wording import listed
from leadline.gateway.gateway import Gateway

_MOST_CORRECTIONS = 4


def tested(gateway: Gateway, rows: Rows, question: str = "") -> Rows:
    """Run the checks on a step, and on the steps that it read. Each is tested once."""
    # A probe that read part of a table says so, and a check would read the rest.
    if rows.findings is not None or any(note.kind == "partial" for note in rows.notes):
        return rows
    inputs = [tested(gateway, gateway.workspace[each.name], question) for each in rows.inputs]
    findings: tuple[Note, ...] = ()
    if rows.query:
        findings = run_checks(gateway.resolve(rows.query), rows, gateway, question=question)
        kinds = listed(note.kind.replace("_", " ") for note in findings) or "nothing found"
        gateway.trail.add("checked", f"Checked {rows.name}: {kinds}", name=rows.name)
    inherited = [note.inherited() for each in inputs for note in each.notes]
    return gateway.workspace.annotate(replace(rows, findings=findings), [*findings, *inherited])


def vouched_for(gateway: Gateway, rows: Rows, question: str = "") -> Rows:
    """Test what the team itself defined. A finding warns, but corrects and withholds nothing."""
    rows = tested(gateway, rows, question)
    notes = (replace(n, weight="warning") if n.weight == "error" else n for n in rows.notes)
    return gateway.workspace.update(replace(rows, notes=tuple(notes), findings=()))


def corrected(inquiry: Inquiry, attempt: Attempt) -> Attempt:
    """Test an attempt's result, and put the certain fix of each finding in its place."""
    if not attempt.rows or not inquiry.uses("checks"):
        return attempt
    gateway, asked = inquiry.gateway, inquiry.with_hints()
    rows, made = tested(gateway, attempt.rows, asked), list[Note]()
    while len(made) < _MOST_CORRECTIONS and rows.query:
        fix = next((note for note in rows.findings or () if note.certain), None)
        dialect = gateway.runtime.dialect_of(rows.query.source)
        fixed = fix and gateway.perform(RunSql(fix.suggestion, dialect))
        if not fix or not isinstance(fixed, Rows):
            break
        gateway.trail.add("mend", f"Corrected {rows.name}. {fix.gist}")
        made.append(_as_correction(fix))
        # The fix may hold stored values, which a heading would echo to the model.
        rows = tested(gateway, gateway.screen_headings(fixed, attempt.code), asked)
    return replace(attempt, outcome=gateway.workspace.annotate(rows, made))


def _as_correction(fix: Note) -> Note:
    text, gist = (f"The first query was corrected. {each}" for each in (fix.text, fix.gist))
    return Note("corrected", text, "info", fix.tables, fix.columns, holds_values=True, gist=gist)
