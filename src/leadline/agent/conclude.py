"""Turns the best attempt into a finding, with whatever its reader must be told."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leadline.agent.attempts import ASSUMPTION, Attempt, Declined, Solution
from leadline.agent.grounding import Grounder
from leadline.agent.inquiry import Conclusion, Inquiry
from leadline.agent.narrate import Wording, narrate, recite
from leadline.agent.read_back import read_back
from leadline.agent.review import instead
from leadline.core.errors import QueryTimedOut
from leadline.core.links import defang
from leadline.core.matching import is_filler, words
from leadline.core.notes import Note
from leadline.core.observations import Failure, Passage, Rows
from leadline.core.source import WORKBENCH
from leadline.query.reading import reading

RELATIVE_DATE = re.compile(
    r"\b(?:(?:last|this|next|past|previous|current)\s+(?:\w+\s+)?(?:day|week|month|quarter|year)s?"
    r"|today|yesterday|tomorrow|(?:day|week|month|year)s? ago|year[ -]to[ -]date|ytd)\b",
    re.IGNORECASE,
)
_REWORD = "Reword the question, or choose another model with --model."
_DISAGREEMENT = Note(
    "disagreement",
    "Most candidate queries failed or gave another result, so check the SQL.",
    "warning",
)


def adopt(inquiry: Inquiry, attempt: Attempt) -> None:
    """Count an attempt's result among the grounds of the answer."""
    if attempt.rows:
        inquiry.grounds.results.append(attempt.rows)
        inquiry.grounds.notes += attempt.notes
        inquiry.grounds.written[attempt.rows.name] = attempt.code


def conclude(inquiry: Inquiry, solution: Solution, draft: Wording | None = None) -> Conclusion:
    best, agreement = solution.best, solution.agreement
    match best.outcome:
        case Declined(reason, options):
            return declined(inquiry, reason, options)
        case Failure(error):
            if best.is_forbidden or getattr(error, "rule", "") == "cost":
                return Conclusion("refused", str(error), code=best.code)
            if isinstance(error, QueryTimedOut):
                return Conclusion("failed", str(error), code=best.code)
            if getattr(error, "rule", "") == "evidence":
                return Conclusion(
                    "unanswered", "No query that reads the data came of this question."
                )
            # The remedy for a reply without code tells the model how to write its next one.
            is_unusable = getattr(error, "rule", "") == "reply" and not best.code
            reason = f"{error.problem} {_REWORD}" if is_unusable else str(error)
            return Conclusion(
                "unanswered", f"No query that runs was found. {reason}", code=best.code
            )
    rows = best.outcome
    if rows.is_distorted:
        return _withheld(inquiry, rows)
    if solution.is_unsure and draft is None:
        return _unsure(inquiry, solution)
    if agreement and agreement.votes == 1 and solution.rivals > 1 and draft is None:
        text = "The candidate queries all gave different results, so none is offered as an answer."
        return Conclusion("unanswered", text, code=rows.code, agreement=agreement)
    if draft is None and best.found_nothing:
        wording = Wording("No row matches.")
    else:
        wording = narrate(inquiry, draft)
    notes = [*best.notes, *qualifications(inquiry, rows, wording.text)]
    if solution.is_unsure or (agreement and not agreement.is_majority):
        notes.append(_DISAGREEMENT)
    return Conclusion(
        "answered",
        wording.text or ("No row matches." if rows.is_empty else recite(rows)),
        rows,
        rows.code,
        agreement,
        tuple(notes),
        wording.short,
    )


def in_parts(inquiry: Inquiry, parts: Sequence[tuple[Solution, str]], draft: Wording) -> Conclusion:
    """Conclude with several results, each with its sentence. The first is the main one."""
    grounder, shown = Grounder(inquiry), list[Conclusion]()
    for solution, said in parts:
        best, rows = solution.best, solution.best.rows
        assert rows is not None
        if rows.is_distorted:
            return _withheld(inquiry, rows)
        sentence, notes = grounder.cleared(said) or recite(rows), (*best.notes, *rows.notes)
        shown.append(Conclusion("answered", sentence, rows, rows.code, solution.agreement, notes))
    whole = conclude(inquiry, parts[0][0], draft)
    # A reader who gets only the text must have every result's warnings.
    others = (note.inherited() for part in shown[1:] for note in part.notes)
    return replace(whole, notes=(*whole.notes, *others), parts=tuple(shown))


