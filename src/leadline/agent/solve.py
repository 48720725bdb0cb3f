"""The one repair loop: draw candidates, run them, repair from real errors, vote on results."""

from collections.abc import Sequence

from leadline.agent.attempts import Attempt, Feedback, Solution, Task, soundest, winners
from leadline.agent.inquiry import Inquiry
from leadline.core.observations import Failure
from leadline.core.outcome import Agreement
from leadline.gateway.gateway import BudgetSpent


def solve(inquiry: Inquiry, task: Task) -> Solution:
    """Return the best executed candidate. A later rewrite never displaces a better one."""
    tried: dict[str, Attempt] = {}
    attempts: list[Attempt] = []
    while draw := inquiry.writer.next_draw(attempts, inquiry.samples):
        if draw.is_repair and not inquiry.uses("refiner"):
            break
        try:
            replies = inquiry.gateway.call_model(
                inquiry.coder,
                "repair" if draw.is_repair else task.purpose,
                task.messages([feedback(inquiry, each) for each in draw.after]),
                n=draw.n,
                temperature=draw.temperature,
                max_tokens=task.reply_tokens,
            )
        except BudgetSpent:
            if not attempts:
                raise
            break
        for reply in replies:
            if reply.text not in tried:
                tried[reply.text] = task.attempt(reply)
            attempts.append(tried[reply.text])
    return _voted(inquiry, attempts)


def feedback(inquiry: Inquiry, attempt: Attempt) -> Feedback:
    if isinstance(attempt.outcome, Failure):
        return Feedback(attempt.code, inquiry.gateway.cells.failure(attempt.outcome))
    return Feedback(attempt.code, "It ran, but gave no rows, or only NULL.")


def _voted(inquiry: Inquiry, attempts: Sequence[Attempt]) -> Solution:
    agreeing = winners(attempts)
    best = agreeing[0]
    if inquiry.samples == 1 or best.rows is None:
        return Solution(best)
    agreement = Agreement(len(agreeing), len(attempts))
    digests = {
        each.rows.result.digest for each in soundest(attempts) if each.rows and each.is_clean
    }
    inquiry.gateway.trail.add(
        "vote",
        f"{agreement.votes} of {agreement.total} candidates agree on {best.rows.name}",
        name=best.rows.name,
        votes=agreement.votes,
        total=agreement.total,
    )
    return Solution(best, agreement, len(digests - {best.rows.result.digest}))
