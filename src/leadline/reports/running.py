"""Reruns a report as one answer with a result for each section, and says what changed."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from leadline.agent.figures import Evidence
from leadline.agent.inquiry import Conclusion
from leadline.agent.narrate import recite
from leadline.agent.placeholders import PLACEHOLDER, Placeholders
from leadline.agent.review import tested
from leadline.core.actions import RunSql
from leadline.core.errors import BadInput, InvalidQuery, LeadlineError, Refused
from leadline.core.folders import drafted, private_folder
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.trail import Trail
from leadline.core.wording import listed
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime
from leadline.knowledge.team import TeamKnowledge
from leadline.reports.file import ReportSection, read_report
from leadline.reports.parameters import bound, dates_of, unbound
from leadline.results.changes import MOST_COMPARED_ROWS, changes, summary

FORMAT_VERSION = 1
NOT_RUN = "section_not_run"

TrailOpener = Callable[[str], Trail]
"""Opens a stored trail under today's policy. Raises LeadlineError."""


def run_report(
    gateway: Gateway, path: Path, parameters: Mapping[str, str], open_trail: TrailOpener
) -> Conclusion:
    report = read_report(path)
    if unknown := parameters.keys() - report.parameters.keys():
        known = ", ".join(report.parameters) or "none"
        raise BadInput(f"{path} has no parameter {min(unknown)}.", remedy=f"It has: {known}.")
    if not report.sections:
        raise BadInput(
            f"{path} has no section.", remedy=f"Run `leadline report {path} --add last`."
        )
    gateway.trail.question = report.title
    periods = {**report.parameters, **parameters}
    dates, record = dates_of(periods, date.today()), _record(gateway.runtime, path)
    last = _last_run(record, open_trail)
    parts, notes = list[Conclusion](), list[Note]()
    for number, section in enumerate(report.sections, 1):
        sql = bound(section.sql.strip(), dates)
        rows = gateway.perform(RunSql(sql))
        if isinstance(rows, Failure):
            notes.append(_not_run(gateway, section, number, _cause(rows.error, sql, dates)))
            continue
        assert isinstance(rows, Rows)
        rows = tested(TeamKnowledge(gateway, ""), rows)
        told = (*rows.notes, *_since(gateway, section, rows, last, open_trail))
        part = Conclusion(
            "answered", _sentence(gateway, section, rows), rows, rows.code, notes=told
        )
        parts.append(replace(part, title=section.title))
    for name, phrase in periods.items():
        days = f"{dates[f'{name}_start']} to {dates[f'{name}_last_day']}"
        notes.append(Note("period", f"{phrase.capitalize()} is {days}."))
    for note in last.outcome.notes if last else ():
        if note.kind == "period" and note not in notes:
            days = note.text.rpartition(" is ")[2]
            notes.append(Note("last_period", f"The last run was for {days}"))
    if not parts:
        return Conclusion("unanswered", f"No section of {report.title} ran.", notes=tuple(notes))
    with suppress(OSError), drafted(private_folder(record.parent) / record.name) as draft:
        draft.write_text(json.dumps({"version": FORMAT_VERSION, "trail": gateway.trail.id}))
    notes += (note.inherited() for part in parts for note in part.notes)
    main = parts[0]
    return Conclusion(
        "answered", report.title, main.rows, main.code, notes=tuple(notes), parts=tuple(parts)
    )


def _cause(error: LeadlineError, sql: str, dates: Mapping[str, str]) -> LeadlineError:
    """The guard knows a misspelt parameter only as a placeholder, which it refuses."""
    if isinstance(error, Refused) and "placeholder" in error.problem and (names := unbound(sql)):
        known = listed(f":{name}" for name in dates) or "none"
        problem = f"The report has no date {names[0]}."
        return InvalidQuery(problem, rule=error.rule, remedy=f"It has: {known}.")
    return error


def _not_run(gateway: Gateway, section: ReportSection, number: int, error: LeadlineError) -> Note:
    """To a restricted role, a denied name looks unknown. Either way its title may say too much."""
    if isinstance(error, Refused) and gateway.policy.access.restricts:
        text = f"Section {number} is left out: this role may not run it."
        return Note("withheld" if not isinstance(error, InvalidQuery) else NOT_RUN, text, "warning")
    return Note(NOT_RUN, f"“{section.title}” did not run. {error}", "warning", holds_values=True)


def _sentence(gateway: Gateway, section: ReportSection, rows: Rows) -> str:
    """A section's own result is r1. A sentence that cannot be filled in gives way to the rows."""
    placeholders = Placeholders({"r1": rows}, Evidence(), gateway.evaluate)
    values = {each[0]: placeholders.value(each) for each in PLACEHOLDER.finditer(section.text)}
    if rows.is_distorted:
        return "A test on the data shows that this query distorts its figures."
    if not section.text or None in values.values():
        return recite(rows)
    return PLACEHOLDER.sub(lambda each: values[each[0]] or "", section.text)


def _last_run(record: Path, open_trail: TrailOpener) -> Trail | None:
    with suppress(OSError, ValueError, KeyError, LeadlineError):
        return open_trail(json.loads(record.read_bytes())["trail"])
    return None


def _since(
    gateway: Gateway,
    section: ReportSection,
    rows: Rows,
    last: Trail | None,
    open_trail: TrailOpener,
) -> list[Note]:
    """Compare with the last run, or else with the answer that the section came from."""
    earlier = [p for p in (last.results if last else ()) if p.outcome.title == section.title]
    with suppress(LeadlineError):
        earlier += [open_trail(section.trail)] if section.trail else []
    for trail in earlier:
        with suppress(LeadlineError):
            store = gateway.runtime.store
            old, new, since = (
                store.load(trail.outcome.result or ""),
                rows.result,
                trail.created[:10],
            )
            if old.digest == new.digest:
                return [Note("unchanged", f"Unchanged since {since}.")]
            if max(old.row_count, new.row_count) > MOST_COMPARED_ROWS:
                said = f"{old.row_count:,} rows then, {new.row_count:,} now"
            else:
                said = summary(changes(store.read(old), store.read(new)))
            text = f"Changed since {since}: {said}."
            return [Note("changed", text, holds_values=True, gist=f"Changed since {since}.")]
    return []


def _record(runtime: Runtime, path: Path) -> Path:
    identity = json.dumps([str(path.resolve()), runtime.policy.role, runtime.setup.sources])
    return (
        runtime.home / "report-runs" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.json"
    )
