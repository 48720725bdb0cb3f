"""The few functions that the shorthand adds to SQLite, for what a small model gets wrong."""

import re
from datetime import date

from sqlglot import exp

from leadline.agent.mend.literals import Values
from leadline.core.periods import read_period
from leadline.core.tables import Column
from leadline.query import ResolvedQuery
from leadline.query.trees import (
    template,
)

_WEEKDAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_WEEKDAYS = " ".join(f"when '{n}' then '{name}'" for n, name in enumerate(_WEEKDAY_NAMES))
_QUARTER = "((cast(strftime('%m', :a) as integer) + 2) / 3)"
_LABELS = {
    "year": "cast(strftime('%Y', :a) as integer)",
    "quarter": f"strftime('%Y', :a) || '-Q' || cast({_QUARTER} as text)",
    "month": "strftime('%Y-%m', :a)",
    "week": "date(:a, '-6 days', 'weekday 1')",
    "weekday": f"case strftime('%w', :a) {_WEEKDAYS} end",
    "day": "date(:a)",
    "hour": "cast(strftime('%H', :a) as integer)",
}
_NUMBERS = {
    "quarter": _QUARTER,
    "month": "cast(strftime('%m', :a) as integer)",
    "day": "cast(strftime('%d', :a) as integer)",
}
_OTHERS = {
    ("share", 1): "round(100.0 * :a / sum(:a) over (), 2)",
    ("percent", 1): "round(100.0 * sum(case when :a then 1 else 0 end) / count(*), 2)",
    ("percent", 2): "round(100.0 * sum(case when :a then :b else 0 end) / sum(:b), 2)",
    ("days", 2): "(julianday(:b) - julianday(:a))",
    ("running", 2): "sum(:a) over (order by :b)",
}
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"[0-3]\d"
_WHOLE = "nullif(nullif(cast(:a as bigint), 0), -1)"
_DIGITS = f"cast({_WHOLE} as text)"
_MONTH_OF_DIGITS = f"substr({_DIGITS}, 1, 4) || '-' || substr({_DIGITS}, 5, 2)"
_SPELLINGS = {
    _YEAR: f"date({_DIGITS} || '-01-01')",
    f"{_YEAR}-{_MONTH}": "date(:a || '-01')",
    f"{_YEAR}{_MONTH}": f"date({_MONTH_OF_DIGITS} || '-01')",
    f"{_YEAR}{_MONTH}{_DAY}": f"date({_MONTH_OF_DIGITS} || '-' || substr({_DIGITS}, 7, 2))",
    r"\d{9,10}": f"datetime({_WHOLE}, 'unixepoch')",
    r"\d{12,13}": f"datetime({_WHOLE} / 1000, 'unixepoch')",
    r"\d{15,16}": f"datetime({_WHOLE} / 1000000, 'unixepoch')",
    r"\d{18,19}": f"datetime({_WHOLE} / 1000000000, 'unixepoch')",
}
"""How a column may spell a date, and how to read it. A month or a year is its first day."""
_DATES_TAKEN = {**dict.fromkeys(_LABELS, 1), "during": 1, "days": 2}
NAMES = frozenset({*_LABELS, *(name for name, _ in _OTHERS), "during"})
MARK = "macro_"
"""Put before a macro's name, it keeps the parser from taking it for a function of its own."""


def macro_name(node: exp.Expr) -> str:
    is_macro = isinstance(node, exp.Anonymous) and node.name.startswith(MARK)
    return node.name.removeprefix(MARK) if is_macro else ""


def expand_macros(query: ResolvedQuery, today: date, examples: Values) -> None:
    for call in reversed(list(query.tree.find_all(exp.Anonymous))):
        if not (name := macro_name(call)):
            continue
        for argument in call.expressions[: _DATES_TAKEN.get(name, 0)]:
            _read_as_date(argument, query, examples)
        if meaning := _meaning(name, call, query, today):
            arguments = dict(zip("ab", call.expressions, strict=False))
            call.replace(template(meaning, "sqlite", **arguments))
        else:
            call.set("this", name)


def _read_as_date(argument: exp.Expr, query: ResolvedQuery, examples: Values) -> None:
    """A column such as 2024-03, 20240301 or 1709251200 does not compare with a date as it is."""
    node = argument.this if isinstance(argument, exp.Min | exp.Max) else argument
    if not (stored := query.stored(node)):
        return
    table, column = stored
    # A blank, 0 or -1 marks a missing date, and a fraction of a second changes no date.
    seen = [re.sub(r"\.\d+$", "", text) for text in examples(table, column.name)]
    seen = [text for text in seen if text not in ("", "0", "-1")]
    for pattern, reading in _SPELLINGS.items():
        if seen and all(re.fullmatch(pattern, text) for text in seen):
            if pattern != _YEAR or not _is_plain_number(column):
                argument.replace(template(reading, "sqlite", a=argument))
            return


def _is_plain_number(column: Column) -> bool:
    return column.kind.is_number and "date" not in column.name.lower()


def _meaning(name: str, call: exp.Expr, query: ResolvedQuery, today: date) -> str | None:
    arguments = call.expressions
    stored = query.stored(arguments[0]) if arguments else None
    holds_numbers = stored is not None and _is_plain_number(stored[1])
    if name == "during" and len(arguments) == 2:
        return _within(arguments[1].name, today, in_years=holds_numbers)
    if name in _LABELS and len(arguments) == 1:
        if holds_numbers:
            return "(:a)"
        return _NUMBERS[name] if name in _NUMBERS and _meets_number(call) else _LABELS[name]
    return _OTHERS.get((name, len(arguments)))


def _meets_number(call: exp.Expr) -> bool:
    test = call.parent
    return isinstance(test, exp.Predicate) and any(n.is_number for n in test.iter_expressions())


def _within(phrase: str, today: date, *, in_years: bool) -> str | None:
    if not (period := read_period(phrase, today)):
        return None
    bounds = [(sign, day) for sign, day in ((">=", period.start), ("<", period.end)) if day]
    if in_years and any((day.month, day.day) != (1, 1) for _, day in bounds):
        return None
    tests = [f":a {sign} {day.year if in_years else repr(str(day))}" for sign, day in bounds]
    return f"({' and '.join(tests)})"
