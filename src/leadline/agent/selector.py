"""MAC-SQL's Selector: prunes the candidate tables and their columns, and keeps the keys."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from leadline.agent.inquiry import Inquiry
from leadline.agent.prompting import fitted, render, reply_room
from leadline.agent.replies import json_objects
from leadline.core.briefing import ShownTable
from leadline.core.model import Form, Message

SMALL_SCHEMA_COLUMNS = 60
_NARROW_TABLE_COLUMNS = 10
_REPLY_TOKENS = 800
_CHOICE = {"anyOf": [{"const": "all"}, {"type": "array", "items": {"type": "string"}}]}
_FORM = Form(schema={"type": "object", "additionalProperties": _CHOICE})


def is_needed(inquiry: Inquiry, tables: Sequence[ShownTable]) -> bool:
    columns = sum(len(shown.columns) for shown in tables if not shown.is_outline)
    return inquiry.uses("selector") and columns > SMALL_SCHEMA_COLUMNS


def select_messages(inquiry: Inquiry, task: str, tables: Sequence[ShownTable]) -> list[Message]:
    dialect = inquiry.linker.dialect(shown.table for shown in tables)
    return render("select", inquiry=inquiry, task=task, tables=tables, dialect=dialect)


def select(inquiry: Inquiry, task: str, tables: Sequence[ShownTable]) -> tuple[ShownTable, ...]:
    model = inquiry.coder
    room = reply_room(model, _REPLY_TOKENS)
    messages = fitted(model, tables, lambda t: select_messages(inquiry, task, t), room)
    (reply,) = inquiry.gateway.call_model(model, "select", messages, max_tokens=room, form=_FORM)
    choices = () if reply.truncated else json_objects(reply.text)
    readable = [kept for choice in choices if (kept := _apply(choice, tables))]
    kept = readable[-1] if readable else tuple(tables)
    inquiry.gateway.trail.add(
        "select",
        f"Kept {', '.join(shown.table.name for shown in kept)}"
        if readable
        else "Kept every candidate, since the selection was unreadable",
        tables=[shown.table.id for shown in kept],
        columns=[[each.column.name for each in shown.columns] for shown in kept],
    )
    return kept


def names_table(name: str, shown: ShownTable) -> bool:
    written = "." + name.replace('"', "").replace("`", "").casefold()
    return f".{shown.table.id.casefold()}".endswith(written)


def _apply(choice: Mapping[str, object], tables: Sequence[ShownTable]) -> tuple[ShownTable, ...]:
    referenced = {
        (id, name)
        for shown in tables
        for key in (join.key for join in shown.joins)
        for id, names in ((shown.table.id, key.columns), (key.table, key.references))
        for name in names
    }
    kept = []
    for shown in tables:
        wanted = next((choice[name] for name in choice if names_table(name, shown)), "drop")
        is_wide = len(shown.columns) > _NARROW_TABLE_COLUMNS and not shown.is_outline
        if isinstance(wanted, list) and is_wide:
            names = {str(name).strip('"`').casefold() for name in wanted}
            columns = tuple(
                each
                for each in shown.columns
                if each.column.name.casefold() in names
                or each.matches
                or each.column.name in shown.table.key_columns
                or (shown.table.id, each.column.name) in referenced
            )
            kept.append(replace(shown, columns=columns or shown.columns))
        elif not str(wanted).startswith("drop"):
            kept.append(shown)
    return tuple(kept)
