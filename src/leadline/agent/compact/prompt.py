"""The compact prompt. The shipped adapter was trained on this wording: change both together."""

import re
from collections.abc import Sequence
from datetime import date

from sqlglot import exp

from leadline.agent.compact.clues import clues
from leadline.agent.compact.names import Names
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.model import Message
from leadline.core.periods import mentioned_periods
from leadline.query import ResolvedQuery
from leadline.query.trees import ARITHMETIC, arms, conjuncts

MOST_CODES = 3
LONGEST_CODES = 18
LONGEST_SKETCH = 240

_INSTRUCTION = "Write one SQLite query that answers this. Reply with the SQL alone."
_TEMPORAL = re.compile("date|time", re.IGNORECASE)
_SIGNS: dict[type, str] = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.NEQ: "!="}
_OPERATORS: dict[type, str] = dict(zip(ARITHMETIC, "+-*/%", strict=True))


def compact_messages(
    question: str,
    tables: Sequence[ShownTable],
    *,
    hint: str = "",
    today: date,
    last: ResolvedQuery | None = None,
    instruct: bool = False,
) -> list[Message]:
    """Render the schema, which questions about the same tables share, and then the question.

    `last` is the query that a follow-up may edit. A tuned model needs no instruction, and
    `instruct` adds one for any other.
    """
    names = Names(tables)
    schema = [_outline(name, names.tables[name], names) for name in sorted(names.tables)]
    asked = " ".join(f"{question} {hint}".split())
    pointers = clues(asked, names)
    columns = (column.column for shown in tables for column in shown.columns)
    if any(column.kind.is_temporal or _TEMPORAL.search(column.name) for column in columns):
        pointers += [f"during('{phrase}')" for phrase in mentioned_periods(asked, today)]
    earlier = f"last: {_sketch(last, names)[:LONGEST_SKETCH]}" if last else ""
    lines = [earlier, asked, " ".join(pointers), _INSTRUCTION if instruct else ""]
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


def _sketch(query: ResolvedQuery, names: Names) -> str:
    """Outline a query without its values, which the policy may never have released."""

    def term(node: exp.Expr) -> str:
        node = query.meaning(node.unalias()).unnest()
        if isinstance(node, exp.Distinct):
            return f"distinct {term(node.expressions[0])}"
        if isinstance(node, exp.AggFunc):
            return f"{node.key}({term(node.this) if node.this else '*'})"
        if type(node) in _OPERATORS:
            return f"{term(node.this)} {_OPERATORS[type(node)]} {term(node.expression)}"
        if inner := node.find(exp.AggFunc):
            return term(inner)
        column = node.find(exp.Column)
        return "*" if node.is_star else names.column(column.name) if column else "?"

    def tests(clause: exp.Expr | None) -> str:
        said = (
            f"{term(test.this or test)} {_SIGNS.get(type(test), '=')} ?"
            for test in conjuncts(clause)
        )
        return " and ".join(dict.fromkeys(said))

    select = next(arms(query.tree), None) or exp.select("*")
    order, limit = select.args.get("order"), select.args.get("limit")
    keys = order.expressions if order else ()
    tables = (names.table(table.id) for table in query.tables_read())
    clauses = {
        "select": ", ".join(map(term, select.expressions)),
        "from": " join ".join(dict.fromkeys(filter(None, tables))),
        "where": tests(select.args.get("where")),
        "group by": ", ".join(map(term, query.group_keys(select))),
        "having": tests(select.args.get("having")),
        "order by": ", ".join(term(k.this) + " desc" * bool(k.args.get("desc")) for k in keys),
        "limit": "?" if limit else "",
    }
    return " ".join(f"{word} {text}" for word, text in clauses.items() if text)
