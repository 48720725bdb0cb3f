"""How many rows MySQL or MariaDB expects a query to go through."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeAlias

from sqlglot import exp

ExplainRow: TypeAlias = Mapping[str, Any]
"""One line of EXPLAIN: a table, as it is joined into one SELECT."""


def estimate(steps: Sequence[ExplainRow], tree: exp.Expr) -> float:
    """Return the most rows that any one SELECT of the query goes through."""
    # EXPLAIN ignores a LIMIT, but for the size that it gives to a derived table.
    early_stops = {_early_stop(query) for query in tree.find_all(exp.Select, exp.Union)}
    limits: dict[str, float | None] = {"1": _early_stop(tree)}
    for step in steps:
        if (step["table"] or "").startswith("<derived") and _rows(step) in early_stops:
            limits[step["table"].removeprefix("<derived").removesuffix(">")] = _rows(step)
    most, outer_rows, limit = 0.0, 1.0, None
    for number, group in groupby(steps, lambda step: step["id"]):
        block = list(group)
        kind = block[0]["select_type"]
        work, output = _joined(block)
        limit = limit if kind == "UNION" else limits.get(str(number))
        if limit is not None and output > limit and not _must_finish(block):
            work, output = work * limit / output, limit
        if kind.startswith(("DEPENDENT", "UNCACHEABLE")):
            work *= outer_rows
        else:
            outer_rows = output
        most = max(most, work)
    return most


def _joined(block: Iterable[ExplainRow]) -> tuple[float, float]:
    """Return the rows that a join goes through, and those that it gives."""
    work, output = 0.0, 1.0
    for step in block:
        extra = step["Extra"] or ""
        if "hash join" in extra and "Using where" in extra:
            # Each side is read once. The server knows little of the result, so a key is assumed.
            work, output = work + _rows(step), max(output, _rows(step))
        else:
            work += output * _rows(step)
            output *= _rows(step) * float(step["filtered"] or 100) / 100
    return work, output


def _rows(step: ExplainRow) -> float:
    return float(step["rows"] or 1)


def _must_finish(block: Iterable[ExplainRow]) -> bool:
    extras = " ".join(step["Extra"] or "" for step in block)
    return "Using filesort" in extras or "Using temporary" in extras


def _early_stop(query: exp.Expr) -> float | None:
    """Return the row count at which a query's LIMIT lets it stop reading, if it has one."""
    bounds = [query.args[name].expression for name in ("limit", "offset") if query.args.get(name)]
    if not query.args.get("limit") or not all(bound and bound.is_int for bound in bounds):
        return None
    for node in query.walk(prune=lambda node: isinstance(node, exp.From | exp.Join | exp.With)):
        is_sorted_union = isinstance(node, exp.SetOperation) and (
            node.args.get("distinct") or node.args.get("order")
        )
        if is_sorted_union or isinstance(node, exp.AggFunc | exp.Window | exp.Group):
            return None
    return sum(float(bound.name) for bound in bounds)
