"""Holds a query to the filters of its tables' rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from leadline.core.errors import BadInput, Refused
from leadline.core.notes import Note
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.gateway import probes
from leadline.gateway.gateway import Gateway
from leadline.knowledge.conditions import Condition, restricted
from leadline.knowledge.entries import Entry
from leadline.knowledge.team import TeamKnowledge
from leadline.query import ResolvedQuery
from leadline.query.trees import conjuncts, own

RULE = "rule"


@dataclass(frozen=True, slots=True)
class Ruling:
    """A query with the filters that nothing speaks against, and the notes that say so."""

    sql: str
    notes: tuple[Note, ...]


def ruling(team: TeamKnowledge, query: ResolvedQuery) -> Ruling | None:
    """Apply each filter whose column neither the question nor the query speaks of."""
    due = [
        (rule, condition)
        for rule, condition in _unmet(team, query)
        if not (condition.is_named_by(query) or condition.is_spoken_of(team.question))
    ]
    if not due:
        return None
    sql = restricted(query, (condition for _, condition in due)).sql()
    said = {f"Applied the team's rule for {c.table.name}: {r['text']}": c.table for r, c in due}
    notes = (Note(RULE, text, "info", (table.id,)) for text, table in said.items())
    return Ruling(sql, tuple(notes))


def rule_notes(team: TeamKnowledge, query: ResolvedQuery) -> Iterator[Note]:
    """Say which filters a query lacks. One that shows or groups by the column has no need of it."""
    unmet: dict[tuple[Entry, str], list[Condition]] = {}
    for rule, condition in _unmet(team, query):
        unmet.setdefault((rule, condition.table.id), []).append(condition)
    for (rule, id), conditions in unmet.items():
        name = conditions[0].table.name
        text = f"The query does not apply the team's rule for {name}: {rule['text']}"
        if lacking := [each for each in conditions if not each.is_named_by(query)]:
            suggestion = restricted(query, lacking).sql()
            # The suggestion repeats the query, which a correction may have put stored values in.
            yield Note(RULE, text, "warning", (id,), (), True, suggestion, text)
        else:
            yield Note(RULE, text, "info", (id,))
    for table in query.tables:
        if any(rule["filter"] and not team.may_see(rule) for rule in team.index.about(table)):
            text = f"A rule of the team for {table.name} could not be applied for this role."
            yield Note(RULE, text, "warning", (table.id,))


def conditions(gateway: Gateway, rule: Entry, table: Table) -> list[Condition]:
    """Read a rule's filter, in the dialect of its table. Raises Refused if it does not fit."""
    if not rule["filter"].strip():
        return []
    dialect = gateway.runtime.dialect_of(table.source)
    test = probes.condition(rule["filter"], dialect)
    query = exp.select("1").from_(probes.reference(table)).where(test)
    gateway.check(query.sql(dialect), dialect)
    for column in own(test, exp.Column):
        column.set("table", None)
    return [Condition(table, each) for each in conjuncts(test)]


def _unmet(team: TeamKnowledge, query: ResolvedQuery) -> Iterator[tuple[Entry, Condition]]:
    for table in query.tables:
        for rule in team.about(table, RULE) if table.source != WORKBENCH else ():
            try:
                found = conditions(team.gateway, rule, table)
            except Refused as error:
                # To go on without it would state a figure that the team calls wrong.
                raise BadInput(
                    f"The rule at line {rule.line} of {team.index.path} does not fit {table.id}. "
                    f"{error.problem}",
                    remedy="Correct its filter, or withdraw it.",
                ) from error
            due = (each for condition in found for each in condition.by_reading(query))
            yield from ((rule, each) for each in due if not each.is_tested_by(query))
