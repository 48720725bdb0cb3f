"""The few functions that the shorthand adds to SQLite, for what a small model gets wrong."""

from datetime import date

from sqlglot import exp

from leadline.agent.compact.periods import read_period
from leadline.agent.mend.scopes import Schema, is_numeric, template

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
NAMES = frozenset({*_LABELS, *(name for name, _ in _OTHERS), "during"})
MARK = "macro_"
"""Put before a macro's name, it keeps the parser from taking it for a function of its own."""


def macro_name(node: exp.Expr) -> str:
    is_macro = isinstance(node, exp.Anonymous) and node.name.startswith(MARK)
    return node.name.removeprefix(MARK) if is_macro else ""


def expand_macros(tree: exp.Expr, schema: Schema, today: date) -> None:
    for call in reversed(list(tree.find_all(exp.Anonymous))):
        if not (name := macro_name(call)):
            continue
        if meaning := _meaning(name, call, schema, today):
            arguments = dict(zip("ab", call.expressions, strict=False))
            call.replace(template(meaning, "sqlite", **arguments))
        else:
            call.set("this", name)


def _meaning(name: str, call: exp.Expr, schema: Schema, today: date) -> str | None:
    arguments = call.expressions
    stored = schema.stored(arguments[0]) if arguments else None
    holds_numbers = (
        stored is not None and is_numeric(stored[1]) and "date" not in stored[1].name.lower()
    )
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
