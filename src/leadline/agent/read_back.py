"""Says how a result came about, step by step, with no model."""

from leadline.core.observations import Rows
from leadline.core.wording import listed
from leadline.gateway.gateway import Gateway
from leadline.query.reading import reading


def read_back(gateway: Gateway, rows: Rows) -> str:
    steps = {rows.name: rows}
    waiting = list(rows.inputs)
    while waiting:
        step = waiting.pop(0)
        if step.name not in steps:
            steps[step.name] = step
            waiting += step.inputs
    return " ".join(
        _step(gateway, step, "" if step is rows else step.name) for step in steps.values()
    )


def _step(gateway: Gateway, rows: Rows, name: str) -> str:
    if rows.reading:
        return f"Here “{name}” is {rows.reading}." if name else f"This is {rows.reading}."
    if query := rows.query and gateway.resolve(rows.query):
        return reading(query, named=name)
    inputs = listed(f"“{each.name}”" for each in rows.inputs)
    code = f"`{rows.code}`" if rows.code and "\n" not in rows.code else "the code in the trail"
    made = f"what {code} gives" + f" from {inputs}" * bool(inputs)
    return f"Here “{name}” is {made}." if name else f"This is {made}."
