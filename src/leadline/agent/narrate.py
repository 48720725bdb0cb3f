"""Words the answer: by the model where it can and its figures hold, else from the result itself."""

import re
from dataclasses import dataclass

from leadline.agent.grounding import Grounder
from leadline.agent.inquiry import Inquiry
from leadline.agent.prompting import fits, render, reply_room
from leadline.agent.replies import labelled, spoken, sql_of
from leadline.core.display import cell_text
from leadline.core.errors import ModelFailed
from leadline.core.model import Form
from leadline.core.observations import Rows
from leadline.core.values import rows_of
from leadline.core.wording import counted
from leadline.gateway.gateway import BudgetSpent

_REPLY_TOKENS = 500
_ANSWER_LABEL = re.compile(r"^[ *#]*Answer[ *]*:", re.IGNORECASE | re.MULTILINE)
_SHORT_LABEL = re.compile(r"^[ *#]*Short[ *]*:", re.IGNORECASE | re.MULTILINE)
_FORM = Form(grammar=r'root ::= "Answer: " [^\n]+ "\n"+ "Short:" [^\n]*')
_RECITED_CELLS = 6
_LONGEST_RECITAL = 300


@dataclass(frozen=True, slots=True)
class Wording:
    text: str = ""
    short: tuple[str, ...] = ()


def narrate(inquiry: Inquiry, draft: Wording | None = None) -> Wording:
    """Ground a draft, or the model's own. A figure without grounds is rewritten, or dropped."""
    grounder, trail = Grounder(inquiry), inquiry.gateway.trail
    wording = draft or _ask(inquiry, Wording(), [])
    if unsupported := grounder.unsupported(wording.text):
        trail.add("ground", "Sent back a wording whose figures no result holds")
        wording = _ask(inquiry, wording, unsupported)
        if grounder.unsupported(wording.text):
            trail.add("ground", "Dropped a wording whose figures no result holds")
    short = tuple(map(grounder.cleared, wording.short))
    return Wording(grounder.cleared(wording.text), short if all(short) else ())


def recite(rows: Rows) -> str:
    """State a result without a model."""
    result = rows.result
    if result.row_count == 0:
        return "No row matches."
    names, values = result.column_names, rows_of(result.head.slice(0, _RECITED_CELLS))
    text = ""
    if len(names) == 1 and result.row_count <= _RECITED_CELLS:
        text = ", ".join(cell_text(value) for (value,) in values)
    elif result.row_count == 1 and len(names) <= _RECITED_CELLS:
        pairs = zip(names, values[0], strict=True)
        text = ", ".join(f"{name}: {cell_text(value)}" for name, value in pairs)
    if 0 < len(text) <= _LONGEST_RECITAL:
        return text
    return f"The result has {counted(result.row_count, 'row')}."


def _ask(inquiry: Inquiry, draft: Wording, unsupported: list[str]) -> Wording:
    model, gateway, grounds = inquiry.planner, inquiry.gateway, inquiry.grounds
    if not model.profile.narrates:
        return Wording()
    room = reply_room(model, _REPLY_TOKENS)
    read = {table.id for rows in grounds.results if rows.query for table in rows.query.tables}
    messages = render(
        "narrate",
        inquiry=inquiry,
        tables=[inquiry.linker.without_values(gateway.table(id)) for id in sorted(read)],
        results=[(grounds.written.get(r.name), gateway.cells.rows(r)) for r in grounds.results],
        passages=[gateway.cells.passage(passage) for passage in grounds.passages],
        draft=draft.text,
        unsupported=unsupported,
    )
    if not fits(model, messages, room):
        return Wording()
    try:
        (reply,) = gateway.call_model(
            model, "word the answer", messages, max_tokens=room, form=_FORM
        )
    except (BudgetSpent, ModelFailed):
        return Wording()  # The result is in hand, and stands without a sentence.
    said = spoken(reply.text)
    text = _ANSWER_LABEL.split(_SHORT_LABEL.split(said)[0])[-1]
    if reply.truncated or said.startswith('{"') or _is_code(text):
        return Wording()
    short = (labelled(said, "Short") or "").split("|")
    return Wording(
        " ".join(text.replace("**", "").split()), tuple(filter(None, map(str.strip, short)))
    )


def _is_code(text: str) -> bool:
    """A sentence may begin "Select Comfort" or "With Oslo as"; SQL is seldom written so."""
    sql = sql_of(text, "sqlite")
    return "```" in text or bool(sql and not sql.split()[0].istitle())
