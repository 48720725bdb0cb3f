"""The one repair loop: draw candidates, run them, repair them, choose, and test the winner."""

from dataclasses import replace

from leadline.agent.attempts import Attempt, Draw, Feedback, Solution, Task
from leadline.agent.grounding import Grounder
from leadline.agent.inquiry import Inquiry
from leadline.agent.review import corrected
from leadline.core.errors import ModelFailed
from leadline.core.notes import Note
from leadline.core.observations import Failure
from leadline.gateway.gateway import BudgetSpent

_REVIEWS = 2


def solve(inquiry: Inquiry, task: Task) -> Solution:
    """Return the best executed candidate. A later rewrite never displaces a better one."""
    attempts: list[Attempt] = []
    false_starts = 0
    while draw := inquiry.writer.next_draw(attempts, inquiry.samples):
        if draw.is_repair and not inquiry.uses("refiner"):
            break
        # What is asked again without being a repair was no candidate, but prose.
        false_starts = false_starts if draw.is_repair else len(draw.after)
        try:
            attempts += _drawn(inquiry, task, draw)
        except BudgetSpent:
            if not attempts:
                raise
            break
    solution = inquiry.writer.choose(inquiry, attempts[false_starts:] or attempts)
    return _reviewed(inquiry, task, solution)


def feedback(inquiry: Inquiry, attempt: Attempt) -> Feedback:
    cells = inquiry.gateway.cells
    if isinstance(attempt.outcome, Failure):
        return Feedback(attempt.code, cells.failure(attempt.outcome))
    if findings := attempt.objections:
        return Feedback(
            attempt.code, "It ran, but failed a test on the data.", cells.notes(findings)
        )
    return Feedback(attempt.code, "It ran, but gave no rows, or only NULL.")


def _drawn(inquiry: Inquiry, task: Task, draw: Draw) -> list[Attempt]:
    replies = inquiry.gateway.call_model(
        inquiry.coder,
        "repair" if draw.is_repair else task.purpose,
        task.messages([feedback(inquiry, each) for each in draw.after]),
        n=draw.n,
        temperature=draw.temperature,
        max_tokens=task.reply_tokens,
        form=task.form,
    )
    tried = {reply: replace(task.attempt(reply), reply=reply) for reply in dict.fromkeys(replies)}
    return [tried[reply] for reply in replies]


def _reviewed(inquiry: Inquiry, task: Task, solution: Solution) -> Solution:
    """Put what the checks find to the model, which corrects its query or stands by it."""
    solution = replace(solution, best=corrected(inquiry, solution.best))
    history = [solution.best]
    may_ask = inquiry.writer.takes_instructions and inquiry.uses("refiner")
    while may_ask and (best := solution.best).objections and len(history) <= _REVIEWS:
        try:
            (new,) = _drawn(inquiry, task, Draw(after=history, is_repair=True))
        except (BudgetSpent, ModelFailed):
            break  # The findings stand beside the result.
        if new.code == best.code or (new.reason and not new.code):
            return replace(solution, best=_defended(inquiry, best, new.reason))
        if not new.code:
            break
        history.append(new := corrected(inquiry, new))
        if new.is_clean and new.severity < best.severity:
            solution = Solution(new, is_unsure=solution.is_unsure)
        elif new.rows and not (best.rows and best.rows.is_distorted):
            break
    return solution


def _defended(inquiry: Inquiry, attempt: Attempt, reason: str) -> Attempt:
    assert attempt.rows
    grounds = replace(inquiry.grounds, results=[*inquiry.grounds.results, attempt.rows])
    said = Grounder(replace(inquiry, grounds=grounds)).cleared(reason)
    text = f"The model kept its query: {said}" if said else "The model kept its query."
    note = Note("reason", text, holds_values=True, gist="The model kept its query.")
    return replace(attempt, outcome=inquiry.gateway.workspace.annotate(attempt.rows, [note]))
