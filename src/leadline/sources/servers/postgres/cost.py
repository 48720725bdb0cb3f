"""How many rows PostgreSQL expects a query to go through."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from leadline.sources.ddl import literal
from leadline.sources.servers.base import MetadataReader

PlanNode: TypeAlias = Mapping[str, Any]

# A parallel plan counts rows per worker.
_SERIAL = "SELECT set_config('max_parallel_workers_per_gather', '0', true)"
_SIZES = """
SELECT n.nspname, c.relname, c.reltuples FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relname IN ({names})
"""


def estimate(reader: MetadataReader, sql: str) -> float:
    reader.rows(_SERIAL)
    [(explained,)] = reader.rows(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}")
    plan = json.loads(explained)[0]["Plan"]
    # A scan reports the rows that pass its filter, not those that it reads.
    names = ", ".join(map(literal, set(_scanned(plan)))) or "NULL"
    sizes = {(s, t): float(size) for s, t, size in reader.rows(_SIZES.format(names=names))}
    return _work(plan, sizes)


def _scanned(node: PlanNode) -> Iterator[str]:
    if node["Node Type"] == "Seq Scan":
        yield node["Relation Name"]
    for child in node.get("Plans", ()):
        yield from _scanned(child)


def _work(node: PlanNode, sizes: Mapping[tuple[str, str], float]) -> float:
    """Return the larger of the rows that a step makes and the rows that feed it."""
    children = node.get("Plans", ())
    outer = next((child for child in children if child["Parent Relationship"] == "Outer"), None)
    handled = float(node["Plan Rows"])
    if node["Node Type"] == "Seq Scan":
        handled = max(handled, sizes.get((node["Schema"], node["Relation Name"]), 0))
    fed = 0.0
    for child in children:
        work = _work(child, sizes)
        if child["Parent Relationship"] == "SubPlan" and not _is_hashed(child, node):
            work *= max(handled if "SubPlan" in node.get("Filter", "") else 1, node["Plan Rows"])
        elif (
            node["Node Type"] == "Nested Loop" and child["Parent Relationship"] == "Inner" and outer
        ):
            work = _repeated(child, work, outer["Plan Rows"])
        fed += work
    if node["Node Type"] == "Limit" and outer and outer["Total Cost"]:
        # The planner already knows how much of the work below happens before the limit is met.
        fed *= min(1, node["Total Cost"] / outer["Total Cost"])
    return max(handled, fed)


def _repeated(inner: PlanNode, work: float, loops: float) -> float:
    if inner["Node Type"] == "Materialize":
        return work + float(inner["Plan Rows"]) * loops
    return work * loops


def _is_hashed(subplan: PlanNode, parent: PlanNode) -> bool:
    expressions = [value for key, value in parent.items() if key != "Plans"]
    return f"hashed {subplan['Subplan Name']})" in str(expressions)
