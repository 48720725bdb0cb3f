"""Offers a correction, or a check's finding, as a rule. Only a person's yes saves one."""

import re
from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from leadline.checks.names import subject
from leadline.core.matching import stems
from leadline.core.notes import Note
from leadline.core.rules import Rule
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.core.wording import listed
from leadline.knowledge.conditions import Condition, conditions_of
from leadline.knowledge.team import TeamKnowledge
from leadline.query import ResolvedQuery

_STANDING = re.compile(
    r"(?:^|[.,;:!—-] *|\b(?:please|you should|you must|we) )"
    r"((?:always|never|from now on|in (?:the )?future|by default|remember)\b[^?]+)$",
    re.IGNORECASE,
)
# The findings that tell of a table, and so hold for every query on it.
_LESSONS = {
    "deleted_rows": "Rows that {columns} marks as deleted are not counted.",
    "duplicate_rows": "Some rows are loaded twice. Count each row once.",
    "history_join": "It keeps several versions of a row. Join the one that was valid at the time.",
    "lossy_cast": "{columns} holds numbers as text. Clean the values before converting them.",
    "text_order": "{columns} holds numbers or dates as text. Convert them before ranking them.",
    "missed_spellings": "{columns} has several spellings of one value. Take them together.",
    "split_groups": "{columns} has several spellings of one value. Take them together.",
    "minor_units": "{columns} is in cents. Divide it by 100.",
    "mixed_units": "Its amounts are in several units. Convert them, or keep them apart.",
    "outline_levels": "Its rows include their subtotals. Add up one level only.",
}


def with_offer(team: TeamKnowledge, note: Note, query: ResolvedQuery) -> Note:
    """Give a finding the rule that would keep later queries from the same mistake."""
    table = next((table for table in query.tables if (table.id,) == note.tables[:1]), None)
    if note.kind not in _LESSONS or table is None or table.source == WORKBENCH:
        return note
    text = _LESSONS[note.kind].format(columns=listed(filter(table.column, note.columns)))
    if any(rule["text"] == text for rule in team.about(table, "rule")):
        return note
    better = ResolvedQuery.parse(note.suggestion, query.dialect, query.tables)
    return replace(note, rule=Rule(table.id, text, _added(query, better, table)))


def standing_order(said: str, old: ResolvedQuery | None, new: ResolvedQuery | None) -> Note | None:
    """Offer a remark such as "Always count each payment once", with the filter that it led to."""
    found = _STANDING.search(said.strip())
    tables = [t for query in (new, old) if query for t in query.tables if t.source != WORKBENCH]
    if not found or not tables:
        return None
    text = f"{found[1][0].upper()}{found[1][1:].rstrip('. ')}."

    def fit(table: Table) -> tuple[bool, bool]:
        return bool(_added(old, new, table)), set(subject(table)) <= stems(text)

    table = max(tables, key=fit)
    rule = Rule(table.id, text, _added(old, new, table))
    gist = f"That can be kept as a rule for {table.name}."
    return Note("rule_offer", gist, tables=(table.id,), holds_values=True, gist=gist, rule=rule)


def _added(old: ResolvedQuery | None, new: ResolvedQuery | None, table: Table) -> str:
    """Write the conditions that a query gained on a table, if it lost none."""
    if old is None or new is None:
        return ""
    before, after = (_tests(conditions_of(each), table) for each in (old, new))
    gained = [test for key, test in after.items() if key not in before]
    return exp.and_(*gained).sql(new.dialect) if gained and before.keys() <= after.keys() else ""


def _tests(conditions: Iterable[Condition], table: Table) -> dict[str, exp.Expr]:
    tests = (each.test for each in conditions if each.table.id == table.id)
    return {test.sql(identify=True).casefold(): test for test in tests}
