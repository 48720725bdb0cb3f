"""A metric's definition in one line, for people and for prompts."""

import re
from collections.abc import Sequence

from leadline.catalog.semantic.definitions import Definition, Operand, span
from leadline.knowledge.metrics.queries import plain_filter


def formula(metric: Definition) -> str:
    parts = list(map(_operand, metric.operands))
    if metric.kind == "derived":
        text = substituted(metric, [_grouped(part) for part in parts])
    elif metric.kind == "ratio":
        text = " / ".join(map(_grouped, parts))
    elif metric.kind == "conversion":
        text = _conversion(metric, parts)
    else:
        text = parts[0]
    text = _filtered(text, metric.filters)
    return " ".join((f"{text}, {_window(metric)}" if metric.kind == "cumulative" else text).split())


def substituted(metric: Definition, parts: Sequence[str]) -> str:
    """Return a derived metric's expression with these in place of its operands."""
    names = [(each.alias or each.name).lower() for each in metric.operands]
    known = dict(zip(names, parts, strict=True))
    expr = metric.parameters["expr"]
    return re.sub(r"'[^']*'|\w+", lambda word: known.get(word[0].lower(), word[0]), expr)


def _operand(operand: Operand) -> str:
    text = operand.name
    if measure := operand.measure:
        text = f"{measure.sql(measure.expr)} of {measure.model.relation[-1]}"
        if latest := measure.spec.get("non_additive_dimension"):
            text += f" at the {latest['window_choice']} {latest['name']}"
    return _filtered(f"{text} {operand.offset}".strip(), operand.filters)


def _filtered(text: str, filters: Sequence[str]) -> str:
    conditions = list(map(plain_filter, filters))
    if len(conditions) > 1:
        conditions = [f"({each})" if " or " in each.lower() else each for each in conditions]
    return f"{text} where {' and '.join(conditions)}" if conditions else text


def _grouped(text: str) -> str:
    return f"({text})" if " " in text else text


def _window(metric: Definition) -> str:
    inner = metric.parameters.get("cumulative_type_params") or {}
    if window := inner.get("window") or metric.parameters.get("window"):
        return f"over the last {span(window)}"
    grain = inner.get("grain_to_date") or metric.parameters.get("grain_to_date")
    return f"{grain} to date" if grain else "over all time so far"


def _conversion(metric: Definition, parts: Sequence[str]) -> str:
    facts = metric.parameters["conversion_type_params"]
    what = "number" if facts.get("calculation") == "conversions" else "share"
    within = f" within {span(facts['window'])}" if facts.get("window") else ""
    return f"the {what} of {parts[0]} whose {facts['entity']} goes on to {parts[1]}{within}"
