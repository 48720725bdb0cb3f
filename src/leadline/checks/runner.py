"""Runs every check on a query, and turns what they confirm into notes."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from leadline.checks.effects import Returned, difference
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.kinds import (
    deleted_rows,
    dropped_nulls,
    dropped_rows,
    duplicate_rows,
    fan_out,
    history_join,
    idle_join,
    integer_division,
    last_day,
    lossy_cast,
    minor_units,
    missed_spellings,
    mixed_units,
    not_in_null,
    outer_join_count,
    outer_join_filter,
    outline_levels,
    partial_period,
    split_groups,
    text_order,
    tie,
    unread_dates,
)
from leadline.checks.meter import PURPOSE, CheckBudget, CheckBudgetSpent, Meter
from leadline.core.errors import Cancelled, LeadlineError, QueryTimedOut
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.values import rows_of
from leadline.gateway.gateway import Gateway
from leadline.query import ResolvedQuery

_MOST_REPAIRS = 6
_DEFAULT_BUDGET = CheckBudget()
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Check:
    kind: str
    find: Callable[[Inspection], Iterator[Finding]]
    looks_for: str


CHECKS = (
    Check("not_in_null", not_in_null.check, "NOT IN with a NULL"),
    Check("last_day", last_day.check, "a range that stops or starts within a day"),
    Check("lossy_cast", lossy_cast.check, "numbers lost in a conversion"),
    Check("unread_dates", unread_dates.check, "dates lost in a conversion"),
    Check("text_order", text_order.check, "text ranked as if it were a number"),
    Check("integer_division", integer_division.check, "integer division"),
    Check("history_join", history_join.check, "a history joined without its dates"),
    Check("fan_out", fan_out.check, "rows that a join repeats"),
    Check("duplicate_rows", duplicate_rows.check, "rows loaded twice"),
    Check("outline_levels", outline_levels.check, "a total across outline levels"),
    Check("mixed_units", mixed_units.check, "a total across currencies or units"),
    Check("minor_units", minor_units.check, "amounts in cents"),
    Check("deleted_rows", deleted_rows.check, "rows marked as deleted"),
    Check("dropped_rows", dropped_rows.check, "rows that a join drops"),
    Check("idle_join", idle_join.check, "a join that nothing asked for"),
    Check("outer_join_filter", outer_join_filter.check, "an outer join undone by a filter"),
    Check("outer_join_count", outer_join_count.check, "a row without a match counted as one"),
    Check("dropped_nulls", dropped_nulls.check, "NULLs dropped by a filter"),
    Check("missed_spellings", missed_spellings.check, "spellings that a filter misses"),
    Check("split_groups", split_groups.check, "groups split by spelling"),
    Check("partial_period", partial_period.check, "an incomplete period"),
    Check("tie", tie.check, "a tie at a LIMIT"),
)


def run_checks(
    query: ResolvedQuery | None,
    rows: Rows,
    gateway: Gateway,
    *,
    question: str = "",
    budget: CheckBudget = _DEFAULT_BUDGET,
) -> tuple[Note, ...]:
    """Test a query that gave `rows`. Each kind of problem gives at most one note, errors first."""
    if query is None:
        text = "The query was not tested against the data: it is too large, or not a SELECT."
        return (Note("unchecked", text, "warning"),)
    result = rows.result
    held = rows_of(result.head) if result.head.num_rows == result.row_count else None
    outcome = Returned(result.row_count, held)
    return _run_all(Inspection(query.settled(), outcome, question, Meter(gateway, budget)))


def _run_all(inspection: Inspection) -> tuple[Note, ...]:
    def attempt(check: Check) -> Note | str | None:
        """Give the check's note, or the reason that it could not be made."""
        PURPOSE.set(f"Tested for {check.looks_for}")
        try:
            return _run(check, inspection)
        except Cancelled:
            raise
        except (CheckBudgetSpent, QueryTimedOut):
            return "within the checks' budget"
        except Exception:
            # A check that trips over a query must not cost the person their answer.
            _log.debug("The check %s failed.", check.kind, exc_info=True)
            return "on this query"

    outcomes = inspection.meter.gateway.together(attempt, CHECKS)
    notes = [each for each in outcomes if isinstance(each, Note)]
    missed: dict[str, list[str]] = {}
    for check, outcome in zip(CHECKS, outcomes, strict=True):
        if isinstance(outcome, str):
            missed.setdefault(outcome, []).append(check.looks_for)
    notes.sort(key=lambda note: note.weight != "error")
    for reason, subjects in missed.items():
        text = f"Not tested, as it could not be done {reason}: {'; '.join(subjects)}."
        notes.append(Note("unchecked", text, "warning"))
    return tuple(notes)


def _run(check: Check, inspection: Inspection) -> Note | None:
    """Check each suggestion in turn, so that the last is free of this kind of problem."""
    findings: list[Finding] = []
    repaired = inspection
    while len(findings) < _MOST_REPAIRS:
        try:
            finding = _confirmed(check, repaired)
        except LeadlineError as error:
            if isinstance(error, Cancelled) or not findings:
                raise
            findings[0] = replace(findings[0], certain=False)
            break
        findings += filter(None, [finding])
        if not finding or not finding.suggestion:
            break
        result = inspection.result_of(finding.suggestion)
        repaired = replace(inspection, query=finding.suggestion.settled(), result=result)
    return _note(check.kind, findings, inspection, repaired) if findings else None


def _confirmed(check: Check, inspection: Inspection) -> Finding | None:
    for finding in check.find(inspection):
        suggestion = finding.suggestion
        if not suggestion or inspection.is_changed_by(suggestion, in_order=finding.reorders):
            return finding
    return None


def _note(kind: str, findings: list[Finding], old: Inspection, new: Inspection) -> Note:
    sentences = list(dict.fromkeys(f"{each.gist} {each.size}".strip() for each in findings))
    if new is not old:
        remedies = {each.remedy for each in findings}
        remedy = remedies.pop() if len(remedies) == 1 else "Correcting that"
        sentences.append(f"{remedy} gives {difference(old.result, new.result)}.")
    about = [origin for finding in findings for origin in finding.about]
    return Note(
        kind,
        " ".join(sentences),
        "error" if any(each.weight == "error" for each in findings) else "warning",
        tables=tuple(dict.fromkeys(origin.table.id for origin in about)),
        columns=tuple(dict.fromkeys(origin.column.name for origin in about)),
        holds_values=True,
        suggestion=new.query.sql() if new is not old else "",
        gist=" ".join(dict.fromkeys(each.gist for each in findings)),
        certain=all(each.certain and each.suggestion for each in findings),
    )