def _unsure(inquiry: Inquiry, solution: Solution) -> Conclusion:
    """Offer the best guess and its rivals as readings to choose from, and state no figure."""
    best, gateway = solution.best, inquiry.gateway
    assert best.rows
    choices: dict[str, str] = {}
    for rows in filter(None, (each.rows for each in (best, *solution.runners_up))):
        choices.setdefault(read_back(gateway, rows), rows.code)
    asking = "Which do you mean?" if len(choices) > 1 else "Is this what you mean?"
    return Conclusion(
        "needs_clarification",
        f"The model is not sure how to read this, so no figure is stated. {asking}",
        best.rows,
        best.rows.code,
        notes=(*best.notes, *qualifications(inquiry, best.rows)),
        options=tuple(choices),
        option_queries=tuple(choices.values()),
    )


def _withheld(inquiry: Inquiry, rows: Rows) -> Conclusion:
    """A result that is provably distorted is not stated. Its first remedy is the best guess."""
    gateway, notes = inquiry.gateway, tuple(qualifications(inquiry, rows))
    choices: dict[str, str] = {}
    for note in rows.findings or ():
        checked = gateway.permits(note.suggestion) if note.weight == "error" else None
        if query := checked and gateway.resolve(checked):
            choices[reading(query)] = note.suggestion
    problem = "A test on the data shows that the query distorts its figures, so none is stated."
    guess = choices and instead(gateway, rows, next(iter(choices.values())), rows.code)
    if not isinstance(guess, Rows):
        return Conclusion("unanswered", problem, rows, rows.code, notes=notes)
    choices[f"{read_back(gateway, rows)} This is the distorted one."] = rows.code
    return Conclusion(
        "needs_clarification",
        f"{problem} Which do you mean?",
        guess,
        guess.code,
        notes=notes,
        options=tuple(choices),
        option_queries=tuple(choices.values()),
    )


def declined(inquiry: Inquiry, reason: str, options: tuple[str, ...]) -> Conclusion:
    grounder = Grounder(inquiry)
    if options:
        # An option is a reading to choose, not a claim, so its figures need no grounds.
        question = grounder.cleared(reason) or "Which do you mean?"
        return Conclusion("needs_clarification", question, options=tuple(map(defang, options)))
    lacking = grounder.cleared(reason)
    return Conclusion(
        "unanswered", "The data does not answer this." + f" Missing: {lacking}" * bool(lacking)
    )


def qualifications(inquiry: Inquiry, rows: Rows | None, text: str = "") -> Iterator[Note]:
    """Yield what the reader of an answer with these rows and this text must be told."""
    grounds = inquiry.grounds
    yield from rows.notes if rows else ()
    for each in grounds.results:
        # A query carries its inputs' notes. A formula or a sentence may draw on any sound result.
        is_drawn_on = not (rows and rows.query) and not each.is_distorted
        yield from (n.inherited() for n in each.notes if is_drawn_on or n.kind == "row_filter")
    yield from (note for note in grounds.notes if note.kind == ASSUMPTION)
    if citations := _citations(text, grounds.passages):
        yield Note("citation", f"See {', '.join(citations)}.")
    if RELATIVE_DATE.search(inquiry.question):
        days = sorted(set(re.findall(r"'(\d{4}-\d\d(?:-\d\d)?)", rows.code if rows else "")))
        compared = f"; the query compares with {' and '.join(days)}" if days else ""
        yield Note("relative_date", f"Dates count from today, {inquiry.today}{compared}.")
    used = [t for t in rows.query.tables if t.source != WORKBENCH] if rows and rows.query else []
    for table in used:
        unused = {other.id for other in inquiry.linker.namesakes(table)} - {t.id for t in used}
        if unused:
            others = ", ".join(sorted(unused)[:3]) + (" and others" if len(unused) > 3 else "")
            yield Note("namesake", f"This uses {table.id}, not {others}.", tables=(table.id,))


def _citations(text: str, passages: Sequence[Passage]) -> list[str]:
    """Cite the few passages that the answer's words draw on most."""
    said = {word for word in words(text) if not is_filler(word)}
    shared = {passage: len(said.intersection(words(passage.text))) for passage in passages}
    most = max(shared.values(), default=0)
    closest = sorted(passages, key=shared.__getitem__, reverse=True)[:3]
    return list(dict.fromkeys(each.citation for each in closest if shared[each] * 4 >= most * 3))
