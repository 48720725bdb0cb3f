"""A planner's reply, read as one action with its arguments."""

import json
import re
from dataclasses import dataclass
from typing import Any

from leadline.agent.replies import json_objects, labelled
from leadline.core.matching import is_filler, tokens


@dataclass(frozen=True, slots=True)
class Move:
    intent: str
    arguments: dict[str, Any]
    thought: str = ""

    def text(self, name: str) -> str:
        value = self.arguments.get(name)
        return "" if value is None else str(value)

    def items(self, name: str) -> tuple[str, ...]:
        value = self.arguments.get(name)
        values = value if isinstance(value, list) else [value]
        return tuple(str(item) for item in values if item is not None)

    def results(self) -> dict[str, str]:
        """The results that `finish` names, each with its own sentence if it has one."""
        given = self.arguments.get("results") or self.arguments.get("result") or []
        entries = given if isinstance(given, list) else [given]
        named = (each if isinstance(each, dict) else {"result": each} for each in entries)
        return {str(each.get("result")): str(each.get("answer") or "") for each in named}

    @property
    def meaning(self) -> tuple[str, str]:
        """What the vote compares, so that case, order and rewording do not split it."""
        if self.intent == "finish":
            gist = self.items("verdict") or self.items("short") or self.items("answer")
            return self.intent, " ".join(tokens(" ".join(gist)))
        if self.intent in ("retrieve", "find", "read"):
            said = tokens(self.text("instruction") + self.text("query"))
            return self.intent, " ".join(
                word for word in said if not (word.isalpha() and is_filler(word))
            )
        arguments = json.dumps(self.arguments, sort_keys=True, ensure_ascii=False)
        return self.intent, "".join(arguments.casefold().split())


def read_move(text: str) -> Move | None:
    """Read an action, whether its intent is a key, a word before the object, or one level up."""
    leading = re.match(r"\w*", labelled(text, "Action") or "")
    for found in json_objects(text):
        fields = dict(found)
        for wrapper in ("action", "arguments", "args", "parameters"):
            if isinstance(fields.get(wrapper), dict):
                fields.update(fields.pop(wrapper))
        intent = (
            fields.pop("intent", None) or fields.pop("action", None) or (leading and leading[0])
        )
        if intent and isinstance(intent, str):
            thought = fields.pop("thought", None) or labelled(text, "Thought") or ""
            return Move(intent.strip().lower(), fields, str(thought))
    return None
