"""What the planner is told, and the form that its reply must take."""

from collections.abc import Sequence
from typing import Any

from leadline.agent.inquiry import VERDICTS, Inquiry
from leadline.agent.prompting import render
from leadline.agent.schema_text import schema_text
from leadline.agent.terse_schema import terse_schema
from leadline.core.briefing import ShownTable
from leadline.core.model import Form, Message

_LONGEST_THOUGHT = 200
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT, "maxItems": 20}
# The arguments of each action, as the prompt lists them.
_ACTIONS = {
    "find": "query",
    "preview": "table columns? where? limit?",
    "count": "table where?",
    "distinct": "table column where?",
    "aggregate": "table function column group_by? where?",
    "search_text": "table text columns?",
    "sql": "queries",
    "retrieve": "instruction tables? final?",
    "why": "table measure time period against? where?",
    "calculate": "instruction",
    "ask": "assumption",
    "clarify": "question options",
    "finish": "answer short result? results? answered?",
}


def plan_messages(
    inquiry: Inquiry,
    tables: Sequence[ShownTable],
    dialect: str | None,
    *,
    memory: Sequence[object] = (),
    steps_left: int = 0,
) -> list[Message]:
    model, disclosure = inquiry.planner, inquiry.gateway.policy.disclosure
    return render(
        "plan",
        inquiry=inquiry,
        tables=tables,
        schema=terse_schema(tables, dialect, inquiry.with_hints(), model)
        if model.profile.is_slow
        else schema_text(tables, dialect),
        dialect=dialect,
        conventions=inquiry.linker.conventions(shown.table for shown in tables),
        documents=inquiry.linker.document_names(),
        may_search=disclosure.allow_search,
        inline_rows=disclosure.inline_rows,
        as_json=bool(model.profile.weights),
        memory=memory,
        steps_left=steps_left,
    )


def plan_form(inquiry: Inquiry) -> Form:
    """One action that is on offer, with its own arguments, and nothing after it."""
    actions = dict(_ACTIONS)
    if inquiry.is_claim:
        actions["finish"] = "verdict answer result?"
    if inquiry.linker.document_names():
        actions["read"] = "query"
    if inquiry.gateway.policy.disclosure.allow_search:
        actions["search"] = "topic"
    thought = {"thought": {**_TEXT, "maxLength": _LONGEST_THOUGHT}}
    choices = [
        _object(arguments, **thought, intent={"const": intent})
        for intent, arguments in actions.items()
    ]
    return Form(schema={"anyOf": choices})


def _object(arguments: str, **leading: object) -> dict[str, Any]:
    names = arguments.split()
    return {
        "type": "object",
        "properties": leading | {name.rstrip("?"): _kind(name.rstrip("?")) for name in names},
        "required": [*leading, *(name for name in names if not name.endswith("?"))],
        "additionalProperties": False,
    }


def _kind(argument: str) -> object:
    match argument:
        case "queries":
            return {**_TEXTS, "minItems": 1, "maxItems": 6}
        case "columns" | "tables" | "group_by" | "options" | "short":
            return _TEXTS
        case "results":
            return {**_TEXTS, "items": _object("result answer")}
        case "limit":
            return {"type": "integer"}
        case "final" | "answered":
            return {"type": "boolean"}
        case "verdict":
            return {"enum": list(VERDICTS)}
        case _:
            return _TEXT
