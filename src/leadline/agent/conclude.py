"""Turns the best attempt into a finding, with whatever its reader must be told."""

import re
from collections.abc import Sequence

from leadline.agent.grounding import Grounder
from leadline.agent.inquiry import Finding, Inquiry
from leadline.agent.narrate import Wording, narrate, recite
from leadline.agent.solve import Attempt, Declined, Solution
from leadline.core.errors import QueryTimedOut
from leadline.core.links import defang
from leadline.core.matching import is_filler, words
from leadline.core.observations import Failure, Passage, Rows
from leadline.core.source import WORKBENCH

RELATIVE_DATE = re.compile(
    r"\b(?:(?:last|this|next|past|previous|current)\s+(?:\w+\s+)?(?:day|week|month|quarter|year)s?"
    r"|today|yesterday|tomorrow|(?:day|week|month|year)s? ago|year[ -]to[ -]date|ytd)\b",
    re.IGNORECASE,
)


def adopt(inquiry: Inquiry, attempt: Attempt) -> None:
    """Count an attempt's result among the grounds of the answer."""
    if attempt.rows:
        inquiry.grounds.results.append(attempt.rows)
        inquiry.grounds.written[attempt.rows.name] = attempt.code


def conclude(inquiry: Inquiry, solution: Solution, draft: Wording | None = None) -> Finding:
    best, agreement = solution.best, solution.agreement
    match best.outcome:
        case Declined(reason, options):
            return declined(inquiry, reason, options)
        case Failure(error):
            if best.is_forbidden or getattr(error, "rule", "") == "cost":
                return Finding("refused", str(error), code=best.code)
            if isinstance(error, QueryTimedOut):
                return Finding("failed", str(error), code=best.code)
            if getattr(error, "rule", "") == "evidence":
                return Finding("unanswered", "No query that reads the data came of this question.")
            return Finding("unanswered", f"No query that runs was found. {error}", code=best.code)
    rows = best.outcome
    if agreement and agreement.votes == 1 and solution.rivals > 1 and draft is None:
        text = "The candidate queries all gave different results, so none is offered as an answer."
        return Finding("unanswered", text, code=rows.code, agreement=agreement)
    if draft is None and (rows.is_empty or best.explanation):
        wording = Wording("No row matches.")
    else:
        wording = narrate(inquiry, draft)
    said = [best.explanation, *caveats(inquiry, rows, wording.text)]
    if best.doubts:
        said.append(f"This may not answer the question: the query {' and '.join(best.doubts)}.")
    elif agreement and not agreement.is_majority:
        said.append("Most candidate queries failed or gave another result, so check the SQL.")
    return Finding(
        "answered",
        wording.text or ("No row matches." if rows.is_empty else recite(rows)),
        rows,
        rows.code,
        agreement,
        tuple(filter(None, said)),
        wording.short,
    )


def declined(inquiry: Inquiry, reason: str, options: tuple[str, ...]) -> Finding:
    grounder = Grounder(inquiry)
    if options:
        # An option is a reading to choose, not a claim, so its figures need no grounds.
        question = grounder.cleared(reason) or "Which do you mean?"
        return Finding("needs_clarification", question, options=tuple(map(defang, options)))
    lacking = grounder.cleared(reason)
    return Finding(
        "unanswered", "The data does not answer this." + f" Missing: {lacking}" * bool(lacking)
    )


def caveats(inquiry: Inquiry, rows: Rows | None, text: str = "") -> list[str]:
    grounds = inquiry.grounds
    said = [*rows.notes, *rows.asides] if rows else []
    # A query carries the notes of what it reads. A formula or a sentence may draw on any result.
    for each in () if rows and rows.query else grounds.results:
        said += (*each.notes, *each.asides)
    said += [note for each in grounds.results for note in each.filter_notes]
    said += [f"Assumed, not from the data: {text}" for text in grounds.assumptions]
    if citations := _citations(text, grounds.passages):
        said.append(f"See {', '.join(citations)}.")
    if RELATIVE_DATE.search(inquiry.question):
        days = sorted(set(re.findall(r"'(\d{4}-\d\d(?:-\d\d)?)", rows.code if rows else "")))
        compared = f"; the query compares with {' and '.join(days)}" if days else ""
        said.append(f"Dates count from today, {inquiry.today}{compared}.")
    used = [t for t in rows.query.tables if t.source != WORKBENCH] if rows and rows.query else []
    for table in used:
        unused = {other.id for other in inquiry.survey.namesakes(table)} - {t.id for t in used}
        if unused:
            others = ", ".join(sorted(unused)[:3]) + (" and others" if len(unused) > 3 else "")
            said.append(f"This uses {table.id}, not {others}.")
    return list(dict.fromkeys(said))


def _citations(text: str, passages: Sequence[Passage]) -> list[str]:
    """Cite the few passages that the answer's words draw on most."""
    said = {word for word in words(text) if not is_filler(word)}
    shared = {passage: len(said.intersection(words(passage.text))) for passage in passages}
    most = max(shared.values(), default=0)
    closest = sorted(passages, key=shared.__getitem__, reverse=True)[:3]
    return list(dict.fromkeys(each.citation for each in closest if shared[each] * 4 >= most * 3))
