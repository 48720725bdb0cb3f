"""Holds a result to the team's rules, tests it against the data, and makes the certain fixes."""

from collections.abc import Iterator
from dataclasses import replace

from leadline.agent.attempts import Attempt
from leadline.agent.inquiry import Inquiry
from leadline.checks import run_checks
from leadline.core.actions import RunSql
from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.wording import listed
from leadline.gateway.gateway import Gateway
from leadline.knowledge.contradictions import contradictions
from leadline.knowledge.offers import with_offer
from leadline.knowledge.rules import RULE, rule_notes, ruling
from leadline.knowledge.team import TeamKnowledge
from leadline.query import ResolvedQuery

_MOST_CORRECTIONS = 4


def tested(team: TeamKnowledge, rows: Rows, *, is_own: bool = False) -> Rows:
    """Test a step, and the steps that it read, once each. `is_own` marks the team's own query."""
    gateway = team.gateway
    # A probe that read part of a table says so, and a check would read the rest.
    if rows.findings is not None or any(note.kind == "partial" for note in rows.notes):
        return rows
    inputs = [tested(team, gateway.workspace[each.name]) for each in rows.inputs]
    findings: tuple[Note, ...] = ()
    if rows.query:
        query = gateway.resolve(rows.query)
        findings = run_checks(query, rows, gateway, question=team.question)
        findings = tuple(_with_memory(team, query, findings, is_own)) if query else findings
        kinds = listed(note.kind.replace("_", " ") for note in findings) or "nothing found"
        gateway.trail.add("checked", f"Checked {rows.name}: {kinds}", name=rows.name)
    inherited = [note.inherited() for each in inputs for note in each.notes]
    return gateway.workspace.annotate(replace(rows, findings=findings), [*findings, *inherited])


def vouched_for(team: TeamKnowledge, rows: Rows) -> Rows:
    """Test what the team itself defined. A finding warns, but corrects and withholds nothing."""
    rows = tested(team, rows, is_own=True)
    notes = (replace(n, weight="warning") if n.weight == "error" else n for n in rows.notes)
    return team.gateway.workspace.update(replace(rows, notes=tuple(notes), findings=()))


def corrected(inquiry: Inquiry, attempt: Attempt) -> Attempt:
    """Apply the rules to an attempt, test it, and put each finding's certain fix in its place."""
    gateway, rows, made = inquiry.gateway, attempt.rows, list[Note]()
    if rows is None or rows.findings is not None:
        return attempt
    query = rows.query and gateway.resolve(rows.query)
    if ruled := query and ruling(inquiry.team, query):
        outcome = instead(gateway, rows, ruled.sql, attempt.code)
        if isinstance(outcome, Failure):
            return replace(attempt, outcome=outcome)
        gateway.trail.add("mend", f"Applied the team's rules to {rows.name}")
        rows, made = outcome, list(ruled.notes)
    for left in range(_MOST_CORRECTIONS, -1, -1) if inquiry.uses("checks") else ():
        rows = tested(inquiry.team, rows)
        fix = next((note for note in rows.findings or () if note.certain and left), None)
        fixed = fix and instead(gateway, rows, fix.suggestion, attempt.code)
        if not fix or not isinstance(fixed, Rows):
            break
        gateway.trail.add("mend", f"Corrected {rows.name}. {fix.gist}")
        made.append(_as_correction(fix))
        rows = fixed
    return replace(attempt, outcome=gateway.workspace.annotate(rows, made))


def _with_memory(
    team: TeamKnowledge, query: ResolvedQuery, findings: tuple[Note, ...], is_own: bool
) -> Iterator[Note]:
    try:
        notes = [*rule_notes(team, query), *(() if is_own else contradictions(team, query))]
        offered = [with_offer(team, note, query) for note in findings]
    except BadInput as error:
        # A person's own query still runs. A model's never gets this far.
        notes, offered = [Note(RULE, f"The rules were not tested. {error}", "warning")], [*findings]
    yield from (*offered, *notes)


def instead(gateway: Gateway, rows: Rows, sql: str, written: str) -> Rows | Failure:
    """Run `sql` in the place of a step, whose code was `written`."""
    assert rows.query
    outcome = gateway.perform(RunSql(sql, gateway.runtime.dialect_of(rows.query.source)))
    assert isinstance(outcome, Rows | Failure)
    if isinstance(outcome, Failure):
        return Failure(outcome.error, written)
    # A probe's notes are about its shape, which stays.
    kept = (note for note in rows.notes if note.kind in ("partial", "probe_limit"))
    # The SQL may hold stored values, which a heading would echo to the model.
    screened = gateway.screen_headings(outcome, written, *rows.table.column_names)
    return gateway.workspace.annotate(screened, kept)


def _as_correction(fix: Note) -> Note:
    text, gist = (f"The first query was corrected. {each}" for each in (fix.text, fix.gist))
    return replace(fix.inherited(), kind="corrected", weight="info", text=text, gist=gist)
