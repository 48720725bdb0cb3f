"""Renders prompts from the packaged templates, and fits them to a model's context."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import jinja2

from leadline.agent.schema_text import schema_text
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.errors import ModelFailed
from leadline.core.model import Message, Model

_ROLE_BREAK = re.compile(r"^=== user ===\n", re.MULTILINE)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("leadline.agent", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["json"] = lambda value: json.dumps(value, ensure_ascii=False)
    templates.filters["schema"] = schema_text
    return templates


def render(name: str, **values: object) -> list[Message]:
    """Render a template: the system message, a line `=== user ===`, and the user's message."""
    text = _templates().get_template(f"{name}.md.j2").render(values)
    system, user = _ROLE_BREAK.split(text, maxsplit=1)
    return [Message("system", system.strip()), Message("user", user.strip())]


def reply_room(model: Model, wanted: int) -> int:
    return min(wanted, model.profile.context_tokens // 4)


def fits(model: Model, messages: Sequence[Message], reply_tokens: int) -> bool:
    size = sum(model.count_tokens(message.content) + 8 for message in messages)
    return size + reply_tokens <= model.profile.context_tokens


def fitted(
    model: Model,
    tables: Sequence[ShownTable],
    prompt: Callable[[Sequence[ShownTable]], list[Message]],
    reply_tokens: int,
) -> list[Message]:
    """Render a prompt with as much of the schema as the model's context holds."""
    for shown in _ever_smaller(tables):
        messages = prompt(shown)
        if fits(model, messages, reply_tokens):
            return messages
    raise ModelFailed(
        f"The question exceeds the {model.profile.context_tokens:,} tokens of {model.name}.",
        remedy="Shorten the question or the hint, or use a model with a larger context.",
    )


def _ever_smaller(tables: Sequence[ShownTable]) -> Iterator[Sequence[ShownTable]]:
    yield tables
    bare = [
        replace(shown, columns=tuple(map(_bare, shown.columns)), facts=(), rows=())
        for shown in tables
    ]
    for count in range(len(bare), 0, -1):
        yield bare[:count]
    for width in (20, 10, 5):
        yield [replace(shown, columns=shown.columns[:width]) for shown in bare[:1]]


def _bare(shown: ShownColumn) -> ShownColumn:
    return ShownColumn(replace(shown.column, description=""), matches=shown.matches)
