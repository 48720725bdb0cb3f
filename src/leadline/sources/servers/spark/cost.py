"""How many bytes Spark expects a query to read, from the text of EXPLAIN COST."""

import re
from collections.abc import Sequence
from itertools import takewhile

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_SCAN = re.compile(r"(?:HiveTable)?Relation(?:V2)?\b")
# A table without statistics is given 8 EiB.
_SIZE = re.compile(rf"Statistics\(sizeInBytes=([\d.]+) ({'|'.join(_UNITS)})\b")
_COLUMNAR = re.compile(r"(?i)\] (parquet|orc), ")
_COLUMN = re.compile(r"#\d+")
_PARTITION_BYTES = 128 * 2**20


def estimate(explained: str) -> int | None:
    """Add up the tables' sizes, less the partitions that are pruned. None if one is unknown."""
    optimized = explained.partition("== Physical Plan ==")[0]
    steps = [line.lstrip(" :+-") for line in optimized.splitlines()]
    total = 0.0
    for position, step in enumerate(steps):
        if _SCAN.match(step):
            size = _SIZE.search(step)
            if not size:
                return None
            whole = float(size[1]) * 1024 ** _UNITS.index(size[2])
            total += _part_read(whole, step, above=steps[:position][::-1])
    return int(total)


def _part_read(size: float, scan: str, above: Sequence[str]) -> float:
    """Spark's figure allows for neither a LIMIT nor unread columns, taken here as equally wide."""
    narrowing = list(takewhile(lambda step: step.startswith(("Project", "Filter")), above))
    kinds = {step.partition(" ")[0] for step in narrowing}
    if "Project" in kinds and _COLUMNAR.search(scan):
        columns = set(_COLUMN.findall(scan))
        size *= len(columns.intersection(_COLUMN.findall(" ".join(narrowing)))) / len(columns)
    stops_early = "Filter" not in kinds and above[len(narrowing)].startswith("LocalLimit")
    return min(size, _PARTITION_BYTES) if stops_early else size
