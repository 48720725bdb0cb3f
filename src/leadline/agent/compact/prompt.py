"""The compact prompt. The shipped adapter was trained on this wording: change both together."""

import re
from collections.abc import Sequence
from datetime import date

from leadline.agent.compact.clues import clues
from leadline.agent.compact.names import Names
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.model import Message
from leadline.core.periods import mentioned_periods

MOST_CODES = 3
LONGEST_CODES = 18

_INSTRUCTION = "Write one SQLite query that answers this. Reply with the SQL alone."
_TEMPORAL = re.compile("date|time", re.IGNORECASE)


def compact_messages(
    question: str,
    tables: Sequence[ShownTable],
    *,
    hint: str = "",
    today: date,
    instruct: bool = False,
) -> list[Message]:
    """Render the schema, which questions about the same tables share, and then the question.

    A tuned model needs no instruction. `instruct` adds one for any other.
    """
    names = Names(tables)
    schema = [_outline(name, names.tables[name], names) for name in sorted(names.tables)]
    asked = " ".join(f"{question} {hint}".split())
    pointers = clues(asked, names)
    columns = (column.column for shown in tables for column in shown.columns)
    if any(column.kind.is_temporal or _TEMPORAL.search(column.name) for column in columns):
        pointers += [f"during('{phrase}')" for phrase in mentioned_periods(asked, today)]
    lines = [asked, " ".join(pointers), _INSTRUCTION if instruct else ""]
    return [
        Message("system", "\n".join(schema)),
        Message("user", "\n".join(filter(None, lines))),
    ]


def _outline(name: str, shown: ShownTable, names: Names) -> str:
    targets = {
        column.casefold(): target
        for key in shown.table.foreign_keys
        if (target := names.table(key.table))
        for column in key.columns
    }
    described = []
    for column in shown.columns:
        plain = names.column(column.column.name)
        if target := targets.get(column.column.name.casefold()):
            described.append(f"{plain} -> {target}")
        elif column.column.kind.is_temporal:
            described.append(plain if _TEMPORAL.search(plain) else f"{plain} date")
        else:
            described.append(plain + _codes(column))
    return f"{name}({', '.join(described)})"


def _codes(column: ShownColumn) -> str:
    """List a few short codes, such as F and M, which no word of a question would match."""
    codes = sorted(column.examples)
    if column.partial or not 2 <= len(codes) <= MOST_CODES or len("".join(codes)) > LONGEST_CODES:
        return ""
    return f" [{'|'.join(codes)}]" if all(code.isalpha() for code in codes) else ""
