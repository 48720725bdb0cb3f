"""Tests a measure against the data as any query is tested, before its change is explained."""

from dataclasses import replace

from sqlglot import exp

from leadline.checks import run_checks
from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.drivers.subject import Subject
from leadline.gateway.gateway import Gateway
from leadline.knowledge.rules import rule_notes
from leadline.knowledge.team import TeamKnowledge
from leadline.query import ResolvedQuery

_ALLOWED_FOR = ("partial_period", "last_day", "integer_division")
"""Doubts that do not apply: the periods are whole days that both have, and fractions are kept."""


def findings_of(gateway: Gateway, rows: Rows) -> list[Note]:
    query = gateway.resolve(rows.query) if rows.query else None
    unmet = rule_notes(TeamKnowledge(gateway, ""), query) if query else ()
    found = [*run_checks(query, rows, gateway), *unmet]
    return [note for note in found if note.weight == "error" or note.kind not in _ALLOWED_FOR]


def corrected(subject: Subject, sql: str, error: Note) -> Subject:
    """Take over a certain fix of the measure or of the table's rows. Raises BadInput for others."""
    old, new = (ResolvedQuery.parse(each, subject.dialect, ()) for each in (sql, error.suggestion))
    if not (error.certain and old and new) or _rest(old.tree) != _rest(new.tree):
        raise BadInput(
            f"The change is not explained, since its figures would be distorted. {error.gist}",
            remedy="Correct the measure, or keep only rows that add up with --where.",
        )
    select, table = new.selects()[0], subject.table
    relation = select.args["from_"].this
    if isinstance(relation, exp.Subquery):
        kept = {name.casefold() for name in relation.named_selects}
        table = replace(table, columns=tuple(c for c in table.columns if c.name.casefold() in kept))
    text, gist = (f"The measure was corrected. {each}" for each in (error.text, error.gist))
    note = replace(error.inherited(), kind="corrected", weight="info", text=text, gist=gist)
    return replace(
        subject,
        table=table,
        relation=relation,
        measure=select.expressions[-1].unalias(),
        notes=(*subject.notes, note),
    )


def _rest(select: exp.Expr) -> list[object]:
    """The parts of a query that a subject cannot take over."""
    return [select.expressions[:-1], *map(select.args.get, ("where", "joins", "with_"))]
