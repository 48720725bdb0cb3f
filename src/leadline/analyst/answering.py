"""Runs one piece of work behind a fresh gateway, and makes an answer of whatever comes of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from leadline.agent.inquiry import Conclusion
from leadline.agent.narrate import recite
from leadline.agent.read_back import read_back
from leadline.agent.review import tested, vouched_for
from leadline.analyst.answer import Answer
from leadline.core.actions import Action, RunSql
from leadline.core.errors import (
    LeadlineError,
    QueryFailed,
    QueryTimedOut,
    Refused,
    StorageFailed,
)
from leadline.core.notes import Note, notice
from leadline.core.observations import Failure, Rows
from leadline.core.outcome import Outcome
from leadline.core.source import WORKBENCH
from leadline.drivers import WhyQuery, explain
from leadline.gateway.gateway import Gateway
from leadline.gateway.source_notes import general_notes
from leadline.gateway.workspace import lineage, sources_read
from leadline.knowledge.metrics import MetricQuery, Metrics, run_metrics
from leadline.knowledge.team import TeamKnowledge

_NOT_STANDALONE = Note(
    "steps",
    "The later steps ran in DuckDB, and the source's own SQL cannot repeat them exactly. "
    "`leadline trail ID --replay` reruns them.",
)


def answer(gateway: Gateway, task: Callable[[Gateway], Conclusion]) -> Answer:
    """Run a task. A refusal or a failure is the answer's status, and the trail is saved."""
    steps, link, trail = dict[str, Rows](), None, gateway.trail
    try:
        with gateway:
            conclusion = task(gateway)
            outcome, store = _outcome(gateway, conclusion), gateway.runtime.store
            if conclusion.rows:
                link, notes = _link(gateway, conclusion.rows)
                outcome = replace(outcome, notes=(*outcome.notes, *notes))
            for rows in filter(None, (each.rows for each in conclusion.parts or [conclusion])):
                steps[rows.name] = replace(rows, result=store.keep(rows.result))
            trail.outcome = outcome
    except LeadlineError as error:
        if trail.outcome.sentence == str(error):
            return Answer.of(trail, error=error)
        # Only the trail could not be saved.
        notes = (*trail.outcome.notes, notice("storage", str(error)))
        trail.outcome = replace(trail.outcome, notes=notes)
    return Answer.of(trail, steps=steps, store=gateway.runtime.store, link=link)


def performed(gateway: Gateway, action: Action) -> Conclusion:
    """Carry out one action that the person chose, with no model."""
    rows = gateway.perform(action)
    if isinstance(rows, Failure):
        raise rows.error
    assert isinstance(rows, Rows)
    rows = tested(TeamKnowledge(gateway, ""), rows)
    written = action.sql if isinstance(action, RunSql) else rows.code
    return Conclusion("answered", recite(rows), rows, rows.code, notes=rows.notes, written=written)


def computed(gateway: Gateway, query: MetricQuery) -> Conclusion:
    """Compute metrics that the person chose, with no model."""
    gateway.trail.question = str(query)
    rows = run_metrics(gateway, Metrics(gateway.runtime), query)
    if isinstance(rows, Failure):
        raise rows.error
    rows = vouched_for(TeamKnowledge(gateway, ""), rows)
    return Conclusion("answered", recite(rows), rows, rows.code, notes=rows.notes)


def explained(gateway: Gateway, query: WhyQuery) -> Conclusion:
    """Explain a change that the person chose, with no model."""
    found = explain(gateway, query)
    return Conclusion(
        "answered", found.sentence, found.rows, found.rows.code, notes=found.rows.notes
    )


def _outcome(gateway: Gateway, conclusion: Conclusion) -> Outcome:
    rows, sql = conclusion.rows, conclusion.code
    notes = [*conclusion.notes, *general_notes(gateway.runtime, sources_read(rows) if rows else ())]
    is_standalone = bool(rows and rows.query)
    if rows and rows.query and rows.inputs:
        sql, is_standalone = _spelt_out(gateway, rows)
        notes += [] if is_standalone else [_NOT_STANDALONE]
    # Rows that Python worked out are constants in the SQL, and would go stale.
    is_live = rows is not None and all(step.query for step in lineage(rows))
    was_asked = conclusion.status == "answered" and gateway.trail.has_question
    return Outcome(
        conclusion.status,
        conclusion.sentence,
        tuple(dict.fromkeys(notes)),
        sql=sql or None,
        reading=read_back(gateway, rows) if rows else "",
        columns=rows.result.column_names if rows else (),
        row_count=rows.result.row_count if rows else 0,
        agreement=conclusion.agreement,
        short=conclusion.short,
        verdict=conclusion.verdict,
        options=conclusion.options,
        option_queries=conclusion.option_queries,
        result=rows.result.id if rows else None,
        name=rows.name if rows else None,
        written=conclusion.written,
        verifiable=was_asked and is_standalone and is_live and not conclusion.parts,
        reruns=is_standalone and is_live,
        title=conclusion.title,
        drivers=rows.drivers if rows else (),
        parts=tuple(replace(_outcome(gateway, p), verifiable=False) for p in conclusion.parts),
    )


def _spelt_out(gateway: Gateway, rows: Rows) -> tuple[str, bool]:
    """Write a query with its earlier steps, and say whether that gives its rows by itself."""
    workspace, runtime = gateway.workspace, gateway.runtime
    dialect, local = workspace.dialect(rows), runtime.dialect_of(WORKBENCH)
    ran_in = {runtime.dialect_of(step.query.source) for step in lineage(rows) if step.query}
    with suppress(Refused, QueryFailed, QueryTimedOut):
        sql = workspace.spell(rows, dialect)
        runtime.guard.check(sql)
        if ran_in == {dialect} or _gives(gateway, sql, rows):
            return sql, True
    with suppress(Refused):
        return workspace.spell(rows, local), False
    return rows.code, False


def _gives(gateway: Gateway, sql: str, rows: Rows) -> bool:
    """A translated step can mean something else on another engine, so it is run there."""
    store = gateway.runtime.store
    with gateway.scan(sql, kind="steps", summary="Ran the steps again as one query") as batches:
        again = store.save(batches, inline_rows=1_000)
    store.discard(again)
    return again.digest == rows.result.digest


def _link(gateway: Gateway, rows: Rows) -> tuple[str | None, tuple[Note, ...]]:
    try:
        return gateway.runtime.store.link(rows.result), ()
    except StorageFailed as error:
        return str(rows.result.path), (notice("storage", str(error)),)
