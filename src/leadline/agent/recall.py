"""Answers a verified question by its verified SQL, whatever the model."""

from leadline.agent.attempts import Attempt, Solution
from leadline.agent.conclude import RELATIVE_DATE
from leadline.agent.inquiry import Inquiry
from leadline.agent.review import vouched_for
from leadline.core.actions import RunSql
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.periods import LITERAL_DATE


def recalled(inquiry: Inquiry) -> Solution | None:
    """A hint or a correction asks for something else, and so does "last month" a month later."""
    gateway, asked = inquiry.gateway, inquiry.gateway.trail.standalone_question
    entry = None if inquiry.hint or inquiry.correction else inquiry.team.verified(asked)
    if entry is None:
        return None
    is_dated = RELATIVE_DATE.search(asked) and LITERAL_DATE.search(entry["sql"])
    if is_dated and entry["verified"] != str(inquiry.today):
        return None
    gateway.trail.add("recall", "Used the SQL that was verified for this question")
    if not isinstance(rows := gateway.perform(RunSql(entry["sql"])), Rows):
        return None
    when = f" on {entry['verified']}" if entry["verified"] else ""
    mark = Note("verified", f"The team verified this query{when}.")
    return Solution(Attempt(entry["sql"], vouched_for(inquiry.team, rows), (mark,)))
