"""How many rows Trino expects a query to go through."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

PlanStep: TypeAlias = Mapping[str, Any]

# Steps that pass rows on as they come, so that a limit above them stops the scan below.
_STREAMING = re.compile(r"(Table)?Scan|Filter|Project|Limit|LocalExchange|RemoteSource|Values")


def estimate(explained: str) -> float | None:
    """Read the JSON of EXPLAIN. Return None if no table of the query has statistics."""
    fragments = json.loads(explained)
    plan = _joined(fragments["0"], fragments)
    scans = [node for node in _walk(plan) if "Scan" in node["name"]]
    return _work(plan) if not scans or any(map(_counts, scans)) else None


def _joined(node: PlanStep, fragments: Mapping[str, PlanStep]) -> PlanStep:
    """Put each fragment of a distributed plan in the place where its rows arrive."""
    sources = re.findall(r"\d+", node["descriptor"].get("sourceFragmentIds", ""))
    inputs = [*node["children"], *(fragments[number] for number in sources)]
    children = [_joined(child, fragments) for child in inputs]
    # Where it does not know its input, a limit claims its whole count, and the steps above agree.
    is_guess = any(child["is_guess"] for child in children) or (
        node["name"].startswith(("Limit", "TopN"))
        and max(_counts(node), default=0) > sum(map(_output, children))
    )
    estimates = [] if is_guess else node["estimates"]
    return {**node, "children": children, "estimates": estimates, "is_guess": is_guess}


def _walk(node: PlanStep) -> Iterator[PlanStep]:
    yield node
    for child in node["children"]:
        yield from _walk(child)


def _counts(node: PlanStep) -> list[float]:
    """Return the known row counts of a step's parts, such as its scan and then its filter."""
    counts = [float(part["outputRowCount"]) for part in node["estimates"]]
    return [count for count in counts if math.isfinite(count)]


def _has_key(join: PlanStep) -> bool:
    return join["name"].endswith(("SemiJoin", "SpatialJoin")) or "=" in join["descriptor"].get(
        "criteria", ""
    )


def _output(node: PlanStep) -> float:
    """Return the rows that a step gives, or where that is unknown, the most that feed it."""
    counts = _counts(node)
    return counts[-1] if counts else max(map(_output, node["children"]), default=0)


def _work(node: PlanStep, wanted: float = math.inf) -> float:
    """Return the larger of the rows that a step makes and the rows that feed it."""
    if not _STREAMING.match(node["name"]):
        return _join_work(node, wanted)
    if node["name"].startswith("Limit") and not node["descriptor"].get("withTies"):
        wanted = min(wanted, float(node["descriptor"]["count"]))
    counts = _counts(node)
    if counts and counts[-1]:
        wanted *= max(counts) / counts[-1]
    fed = sum(_work(child, wanted) for child in node["children"])
    return max(min(wanted, max(counts, default=0)), fed)


def _join_work(node: PlanStep, wanted: float) -> float:
    """A join streams its first side against the whole of its second. Other steps read it all."""
    made = max(_counts(node), default=0)
    if node["name"].endswith("Join") and not _has_key(node):
        # With no equality to hash on, every pair of rows is tried.
        made = max(made, math.prod(map(_output, node["children"])))
    works = [_work(child) for child in node["children"]]
    if node["name"].endswith("Join") and made > wanted:
        works[0] *= wanted / made
        made = wanted
    return max(made, sum(works))
